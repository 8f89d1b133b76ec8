"""The league table before each match, and how much its sides have to play for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbt._runtime.compiling import entry, inner
from bayesbt.data.seasons import starting_years
from bayesbt.ratings.calendar import SHORTEST_BREAK, Calendar, Moments, stable_order

# Both sides' points after a draw, a win and a loss, which the sign of the lead picks.
_POINTS = np.array([[1.0, 1.0], [3.0, 0.0], [0.0, 3.0]])
# A team's points a match so far are mixed with this many matches at a usual rate.
_USUAL_POINTS, _USUAL_MATCHES = 1.35, 20
# The sd of the points by which one match changes a team's distance from a place.
_POINTS_SD = 1.7
# Before this many rounds, some of the league's teams may not have played.
_FIRST_ROUNDS = 3
# The line of a place that doesn't exist. A saved fit can't hold an infinity.
_OUT_OF_REACH = 1e9
# More teams than this in a season are no league with one table.
_MOST_TEAMS = 40


@dataclass(frozen=True)
class Standings:
    """A table with three points for a win. Each array ends with one more value, which holds before any match.

    Attributes:
        calendar: One in which a team has a separate history in each league.
        places: From the top, or if negative from the bottom.
        record: After each appearance, the team's season, points and matches.
        season: Each date's season, numbered through all leagues.
        rounds: After each date, the matches that a team is expected to play in all. 0 while that is unclear.
        lines: After each date, the final points that would just win each place, or just escape it.
    """

    calendar: Calendar
    places: tuple[int, ...]
    record: np.ndarray
    season: np.ndarray
    rounds: np.ndarray
    lines: np.ndarray

    @classmethod
    def learn(
        cls,
        places: tuple[int, ...],
        calendar: Calendar,
        own: np.ndarray,
        lead: np.ndarray,
        weight: np.ndarray,
    ) -> Self:
        """`own` holds the matches' appearances, and `lead` is positive where the first side won."""
        opens = calendar.clock == 0
        years = [starting_years(days)[0] for days in np.split(calendar.date_day, np.flatnonzero(opens)[1:])]
        season = (opens | (np.diff(np.concatenate(years), prepend=0) != 0)).cumsum()
        points = _POINTS.take(np.sign(lead).astype(np.int64), axis=0).ravel()
        played = weight.repeat(2)
        gained = np.column_stack([np.bincount(own.ravel(), each) for each in (played * points, played)])
        date, team = calendar.appearance_date, calendar.appearance_team
        order = stable_order(date)
        record, rounds, lines = _tables(order, date, team, gained, season, opens, np.array(places))
        return cls(calendar, places, record, np.append(season, -1), rounds, lines)

    def at_stake(self, moments: Moments) -> np.ndarray:
        """For each moment and place, how far a point sways whether the side ends there. At most 1."""
        season, points, played = np.moveaxis(self.record[moments.previous], -1, 0)
        left = self.rounds[moments.date] - played
        running = (season == self.season[moments.date]) & (left > 0.5) & (moments.rest <= SHORTEST_BREAK)
        distance = _projected(points, played, left)[..., None] - self.lines[moments.date]
        left = np.maximum(left, 1)[..., None]
        return running[..., None] * np.exp(-((distance / _POINTS_SD) ** 2) / (2 * left)) / np.sqrt(left)


def _projected(points: np.ndarray, played: np.ndarray, left: np.ndarray) -> np.ndarray:
    """The points with which teams are set to end the season."""
    return points + np.maximum(left, 0) * (points + _USUAL_MATCHES * _USUAL_POINTS) / (
        played + _USUAL_MATCHES
    )


_compiled_projected = inner(_projected)


@entry
def _tables(
    order: np.ndarray,
    date: np.ndarray,
    team: np.ndarray,
    gained: np.ndarray,
    season: np.ndarray,
    opens: np.ndarray,
    places: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    record, rounds = np.zeros((len(date) + 1, 3)), np.zeros(len(season) + 1)
    lines = np.full((len(season) + 1, len(places)), _OUT_OF_REACH)
    points, played, row_of = np.zeros(team.max() + 1), np.zeros(team.max() + 1), np.full(team.max() + 1, -1)
    final, ranking = np.zeros(len(points)), np.arange(len(points))
    end, teams, meetings = 0, 0, 2.0
    for today in range(len(season)):
        if today and season[today] != season[today - 1]:
            # Teams meet as often as in the last season, and at least twice.
            meetings = 2.0 if opens[today] else max(2.0, np.median(played[:teams]) / (teams - 1))
            points[:], played[:], row_of[:], teams = 0, 0, -1, 0
        while end < len(order) and date[order[end]] == today:
            at, end = order[end], end + 1
            if row_of[team[at]] < 0:
                row_of[team[at]], ranking[teams], teams = teams, teams, teams + 1
            row = row_of[team[at]]
            points[row] += gained[at, 0]
            played[row] += gained[at, 1]
            record[at, 0], record[at, 1], record[at, 2] = season[today], points[row], played[row]
        if teams > _MOST_TEAMS or played[:teams].mean() < _FIRST_ROUNDS:
            continue
        rounds[today] = meetings * (teams - 1)
        # The order changes little from day to day, which makes a sort by insertion the quickest.
        for rank in range(teams):
            row, position = ranking[rank], rank
            projected = _compiled_projected(points[row], played[row], rounds[today] - played[row])
            while position and final[position - 1] < projected:
                final[position], ranking[position] = final[position - 1], ranking[position - 1]
                position -= 1
            final[position], ranking[position] = projected, row
        for k, place in enumerate(places):
            if abs(place) < teams:
                lines[today, k] = (final[(place - 1) % teams] + final[place % teams]) / 2
    return record, rounds, lines
