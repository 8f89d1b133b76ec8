"""The `[partitions]` table of a model file."""

from typing import Annotated

from msgspec import Meta, Struct

from bayesbt.spec.terms import Positive


class PartitionPrior(Struct, frozen=True, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    """Settings of the prior on partitions, from which tie probabilities come.

    Attributes:
        tiered: The prior probability of tiers, against a continuum in which all values differ. 1 takes tiers
            for granted. It includes a single tier, so the defaults give two or more the continuum's chance.
        clusters: The mean of the geometric prior on the number of clusters, before it is cut off at the
            number of teams.
        balance: The chance of a partition, given its number of clusters, is proportional to the product of
            Γ(size + balance). At 0 this is the Chinese restaurant's; larger values favour equal sizes.
        separation: Tiers are expected to lie apart, with a narrowest gap of at least this share of their
            mean gap. At 0 their values are independent.
        scale: The prior median of the sd of cluster values. If left out it is 1 in an ordinal model, and
            0.4 / √(a side's mean goals) in a goal model.
        scale_spread: The sd of the normal prior on the log of that sd. 0 fixes it at `scale`.
        zero: For a covariate, the chance that one of the clusters has no effect.
        draws: The number of partitions that are kept, over all chains.
        skip: Leave clustering out of the posterior.
    """

    tiered: Annotated[float, Meta(gt=0, le=1)] = 0.6
    clusters: Annotated[float, Meta(gt=1, lt=1e6)] = 3.0
    balance: Annotated[float, Meta(ge=0, le=100)] = 4.0
    separation: Annotated[float, Meta(ge=0, le=0.5)] = 0.4
    scale: Positive | None = None
    scale_spread: Annotated[float, Meta(ge=0, le=2)] = 0.5
    zero: Annotated[float, Meta(gt=0, lt=1)] = 0.5
    draws: Annotated[int, Meta(ge=400, le=100_000)] = 4000
    skip: bool = False
