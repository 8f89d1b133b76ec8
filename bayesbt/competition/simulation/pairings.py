"""Every match that a tournament may still hold, as one table of fixtures for a fit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbt.competition.simulation.match_days import match_days
from bayesbt.data import join_teams
from bayesbt.errors import InputError, listing

if TYPE_CHECKING:
    from bayesbt.competition.standings.inputs import Inputs
    from bayesbt.results.fit import Fit


class Pairings:
    """The open group matches, and then each pairing of the knockout at each venue that it may have.

    Attributes:
        table: The fixtures, with their days and covariates.
        group_rows: The rows of the open group matches, in the schedule's order.
    """

    def __init__(self, fit: Fit, inputs: Inputs) -> None:
        self._fit, self._inputs = fit, inputs
        competition, schedule = inputs.competition, inputs.played.schedule
        needed = self._possible_ties()
        open_count = schedule.open.sum()
        self.group_rows = slice(0, open_count)
        self._row = open_count + needed.cumsum().reshape(needed.shape) - 1

        is_neutral, first, second = np.nonzero(needed)
        names = np.array(competition.teams, object)
        table = pd.DataFrame(
            {
                "home": names[np.concatenate([schedule.home[schedule.open], first])],
                "away": names[np.concatenate([schedule.away[schedule.open], second])],
                "neutral": np.concatenate([schedule.neutral[schedule.open], is_neutral == 1]),
                "outcome": np.nan,  # which spares the reader its search for a column of results
            }
        )
        if days := match_days(competition, inputs.played, fit.last_date):
            group_days, knockout_day = days
            table["date"] = np.concatenate([group_days, np.full(len(first), knockout_day)])
        if inputs.matches is not None:
            rows = np.concatenate([schedule.row[schedule.open], np.full(len(first), -1)])
            table = table.join(self._own_covariates(inputs.matches.reindex(rows)))
        table = table.assign(**competition.tournament.columns)
        if inputs.side_table is not None and len(table):
            table = join_teams(table, inputs.side_table)
        self.table = table

    def knockout_rows(
        self, first: np.ndarray, second: np.ndarray, venue: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows for games between these sides at these venues, and whether `second` is a row's `home`."""
        swapped = np.where(venue == 0, second < first, venue < 0)
        home, away = np.where(swapped, second, first), np.where(swapped, first, second)
        return self._row[(venue == 0).astype(int), home, away], swapped

    @contextmanager
    def explaining_covariates(self) -> Iterator[None]:
        """Add to a fit's refusal of the table what the user can do about it."""
        competition, side_table = self._inputs.competition, self._inputs.side_table
        try:
            yield
        except InputError as error:
            if side_table is None and self._fit.layout.spec.covariates:
                advice = "give the fit's covariates in a table of teams (--teams)."
                raise competition.error(f"{advice} {error}") from error
            if side_table is not None and (lacking := set(competition.teams) - set(side_table["team"])):
                raise competition.error(
                    f"the table of teams has no row for {listing(sorted(lacking))}."
                ) from error
            raise

    def _possible_ties(self) -> np.ndarray:
        """[neutral, home, away]: whether a tie may have that game. If neutral, the lower number is home."""
        competition, brackets = self._inputs.competition, self._inputs.played.brackets
        teams = len(competition.teams)
        needed = np.zeros((2, teams, teams), bool)
        for round_ in (*competition.rounds, *competition.deciders.values()):
            if round_.host == "neutral":
                needed[0, round_.at_home.any(axis=0)] = True
                needed[1] = ~np.tri(teams, dtype=bool)
            else:
                needed[0] = True
        may_enter = np.ones(teams, bool)
        if brackets and competition.rounds:
            may_enter = np.isin(np.arange(teams), brackets.entrants)
        return needed & np.outer(may_enter, may_enter) & ~np.eye(teams, dtype=bool)

    def _own_covariates(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The pre-match covariates that the user's own fixtures give for every row of the table."""
        tournament = self._inputs.competition.tournament
        keeps_sides = tournament.schedule == "listed" or tournament.venue == "home"
        if self._inputs.side_table is not None or not keeps_sides:
            return pd.DataFrame()
        return rows.filter(pre_match_columns(self._fit)).dropna(axis=1).reset_index(drop=True)


def pre_match_columns(fit: Fit) -> list[str]:
    """The columns in which a fixture may give the fit's pre-match covariates."""
    names = [name for term in fit.layout.spec.covariates if term.timing == "pre-match" for name in term.names]
    return [f"{side}{name}" for name in names for side in ("", "home_", "away_")]
