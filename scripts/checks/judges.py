"""Do intervals and tests hold when judges have lasting tastes?

Eight items are compared by 20, 50 or 200 judges. A judge's taste for an item is skewed, with an sd of 1.
In an `even` panel every judge gives 56 answers, and in an `uneven` one a lognormal number with that median.
In a `dominated` one, one judge gives a third of all answers. In a `crossed` one, half of the tastes' variance
belongs to 13 prompts, and both columns are clustered by.

The truth is the Bradley-Terry fit to the whole population of judges. `noise` is a judge's covariate that
means nothing. Exits with 1 if 95% intervals miss their level by 4 points, or noise is selected more than 8%
of the time at α = 0.05. In the last two panels, intervals may err on the wide side.

    python scripts/checks/judges.py [SEED] [MODES] [POSTERIORS] [BOOTSTRAPS]
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
import truths
from scipy.special import expit

import bayesbt as bt
from bayesbt._runtime.progress import log

WORTH = np.linspace(-1, 1, 8)
ITEMS = truths.team_names(len(WORTH))
PAIRS = np.column_stack(np.triu_indices(len(WORTH), 1))
ANSWERS, PROMPTS = 56, 13
PANELS = [(kind, judges) for kind in ("even", "uneven") for judges in (20, 50, 200)]
PANELS += [("dominated", 20), ("crossed", 50)]
RANKING = bt.load_model("ranking")
WITH_NOISE = RANKING.replace(
    covariates=(bt.Covariates(names=("noise",), timing="pre-match", by="team", penalty="fused"),)
)


def tastes(count: int, rng: np.random.Generator) -> np.ndarray:
    """Skewed, with a variance of 1/2. The sum of two has an sd of 1."""
    return rng.exponential(0.5**0.5, (count, len(WORTH)))


@cache
def population_abilities() -> np.ndarray:
    rng = np.random.default_rng(0)
    worth = WORTH + tastes(200_000, rng) + tastes(200_000, rng)
    wins = expit(worth[:, PAIRS[:, 0]] - worth[:, PAIRS[:, 1]]).mean(axis=0)
    winner, loser = ITEMS[np.vstack([PAIRS, PAIRS[:, ::-1]])].T
    table = pd.DataFrame({"winner": winner, "loser": loser, "weight": np.append(wins, 1 - wins)})
    return RANKING.fit(table).values["ability"][0]


def panel(kind: str, judges: int, rng: np.random.Generator) -> pd.DataFrame:
    answers = np.full(judges, ANSWERS)
    if kind == "uneven":
        answers = np.ceil(ANSWERS * rng.lognormal(0, 0.8, judges)).astype(int)
    elif kind == "dominated":
        answers[0] = answers[1:].sum() // 2
    judge = np.repeat(np.arange(judges), answers)
    prompt = rng.integers(PROMPTS, size=len(judge))
    second_taste = tastes(PROMPTS, rng)[prompt] if kind == "crossed" else tastes(judges, rng)[judge]
    worth, rows = WORTH + tastes(judges, rng)[judge] + second_taste, np.arange(len(judge))
    first, second = rng.permuted(PAIRS[rng.integers(len(PAIRS), size=len(judge))], axis=1).T
    won = rng.logistic(size=len(judge)) < worth[rows, first] - worth[rows, second]
    table = pd.DataFrame({"first": ITEMS[first], "second": ITEMS[second], "outcome": 2 - won})
    return bt.read_matches(
        table.assign(subject=judge, prompt=prompt, noise=rng.standard_normal(judges)[judge])
    )


def coverage(summary: pd.DataFrame) -> float:
    rows, truth = summary[summary["term"] == "ability"], population_abilities()
    return ((rows["lower"] <= truth) & (truth <= rows["upper"])).mean()


def measure(table: pd.DataFrame, cluster: list[str], sample: bool, resample: bool) -> dict[str, float]:
    mode, forward = RANKING.fit(table, cluster=cluster), WITH_NOISE.forward(table, cluster=cluster)
    found = {"mode": coverage(mode.summary()), "noise selected": forward.steps["added"][0]}
    if sample:
        found["posterior"] = coverage(RANKING.sample(table, cluster=cluster, chains=2, jobs=1).summary())
        found["mode, none"] = coverage(RANKING.fit(table, cluster="none").summary())
        found["noise, none"] = WITH_NOISE.forward(table, cluster="none").steps["added"][0]
    if resample:
        found["bootstrap"] = coverage(mode.bootstrap(200, jobs=1).summary())
    return found


def main(seed: int = 1, modes: int = 400, posteriors: int = 80, bootstraps: int = 30) -> int:
    log.setLevel("ERROR")
    rows = {}
    for number, (kind, judges) in enumerate(PANELS):
        cluster = ["subject", "prompt"] if kind == "crossed" else ["subject"]
        tables = (panel(kind, judges, np.random.default_rng([seed, number, n])) for n in range(modes))
        found = [measure(table, cluster, n < posteriors, n < bootstraps) for n, table in enumerate(tables)]
        rows[kind, judges] = pd.DataFrame(found, dtype=float).mean()
    table = pd.DataFrame(rows).T
    print((100 * table).round(1).to_string())
    gaps = table.filter(["mode", "posterior", "bootstrap"]) - 0.95
    too_wide = (gaps.loc[["even", "uneven"]] > 0.04).any(axis=None)
    return int(too_wide or (gaps < -0.04).any(axis=None) or (table["noise selected"] > 0.08).any())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
