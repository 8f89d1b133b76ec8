"""Plays many runs of a tournament side by side. Every array has a row for each run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesbt.competition.formats.participants import NOBODY, SPARE
from bayesbt.competition.formats.tournament import THIRD_PLACE
from bayesbt.competition.standings.draws import draw_from_pots
from bayesbt.competition.standings.knockout import Ties, aggregate_lead, is_better_seed, walk_bracket
from bayesbt.competition.standings.played import apply_deciders
from bayesbt.competition.standings.tables import Tables, rank_groups
from bayesbt.data.league_table import POINTS, UNPLAYED

if TYPE_CHECKING:
    from collections.abc import Callable

    from bayesbt.competition.formats.rounds import Round
    from bayesbt.competition.simulation.pairings import Pairings
    from bayesbt.competition.standings.inputs import Inputs

    # Both sides' (runs, rows, 2) goals for (runs,) runs, their rows of the pairings, and a share of a match.
    type Score = Callable[[np.ndarray, np.ndarray | slice, float], np.ndarray]

_MINUTES = 90


@dataclass(frozen=True)
class Runs:
    """How some runs of a tournament ended.

    Attributes:
        goals: (runs, matches, 2) for the group matches.
        tables: The final tables.
        ties: The knockout's rounds.
        place: (runs, teams): the place in the group, from 0. It has no columns if there are no groups.
        achieved: (runs, teams, stages): whether the team achieved each of the stages after the places.
    """

    goals: np.ndarray
    tables: Tables
    ties: list[Ties]
    place: np.ndarray
    achieved: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """(runs, teams)."""
        return self.tables.totals[..., POINTS]


class Simulator:
    """The one engine: groups or a league, then deciders, then a knockout.

    Args:
        inputs: The tournament, and what is already fixed.
        pairings: The matches that it may still hold.
        score: Gives those matches' scores.
        rng: For lots, draws and shoot-outs.
    """

    def __init__(self, inputs: Inputs, pairings: Pairings, score: Score, rng: np.random.Generator) -> None:
        self.competition, self.played = inputs.competition, inputs.played
        self.pairings, self.score, self.rng = pairings, score, rng

    def play(self, count: int, merit: np.ndarray | None = None) -> Runs:
        """Play this many runs. Teams that are level on every rule go by `merit`, if given, before lots."""
        competition, schedule, runs = self.competition, self.played.schedule, np.arange(count)
        goals = self._group_goals(runs)
        if self.played.brackets and self.played.knockout.paired.any():
            tables = self.played.brackets.take(self.rng.integers(len(self.played.brackets.order), size=count))
        else:
            tables = rank_groups(competition, schedule, goals, self.rng, merit)
            tables = replace(tables, entrants=draw_from_pots(competition, tables.entrants, self.rng))

        def decide_in(round_: Round, runs: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return self._winners(round_, runs, first, second, tables.seeds[runs])

        def decide(round_: Round, first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return self._winners(round_, runs, first, second, tables.seeds)

        apply_deciders(competition, tables, decide_in)
        ties = list(walk_bracket(competition.rounds, tables.entrants, tables.seeds, decide))
        place = np.zeros((count, len(competition.group_of)), np.int64)
        if competition.group_names:
            np.put_along_axis(place, tables.order, competition.place_of_position, axis=1)
        return Runs(goals, tables, ties, place, self._achieved(place, ties))

    def settle_level(self, first: np.ndarray, second: np.ndarray, venue: np.ndarray) -> np.ndarray:
        """Whether the first side wins each shoot-out, after legs at these venues: the toss of a coin."""
        return self.rng.random(first.shape) < 0.5

    def record(self, first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> None:
        """Take note of the (ties, 2) aggregate scores or games won. A simulation has no use for them."""

    def _group_goals(self, runs: np.ndarray) -> np.ndarray:
        schedule = self.played.schedule
        if len(schedule.open) and schedule.open.all():
            return self.score(runs, self.pairings.group_rows, 1)
        goals = np.tile(schedule.goals, (len(runs), 1, 1))
        if schedule.open.any():
            goals[:, schedule.open] = self.score(runs, self.pairings.group_rows, 1)
        return goals

    def _achieved(self, place: np.ndarray, rounds: list[Ties]) -> np.ndarray:
        teams, run = len(self.competition.teams), np.arange(len(place))[:, None]
        knockout = np.zeros((len(place), teams + SPARE, len(rounds) + bool(rounds)), bool)
        for stage, ties in enumerate(rounds):
            for side in (ties.winners,) if ties.round.name == THIRD_PLACE else (ties.first, ties.second):
                knockout[run, side, stage] = True
        if rounds:
            knockout[run, rounds[-1].winners, -1] = True
        knockout = knockout[:, :teams]
        zones = [
            zone.has_place[place] | knockout[..., -1] if zone.has_winner else zone.has_place[place]
            for zone in self.competition.zones.values()
        ]
        return np.dstack([*zones, knockout])

    def _winners(
        self, round_: Round, runs: np.ndarray, first: np.ndarray, second: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        """The (runs, ties) winners. Only the ties that the real results leave open are played."""
        winners = self.played.knockout.winners(round_, first, second, seeds)
        is_open = (winners == NOBODY) & (first >= 0) & (second >= 0)
        if not is_open.any():
            return winners
        position, tie = np.nonzero(is_open)
        first_is_seeded = is_better_seed(seeds, first, second)[is_open]
        ties = _OpenTies(runs[position], first[is_open], second[is_open], first_is_seeded)
        venue = self._venues(round_, ties, tie)
        real_goals = self.played.knockout.goals[ties.first, ties.second, : round_.games]
        if round_.is_series:
            scores = np.zeros((len(tie), 2), np.int64)
            for game in range(round_.games):
                goes_on = scores.max(axis=1) <= round_.games // 2
                first_wins, _ = self._play_legs(round_, ties, venue[:, [game]], real_goals[:, [game]])
                scores += goes_on[:, None] & np.column_stack([first_wins, ~first_wins])
            first_wins = scores[:, 0] > scores[:, 1]
        else:
            first_wins, scores = self._play_legs(round_, ties, venue, real_goals)
        self.record(ties.first, ties.second, scores)
        winners[is_open] = np.where(first_wins, ties.first, ties.second)
        return winners

    def _venues(self, round_: Round, ties: _OpenTies, tie: np.ndarray) -> np.ndarray:
        """(ties, games). A real first game shows who the host is."""
        if round_.host == "neutral":
            venue = round_.at_home[tie, ties.first].astype(int) - round_.at_home[tie, ties.second]
            return np.repeat(venue[:, None], round_.games, axis=1)
        if round_.host == "seed":
            first_hosts = ties.first_is_seeded
        else:
            first_hosts = self.rng.random(len(tie)) < (0.5 if round_.host == "drawn" else 1)
        opening_venue = self.played.knockout.opening_venue[ties.first, ties.second]
        first_hosts = np.where(opening_venue == 0, first_hosts, opening_venue == round_.host_venue[0])
        return np.where(first_hosts, 1, -1)[:, None] * round_.host_venue

    def _play_legs(
        self, round_: Round, ties: _OpenTies, venue: np.ndarray, real_goals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether the first side wins over (ties, legs), with extra time in the last; and the aggregate."""
        is_real = real_goals != UNPLAYED
        goals = np.where(is_real, real_goals, self._goals(ties, venue, 1))
        lead = aggregate_lead(goals, venue, round_.rules.away_goals)
        # A real score already holds its extra time.
        goes_on = (lead == 0) & ~is_real[:, -1, 0]
        if round_.extra_time and goes_on.any():
            last_venue = venue[goes_on, -1:]
            goals[goes_on, -1:] += self._goals(ties.take(goes_on), last_venue, round_.extra_time / _MINUTES)
            lead = aggregate_lead(goals, venue, round_.rules.away_goals)
        if round_.rules.level == "seed":
            if_level = ties.first_is_seeded
        else:
            if_level = self.settle_level(ties.first, ties.second, venue)
        return np.where(lead == 0, if_level, lead > 0), goals.sum(axis=1)

    def _goals(self, ties: _OpenTies, venue: np.ndarray, share: float) -> np.ndarray:
        rows, swapped = self.pairings.knockout_rows(ties.first[:, None], ties.second[:, None], venue)
        goals = self.score(ties.run, rows, share)
        return np.where(swapped[..., None], goals[..., ::-1], goals)


@dataclass(frozen=True)
class _OpenTies:
    """The open ties of one round in all runs, laid end to end."""

    run: np.ndarray
    first: np.ndarray
    second: np.ndarray
    first_is_seeded: np.ndarray

    def take(self, chosen: np.ndarray) -> _OpenTies:
        return _OpenTies(**{name: values[chosen] for name, values in vars(self).items()})
