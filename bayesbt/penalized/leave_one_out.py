"""Each match's forecast by the mode of all others, from one Newton step instead of a refit.

The step starts at the full fit, with the match taken out of both the gradient and the Hessian (Pregibon 1981,
Ann. Statist. 9, 705-724; Rad and Maleki 2020, JRSS B 82, 965-996). Without a penalty, it needs only the
covariance of the match's few inputs. With one it is a proximal step, so ties and zeros may change, and
adaptive weights come from a pilot fit that has taken the same step. Estimated sds and the scaling of
covariates stay as in the full fit, so small tables are left to exact refits.

The step's error is of the order of its square. A match whose inputs move far is marked for an exact refit.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from bayesbt._runtime.progress import track
from bayesbt.design import Contests, Layout
from bayesbt.design.collapse import collapsed
from bayesbt.design.jacobian import hessian_pattern, input_hessians, input_jacobians
from bayesbt.design.likelihood import Likelihood, evaluate, likelihood_of
from bayesbt.families import kernel
from bayesbt.penalized.path import Path
from bayesbt.solver import Problem
from bayesbt.solver.curvature import dense_derivatives, gaussian_at
from bayesbt.solver.norms import penalised_minimum
from bayesbt.solver.penalty import NO_PENALTY, Penalty, penalty_of

_LEAST_MATCHES = 1_000
_MOST_COEFFICIENTS_WITH_PENALTY = 400
# In the family's unit: a step that moves an input further than this is not trusted.
_LONGEST_MOVE = 0.2


class LeftOutForecasts(NamedTuple):
    """Each match's forecast at each λ, when one unit of its weight is left out.

    Attributes:
        eta: The (λ, matches, predictors) linear predictors.
        extras: The (λ, matches, parameters) values of the family's own parameters.
        probabilities: The (λ, matches, categories) chances of the outcomes.
        loglik: The (λ, matches) log-likelihood of the result.
        accurate: For each match, whether these can stand in for a refit. If not, they may be NaN.
    """

    eta: np.ndarray
    extras: np.ndarray
    probabilities: np.ndarray
    loglik: np.ndarray
    accurate: np.ndarray


def can_step(layout: Layout, contests: Contests, folds: int) -> bool:
    """Whether the folds are single matches, and steps can stand in for their refits."""
    matches = contests.weight.sum() if _are_counts(contests.weight) else len(contests)
    has_penalty = any(block.term.sparse for block in layout.blocks)
    # A result lives on in later ratings, and in the rate of decay that was chosen with it.
    is_remembered = layout.spec.has_history or layout.spec.decay == "auto"
    too_large = has_penalty and layout.size > _MOST_COEFFICIENTS_WITH_PENALTY
    return bool(folds == matches >= _LEAST_MATCHES and not is_remembered and not too_large)


def left_out(path: Path, rows: Sequence[int], contests: Contests) -> LeftOutForecasts:
    """Step away from each training match, at these rows of its path. A whole weight counts that many."""
    layout, rows = path.layout, list(rows)
    if _are_counts(contests.weight):
        distinct, position = collapsed(contests, layout.spec.needs_dates)
        share = 1 / distinct.weight
    else:
        distinct, position, share = contests, np.arange(len(contests)), np.ones(len(contests))
    likelihood = likelihood_of(layout, distinct)
    likelihood = likelihood._replace(weight=likelihood.weight * share)
    if any(block.term.sparse for block in layout.blocks) and path.lams[rows].any():
        inputs, extras, move = _proximal_steps(path, rows, distinct, likelihood)
    else:
        step = _smooth_step(path, rows[0], distinct, likelihood)
        inputs, extras, move = (np.repeat(part[None], len(rows), axis=0) for part in step)
    accurate = (move <= _LONGEST_MOVE * layout.family.unit).all(axis=0)
    accurate &= ~((share == 1) & _is_only_evidence(layout, likelihood))
    family, eta = layout.family, inputs[..., : layout.family.predictors]
    probabilities = np.full((*move.shape, family.categories), np.nan)
    probabilities[:, accurate] = family.probabilities(eta[:, accurate], extras[:, accurate])
    loglik = np.full(move.shape, np.nan)
    loglik[:, accurate] = kernel.evaluate(family, inputs[:, accurate], likelihood.observed[accurate])
    return LeftOutForecasts(
        eta[:, position],
        extras[:, position],
        probabilities[:, position],
        loglik[:, position],
        accurate[position],
    )


def _are_counts(weight: np.ndarray) -> bool:
    return bool((weight == np.rint(weight)).all())


def _is_only_evidence(layout: Layout, likelihood: Likelihood) -> np.ndarray:
    """Whether a refit without the match would lack one of its teams or levels, and so draw it afresh."""
    uses = reduce(add, (design.astype(bool) for design in input_jacobians(likelihood, layout.size)))
    seen_once = uses.sum(axis=0) == 1
    for block in (block for block in layout.blocks if block.walk):
        seen_once[block.span] = False
    return uses @ seen_once


def _own_derivatives(likelihood: Likelihood, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each match adds to the objective's gradient and Hessian in its inputs, at x."""
    evaluate(likelihood, x)
    gradients = -likelihood.local[:, 1 : 1 + likelihood.inputs.shape[1]] * likelihood.weight[:, None]
    return gradients, input_hessians(likelihood) * likelihood.weight[:, None, None]


