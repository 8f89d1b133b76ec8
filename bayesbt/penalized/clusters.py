"""The teams that a mode gives exactly the same value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesbt.design import Block, Layout
from bayesbt.display.tables import ShownAsTable
from bayesbt.errors import unknown
from bayesbt.results.coefficients import Coefficients

# Without a penalty, teams with equal records differ only by rounding.
_SAME = 1e-9


def cluster_numbers(values: np.ndarray) -> np.ndarray:
    """Each value's cluster, from 0 for the highest."""
    order = np.argsort(-values, kind="stable")
    numbers = np.empty(len(values), int)
    starts_a_cluster = np.diff(values[order], prepend=values[order[0]]) < -_SAME
    numbers[order] = np.cumsum(starts_a_cluster)
    return numbers


def team_block(layout: Layout, term: str) -> Block:
    """The block of a term that has one value for each team."""
    if term not in (terms := [block.name for block in layout.rankable_blocks]):
        raise unknown("term with a value for each team:", term, terms)
    return layout[term]


@dataclass(frozen=True)
class ExactClusters(ShownAsTable):
    """A term's clusters of teams. `Mode.clusters` returns them.

    Attributes:
        partition: The teams of each cluster, highest first.
        values: The value of each cluster.
    """

    term: str
    partition: list[list[str]]
    values: list[float]

    @classmethod
    def of(cls, estimate: Coefficients, term: str) -> Self:
        """The clusters of one term of a single estimate."""
        teams, values = estimate.layout.teams, estimate.draws[0, team_block(estimate.layout, term).span]
        numbers = cluster_numbers(values)
        partition: list[list[str]] = [[] for _ in range(numbers.max() + 1)]
        for team, number in zip(teams, numbers.tolist(), strict=True):
            partition[number].append(team)
        first_members = np.unique(numbers, return_index=True)[1]
        return cls(term, partition, values[first_members].tolist())

    def summary(self) -> pd.DataFrame:
        """A row for each cluster."""
        return pd.DataFrame(
            {
                "cluster": range(1, len(self.values) + 1),
                "value": self.values,
                "size": list(map(len, self.partition)),
                "members": list(map(", ".join, self.partition)),
            }
        )

    def _heading(self) -> str:
        return f"The mode's clusters of {self.term}"

    def __repr__(self) -> str:
        rows = zip(self.values, self.partition, strict=True)
        return "\n".join([self.term, *(f"{value:z8.3f}  {', '.join(teams)}" for value, teams in rows)])
