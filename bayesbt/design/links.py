"""Which teams are linked by a chain of matches.

The method is union-find with path halving (Tarjan and van Leeuwen, 1984).
"""

import numpy as np

from bayesbt._runtime.compiling import entry, inlined


@entry
def linked_groups(sides: np.ndarray, teams: int) -> np.ndarray:
    """Each team's group, numbered from 0. SciPy's version costs more than a small fit, in every fold."""
    parent = np.arange(teams)
    for match in range(len(sides)):
        first, second = root(parent, sides[match, 0]), root(parent, sides[match, 1])
        parent[max(first, second)] = min(first, second)
    # A parent comes before its child, so one pass can overwrite each with the number of its group.
    count = 0
    for team in range(teams):
        if parent[team] == team:
            parent[team] = count
            count += 1
        else:
            parent[team] = parent[parent[team]]
    return parent


@inlined
def root(parent: np.ndarray, start: int) -> int:
    """The representative of a set in a union-find forest."""
    node = np.int64(start)
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node  # type: ignore[return-value]
