"""Weeks and seasons, in days since 1970.

The one rule for seasons: a table's column `season` says which they are. Without it, a league's season opens
after a break that brings new teams, or brings back old pairings. Other tables are cut at the quietest time of
each year. Walks, ratings, folds and `season` all take their seasons from here.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesbt.data.covariates import Column, read_column

YEAR = 365.2425
# A pause shorter than the first is never a break between seasons, and one as long as the second always is.
SHORTEST_BREAK, _LONGEST_BREAK = 21, 150
# Days after a season's first match, from which the next may have begun, and has.
_MAY_BE_OVER, _IS_OVER = 300, 350
# A league's next break is expected at the time of year that was free in this many of its latest days.
_RECENT_DAYS = 1100
# In a league, at least this share of all pairs of teams meet between two breaks.
_LEAGUE_COVERAGE = 0.4
_LATEST_END = 70  # days after the quietest day of the year
# Weights that smooth the matches on each day of the year, round the year's end too.
_SMOOTHING_KERNEL = np.exp(-np.minimum(np.arange(366), 366 - np.arange(366)) / 10)
# Without a day that is this much quieter than the average, seasons are calendar years.
_QUIET_SHARE = 0.3
# Days of the year. Seasons span the new year if their break lies between these.
_MID_MARCH, _MID_OCTOBER = 75, 290


class Matchdays(NamedTuple):
    """Some matches in order of time.

    Attributes:
        days: The distinct days, ascending.
        starts: The first match of each day, and lastly the number of matches.
        sides: The (matches, 2) teams.
    """

    days: np.ndarray
    starts: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(cls, day: np.ndarray, sides: np.ndarray) -> Self:
        """From each match's day, ascending."""
        starts = np.concatenate([[0], np.flatnonzero(day[1:] != day[:-1]) + 1, [len(day)]])
        return cls(day[starts[:-1]], starts, sides)

    def sides_in(self, spell: range) -> np.ndarray:
        """Those of the matches on a run of the `days`."""
        return self.sides[self.starts[spell.start] : self.starts[spell.stop]]


