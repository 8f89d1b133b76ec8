"""From the scores of the group matches to the tables, and to the teams that enter the knockout."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.participants import SPARE
from bayesbt.competition.standings.schedule import Schedule
from bayesbt.competition.standings.tiebreaks import rank, rule_codes
from bayesbt.data.league_table import POINTS, UNPLAYED, tally

# Lots decide only between teams of equal merit.
_SIZE_OF_LOTS = 1e-9


@dataclass(frozen=True)
class Tables:
    """Each array has a row for each run.

    Attributes:
        totals: By team, the `league_table.TOTALS`, after deductions.
        order: The team in each position, with the groups laid end to end.
        reason: By position, what puts the team below the one above.
        best_order: The teams that compete for the `best` slots, best first.
        best_reason: The same as `reason`, for those.
        entrants: The team in each slot of the bracket, before any draw from its pots.
        seeds: By team, a rank across all groups, from 0. It goes by points, and then by place.
    """

    totals: np.ndarray
    order: np.ndarray
    reason: np.ndarray
    best_order: np.ndarray
    best_reason: np.ndarray
    entrants: np.ndarray
    seeds: np.ndarray

    def take(self, runs: np.ndarray) -> Self:
        """The tables of these runs."""
        return type(self)(**{name: values[runs] for name, values in vars(self).items()})


def rank_groups(
    competition: Competition,
    schedule: Schedule,
    goals: np.ndarray,
    rng: np.random.Generator,
    merit: np.ndarray | None = None,
) -> Tables:
    """The tables for goals of shape (runs, matches, 2). Level teams go by `merit`, then by lots."""
    ranker = _Ranker(competition, schedule, rng, merit)
    runs, bracket = len(goals), competition.bracket
    section = np.zeros((runs, len(competition.teams)), np.int64)
    if competition.tournament.split and not (goals[:, ~schedule.after_split] == UNPLAYED).any():
        section = ranker.sections(goals)
        never_played = schedule.after_split & (section[:, schedule.home] != section[:, schedule.away])
        goals = np.where((never_played & schedule.open)[..., None], UNPLAYED, goals)
    totals, order, reason = ranker.tables(goals, section)

    entrants = np.where(bracket.slots >= 0, order[:, np.maximum(bracket.slots, 0)], bracket.slots)
    best_order, best_reason = order[:, :0], reason[:, :0]
    if len(bracket.best_slots):
        positions = competition.group_starts[:-1] + competition.tournament.best_place - 1
        by_group = np.ascontiguousarray(order[:, positions])
        groups, best_reason = ranker.across_groups(goals, totals, by_group)
        qualified = (1 << groups[:, : len(bracket.best_slots)]).sum(axis=1)
        suppliers = bracket.best_groups[np.searchsorted(bracket.best_keys, qualified)]
        entrants[:, bracket.best_slots] = np.take_along_axis(by_group, suppliers, axis=1)
        best_order = np.take_along_axis(by_group, groups, axis=1)
    return Tables(
        totals, order, reason, best_order, best_reason, entrants, _seeds(competition, totals, order)
    )


def sections_at_split(competition: Competition, schedule: Schedule) -> np.ndarray:
    """Each team's part of a split league, from 0, by the real results."""
    return _Ranker(competition, schedule, np.random.default_rng(0), None).sections(schedule.goals[None])[0]


def _seeds(competition: Competition, totals: np.ndarray, order: np.ndarray) -> np.ndarray:
    runs, teams = order.shape
    if not competition.group_names:
        return np.tile(competition.bracket.seeds, (runs, 1))
    best_first = order
    if len(competition.group_names) > 1:
        points = np.take_along_axis(totals[..., POINTS], order, axis=1)
        merit = points * teams - competition.place_of_position
        best_first = np.take_along_axis(order, np.argsort(-merit, axis=1, kind="stable"), axis=1)
    seeds = np.full((runs, teams + SPARE), teams)
    np.put_along_axis(seeds, best_first, np.arange(teams), axis=1)
    return seeds


class _Ranker:
    """Calls the compiled `tally` and `rank` with one competition's rules."""

    def __init__(
        self, competition: Competition, schedule: Schedule, rng: np.random.Generator, merit: np.ndarray | None
    ) -> None:
        self.competition, self.schedule, self.rng = competition, schedule, rng
        self.merit = np.zeros(len(competition.teams)) if merit is None else merit
        self.matches = schedule.home, schedule.away, np.array(competition.tournament.points)
        # How real ties were settled is hindsight until their group is over.
        unfinished = set(competition.group_of[schedule.home[schedule.open]])
        settled = [team for team in competition.settled_ties if competition.group_of[team] not in unfinished]
        best_first = list(dict.fromkeys(competition.tie_order + settled))
        self.priority = np.zeros(len(competition.teams), np.int64)
        self.priority[best_first] = np.arange(len(best_first), 0, -1)

    def tables(self, goals: np.ndarray, section: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`totals`, `order` and `reason`, as in `Tables`."""
        competition, tournament = self.competition, self.competition.tournament
        teams = np.tile(np.arange(len(competition.teams)), (len(goals), 1))
        opponents = any(
            rule.startswith("opponents") for rule in tournament.tiebreaks + tournament.best_tiebreaks
        )
        totals = tally(goals, *self.matches, len(competition.teams), opponents)
        totals[..., POINTS] -= competition.deductions
        if not competition.group_names:
            return totals, teams, np.zeros_like(teams)
        starts = competition.group_starts, self.schedule.group_starts
        rules = rule_codes(tournament.tiebreaks)
        return totals, *rank(totals, goals, *self.matches, *starts, rules, section, *self._last_resort(teams))

    def sections(self, goals: np.ndarray) -> np.ndarray:
        """(runs, teams): the part of the league in which each team stands when it splits."""
        sizes = self.competition.tournament.split
        section = np.zeros((len(goals), len(self.competition.teams)), np.int64)
        _, order, _ = self.tables(np.where(self.schedule.after_split[:, None], UNPLAYED, goals), section)
        np.put_along_axis(section, order, np.repeat(np.arange(len(sizes)), sizes), axis=1)
        return section

    def across_groups(
        self, goals: np.ndarray, totals: np.ndarray, teams: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rank (runs, groups) teams, one from each group: the groups, best first, and the reasons."""
        own_totals = np.take_along_axis(totals, teams[..., None], axis=1)
        one_table_without_matches = np.array([0, teams.shape[1]]), np.array([0, 0])
        rules = rule_codes(self.competition.tournament.best_tiebreaks)
        # The lots are drawn afresh: a team that is third by lot has a low one.
        order_by = rules, np.zeros_like(teams), *self._last_resort(teams)
        return rank(own_totals, goals, *self.matches, *one_table_without_matches, *order_by)

    def _last_resort(self, teams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.priority[teams], self.merit[teams] + _SIZE_OF_LOTS * self.rng.random(teams.shape)
