"""The prior on partitions and on cluster values, as the numbers that the sampler reads.

As in a mixture of finite mixtures (Miller and Harrison, 2018), the number of clusters has a prior of its
own. Here it is geometric, and counts only clusters that hold a team.
"""

from typing import NamedTuple

import numpy as np

from bayesbt.spec import PartitionPrior


class ChainPrior(NamedTuple):
    """A partition into K clusters has the chance exp(log_weight[K]) Π Γ(size + balance) / Γ(1 + balance).

    With the chance `zero`, one cluster, picked evenly, has the value 0. The others' values are N(0, sd²), and
    log sd is N(log scale, scale_spread²). `one_cluster` is the chance that K is 1.
    """

    log_weight: np.ndarray
    balance: float
    zero: float
    scale: float
    scale_spread: float
    one_cluster: float


def prior_for(settings: PartitionPrior, teams: int, scale: float, has_zero: bool) -> ChainPrior:
    """The prior for so many teams."""
    counts = np.arange(teams + 1)
    # For each K, the sum over its partitions of Π Γ(size + balance) / Γ(1 + balance), built team by team.
    log_total = np.where(counts == 1, 0.0, -np.inf)
    for seated in range(1, teams):
        joins = log_total[1:] + np.log(seated + counts[1:] * settings.balance)
        log_total[1:] = np.logaddexp(joins, log_total[:-1])
    log_chance = counts[1:] * np.log1p(-1 / settings.clusters)
    log_chance -= np.logaddexp.reduce(log_chance)
    log_weight = np.append(0.0, log_chance - log_total[1:])
    zero = settings.zero if has_zero else 0.0
    return ChainPrior(
        log_weight,
        float(settings.balance),
        zero,
        float(scale),
        float(settings.scale_spread),
        float(np.exp(log_chance[0])),
    )
