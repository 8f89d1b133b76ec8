"""The shape of each heavy-tailed value's posterior, where it is far from normal.

An item that won all its few contests may be a little ahead or a long way. So each value's Gaussian marginal
is corrected, on a grid, by what the Gaussian leaves out of its own likelihood and of its prior (Cseke and
Heskes, 2011), and the corrected marginals at all the sds are mixed.
"""

from statistics import NormalDist

import numpy as np

from bayesbt.design import Contests
from bayesbt.design.likelihood import Likelihood
from bayesbt.families import Family, kernel
from bayesbt.penalized.path import Path
from bayesbt.solver import Problem
from bayesbt.spec.terms import TAIL_DEGREES

# A shape is the quantiles at these normal scores, in standard errors from the centre.
SCORES = np.linspace(-3.5, 3.5, 29)
# The grid of each value, in standard errors: fine in the middle, and reaching far out.
_GRID = np.sinh(np.linspace(-3.4, 3.4, 41))
# In the family's unit: with a smaller standard error, a value's posterior is normal.
_LEAST_ERROR = 0.15
_MATCHES_AT_ONCE = 5_000


def shapes_of(
    nodes: list[tuple[Path, np.ndarray]], row: int, contests: Contests, centre: np.ndarray, errors: np.ndarray
) -> np.ndarray | None:
    """The (coefficients, SCORES) shapes, which are `SCORES` for a normal posterior. None if all are normal.

    Args:
        nodes: For each of some equally likely sds, the path and the coefficients' standard errors there.
        row: The solution's position in each path.
        contests: The training matches.
        centre: The coefficients' centres over all nodes.
        errors: Their standard errors over all nodes.
    """
    shapes = np.tile(SCORES, (len(centre), 1))
    is_thin = np.zeros(len(centre), bool)
    layout = nodes[0][0].layout
    for block in (block for block in layout.blocks if block.term.heavy_tailed):
        is_thin[block.span] = np.isfinite(errors[block.span]) & (
            errors[block.span] > _LEAST_ERROR * layout.family.unit
        )
    if not is_thin.any():
        return None
    marginals = [_marginals(path.problem_at(row, contests), own, is_thin) for path, own in nodes]
    shares = [NormalDist().cdf(score) for score in SCORES]
    for number, position in enumerate(np.flatnonzero(is_thin)):
        grid = np.sort(np.concatenate([values[number] for values, _ in marginals]))
        below = np.mean([np.interp(grid, values[number], cdf[number]) for values, cdf in marginals], axis=0)
        shapes[position] = (np.interp(shares, below, grid) - centre[position]) / errors[position]
    return shapes


def at_scores(shapes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each coefficient's shape at its own (…, coefficients) normal scores. The ends are extended."""
    place = (scores - SCORES[0]) / (SCORES[1] - SCORES[0])
    lower = place.astype(np.intp).clip(0, len(SCORES) - 2)
    flat = lower + np.arange(len(shapes)) * len(SCORES)
    return shapes.ravel()[flat] + (place - lower) * np.diff(shapes.ravel())[flat]


def _marginals(problem: Problem, errors: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen values' (values, _GRID) grids, and their distribution functions there."""
    x, size = problem.state.x, problem.layout.size
    moves = np.where(chosen, errors, 0)[:, None] * _GRID
    remainder, information = _beyond_quadratic(problem.likelihood, problem.layout.family, moves, chosen)
    precision, offset = problem.quadratic.precision[:size], x - problem.quadratic.centre[:size]
    spread = np.zeros(size)
    for number, tails in problem.random.heavy.items():
        spread[tails.span] = (TAIL_DEGREES - 2) * problem.random.variances[number]
    moves, remainder, information, precision, offset, spread, whole = (
        each[chosen].reshape(chosen.sum(), -1)
        for each in (moves, remainder, information, precision, offset, spread, errors**2)
    )
    # Doubt about the opponents leaves a value only this share of its own matches' information.
    kept = ((1 / whole - precision) / np.maximum(information, 1e-12)).clip(0, 1)
    gaussian_prior = -precision * offset * moves - np.minimum(precision, 1 / whole) * moves**2 / 2
    student_prior = -(TAIL_DEGREES + 1) / 2 * np.log1p((offset + moves) ** 2 / spread)
    log_density = -(_GRID**2) / 2 + kept * remainder + student_prior - gaussian_prior
    mass = np.exp(log_density - log_density.max(axis=1, keepdims=True)) * np.gradient(_GRID)
    mass /= mass.sum(axis=1, keepdims=True)
    # The corrections must not move a sum that is held at zero.
    shift, sum_of = (mass * moves).sum(axis=1), problem.layout.zero_sums[chosen] + 1
    common = np.bincount(sum_of, shift)[sum_of] / np.bincount(problem.layout.zero_sums + 1)[sum_of]
    return (x[chosen] - common * (sum_of > 0))[:, None] + moves, mass.cumsum(axis=1) - mass / 2


def _beyond_quadratic(
    likelihood: Likelihood, family: Family, moves: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the log-likelihood has beyond its expansion as each coefficient moves alone, and its curvature."""
    remainder, information = np.zeros(moves.shape), np.zeros(len(moves))
    count = likelihood.inputs.shape[1]
    for k in range(family.predictors):
        slope_at, curvature_at = 1 + k, 1 + count + k * (k + 3) // 2
        for column in range(likelihood.bounds[k], likelihood.bounds[k + 1]):
            used = np.flatnonzero(chosen[likelihood.where[:, column]])
            for rows in np.array_split(used, len(used) // _MATCHES_AT_ONCE + 1) if len(used) else ():
                where, value = likelihood.where[rows, column], likelihood.value[rows, column]
                local, weight = likelihood.local[rows], likelihood.weight[rows]
                shift = value * moves[where].T
                inputs = np.repeat(likelihood.inputs[None, rows], len(_GRID), axis=0)
                inputs[..., k] += shift
                expansion = local[:, 0] + shift * (local[:, slope_at] + shift * local[:, curvature_at] / 2)
                exact = kernel.evaluate(family, inputs, likelihood.observed[rows])
                np.add.at(remainder, where, (weight * (np.nan_to_num(exact, nan=-1e9) - expansion)).T)
                np.add.at(information, where, -weight * value**2 * local[:, curvature_at])
    return remainder, information
