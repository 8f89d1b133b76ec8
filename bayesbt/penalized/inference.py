"""The marginal likelihood of a mode, in which the random terms are integrated out by Laplace's method."""

from dataclasses import dataclass

import numpy as np

from bayesbt.design import Contests
from bayesbt.penalized.path import Path


@dataclass(frozen=True)
class Inference:
    """The classical figures of a fit without λ.

    Attributes:
        standard_errors: As in `Mode.summary`. They are infinite for what the data leave open.
        marginal_loglik: The log-likelihood with the random terms integrated out.
    """

    standard_errors: np.ndarray
    marginal_loglik: float


def marginal_loglik(path: Path, row: int, contests: Contests) -> float:
    """That of one solution. Without random terms it is the log-likelihood, and with heavy tails NaN."""
    if any(block.term.heavy_tailed for block in path.layout.blocks):
        return np.nan
    total = float(path.solutions.loglik[row])
    varying = [path.layout[term] for term, sd in path.sds.items() if sd[row] > 0]
    if not varying:
        return total
    from bayesbt.solver.curvature import log_determinant_among

    total -= log_determinant_among(path.gaussian(row, contests), varying) / 2
    precisions = dict(zip(path.sds, path.precision(row), strict=True))
    for block in varying:
        differences, precision = block.differences, precisions[block.name]
        squares = np.square(differences @ (path.draws[row, block.span] - block.mean)).sum()
        prior_log_determinant = block.size * np.log(precision) + np.log(differences.diagonal() ** 2).sum()
        total += float(prior_log_determinant - precision * squares) / 2
    return total
