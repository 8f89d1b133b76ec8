"""The designs on which ratings' intervals are checked. Strengths are log ratios of expected goals."""

from functools import partial

import numpy as np
import pandas as pd
from designs import names

import bayesbt as bt
from bayesbt.data.simulated import round_robin

TEAMS, SEASONS, MOVERS = 18, 5, 3


def season(teams: np.ndarray, strength: np.ndarray, year: int, rng: np.random.Generator) -> pd.DataFrame:
    matchday, home, away = round_robin(len(teams)).T
    lead = (strength[teams[home]] - strength[teams[away]]) / 2
    goals = rng.poisson(np.exp([0.4 + lead, 0.15 - lead]))
    sides = names(len(strength))[teams[[home, away]]]
    date = pd.Timestamp(2010 + year, 8, 10) + pd.to_timedelta(7 * matchday, "D")
    return pd.DataFrame(
        {"date": date, "home": sides[0], "away": sides[1], "home_goals": goals[0], "away_goals": goals[1]}
    )


def division_gap(gap: float, _: int, rng: np.random.Generator) -> tuple[float, float]:
    """Whether the 95% interval holds the last season's gap between two divisions' means, and its width."""
    divisions, tables = np.arange(2 * TEAMS).reshape(2, -1), []
    strength = rng.normal(0, 0.35, 2 * TEAMS) + np.repeat([gap, 0], TEAMS)
    for year in range(SEASONS):
        if year:
            last = pd.concat(tables[-2:])
            margin = last["home_goals"] - last["away_goals"]
            record = (margin.groupby(last["home"]).sum() - margin.groupby(last["away"]).sum()).to_numpy()
            upper, lower = (each[record[each].argsort()] for each in divisions)
            divisions = np.array([[*upper[MOVERS:], *lower[-MOVERS:]], [*upper[:MOVERS], *lower[:-MOVERS]]])
            # Over the summer a team takes on some of its new division's level.
            level = np.where(np.isin(np.arange(2 * TEAMS), divisions[0]), gap, 0)
            strength = level + 0.9 * (strength - level) + rng.normal(0, 0.15, 2 * TEAMS)
        tables += [
            season(teams, strength, year, rng).assign(league=name)
            for name, teams in zip("AB", divisions, strict=True)
        ]
    board = bt.load_model("forecast").fit(pd.concat(tables), jobs=1).ranking()
    contrast = pd.Series(np.repeat([1, -1], TEAMS) / TEAMS, names(2 * TEAMS)[divisions.ravel()])[board.teams]
    error = contrast @ (board.table.set_index("team")["strength"] - pd.Series(strength, names(2 * TEAMS)))
    half_width = 1.96 * np.sqrt(contrast @ np.asarray(board.covariance()) @ contrast)
    return abs(error) <= half_width, 2 * half_width


def lopsided(sd: float, _: int, rng: np.random.Generator) -> tuple[float, float]:
    """The share of `strengths()` intervals that hold, and their width, in a league of this sd."""
    strength, truths, tables = rng.normal(0, sd, TEAMS), {}, []
    for year in range(SEASONS):
        strength = strength + rng.normal(0, 0.12, TEAMS)
        tables.append(season(np.arange(TEAMS), strength, year, rng))
        truths |= {
            (2010 + year, name): value - strength.mean()
            for name, value in zip(names(TEAMS), strength, strict=True)
        }
    found = bt.load_model("forecast").fit(pd.concat(tables), jobs=1).strengths().query("term == 'strength'")
    truth = pd.Series(truths)[
        [*zip((found["date"] - pd.Timedelta(days=200)).dt.year, found["team"], strict=True)]
    ].to_numpy()
    return np.mean((found["lower"] <= truth) & (truth <= found["upper"])), np.mean(
        found["upper"] - found["lower"]
    )


GRID = {
    **{f"the gap between divisions, {gap}": partial(division_gap, gap) for gap in (0.3, 0.8, 1.5)},
    **{f"strengths(), sd {sd}": partial(lopsided, sd) for sd in (0.35, 0.8, 1.3)},
}