def days_of(date: pd.Series) -> np.ndarray:
    """Days since 1970, NaN where the date is missing."""
    return (date.to_numpy("datetime64[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def mondays(day: np.ndarray) -> np.ndarray:
    """The Monday on or before each day. Day 0 was a Thursday."""
    return day - (day + 3) % 7


def seasons(matches: pd.DataFrame) -> pd.Categorical:
    """Each match's season, such as `2015/16`. It is missing where neither a column nor a date tells."""
    day = days_of(matches["date"]) if "date" in matches else np.full(len(matches), np.nan)
    given = read_column(matches[["season"]], "season", as_factor=True) if "season" in matches else None
    sides = pd.factorize(pd.concat([matches["home"], matches["away"]]))[0].reshape(2, -1).T
    return pd.Categorical.from_codes(*season_codes(day, sides, given))


def season_codes(day: np.ndarray, sides: np.ndarray, given: Column | None) -> tuple[np.ndarray, list[str]]:
    """Each match's position among the seasons, −1 if unknown, and their labels. `given` is the column."""
    if given is not None:
        return np.nan_to_num(given.values[:, 0], nan=-1).astype(int), list(given.levels)
    codes, dated = np.full(len(day), -1), np.flatnonzero(np.isfinite(day))
    if not len(dated):
        return codes, []
    in_time = dated[np.argsort(day[dated], kind="stable")]
    played = Matchdays.of(day[in_time], sides.take(in_time, axis=0))
    years, spans_new_year = _starting_years(played)
    distinct, by_day = np.unique(years, return_inverse=True)
    codes[in_time] = by_day.repeat(np.diff(played.starts))
    return codes, [f"{year}/{(year + 1) % 100:02}" if spans_new_year else str(year) for year in distinct]


def season_ends(played: Matchdays, given: np.ndarray | None) -> np.ndarray:
    """For each of one league's `days`, the day after which its season is over.

    That is the season's last day, or for the latest season the middle of the break that is expected next.
    `given` holds each match's position among the table's own seasons, and counts only if none is NaN.
    """
    if given is None or np.isnan(given).any():
        years = _starting_years(played)[0]
        season = years - years.min()
    else:
        season = given[played.starts[:-1]].astype(int)
    last_day = np.full(season.max() + 1, played.days[0])
    np.maximum.at(last_day, season, played.days)
    return np.where(last_day == played.days[-1], _next_break(played.days), last_day)[season]


def _next_break(days: np.ndarray) -> float:
    """The first day after these that lies in the middle of the longest time of year without play."""
    recent = days[days > days[-1] - _RECENT_DAYS]
    ahead = np.unique((recent - days[-1]) % YEAR)
    gaps = np.diff(ahead, append=YEAR)
    longest = gaps.argmax()
    return float(days[-1] + ahead[longest] + gaps[longest] / 2)


def _starting_years(played: Matchdays) -> tuple[np.ndarray, bool]:
    """The year in which each day's season starts, and whether seasons run into the next year."""
    after_breaks = np.flatnonzero(np.diff(played.days) >= SHORTEST_BREAK) + 1
    spells = [range(*ends) for ends in pairwise([0, *after_breaks.tolist(), len(played.days)])]
    return _league_years(spells, played) if _is_league(spells, played) else _years_by_activity(played)


def _pairings(sides: np.ndarray) -> np.ndarray:
    """A number for each pair of a first and a second side."""
    return sides[:, 0].astype(np.int64) << 32 | sides[:, 1]


def _is_league(spells: list[range], played: Matchdays) -> bool:
    if any(played.days[spell[-1]] - played.days[spell[0]] > YEAR for spell in spells):
        return False
    busiest = max(map(played.sides_in, spells), key=len)
    teams = int(np.count_nonzero(np.bincount(busiest.ravel())))
    enough = _LEAGUE_COVERAGE * teams * (teams - 1) / 2
    return len(busiest) >= enough and len(np.unique(_pairings(np.sort(busiest, axis=1)))) >= enough


def _league_years(spells: list[range], played: Matchdays) -> tuple[np.ndarray, bool]:
    """As `_starting_years`, from the teams and pairings of each spell."""
    found = [spells[0]]
    for spell in spells[1:]:
        if _opens_a_season(spell, found[-1], played):
            found.append(spell)
        else:
            found[-1] = range(found[-1].start, spell.stop)
    # The data may begin in the middle of the first season, so the last one tells when seasons start.
    starts = played.days[[season[0] for season in found]].astype(np.int64).astype("datetime64[D]").tolist()
    spans_new_year = starts[-1].month > 6
    years, year = np.empty(len(played.days), int), 0
    for season, start in zip(found, starts, strict=True):
        began_last_year = spans_new_year and start.month < 6
        year = max(year + 1, start.year - 1 if began_last_year else start.year)
        years[season.start : season.stop] = year
    return years, spans_new_year


def _opens_a_season(spell: range, running: range, played: Matchdays) -> bool:
    """Dates alone can't tell: a winter break may be longer than a summer's, as was spring 2020's."""
    age, pause = played.days[spell[0]] - played.days[[running[0], running[-1]]]
    if age >= _IS_OVER or pause >= _LONGEST_BREAK:
        return True
    coming, so_far = played.sides_in(spell), played.sides_in(running)
    newcomers = len(np.setdiff1d(coming, so_far))
    repeats_pairings = np.isin(_pairings(coming), _pairings(so_far)).mean() > 0.5
    return newcomers > 1 or bool(age >= _MAY_BE_OVER and (newcomers > 0 or repeats_pairings))


def _years_by_activity(played: Matchdays) -> tuple[np.ndarray, bool]:
    """As `_starting_years`, with a cut at the quietest time of each year."""
    day = played.days
    counts = np.bincount((day % YEAR).astype(int), np.diff(played.starts), 366)
    activity = np.convolve(np.tile(counts, 2), _SMOOTHING_KERNEL, "valid")[1:]
    quietest = int(activity.argmin())
    if activity[quietest] > _QUIET_SHARE * activity.mean():
        return day.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970, False

    last_before_break = day[:-1][np.diff(day) >= SHORTEST_BREAK]
    years = np.arange((day[0] - quietest) // YEAR, day[-1] // YEAR + 1, dtype=int)
    cuts = years * YEAR + quietest
    for position, cut in enumerate(cuts):
        # A season that runs late, as in 2020, ends at its own break.
        late = last_before_break[(last_before_break >= cut) & (last_before_break < cut + _LATEST_END)]
        cuts[position] = late[0] + 1 if len(late) else cut
    cut_year = 1970 + years[np.maximum(np.searchsorted(cuts, day, side="right") - 1, 0)]
    # After a break in late autumn, a season belongs to the next year.
    starting = cut_year + 1 if quietest >= _MID_OCTOBER else cut_year
    return starting, _MID_MARCH <= quietest < _MID_OCTOBER
