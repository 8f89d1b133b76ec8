"""Summaries of (draws, teams) labels: ties, and the variation of information (VI) in bits.

The estimate is the partition with the least mean VI to the draws (Wade and Ghahramani, 2018).
"""

import math

import numpy as np

from bayesbt._runtime.compiling import entry

_SEARCH_DRAWS = 2000
_SEARCH_STARTS = 3
_DRAWN_CANDIDATES = 8


@entry
def tie_chances(labels: np.ndarray) -> np.ndarray:
    """The share of draws in which each pair has the same label."""
    draws, teams = labels.shape
    by_team, together = np.ascontiguousarray(labels.T), np.ones((teams, teams))
    for first in range(teams):
        for second in range(first):
            ties = 0
            for draw in range(draws):
                ties += by_team[first, draw] == by_team[second, draw]
            together[first, second] = together[second, first] = ties / draws
    return together


def distances(labels: np.ndarray, partition: np.ndarray) -> np.ndarray:
    """The VI between a partition and each draw."""
    order = np.argsort(partition, kind="stable")
    return _distances(labels, order, np.cumsum(np.bincount(partition)), _gains(len(partition))).round(10)


def least_vi(labels: np.ndarray) -> np.ndarray:
    """The partition with the least mean VI to the draws that a local search finds from the best candidates.

    The candidates are some of the draws, and the cuts of the average-linkage tree of tie probabilities. No
    partition with more clusters than any draw is considered.
    """
    from scipy.cluster.hierarchy import linkage

    together, teams = tie_chances(labels), labels.shape[1]
    sample = np.ascontiguousarray(labels[:: math.ceil(len(labels) / _SEARCH_DRAWS)])
    most = int(sample.max()) + 1
    candidates = list(sample[:: len(sample) // _DRAWN_CANDIDATES + 1])
    cut = np.arange(teams)
    for step, merge in enumerate(linkage(1 - together[np.triu_indices(teams, 1)], "average")):
        if teams - step <= most:
            candidates.append(cut)
        cut = np.where((cut == merge[0]) | (cut == merge[1]), teams + step, cut)
    candidates = [np.unique(candidate, return_inverse=True)[1] for candidate in (cut, *candidates)]

    def loss(partition: np.ndarray) -> float:
        return distances(sample, partition).mean()

    starts = sorted(candidates, key=loss)[:_SEARCH_STARTS]
    for start in starts:
        _improve(sample, start, np.zeros((len(sample), most, most), np.int16), _gains(teams))
    return np.unique(min(starts, key=loss), return_inverse=True)[1]


def _gains(teams: int) -> np.ndarray:
    """How much n log₂ n grows from each n to n + 1."""
    sizes = np.arange(1, teams + 2)
    return np.diff(sizes * np.log2(sizes), prepend=0)


@entry
def _distances(labels: np.ndarray, order: np.ndarray, stops: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """With f(n) = n log₂ n, teams × VI = Σ f(one's sizes) + Σ f(the other's) − 2 Σ f(their overlaps)."""
    draws, teams = labels.shape
    result, sizes, overlaps = np.empty(draws), np.zeros(teams, np.uint32), np.zeros(teams, np.uint32)
    for draw in range(draws):
        total, start = 0.0, 0
        for stop in stops:
            for place in range(start, stop):
                label = labels[draw, order[place]]
                total += gains[place - start] + gains[sizes[label]] - 2 * gains[overlaps[label]]
                sizes[label] += 1
                overlaps[label] += 1
            for place in range(start, stop):
                overlaps[labels[draw, order[place]]] = 0
            start = stop
        for team in range(teams):
            sizes[team] = 0
        result[draw] = abs(total) / teams
    return result


@entry
def _improve(labels: np.ndarray, partition: np.ndarray, overlaps: np.ndarray, gains: np.ndarray) -> None:
    """Move one team at a time to the cluster, old or new, that lowers the mean VI most."""
    draws, teams = labels.shape
    room = overlaps.shape[2]
    sizes, cost = np.zeros(room, np.int64), np.empty(room)
    for team in range(teams):
        sizes[partition[team]] += 1
        for draw in range(draws):
            overlaps[draw, labels[draw, team], partition[team]] += 1
    moved = True
    while moved:
        moved = False
        for team in range(teams):
            own = best = partition[team]
            sizes[own] -= 1
            for draw in range(draws):
                overlaps[draw, labels[draw, team], own] -= 1
            for k in range(room):
                shared = 0.0
                if sizes[k]:
                    for draw in range(draws):
                        shared += gains[overlaps[draw, labels[draw, team], k]]
                cost[k] = gains[sizes[k]] - 2 * shared / draws
            for k in range(room):
                if cost[k] < cost[best] - 1e-9:
                    best, moved = k, True
            partition[team] = best
            sizes[best] += 1
            for draw in range(draws):
                overlaps[draw, labels[draw, team], best] += 1
