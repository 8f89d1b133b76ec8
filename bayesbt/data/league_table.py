"""A league table's totals from its results, for a competition's standings and for the ratings' stakes."""

from typing import Any

import numpy as np

from bayesbt._runtime.compiling import entry, inlined

TOTALS = (
    *("points", "goal_difference", "goals", "wins", "away_goals", "away_wins", "draws", "played"),
    *("opponents_points", "opponents_goal_difference", "opponents_goals"),
)
POINTS, GOAL_DIFFERENCE, GOALS, WINS, AWAY_GOALS, AWAY_WINS, DRAWS, PLAYED, OPPONENTS_POINTS = range(9)
UNPLAYED = -1
TOTAL_COUNT = len(TOTALS)
# For a win, a draw and a loss.
USUAL_POINTS = (3, 1, 0)


@inlined
def credit(
    totals: np.ndarray, home: int, away: int, home_goals: int, away_goals: int, points: Any, weight: float
) -> None:
    """Add one match to a table, `weight` times. `points` are those for a win, a draw and a loss."""
    home_won, drew, away_won = home_goals > away_goals, home_goals == away_goals, home_goals < away_goals
    totals[home, POINTS] += weight * points[drew + 2 * away_won]
    totals[away, POINTS] += weight * points[drew + 2 * home_won]
    totals[home, GOAL_DIFFERENCE] += weight * (home_goals - away_goals)
    totals[away, GOAL_DIFFERENCE] += weight * (away_goals - home_goals)
    totals[home, GOALS] += weight * home_goals
    totals[away, GOALS] += weight * away_goals
    totals[home, WINS] += weight * home_won
    totals[away, WINS] += weight * away_won
    totals[away, AWAY_GOALS] += weight * away_goals
    totals[away, AWAY_WINS] += weight * away_won
    totals[home, DRAWS] += weight * drew
    totals[away, DRAWS] += weight * drew
    totals[home, PLAYED] += weight
    totals[away, PLAYED] += weight


@entry
def tally(
    goals: np.ndarray, home: np.ndarray, away: np.ndarray, points: np.ndarray, teams: int, opponents: bool
) -> np.ndarray:
    """(runs, teams, TOTALS) from goals of shape (runs, matches, 2). The `opponents`' totals are optional."""
    totals = np.zeros((len(goals), teams, TOTAL_COUNT), np.int64)
    for run in range(len(goals)):
        table = totals[run]
        for match in range(len(home)):
            if goals[run, match, 0] != UNPLAYED:
                credit(table, home[match], away[match], goals[run, match, 0], goals[run, match, 1], points, 1)
        for match in range(len(home) if opponents else 0):
            for total in (POINTS, GOAL_DIFFERENCE, GOALS):
                table[home[match], OPPONENTS_POINTS + total] += table[away[match], total]
                table[away[match], OPPONENTS_POINTS + total] += table[home[match], total]
    return totals