def _smooth_step(
    path: Path, row: int, contests: Contests, likelihood: Likelihood
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each match's inputs and extras after its step, and the inputs' largest move, by Woodbury's identity."""
    layout, x = path.layout, path.draws[row]
    designs, (gradients, hessians) = input_jacobians(likelihood, layout.size), _own_derivatives(likelihood, x)
    count = len(designs)
    pattern = hessian_pattern(designs, np.ones((count, count), bool))
    gaussian = gaussian_at(path.problem_at(row, contests), path.solutions.variances[row] == 0, False, pattern)
    covariances = np.empty(hessians.shape)
    for k, j in zip(*np.tril_indices(count), strict=True):
        covariances[:, k, j] = covariances[:, j, k] = gaussian.covariances(designs[k], designs[j])

    # A match that alone determines a coefficient makes this singular. It gets a vast step, and so a refit.
    remaining = (1 + 1e-12) * np.eye(count) - hessians @ covariances
    inflated = np.linalg.solve(remaining, gradients[..., None])
    moves = (covariances @ inflated)[..., 0]
    with_extras = gaussian.solve(np.eye(layout.size, layout.extras.stop))
    extras = x[layout.extras] + sum(inflated[:, k] * (designs[k] @ with_extras) for k in range(count))
    return likelihood.inputs + moves, extras, np.abs(moves).max(axis=1)


class _Expansions:
    """The objective's expansions at several points, from which any one match can be taken out."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._parts: list[tuple[np.ndarray, ...]] = []

    def add(self, problem: Problem) -> None:
        """Add the expansion at the problem's present state."""
        x = problem.state.x.copy()
        self._parts.append((x, *dense_derivatives(problem), *_own_derivatives(self._likelihood, x)))

    def step(self, point: int, match: int, design: np.ndarray, penalty: Penalty, lam: float) -> np.ndarray:
        """The minimum of one expansion without the match, whose (inputs, coefficients) design is given."""
        x, hessian, gradient, own_gradients, own_hessians = self._parts[point]
        hessian = hessian - design.T @ (own_hessians[match] @ design)
        minimum, convex = penalised_minimum(
            hessian, gradient - own_gradients[match] @ design, x, penalty, lam
        )
        return minimum if convex else np.full(len(x), np.nan)


def _proximal_steps(
    path: Path, rows: list[int], contests: Contests, likelihood: Likelihood
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_smooth_step` for each λ, under the model's penalty."""
    layout, lams, expansions = path.layout, path.lams[rows].tolist(), _Expansions(likelihood)
    for row in rows:
        expansions.add(path.problem_at(row, contests))
    if layout.spec.adaptive:
        pilot_problem = Problem(layout, contests)
        with pilot_problem.at_pilot() as pilot:
            expansions.add(pilot_problem)

    matches, count = likelihood.inputs.shape
    input_of_column = np.repeat(np.arange(count), np.diff(likelihood.bounds))
    inputs, extras = np.empty((len(rows), matches, count)), np.empty((len(rows), matches, layout.extras.stop))
    moves, penalty, full = np.zeros((len(rows), matches)), penalty_of(layout, None), path.draws[rows]
    for match in track(range(matches), "Leaving out each match", matches):
        design = np.zeros((count, layout.size))
        np.add.at(design, (input_of_column, likelihood.where[match]), likelihood.value[match])
        if layout.spec.adaptive:
            own_pilot = expansions.step(-1, match, design, NO_PENALTY, 0.0)
            moves[:, match] = np.abs(design @ (own_pilot - pilot)).max()
            penalty = penalty_of(layout, np.nan_to_num(own_pilot))
        minima = np.array(
            [
                expansions.step(at, match, design, penalty if lam else NO_PENALTY, lam)
                for at, lam in enumerate(lams)
            ]
        )
        inputs[:, match], extras[:, match] = minima @ design.T, minima[:, layout.extras]
        moves[:, match] = np.maximum(moves[:, match], np.abs((minima - full) @ design.T).max(axis=1))
    return inputs, extras, moves
