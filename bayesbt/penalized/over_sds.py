"""A mode's doubt about its own sds: the modes at several sds that are equally likely.

Each sd has the posterior's half-normal prior, and Laplace's approximation to its marginal likelihood, with
the other sds held and the other coefficients integrated out (as in Rue, Martino and Chopin, 2009). The nodes
are evenly spaced quantiles of that posterior, so nothing here is random.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesbt.design import Contests
from bayesbt.penalized.path import Path
from bayesbt.results.coefficients import MOST_ESTIMATES, Coefficients
from bayesbt.solver.curvature import log_determinant_of_free
from bayesbt.solver.penalty import NO_PENALTY, Penalty
from bayesbt.solver.variance import CEILING

NODES = MOST_ESTIMATES
# The order in which each term takes its quantiles. No two of the orders are correlated.
_ORDERS = np.array([[0, 1, 2, 3, 4, 5, 6, 7], [3, 6, 1, 4, 0, 7, 5, 2], [1, 5, 7, 3, 2, 0, 6, 4]])
# An sd is as good as known beyond so many effective values: its standard error is then under 5%.
_ENOUGH_VALUES = 200
# It doesn't matter if the likelihood gives every value this share of its precision.
_DATA_DECIDE = 0.98
# The search along an sd ends where the posterior has fallen by this much in the log, or at a share of its
# start.
_NEGLIGIBLE, _LEAST_SHARE = 6.0, 0.01
_STEP_GROWTH = 1.4
_LEAST_START = 0.05  # in the family's unit


@dataclass(frozen=True)
class OverSds:
    """The (nodes, coefficients) modes `x` at the (nodes, random terms) `variances`."""

    x: np.ndarray
    variances: np.ndarray

    @classmethod
    def at(cls, path: Path, row: int, contests: Contests) -> Self | None:
        """The nodes around one solution. None if no sd is both in doubt and of any consequence."""
        blocks = [block for block in path.layout.blocks if block.term.random]
        if all(block.term.sd for block in blocks):
            return None
        search = _Search(path, row, contests)
        unsure = [
            term
            for term, (block, shares) in enumerate(zip(blocks, search.data_shares, strict=True))
            if not block.term.sd and shares @ shares < _ENOUGH_VALUES and shares.min() < _DATA_DECIDE
        ]
        if not unsure:
            return None
        variances = np.tile(path.solutions.variances[row], (NODES, 1))
        for number, term in enumerate(unsure):
            order = np.roll(_ORDERS[number % len(_ORDERS)], number // len(_ORDERS))
            variances[:, term] = search.quantiles(term)[order] ** 2
        return cls(np.array([search.mode_at(each) for each in variances]), variances)

    def values(self, path: Path) -> Coefficients:
        """The modes as draws, whose mean forecast integrates over the sds."""
        return Coefficients(path.layout, self.x, dict(zip(path.sds, np.sqrt(self.variances.T), strict=True)))

    def paths(self, path: Path, row: int) -> list[Path]:
        """The path with each node in place of one solution."""
        return [_with_solution(path, row, *node) for node in zip(self.x, self.variances, strict=True)]

    def mean_path(self, path: Path, row: int) -> Path:
        """The same with the nodes' mean, at which the covariance is about the mean of theirs."""
        return _with_solution(path, row, self.x.mean(axis=0), self.variances.mean(axis=0))


def _with_solution(path: Path, row: int, x: np.ndarray, variances: np.ndarray) -> Path:
    all_x, all_variances = path.draws.copy(), path.solutions.variances.copy()
    all_x[row], all_variances[row] = x, variances
    return replace(path, solutions=path.solutions._replace(x=all_x, variances=all_variances))


class _Search:
    """Solves one row of a path again at other variances."""

    def __init__(self, path: Path, row: int, contests: Contests) -> None:
        self._problem = problem = path.problem_at(row, contests)
        self.data_shares = problem.random.data_shares()
        self._path, self._row, self._lam = path, row, float(path.lams[row]) * path.has_penalty
        self._contests = contests

    @cached_property
    def _penalty(self) -> Penalty:
        """Adaptive weights take a pilot fit, which is spared if every sd counts as known."""
        return self._path.penalty_at(self._row, self._contests) if self._lam else NO_PENALTY

    def mode_at(self, variances: np.ndarray) -> np.ndarray:
        """The joint mode, given these variances."""
        solutions, row = self._path.solutions, self._row
        self._problem.random.hold(variances, solutions.dispersion[row], solutions.x[row])
        self._solved = self._problem.solve(self._penalty, [self._lam])[0]
        return self._solved.x[0]

    def quantiles(self, term: int) -> np.ndarray:
        """`NODES` evenly spaced quantiles of one sd's posterior."""
        from scipy.interpolate import PchipInterpolator

        unit = self._path.layout.family.unit
        start = np.log(max(self._path.solutions.variances[self._row, term] ** 0.5, _LEAST_START * unit))
        shares = self.data_shares[term]
        found = {start: self._log_posterior(term, start)}
        for direction, end in ((1, np.log(CEILING**0.5 * unit)), (-1, start + np.log(_LEAST_SHARE))):
            # The first step is about the sd of the posterior of the log.
            log_sd, step = start, min((shares @ shares + 1e-9) ** -0.5, 0.4)
            while (end - log_sd) * direction > 0 and found[log_sd] > max(found.values()) - _NEGLIGIBLE:
                log_sd += direction * step
                found[log_sd], step = self._log_posterior(term, log_sd), step * _STEP_GROWTH
        grid = np.linspace(min(found), max(found), 400)
        density = np.exp(
            PchipInterpolator(*zip(*sorted(found.items()), strict=True))(grid) - max(found.values())
        )
        below = (density.cumsum() - density / 2) / density.sum()
        return np.exp(np.interp((np.arange(NODES) + 0.5) / NODES, below, grid))

    def _log_posterior(self, term: int, log_sd: float) -> float:
        """That of the sd's logarithm, but for a constant."""
        variances, random = self._path.solutions.variances[self._row].copy(), self._problem.random
        variances[term] = variance = np.exp(2 * log_sd)
        self.mode_at(variances)
        constant = 0.0 if term in random.heavy else -random.blocks[term].size * log_sd
        constant += sum(tails.log_constant(variances[number]) for number, tails in random.heavy.items())
        marginal = constant - self._solved.objective[0] / random.dispersion
        marginal -= log_determinant_of_free(self._problem, bool(self._lam)) / 2
        return float(marginal + log_sd - variance / self._path.layout.priors.scale_sd**2 / 2)
