"""What a simulation keeps of its runs: counts, and the first runs themselves."""

import numpy as np

from bayesbt._runtime.compiling import entry
from bayesbt.competition.simulation.simulator import Runs
from bayesbt.competition.standings.inputs import Inputs

_TEAM_RUNS_KEPT = 10_000_000


class Tallies:
    """Running counts over the runs of one simulation.

    Attributes:
        counts: (batches, teams, stages): in how many runs of each batch the team achieved the stage.
        batch_sizes: The number of runs in each batch.
        point_sums: By team.
        matches: The open group matches that are sure to take place.
        kept: `place`, `points` and `achieved` of the first runs, in parts.
    """

    def __init__(self, inputs: Inputs, batches: int) -> None:
        competition, self._schedule = inputs.competition, inputs.played.schedule
        self._places, self._has_knockout = competition.places, bool(competition.rounds)
        self.counts = np.zeros((batches, len(competition.teams), len(competition.stages)), np.int64)
        self.batch_sizes = np.zeros(batches, np.int64)
        self.point_sums = np.zeros(len(competition.teams))
        self.matches = np.flatnonzero(self._schedule.open & ~self._schedule.contingent)
        if not competition.zones:
            self.matches = self.matches[:0]
        self._by_result = np.zeros((len(self.matches), 3, 2, competition.places, 2), np.int64)
        self.kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    @property
    def by_result(self) -> np.ndarray:
        """(matches, results, sides, places): in how many runs the side finished there after that result.

        The results are a home win, a draw and an away win, and the home side comes first.
        """
        return self._by_result.sum(axis=-1)

    @property
    def winners_by_result(self) -> np.ndarray:
        """`by_result`, for the runs in which the side also won the knockout."""
        return self._by_result[..., 1]

    def add(self, runs: Runs, batch: np.ndarray) -> None:
        """Count these runs, each in its batch."""
        if self.batch_sizes.sum() * len(self.point_sums) < _TEAM_RUNS_KEPT:
            packed = np.packbits(runs.achieved, axis=-1)
            self.kept.append((runs.place.astype(np.int16), runs.points.astype(np.int32), packed))
        self.batch_sizes += np.bincount(batch, minlength=len(self.batch_sizes))
        self.point_sums += runs.points.sum(axis=0)
        _count_stages(self.counts, batch, runs.place, np.ascontiguousarray(runs.achieved))
        if len(self.matches):
            won = runs.achieved[..., -1] & self._has_knockout
            sides = np.column_stack([self._schedule.home, self._schedule.away])
            _count_by_result(self._by_result, self.matches, sides, runs.goals, runs.place, won)


@entry
def _count_stages(counts: np.ndarray, batch: np.ndarray, place: np.ndarray, achieved: np.ndarray) -> None:
    runs, teams, stages = achieved.shape
    places = counts.shape[2] - stages
    for run in range(runs):
        for team in range(teams):
            if places:
                counts[batch[run], team, place[run, team]] += 1
            for stage in range(stages):
                counts[batch[run], team, places + stage] += achieved[run, team, stage]


@entry
def _count_by_result(
    counts: np.ndarray,
    matches: np.ndarray,
    sides: np.ndarray,
    goals: np.ndarray,
    place: np.ndarray,
    won: np.ndarray,
) -> None:
    for position, match in enumerate(matches):
        for run in range(len(goals)):
            result = 1 - np.sign(goals[run, match, 0] - goals[run, match, 1])
            for side in range(2):
                team = sides[match, side]
                counts[position, result, side, place[run, team], int(won[run, team])] += 1
