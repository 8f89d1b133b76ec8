"""The matches of the groups or the league: a round robin, or a given list, with the results that are in."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayesbt import limits
from bayesbt.competition.formats.competition import Competition
from bayesbt.data.league_table import UNPLAYED
from bayesbt.errors import listing


class _Match(NamedTuple):
    home: int
    away: int
    neutral: bool
    after_split: bool = False
    home_goals: int = UNPLAYED
    away_goals: int = UNPLAYED
    day: Any = pd.NaT
    row: int = -1


@dataclass(frozen=True)
class Schedule:
    """Arrays by match. The matches within each group come together, and those across groups come last.

    Attributes:
        goals: (matches, 2), or UNPLAYED.
        day: The day that the match table gives, if any.
        row: The match's row in that table, or -1.
        after_split: Whether the match takes place only if both teams are in one part of a split league.
        group_starts: Where each group's matches start, and where the last group's end.
    """

    home: np.ndarray
    away: np.ndarray
    neutral: np.ndarray
    after_split: np.ndarray
    goals: np.ndarray
    day: np.ndarray
    row: np.ndarray
    group_starts: np.ndarray

    @property
    def open(self) -> np.ndarray:
        """Whether each match is yet to be played."""
        return self.goals[:, 0] == UNPLAYED

    @property
    def contingent(self) -> np.ndarray:
        """Whether each match may never take place, because the league has yet to split."""
        return self.after_split & self.open & (self.open & ~self.after_split).any()

    def without(self, dropped: np.ndarray) -> Self:
        """The schedule less these matches."""
        by_match = {name: values[~dropped] for name, values in vars(self).items() if name != "group_starts"}
        dropped_before = np.concatenate([[0], dropped.cumsum()])
        return type(self)(**by_match, group_starts=self.group_starts - dropped_before[self.group_starts])


def make_schedule(competition: Competition, rows: pd.DataFrame) -> tuple[Schedule, pd.DataFrame]:
    """The group matches, and the rows that are left for the knockout. `rows` come from `numbered_rows`."""
    is_listed = competition.group_names and competition.tournament.schedule == "listed"
    matches = list((_listed if is_listed else _round_robin)(competition, list(rows.itertuples())))
    limits.require_at_most(len(matches), limits.TOURNAMENT_MATCHES, "matches in a tournament")
    table = pd.DataFrame(matches, columns=_Match._fields).astype({"home": np.int64, "away": np.int64})
    groups = len(competition.group_names)
    home_group, away_group = competition.group_of[table["home"]], competition.group_of[table["away"]]
    table["group"] = np.where(home_group == away_group, home_group, groups)
    table = table.sort_values(["group", "home", "away"], kind="stable")
    schedule = Schedule(
        home=table["home"].to_numpy(copy=True),
        away=table["away"].to_numpy(copy=True),
        neutral=table["neutral"].to_numpy(bool),
        after_split=table["after_split"].to_numpy(bool),
        goals=np.ascontiguousarray(table[["home_goals", "away_goals"]], np.int64),
        day=pd.to_datetime(table["day"]).to_numpy("datetime64[D]"),
        row=table["row"].to_numpy(np.int64),
        group_starts=np.searchsorted(table["group"], np.arange(groups + 1)),
    )
    return schedule, rows[~rows.index.isin(schedule.row)]


def _as_given(row: Any, after_split: bool = False) -> _Match:
    goals = row.home_goals, row.away_goals
    return _Match(row.home, row.away, row.neutral, after_split, *goals, row.day, row.Index)


def _listed(competition: Competition, rows: list[Any]) -> Iterator[_Match]:
    """All rows or, with `matches_each`, each team's first so many."""
    each = competition.tournament.matches_each
    if competition.rounds and not each:
        raise competition.error("a listed schedule needs `matches_each`, to tell it from the knockout.")
    count = dict.fromkeys(range(len(competition.teams)), 0)
    for row in rows:
        if not each or max(count[row.home], count[row.away]) < each:
            count[row.home] += 1
            count[row.away] += 1
            yield _as_given(row)
    if short := [competition.teams[team] for team, matches in count.items() if matches < (each or 1)]:
        lack = f"fewer than {each} matches" if each else "no match"
        raise competition.error(
            f"it is no round robin, so it needs all its fixtures, and there are {lack} of "
            f"{listing(short, 4)}. Give them with --fixtures (in Python, fixtures=)."
        )


def _round_robin(competition: Competition, rows: list[Any]) -> Iterator[_Match]:
    meetings = defaultdict(list)
    for row in rows:
        meetings[min(row.home, row.away), max(row.home, row.away)].append(row)
    pair_up = _home_and_away if competition.tournament.venue == "home" else _at_neutral_venue
    # Until the league splits, its later fixtures would only be known with hindsight.
    before_split = competition.tournament.legs * comb(len(competition.teams), 2)
    has_split = sum(row.home_goals != UNPLAYED for row in rows) >= before_split
    for start, size in zip(competition.group_starts, competition.group_sizes, strict=False):
        for pair in combinations(range(start, start + size), 2):
            matches = pair_up(competition, pair, meetings[pair])
            yield from matches
            if competition.tournament.split:
                yield _after_split(pair, matches, meetings[pair] if has_split else [])


def _at_neutral_venue(competition: Competition, pair: tuple[int, int], rows: list[Any]) -> list[_Match]:
    """The format says who is at home, whichever side a row names first."""
    first, second = pair
    if pair in competition.hosted or pair[::-1] in competition.hosted:
        match = _Match(*(pair if pair in competition.hosted else pair[::-1]), neutral=False)
    elif competition.is_host[first] != competition.is_host[second]:
        match = _Match(*(pair if competition.is_host[first] else pair[::-1]), neutral=False)
    else:
        match = _Match(first, second, neutral=True)
    matches = [match] * competition.tournament.legs
    for leg, row in enumerate(rows[: len(matches)]):
        given = _as_given(row)
        if row.home != match.home:
            given = given._replace(home_goals=row.away_goals, away_goals=row.home_goals)
        matches[leg] = given._replace(home=match.home, away=match.away, neutral=match.neutral)
    return matches


def _home_and_away(competition: Competition, pair: tuple[int, int], rows: list[Any]) -> list[_Match]:
    """Each side hosts half of the legs. An odd leg that no row gives a venue is played as neutral."""
    legs = competition.tournament.legs
    hosted: Counter[int] = Counter()
    matches: list[_Match] = []
    for row in rows:
        if len(matches) < legs and hosted[row.home] < (legs + 1) // 2:
            hosted[row.home] += 1
            matches.append(_as_given(row))
    for home, away in (pair, pair[::-1]):
        matches += [_Match(home, away, neutral=False)] * max(0, legs // 2 - hosted[home])
    return matches + [_Match(*pair, neutral=True)] * (legs - len(matches))


def _after_split(pair: tuple[int, int], earlier: list[_Match], rows: list[Any]) -> _Match:
    """The pair's last match. Until it is fixed, it is at the ground of the side that has hosted less."""
    taken = {match.row for match in earlier}
    later = [row for row in rows if row.Index not in taken]
    if later:
        return _as_given(later[0], after_split=True)
    hosted = Counter(match.home for match in earlier if not match.neutral)
    home, away = sorted(pair, key=hosted.__getitem__)
    return _Match(home, away, neutral=hosted[home] == hosted[away], after_split=True)
