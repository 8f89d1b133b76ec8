"""What draws of one value for each team say about the teams' order.

The leaderboard and the clusters both read ranks from here, so one fit gives one chance of being best.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesbt.errors import InputError, listing
from bayesbt.results.intervals import tails


def groups_by_size(groups: np.ndarray) -> np.ndarray:
    """Each team's group, numbered again from 0 for the largest."""
    largest_first = np.argsort(-np.bincount(groups), kind="stable")
    return np.argsort(largest_first)[groups]


@dataclass(frozen=True, eq=False)
class Ordering:
    """Draws of the teams' values. Teams are ranked only against those of their own group.

    Attributes:
        draws: (draws, teams) values.
        groups: Each team's group of teams that are linked by matches, from 0.
    """

    teams: tuple[str, ...]
    draws: np.ndarray
    groups: np.ndarray

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each team's rank in each draw, from 1 for the highest. Equal values are ordered at random."""
        ranks = np.empty(self.draws.shape, np.int32)
        for members in self._members():
            values = self.draws[:, members]
            best_first = np.argsort(-values, axis=1)
            if (np.diff(np.take_along_axis(values, best_first, axis=1)) == 0).any():
                best_first = np.lexsort([np.random.default_rng(0).random(values.shape), -values])
            ranks[np.arange(len(values))[:, None], members[best_first]] = np.arange(1, len(members) + 1)
        return ranks

    @property
    def best_chances(self) -> np.ndarray:
        """Each team's chance of being the highest."""
        return (self.ranks == 1).mean(axis=0)

    def rank_chances(self) -> pd.DataFrame:
        """Each team's chance of each rank."""
        places = np.bincount(self.groups).max()
        counts = np.array([np.bincount(own - 1, minlength=places) for own in self.ranks.T])
        return pd.DataFrame(counts / len(self.draws), self.index, pd.RangeIndex(1, places + 1, name="rank"))

    def rank_intervals(self, level: float) -> pd.DataFrame:
        """`rank_lower`, `rank_upper` and `p_best` by team. An interval holds at least `level`."""
        tail, _ = tails(level)
        outside = int(tail * len(self.draws) + 1e-9)
        in_order = np.sort(np.ascontiguousarray(self.ranks.T))
        ends = {"rank_lower": in_order[:, outside], "rank_upper": in_order[:, -1 - outside]}
        return pd.DataFrame(ends | {"p_best": self.best_chances}, self.index)

    def close(self, distance: float) -> pd.DataFrame:
        """The chance that two teams' values lie within `distance` of each other. NaN across groups."""
        if not distance >= 0:
            raise InputError(f"The distance must be 0 or more, not {distance}.")
        by_team = np.ascontiguousarray(self.draws.T)
        chances = np.array([(np.abs(by_team - own) <= distance).mean(axis=1) for own in by_team])
        chances[self.groups[:, None] != self.groups] = np.nan
        return pd.DataFrame(chances, self.index, list(self.teams))

    def gaps(self, level: float, centres: np.ndarray | None = None) -> pd.DataFrame:
        """The places where the order is sure: all teams above are higher than all below, with this chance.

        Teams stand in the order of `centres`, or of their means. A row has the `rank` and the name of the
        team `above` the gap, the team `below` it and the `probability`, and with several groups the `group`.
        """
        tails(level)
        centres, rows = self.draws.mean(axis=0) if centres is None else centres, []
        for group, members in enumerate(self._members(), 1):
            order = members[np.argsort(-centres[members], kind="stable")]
            # The first k teams hold the first k ranks just when the worst of their ranks is k.
            worst_ranks = np.maximum.accumulate(self.ranks[:, order], axis=1)
            chances = (worst_ranks == np.arange(1, len(order) + 1)).mean(axis=0)[:-1]
            for place in np.flatnonzero(chances >= level):
                above, below = self.teams[order[place]], self.teams[order[place + 1]]
                rows.append((group, int(place) + 1, above, below, chances[place]))
        table = pd.DataFrame(rows, columns=["group", "rank", "above", "below", "probability"])
        return table if self.group_count > 1 else table.drop(columns="group")

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.teams, name="team")

    def _members(self) -> Iterator[np.ndarray]:
        by_group = np.argsort(self.groups, kind="stable")
        return iter(np.split(by_group, np.bincount(self.groups).cumsum()[:-1]))


def gaps_sentence(gaps: pd.DataFrame, level: float, most: int = 6) -> str:
    """The table of `Ordering.gaps` in words."""
    if gaps.empty:
        return f"There is no gap across which the order is {100 * level:g}% sure."
    places = [f"{above} (rank {rank})" for above, rank in zip(gaps["above"], gaps["rank"], strict=True)]
    gap = "gaps" if len(gaps) > 1 else "gap"
    return f"The order is {100 * level:g}% sure across the {gap} below {listing(places, most)}."
