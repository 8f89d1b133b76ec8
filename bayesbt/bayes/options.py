"""The options of a posterior, checked once, and the prior that they choose."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, get_args

from bayesbt.errors import InputError, unknown

if TYPE_CHECKING:
    from bayesbt.bayes.priors import Prior
    from bayesbt.design import Contests, Layout
    from bayesbt.spec import ModelSpec

SamplerName = Literal["auto", "nuts", "split-hmc"]
Backend = Literal["bayesbt", "pymc"]

_DEFAULT_DRAWS = 1000
_SMALLEST = {"draws": 10, "tune": 20, "chains": 2, "seed": 0, "retries": 0, "jobs": 1}
_MAY_BE_NONE = ("draws", "tune", "jobs")


@dataclass(frozen=True)
class SamplingOptions:
    """A model with the sampler's options. `sample` describes each, and has the defaults."""

    spec: ModelSpec
    lam: float | None
    draws: int | None
    tune: int | None
    chains: int
    seed: int
    sampler: SamplerName
    target_accept: float
    retries: int
    jobs: int | None
    progress: bool | None

    def __post_init__(self) -> None:
        for name, smallest in _SMALLEST.items():
            value = getattr(self, name)
            if value is None and name in _MAY_BE_NONE:
                continue
            if not (isinstance(value, Integral) and int(value) >= smallest):
                raise InputError(f"{name} must be a whole number from {smallest}, not {value!r}.")
        is_usable = isinstance(self.lam, Real) and (self.lam == 0 or 1e-12 <= float(self.lam) <= 1e12)
        if self.lam is not None and not is_usable:
            raise InputError(f"lam must be one number, either 0 or from 1e-12 to 1e12, not {self.lam!r}.")
        if not (isinstance(self.target_accept, Real) and 0 < self.target_accept < 1):
            raise InputError(f"target_accept must lie between 0 and 1, not at {self.target_accept!r}.")
        if self.sampler not in (samplers := get_args(SamplerName)):
            raise unknown("sampler", self.sampler, samplers)

    @property
    def first_draws(self) -> int:
        """The draws in each chain of the first run."""
        return self.draws or _DEFAULT_DRAWS

    def keeps_adaptive_weights(self, layout: Layout) -> bool:
        """Whether the prior has seen the results, so that only refits can leave one out."""
        has_weights = any(block.term.sparse and block.term.prior == "laplace" for block in layout.blocks)
        return bool(self.lam) and self.spec.adaptive and has_weights

    def prior(self, layout: Layout, contests: Contests) -> Prior:
        """The prior, with adaptive weights from a pilot fit to these matches if the options keep them."""
        from bayesbt.bayes.priors import prior_of

        if not self.keeps_adaptive_weights(layout):
            return prior_of(layout, self.lam)
        from bayesbt.solver import pilot

        return prior_of(layout, self.lam, pilot(layout, contests))
