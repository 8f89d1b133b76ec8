"""Draws of a coefficient vector, and the forecasts that follow from them. Written once for both engines."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

from bayesbt.design import Contests, Layout
from bayesbt.results.rating_errors import with_even_errors, with_random_errors

type Unseen = Literal["error", "population", "average"]

# A mode has at most so many draws: its estimates at several sds.
MOST_ESTIMATES = 8
# Those are repeated up to this many, so that an unseen level can vary across the copies.
_POPULATION_DRAWS = 256
_PREDICTORS_AT_ONCE = 1_000_000
# A match's error takes about as much memory as this many draws.
_WORK_OF_ERRORS = 100


@dataclass(frozen=True)
class Coefficients:
    """(draws, coefficients) values, named by a layout, and the (draws,) sds of the random terms."""

    layout: Layout
    draws: np.ndarray
    sds: dict[str, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, term: str) -> np.ndarray:
        """One term's (draws, size) values."""
        return self.draws[:, self.layout[term].span]

    def take(self, rows: np.ndarray) -> Self:
        """Some of the draws, with their sds."""
        return replace(self, draws=self.draws[rows], sds={term: sd[rows] for term, sd in self.sds.items()})

    def predictors(
        self, contests: Contests, unseen: Unseen, seed: int = 0, *, with_errors: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """`eta` (draws, matches, predictors) and the family's `extras` (draws, 1, E).

        Values that the fit lacks are drawn from their population, or with `average` set to its mean.
        `with_errors` spreads the ratings' errors over the draws, so that a mean over them is a forecast.
        """
        draws = self._with_new_values(contests, unseen, seed, self._copies(unseen))
        eta = self.layout.design(contests).predictors(draws, self.layout.family.predictors)
        errors = self.layout.feature_errors(contests) if with_errors else []
        return with_even_errors(self.layout, draws, eta, errors)

    def in_parts(
        self, contests: Contests, unseen: Unseen, seed: int = 0, *, with_errors: bool = True
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`predictors` for consecutive runs of matches, each small enough to keep memory flat."""
        with_errors = with_errors and self.layout.history is not None
        copies = self._copies(unseen) if self.layout.new_values(contests) else 1
        work_per_match = max(len(self.draws) * copies, _WORK_OF_ERRORS if with_errors else 1)
        step = max(1, _PREDICTORS_AT_ONCE // work_per_match)
        if len(contests) <= step:
            yield self.predictors(contests, unseen, seed, with_errors=with_errors)
            return
        for start in range(0, len(contests), step):
            part = contests.take(np.arange(start, min(start + step, len(contests))))
            yield self.predictors(part, unseen, seed, with_errors=with_errors)

    def worlds(self, contests: Contests, unseen: Unseen, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """`predictors` in which each draw also has its own errors of the ratings, and their further drift."""
        copies = self._copies(unseen) if len(self.draws) == 1 else 1
        draws = self._with_new_values(contests, unseen, seed, copies)[: len(self.draws)]
        eta = self.layout.design(contests).predictors(draws, self.layout.family.predictors)
        rng = np.random.default_rng([seed, 1])
        return with_random_errors(self.layout, draws, eta, self.layout.feature_errors(contests), rng)

    def probabilities(self, contests: Contests, unseen: Unseen, seed: int = 0) -> np.ndarray:
        """The (matches, categories) chances of the outcomes, averaged over the draws."""
        parts = self.in_parts(contests, unseen, seed)
        return np.concatenate([self.layout.family.probabilities(*part).mean(axis=0) for part in parts])

    def _copies(self, unseen: Unseen) -> int:
        is_few = unseen != "average" and len(self.draws) <= MOST_ESTIMATES
        return _POPULATION_DRAWS // len(self.draws) if is_few else 1

    def _with_new_values(self, contests: Contests, unseen: Unseen, seed: int, copies: int) -> np.ndarray:
        """The draws, with further columns for new values in the order that the design expects."""
        if not (lacking := self.layout.new_values(contests)):
            return self.draws
        draws = np.repeat(self.draws, copies, axis=0)
        deviates = np.zeros(len(draws)) if unseen == "average" else _normal_quantiles(len(draws))
        sds = {term: sd.repeat(len(draws) // len(sd)) for term, sd in self.sds.items()}
        columns = [
            column
            for block, new in lacking
            for column in block.draw_new_values(
                new, draws[:, block.span], sds.get(block.name), deviates, seed
            )
        ]
        return np.column_stack([draws, *columns])


@cache
def _normal_quantiles(count: int) -> np.ndarray:
    """Evenly spaced quantiles stand in for random draws, with far less Monte Carlo error."""
    return np.array([NormalDist().inv_cdf((draw + 0.5) / count) for draw in range(count)])
