"""Which rule for choosing λ from cross-validated scores is safe on small tables, and loses least on others?

Each rule chooses from the same folds. Its forecasts of new matches are scored against the true chances.
`harm` is the share of tables on which they are worse than those of equal teams (the largest λ) by 0.005 RPS,
and `regret` their mean distance from the path's best λ, in thousandths of RPS.

A rule is safe if its harm is at most 5% in every setting. `paired 1` is the default, `cautious`.

    python scripts/checks/lam_rule.py [TABLES] [SEED]
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import truths
from scipy.stats import skellam

import bayesbt as bt
from bayesbt._runtime.progress import log
from bayesbt.design import Contests
from bayesbt.penalized.selection import FoldScores, cross_validate, largest_lam_within

HARM = 0.005
RULES: dict[str, Callable[[FoldScores], np.ndarray | float]] = {
    "best": lambda scores: 0.0,
    **{f"paired {k:g}": lambda scores, k=k: k * scores.minus_best().standard_error for k in (0.5, 1, 1.5, 2)},
    "half se": lambda scores: scores.allowance("one-se") / 2,
    "one-se": lambda scores: scores.allowance("one-se"),
}
type Case = tuple[bt.Model, pd.DataFrame, pd.DataFrame, np.ndarray]


def tournament_case(effect: float, rng: np.random.Generator) -> Case:
    """The model, 62 matches to fit, later fixtures, and their true chances."""
    table, means = truths.tournaments(6, effect, rng)
    win, loss = skellam.sf(0, *means[62:].T), skellam.cdf(-1, *means[62:].T)
    return bt.load_model("euro-lasso"), table[:62], table[62:], np.column_stack([win, 1 - win - loss, loss])


def league_case(shape: str, matches: int, rng: np.random.Generator) -> Case:
    table, chances = truths.league(truths.abilities(shape, 18, rng), matches + 306, rng)
    return bt.load_model("tiers"), table[:matches], table[matches:], chances[matches:]


SETTINGS = {
    "22 covariates, no effect": partial(tournament_case, 0.0),
    "22 covariates, weak": partial(tournament_case, 0.12),
    "22 covariates, strong": partial(tournament_case, 0.3),
    "equal teams, 90 matches": partial(league_case, "equal", 90),
    "smooth, 90 matches": partial(league_case, "smooth", 90),
    "skewed, 306 matches": partial(league_case, "skewed", 306),
    "tiered, 306 matches": partial(league_case, "tiered", 306),
    "smooth, 1,224 matches": partial(league_case, "smooth", 1224),
}


def judge_rules(model: bt.Model, table: pd.DataFrame, fixtures: pd.DataFrame, chances: np.ndarray) -> dict:
    mode = model.fit(table, select="aic")
    scores = cross_validate(mode.path, mode.contests, mode.recipe.options, jobs=1)
    new = Contests.from_table(bt.read_matches(fixtures), mode.layout.spec, mode.layout.family, results=False)
    forecasts = mode.layout.family.three_way(*mode.path.values().predictors(new, "average"))
    # The expected RPS, less that of the truth.
    loss = ((forecasts - chances).cumsum(axis=2) ** 2).sum(axis=2).mean(axis=1) / 2
    found = {}
    for rule, allowance in RULES.items():
        chosen = loss[largest_lam_within(mode.path.lams, scores.mean, allowance(scores))]
        found["harm", rule], found["regret", rule] = chosen > loss[0] + HARM, 1000 * (chosen - loss.min())
    return found


def main(tables: int = 100, seed: int = 1) -> None:
    log.setLevel("ERROR")
    rows = {}
    for number, (name, make) in enumerate(SETTINGS.items()):
        found = [judge_rules(*make(np.random.default_rng([seed, number, run]))) for run in range(tables)]
        rows[name] = pd.DataFrame(found, dtype=float).mean()
    table = pd.DataFrame(rows).T
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    print("Harm", table["harm"].round(3).to_string(), sep="\n")
    table.loc["mean"] = table.mean()
    print("Regret", table["regret"].round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
