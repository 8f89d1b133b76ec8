"""How far a mode may lie from the truth: one account for its summary, its board and its simulations.

It starts from the normal approximation at the mode, and allows in turn for

- estimated sds, by the modes at other sds (`over_sds`);
- a lasso or fused penalty, which shrinks values and picks ties and zeros. The centre is then the *debiased*
  estimate: a Newton step from the mode in the model with all ties and zeros released (van de Geer, Bühlmann,
  Ritov and Dezeure, 2014; Xia, Nan and Li, 2023). To first order it doesn't depend on what was selected;
- heavy tails, by each such value's own shape (`tails`);
- judges, by the sandwich (`solver.sandwich`).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayesbt import limits
from bayesbt._runtime.covariance import covariance_root
from bayesbt.design import Contests
from bayesbt.penalized.over_sds import OverSds
from bayesbt.penalized.path import Path
from bayesbt.penalized.tails import SCORES, at_scores, shapes_of
from bayesbt.results.intervals import INTERVAL, normal_quantile
from bayesbt.solver.judges import count_judges, judge_columns
from bayesbt.solver.sandwich import (
    MOST_FOR_SANDWICH,
    allow_for_judges,
    allow_for_judges_at_scale,
    widening,
)

if TYPE_CHECKING:
    from bayesbt.solver.gaussian import Gaussian

_MOST_DEBIASING_STEPS = 8
_LONGEST_STEP = 1.5  # in standard errors
# With fewer matches for each coefficient, the maximum's overshoot is worse than one long step's error.
_MATCHES_TO_GO_ON = 10


@dataclass(frozen=True)
class Uncertainty:
    """Where the true coefficients may lie, given a mode.

    Their covariance is root · rootᵀ, plus that of `gaussian` with each variance multiplied by its
    `inflation`.

    Attributes:
        centre: The mode, its mean over the sds, or after a selection the debiased estimate.
        gaussian: The normal approximation if contests were independent. Only its spread is used.
        inflation: A dispersion, or the part of a sandwich that `root` doesn't hold.
        root: A (coefficients, k) matrix: how the mode moves with the sds, and the sandwich.
        shapes: Each coefficient's quantiles in standard errors, as in `tails`. None if all are normal.
        degrees_of_freedom: Those of each coefficient's t interval. Infinite without judges.
        judges: The number of levels of each column that is allowed for.
    """

    centre: np.ndarray
    gaussian: "Gaussian"
    inflation: np.ndarray
    root: np.ndarray
    shapes: np.ndarray | None
    degrees_of_freedom: np.ndarray
    judges: dict[str, int]

    @classmethod
    def at(cls, path: Path, row: int, contests: Contests, over_sds: OverSds | None = None) -> Self:
        """The uncertainty of one solution of a path, on its training matches."""
        nodes, moves = [], np.empty((path.layout.size, 0))
        if over_sds is not None:
            nodes, path = over_sds.paths(path, row), over_sds.mean_path(path, row)
            moves = (over_sds.x - path.draws[row]).T / np.sqrt(len(nodes))
        if path.has_penalty and path.lams[row] > 0:
            centre, gaussian = _debiased(path, row, contests)
            return cls._independent(centre, gaussian, moves, path, row)._with_judges(path, row, contests)
        found = cls._independent(path.draws[row], path.gaussian(row, contests), moves, path, row)
        if any(block.term.heavy_tailed for block in path.layout.blocks):
            errors = [(node, np.sqrt(node.gaussian(row, contests).variances())) for node in nodes]
            errors = errors or [(path, found.standard_errors)]
            found = replace(
                found, shapes=shapes_of(errors, row, contests, found.centre, found.standard_errors)
            )
        return found._with_judges(path, row, contests)

    @classmethod
    def given_selection(cls, path: Path, row: int, contests: Contests) -> Self:
        """With sds, ties and zeros taken as given, which is right only if the data didn't choose them."""
        gaussian, no_moves = path.gaussian(row, contests), np.empty((path.layout.size, 0))
        return cls._independent(path.draws[row], gaussian, no_moves, path, row)._with_judges(
            path, row, contests
        )

    @classmethod
    def _independent(
        cls, centre: np.ndarray, gaussian: "Gaussian", moves: np.ndarray, path: Path, row: int
    ) -> Self:
        inflation, endless = np.full((2, len(centre)), [[_dispersion(path, row)], [np.inf]])
        return cls(centre, gaussian, inflation, moves, None, endless, {})

    def _with_judges(self, path: Path, row: int, contests: Contests) -> Self:
        if not (judges := judge_columns(path.layout, contests)):
            return self
        given = path.layout, contests, judges, self.centre
        gaussian, dispersion = self.gaussian, _dispersion(path, row)
        if path.layout.size <= MOST_FOR_SANDWICH:
            whole = allow_for_judges(*given, gaussian.covariance(), dispersion=dispersion)
            root, inflation = covariance_root(whole.covariance), np.zeros(path.layout.size)
            degrees_of_freedom = whole.degrees_of_freedom
        else:
            root, inflation, degrees_of_freedom = allow_for_judges_at_scale(
                *given, gaussian.variances(), gaussian.solve, dispersion
            )
        return replace(
            self,
            inflation=inflation,
            root=np.hstack([root, self.root]),
            degrees_of_freedom=degrees_of_freedom,
            judges=count_judges(judges),
        )

    @cached_property
    def standard_errors(self) -> np.ndarray:
        """Those of `centre`. They are infinite for values that the data leave open."""
        independent = self.gaussian.variances()
        is_open = np.isinf(independent)
        variances = np.where(is_open, 0, independent) * self.inflation + np.square(self.root).sum(axis=1)
        return np.where(is_open, np.inf, np.sqrt(variances))

    def errors_of(self, estimate: np.ndarray) -> np.ndarray:
        """The root mean squared error of an estimate, which counts its distance from `centre`."""
        return np.hypot(self.standard_errors, estimate - self.centre)

    def interval(self, estimate: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper limits, stretched where needed to take in the estimate."""
        scores = np.outer([-1, 1], np.full(len(estimate), normal_quantile(level)))
        scores = scores if self.shapes is None else at_scores(self.shapes, scores)
        lower, upper = self.centre + scores * widening(self.degrees_of_freedom, level) * self.standard_errors
        return np.minimum(lower, estimate), np.maximum(upper, estimate)

    def covariance(self) -> np.ndarray:
        """The dense covariance matrix, whose diagonal is the square of `standard_errors`."""
        limits.require_at_most(
            len(self.centre), limits.DENSE_COEFFICIENTS, "coefficients in a covariance matrix"
        )
        return self._covariance_in(slice(None))

    def _covariance_in(self, span: slice) -> np.ndarray:
        scale, root = np.sqrt(self.inflation[span]), self.root[span]
        return root @ root.T + (self.gaussian.covariance(span) * np.outer(scale, scale) if scale.any() else 0)

    def variance_ratios(self, span: slice, only_differences: bool) -> np.ndarray:
        """The eigenvalues of some coefficients' covariance relative to that under independence."""
        if not self.judges:
            return self.inflation[span]
        size = span.stop - span.start
        contrasts = np.eye(size) - only_differences / size
        root = covariance_root(contrasts @ self.gaussian.covariance(span) @ contrasts)
        standardise = np.linalg.pinv(root) @ contrasts
        return np.linalg.eigvalsh(standardise @ self._covariance_in(span) @ standardise.T)

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, coefficients) draws, as wide as the t intervals of the default level."""
        deviations = rng.standard_normal((count, self.root.shape[1])) @ self.root.T
        if self.inflation.any():
            deviations += (self.gaussian.draw(rng, count) - self.gaussian.mean) * np.sqrt(self.inflation)
        if self.shapes is not None:
            shaped = (self.shapes != SCORES).any(axis=1)
            errors = self.standard_errors[shaped]
            deviations[:, shaped] = errors * at_scores(self.shapes[shaped], deviations[:, shaped] / errors)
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
        # One value that is far off drowns in that sum, so the largest step is bounded too.
        has_many = contests.weight.sum() >= _MATCHES_TO_GO_ON * dimensions
        is_far = has_many and np.abs(step / np.sqrt(gaussian.variances() + 1e-300)).max() > _LONGEST_STEP
        if score_statistic <= dimensions + 2 * np.sqrt(2 * dimensions) and not is_far:
            break
    return path.draws[row], gaussian
