"""How far a mode may lie from the truth: the normal approximation, allowing for judges and for selection.

Without a lasso or fused penalty, the approximation is centred on the mode, with the inverse Hessian or the
sandwich of `bayesbt.solver.sandwich` as its covariance.

A penalty shrinks values and picks ties and zeros, and intervals that take these as given seldom cover.
So the approximation is then that of the *debiased* estimate: one Newton step from the mode in the model with
all ties and zeros released (van de Geer, Bühlmann, Ritov and Dezeure, 2014; Xia, Nan and Li, 2023). To first
order it doesn't depend on what was selected.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayesbt import limits
from bayesbt.design import Contests
from bayesbt.penalized.path import Path
from bayesbt.results.intervals import INTERVAL, normal_quantile
from bayesbt.solver.judges import count_judges, judge_columns
from bayesbt.solver.sandwich import (
    MOST_FOR_SANDWICH,
    allow_for_judges,
    covariance_root,
    design_effects,
    widening,
)

if TYPE_CHECKING:
    from bayesbt.solver.gaussian import Gaussian

_MOST_DEBIASING_STEPS = 8


@dataclass(frozen=True)
class Uncertainty:
    """Where the true coefficients may lie, given a mode.

    Attributes:
        centre: The mode, or after a selection the debiased estimate.
        gaussian: The normal approximation if contests were independent. Only its spread is used.
        inflation: What multiplies each of its variances: a dispersion, or a large model's design effect.
        sandwich: The covariance that allows for judges, which then replaces those two.
        degrees_of_freedom: Those of each coefficient's t interval. Infinite without judges.
        judges: The number of levels of each column that is allowed for.
    """

    centre: np.ndarray
    gaussian: "Gaussian"
    inflation: np.ndarray
    sandwich: np.ndarray | None
    degrees_of_freedom: np.ndarray
    judges: dict[str, int]

    @classmethod
    def at(cls, path: Path, row: int, contests: Contests) -> Self:
        """The uncertainty of one solution of a path, on its training matches."""
        if path.has_penalty and path.lams[row] > 0:
            return cls._around(*_debiased(path, row, contests), path, row, contests)
        return cls.given_selection(path, row, contests)

    @classmethod
    def given_selection(cls, path: Path, row: int, contests: Contests) -> Self:
        """The same with ties and zeros taken as given, which is right only if the data didn't choose them."""
        return cls._around(path.draws[row], path.gaussian(row, contests), path, row, contests)

    @classmethod
    def _around(
        cls, centre: np.ndarray, gaussian: "Gaussian", path: Path, row: int, contests: Contests
    ) -> Self:
        layout = path.layout
        dispersion, judges = _dispersion(path, row), judge_columns(layout, contests)
        counts = count_judges(judges)
        inflation, sandwich = np.full(layout.size, dispersion), None
        degrees_of_freedom = np.full(layout.size, min(counts.values(), default=np.inf) - 1.0)
        if judges and layout.size <= MOST_FOR_SANDWICH:
            robust = allow_for_judges(
                layout, contests, judges, centre, gaussian.covariance(), dispersion=dispersion
            )
            sandwich, degrees_of_freedom = robust.covariance, robust.degrees_of_freedom
        elif judges:
            inflation *= design_effects(layout, contests, judges, centre, gaussian.solve)
        return cls(centre, gaussian, inflation, sandwich, degrees_of_freedom, counts)

    @cached_property
    def standard_errors(self) -> np.ndarray:
        """Those of `centre`. They are infinite for values that the data leave open."""
        independent = self.gaussian.variances()
        if self.sandwich is None:
            return np.sqrt(independent * self.inflation)
        return np.where(np.isinf(independent), np.inf, np.sqrt(self.sandwich.diagonal().clip(0)))

    def errors_of(self, estimate: np.ndarray) -> np.ndarray:
        """The root mean squared error of an estimate, which counts its distance from `centre`."""
        return np.hypot(self.standard_errors, estimate - self.centre)

    def interval(self, estimate: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper limits, stretched where needed to take in the estimate."""
        half_width = normal_quantile(level) * widening(self.degrees_of_freedom, level) * self.standard_errors
        return np.minimum(self.centre - half_width, estimate), np.maximum(self.centre + half_width, estimate)

    def covariance(self) -> np.ndarray:
        """The dense covariance matrix, whose diagonal is the square of `standard_errors`."""
        if self.sandwich is not None:
            return self.sandwich
        limits.require_at_most(
            len(self.centre), limits.DENSE_COEFFICIENTS, "coefficients in a covariance matrix"
        )
        return self.gaussian.covariance() * np.sqrt(np.outer(self.inflation, self.inflation))

    def variance_ratios(self, span: slice, only_differences: bool) -> np.ndarray:
        """The eigenvalues of some coefficients' covariance relative to that under independence."""
        if self.sandwich is None:
            return self.inflation[span]
        size = span.stop - span.start
        contrasts = np.eye(size) - only_differences / size
        root = covariance_root(contrasts @ self.gaussian.covariance(span) @ contrasts)
        standardise = np.linalg.pinv(root) @ contrasts
        return np.linalg.eigvalsh(standardise @ self.sandwich[span, span] @ standardise.T)

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, coefficients) normal draws, as wide as the t intervals of the default level."""
        if self.sandwich is None:
            deviations = (self.gaussian.draw(rng, count) - self.gaussian.mean) * np.sqrt(self.inflation)
        else:
            root = covariance_root(self.sandwich)
            deviations = rng.standard_normal((count, root.shape[1])) @ root.T
        return self.centre + deviations * widening(self.degrees_of_freedom, INTERVAL)

    def errors(self, count: int, rng: np.random.Generator, largest_sd: float) -> np.ndarray:
        """Draws around 0. A direction that the data leave nearly open gets at most about `largest_sd`."""
        errors = self.draws(count, rng) - self.centre
        if np.mean(errors**2, axis=0).max(initial=0) <= largest_sd**2:
            return errors
        left, sizes, right = np.linalg.svd(errors, full_matrices=False)
        # That is the largest singular value of independent draws with this sd.
        limit = largest_sd * np.sqrt(errors.shape).sum()
        return (left * np.minimum(sizes, limit)) @ right


def _dispersion(path: Path, row: int) -> float:
    """A quasi-likelihood's dispersion, corrected for the fixed effects. Otherwise 1."""
    if path.layout.spec.variance != "quasi":
        return 1.0
    fixed_df = path.df[row] - path.solutions.random_df[row]
    return float(path.solutions.dispersion[row] * path.responses / max(path.responses - fixed_df, 1))


def _debiased(path: Path, row: int, contests: Contests) -> tuple[np.ndarray, "Gaussian"]:
    """The debiased estimate, and the normal approximation at the point from which it is one Newton step.

    One step is right only from near the truth, so a start that the data reject is replaced by the step's end.
    Going all the way to the unpenalised maximum would overshoot when matches are few for each coefficient.
    """
    problem, precision = path.problem_at(row, contests), path.precision(row)
    for _ in range(_MOST_DEBIASING_STEPS):
        gaussian = path.gaussian(row, contests, hold_ties=False)
        # A whole step may take the thresholds out of order.
        step, score_statistic = gaussian.newton_step(
            lambda x: np.isfinite(problem.objective_at(x, 0, precision))
        )
        dimensions = gaussian.basis.shape[1]
        values = path.draws.copy()
        values[row] += step
        path = replace(path, solutions=path.solutions._replace(x=values))
        # The statistic is about χ² if the start is the truth: this is its mean and two sds.
        if score_statistic <= dimensions + 2 * np.sqrt(2 * dimensions):
            break
    return path.draws[row], gaussian
