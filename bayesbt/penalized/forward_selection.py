"""Forward selection by deviance tests: the classical control for the lasso.

The terms with a lasso or fused penalty start at zero, or tied. They are freed one at a time, the most
significant first, while its p-value is below α. The deviance is that of the marginal likelihood, with the sds
estimated again for each candidate.

With judges the deviance is a weighted sum of χ² variables, whose weights are the eigenvalues of the sandwich
relative to the covariance under independence. It is referred to the F distribution with the same first two
moments (Rao and Scott, 1984; Thomas and Rao, 1987).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbt.design import Block, Contests, Layout
from bayesbt.errors import InputError
from bayesbt.penalized.inference import marginal_loglik
from bayesbt.penalized.path import Path, solve_path
from bayesbt.penalized.uncertainty import Uncertainty
from bayesbt.solver import ENDLESS
from bayesbt.solver.judges import judge_columns
from bayesbt.solver.penalty import holding_ties


class _Test(NamedTuple):
    """The test of freeing one more term. `path` and `loglik` are those of the wider model."""

    term: str
    deviance: float
    df: int
    design_effect: float
    p_value: float
    path: Path
    loglik: float


def select_forward(layout: Layout, contests: Contests, alpha: float) -> tuple[Path, pd.DataFrame]:
    """The fit of the selected terms as a path of one solution, and a row for each step's best test."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}.")
    held = [block for block in layout.blocks if block.term.sparse]
    if not held:
        raise InputError(
            "Forward selection chooses among terms with a lasso or fused penalty. There is none."
        )

    path, loglik = _fit_holding(held, layout, contests)
    steps = []
    while held:
        tests = [_test(block, held, loglik, layout, contests) for block in held]
        # The deviance decides among p-values that round to zero.
        best = min(tests, key=lambda test: (test.p_value, -test.deviance))
        added = best.p_value < alpha
        steps.append((best.term, best.deviance, best.df, best.design_effect, best.p_value, added))
        if not added:
            break
        path, loglik, held = best.path, best.loglik, [block for block in held if block.name != best.term]
    table = pd.DataFrame(steps, columns=["term", "deviance", "df", "design_effect", "p_value", "added"])
    return path, table if judge_columns(layout, contests) else table.drop(columns="design_effect")


def _fit_holding(held: list[Block], layout: Layout, contests: Contests) -> tuple[Path, float]:
    """The fit in which these terms are zero or tied and all others free, and its marginal log-likelihood."""
    pattern = np.arange(1.0, layout.size + 1)
    for block in held:
        pattern[block.span] = 0
    path = solve_path(layout, contests, np.array([ENDLESS]), penalty=holding_ties(layout, pattern))
    return path, marginal_loglik(path, 0, contests)


def _test(block: Block, held: list[Block], narrow_loglik: float, layout: Layout, contests: Contests) -> _Test:
    from scipy.special import chdtrc, fdtrc

    path, loglik = _fit_holding([other for other in held if other is not block], layout, contests)
    deviance = max(2 * (loglik - narrow_loglik), 0.0)
    # Fusion alone leaves the common value free, so only the differences are tested.
    only_differences = block.sums_to_zero or not block.term.lasso
    df = block.size - only_differences
    if not judge_columns(layout, contests):
        return _Test(block.name, deviance, df, 1.0, chdtrc(df, deviance), path, loglik)

    uncertainty = Uncertainty.given_selection(path, 0, contests)
    weights = uncertainty.variance_ratios(block.span, only_differences)
    design_effect = max(float(weights.mean()), 1.0)
    numerator_df = min(weights.sum() ** 2 / np.square(weights).sum(), df)
    # Beyond a million, the F distribution is the χ².
    judges_df = 1 / np.mean(1 / uncertainty.degrees_of_freedom[block.span].clip(max=1e6))
    p_value = fdtrc(numerator_df, numerator_df * judges_df, deviance / (df * design_effect))
    return _Test(block.name, deviance, df, design_effect, p_value, path, loglik)
