"""Days and matchdays, from a table's own columns or else from its dates. NaN is unknown."""

import numpy as np
import pandas as pd

from bayesbt.data.seasons import days_of, seasons


def days(matches: pd.DataFrame) -> np.ndarray:
    """Days since 1970."""
    return days_of(matches["date"]) if "date" in matches else np.full(len(matches), np.nan)


def iso(day: float) -> str:
    """A number of days since 1970 as year-month-day."""
    return str(np.datetime64(int(day), "D"))


def matchdays(matches: pd.DataFrame) -> np.ndarray:
    """A number for each matchday of each season: the column `matchday`, or else rounds found in the dates."""
    if "matchday" in matches and matches["matchday"].notna().any():
        season = seasons(matches)
        keys = ["season", "matchday"] if len(season.categories) > 1 else ["matchday"]
        return matches[["matchday"]].assign(season=season).groupby(keys).ngroup().to_numpy(float)
    return _rounds(days(matches), np.column_stack([matches[side].array.codes for side in ("home", "away")]))


def _rounds(day: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Runs of whole days. A run ends after two days without play, or when a team would play again."""
    rounds = np.full(len(day), np.nan)
    latest_round = np.full(int(sides.max(initial=0)) + 1, -1)
    current, previous_day = -1, -np.inf
    for today, rows in sorted(pd.Series(day).groupby(day).indices.items()):
        if today - previous_day > 2 or (latest_round[sides[rows]] == current).any():
            current += 1
        rounds[rows] = latest_round[sides[rows]] = current
        previous_day = today
    return rounds
