"""The designs on which tiers are checked. Leagues are double round robins with five outcomes."""

from functools import partial
from typing import NamedTuple

import designs
import numpy as np
import pandas as pd
from planted import MODELS, clusters_of, league

import bayesbt as bt

TEAMS = 18
# Each has an sd of about 1.
SPREADS = {
    "normal": lambda teams, rng: rng.normal(size=teams),
    "even": lambda teams, rng: np.linspace(-1, 1, teams) * np.sqrt(3),
    "skewed": lambda teams, rng: rng.exponential(size=teams),
    "heavy-tailed": lambda teams, rng: rng.standard_t(3, teams) / np.sqrt(3),
}
SEASONS = (1, 4, 10)


class Result(NamedTuple):
    """One table's verdict, and for each pair its stated chance of a tie and whether it is one."""

    verdict: str
    stated: np.ndarray
    tied: np.ndarray


def analysed(model: bt.Model, table: pd.DataFrame, truth: np.ndarray) -> Result:
    found, pairs = clusters_of(model, table)["ability"], np.triu_indices(len(truth), 1)
    return Result(found.verdict.kind, found.together[pairs], (truth[:, None] == truth)[pairs])


def in_league(truth: np.ndarray, seasons: int, rng: np.random.Generator) -> Result:
    return analysed(MODELS["ability"], league("ability", truth, seasons, rng), truth)


def smooth(teams: int, seasons: tuple[int, ...], number: int, rng: np.random.Generator) -> Result:
    """Abilities that all differ, with each of the spreads in turn, and an sd between 0.3 and 1."""
    truth = rng.permutation([*SPREADS.values()][number % len(SPREADS)](teams, rng)) * rng.uniform(0.3, 1)
    return in_league(truth, seasons[number % len(seasons)], rng)


def uneven_tiers(number: int, rng: np.random.Generator) -> Result:
    """Two to five tiers of any sizes, each 0.4 to 1.2 above the last."""
    count = rng.integers(2, 6)
    labels = np.append(np.arange(count), rng.integers(count, size=TEAMS - count))
    truth = rng.uniform(0.4, 1.2, count).cumsum()[rng.permutation(labels)]
    return in_league(truth, SEASONS[number % len(SEASONS)], rng)


def three_tiers(gap: float, seasons: int, _: int, rng: np.random.Generator) -> Result:
    return in_league(rng.permutation(np.repeat([-gap, 0.0, gap], TEAMS // 3)), seasons, rng)


def with_judges(sd: float, judges: int, own: float, lean: float, _: int, rng: np.random.Generator) -> Result:
    """40 items with normal abilities of this sd, and 12,000 votes."""
    worth, pairs = rng.normal(0, sd, 40), designs.random_pairs(40, 12_000, rng)
    study = designs.judged(worth, pairs, np.arange(len(pairs)) % judges, own, lean, rng)
    return analysed(bt.load_model("ranking-tiers"), study.table, worth)


# For each design: what makes and analyses a table, how many, and whether there are tiers to find.
GRID = {
    "smooth, 18 teams": (partial(smooth, TEAMS, SEASONS), 450, False),
    "smooth, 10 teams": (partial(smooth, 10, (4,)), 100, False),
    "smooth, 59 teams": (partial(smooth, 59, (1,)), 60, False),
    "equal, 18 teams": (partial(three_tiers, 0.0, 1), 100, False),
    "equal, 5 judges who lean": (partial(with_judges, 0.0, 5, 0.0, 1.0), 100, False),
    "equal, 30 judges who lean": (partial(with_judges, 0.0, 30, 0.0, 1.0), 100, False),
    "equal, 30 judges with tastes": (partial(with_judges, 0.0, 30, 0.7, 0.0), 100, False),
    "smooth with an sd of 0.15, 30 judges who lean": (partial(with_judges, 0.15, 30, 0.0, 1.0), 100, False),
    "uneven tiers": (uneven_tiers, 450, True),
    **{
        f"three tiers, {seasons} seasons": (partial(three_tiers, 1.0, seasons), 150, True)
        for seasons in SEASONS
    },
}
# Tie probabilities can hold only on a mix in which tiers are about as common as the prior says.
MIXES = {
    "smooth and uneven tiers": ["smooth, 18 teams", "uneven tiers"],
    "smooth and three tiers": [
        "smooth, 18 teams",
        *(f"three tiers, {seasons} seasons" for seasons in SEASONS),
    ],
}


def tie_gaps(results: list[Result]) -> pd.DataFrame:
    """By fifth of the stated chance: the share of tied pairs less the stated one, with its error."""
    pairs = pd.concat(
        pd.DataFrame({"league": index, "stated": each.stated, "gap": each.tied - each.stated})
        for index, each in enumerate(results)
    ).reset_index(drop=True)
    pairs["fifth"] = (5 * pairs["stated"]).astype(int).clip(upper=4) + 1
    fifths = pairs.groupby("fifth")
    table = fifths[["stated", "gap"]].mean().assign(pairs=fifths.size())
    by_league = (
        (pairs["gap"] - fifths["gap"].transform("mean")).groupby([pairs["fifth"], pairs["league"]]).sum()
    )
    return table.assign(se=np.sqrt((by_league**2).groupby("fifth").sum()) / table["pairs"])
