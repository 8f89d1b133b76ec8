"""Fit the named models after each of the first rounds of every league season, and forecast the next round.

A fit fails if it doesn't end with finite coefficients, if a chance rounds to 0 or 1, or if a side is expected
to score more than ten goals. A round is half as many matches as the season has teams, in the order of their
dates.

    python scripts/checks/early_rounds.py FOLDER_OF_FOOTBALL_DATA_FILES [MODEL ...]
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bayesbt as bt
from bayesbt.data.seasons import seasons

MOST_GOALS = 10
ROUNDS = range(1, 7)
# The other named models need columns that these files lack.
MODELS = (
    "tiers",
    "ranking",
    "ranking-tiers",
    "bundesliga-1",
    "goals",
    "dixon-coles",
    "forecast",
    "forecast-market",
)


def seasons_in(file: Path) -> Iterator[pd.DataFrame]:
    """The played matches of each season in a file, by date. A file that is no table has none."""
    try:
        matches = bt.read_matches(file).dropna(subset="home_goals").sort_values("date", kind="stable")
    except bt.InputError:
        return
    for _, season in matches.groupby(np.asarray(seasons(matches))):
        yield season


def fault(model: bt.Model, season: pd.DataFrame, rounds: int) -> str | None:
    """What goes wrong with a model after this many rounds, if anything."""
    per_round = pd.concat([season["home"], season["away"]]).nunique() // 2
    played, coming = season.iloc[: rounds * per_round], season.iloc[rounds * per_round :][:per_round]
    try:
        mode = model.fit(played, jobs=1)
        forecasts = mode.predict(coming, unseen="average")
    except (bt.InputError, bt.ConvergenceError) as error:
        return f"{type(error).__name__}: {error}"
    chances = forecasts[["p_home", "p_draw", "p_away"]].to_numpy()
    goals = forecasts.filter(regex="expected_.*_goals").to_numpy().max(initial=0)
    if not (np.isfinite(mode.path.draws).all() and np.isfinite(chances).all()):
        return "A coefficient or a chance is not finite."
    if goals > MOST_GOALS:
        return f"A side is expected to score {goals:.0f} goals."
    return None if ((chances > 0) & (chances < 1)).all() else "A chance rounds to 0 or 1."


def main(folder: str, *models: str) -> int:
    fits, faults = 0, 0
    for file in sorted(Path(folder).glob("*.csv")):
        for season in seasons_in(file):
            has_odds = "odds_home" in season and season["odds_home"].notna().any()
            for model in (name for name in models or MODELS if has_odds or name != "forecast-market"):
                for rounds in ROUNDS:
                    fits += 1
                    if found := fault(bt.load_model(model), season, rounds):
                        faults += 1
                        print(f"{file.name} {season['date'].iloc[0]:%Y}, round {rounds}, {model}: {found}")
    print(f"{faults} of {fits:,} fits failed.")
    return int(faults > 0)


if __name__ == "__main__":
    logging.getLogger("bayesbt").setLevel(logging.ERROR)
    sys.exit(main(*sys.argv[1:]))
