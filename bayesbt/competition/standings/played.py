"""How far a tournament has come: its results and fixtures, each in its place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.participants import NOBODY
from bayesbt.competition.formats.rounds import Round
from bayesbt.competition.standings.draws import possible_brackets
from bayesbt.competition.standings.knockout import KnockoutResults, too_often
from bayesbt.competition.standings.rows import described, numbered_rows
from bayesbt.competition.standings.schedule import Schedule, make_schedule
from bayesbt.competition.standings.tables import Tables, sections_at_split
from bayesbt.competition.standings.tiebreaks import BY_DECIDER
from bayesbt.data.league_table import POINTS, UNPLAYED
from bayesbt.errors import listing


@dataclass(frozen=True)
class Played:
    """Everything that is already fixed.

    Attributes:
        schedule: The group matches, played or not.
        knockout: The results of knockout ties and deciders.
        brackets: Once the groups are over, their tables with each bracket that is still possible.
        last_day: The day of the latest result, if it has one.
    """

    schedule: Schedule
    knockout: KnockoutResults
    brackets: Tables | None
    last_day: pd.Timestamp | None


def read_played(
    competition: Competition,
    matches: pd.DataFrame | None,
    categories: int | None = None,
    knockout_fixtures: bool = True,
) -> Played:
    """Give each row of a match table its place, or refuse it. `categories` is as in `numbered_rows`."""
    rows = numbered_rows(competition, matches, categories)
    schedule, later = make_schedule(competition, rows)
    if competition.tournament.split and not schedule.contingent.any():
        schedule = _once_split(competition, schedule)
    if schedule.open.any() or not competition.rounds or not knockout_fixtures:
        later = later[later["home_goals"] != UNPLAYED]
    knockout = KnockoutResults(competition, later)
    if schedule.open.any() and len(later):
        missing = map(competition.pairing, schedule.home[schedule.open], schedule.away[schedule.open])
        pair = later["home"].iloc[0], later["away"].iloc[0]
        if not competition.rounds:
            raise too_often(competition, *pair, _meetings(rows, matches, pair))
        raise competition.error(
            f"{competition.pairing(*pair)} can only be a knockout match, but group results are missing: "
            f"{listing(missing)}."
        )
    brackets = None if schedule.open.any() else possible_brackets(competition, schedule, knockout)
    if brackets and competition.deciders:
        _check_deciders(competition, knockout, brackets)
    last_day = rows.loc[rows["home_goals"] != UNPLAYED, "day"].max()
    return Played(schedule, knockout, brackets, None if pd.isna(last_day) else last_day)


def _meetings(rows: pd.DataFrame, matches: pd.DataFrame | None, pair: tuple[int, int]) -> str:
    """The user's rows in which the first of these teams is at home to the second."""
    found = rows.index[(rows["home"] == pair[0]) & (rows["away"] == pair[1])]
    return "" if matches is None else described(matches.loc[found])


def apply_deciders(
    competition: Competition,
    tables: Tables,
    decide: Callable[[Round, np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> None:
    """Where two teams are level on points at a place that has a decider, put its winner first.

    `decide(round, runs, upper, lower)` gives the (runs, 1) winners, or NOBODY, in the runs that need one.
    """
    for place, round_ in competition.deciders.items():
        runs = np.flatnonzero(needs_decider(tables, place))
        upper, lower = tables.order[runs, place, None], tables.order[runs, place + 1, None]
        winners = decide(round_, runs, upper, lower)
        upsets = runs[(winners == lower)[:, 0]]
        tables.order[upsets, place : place + 2] = tables.order[upsets, place : place + 2][:, ::-1]
        tables.reason[runs[winners[:, 0] != NOBODY], place + 1] = BY_DECIDER


def needs_decider(tables: Tables, place: int) -> np.ndarray:
    """By run, whether the team in this place, from 0, is level on points with the next."""
    points = np.take_along_axis(tables.totals[..., POINTS], tables.order[:, place : place + 2], axis=1)
    return points[:, 0] == points[:, 1]


def _once_split(competition: Competition, schedule: Schedule) -> Schedule:
    """The schedule without the matches between the league's parts."""
    section = sections_at_split(competition, schedule)
    across = schedule.after_split & (section[schedule.home] != section[schedule.away])
    for match in np.flatnonzero(across & ~schedule.open):
        raise competition.error(
            f"{competition.pairing(schedule.home[match], schedule.away[match])} was played after the split, "
            "but the results put the two in different parts. Check for missing deductions."
        )
    return schedule.without(across)


def _check_deciders(competition: Competition, knockout: KnockoutResults, tables: Tables) -> None:
    unplaced = knockout.paired.copy()
    for place in competition.deciders:
        upper, lower = tables.order[needs_decider(tables, place), place : place + 2].T
        unplaced[upper, lower] = unplaced[lower, upper] = False
    if unplaced.any():
        raise too_often(competition, *np.argwhere(unplaced)[0])
