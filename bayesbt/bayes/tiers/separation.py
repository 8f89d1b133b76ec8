"""The part of the prior that keeps tiers apart.

If cluster values were independent, any tier could be two with almost the same value. No data can rule that
out, so teams that are surely tied would never get more than about 0.87. Most of the prior is therefore
restricted to values whose narrowest gap is at least a given share of their mean gap. The restriction is
normalised for each number of clusters, which leaves the prior on partitions as it is, and it is applied to
the chains' draws as an importance weight.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

# The share of the prior that is left unrestricted, so that uneven tiers can still be found.
UNRESTRICTED = 0.1
# Among more clusters, so few draws would pass that their weights would swamp the rest.
MOST_RESTRICTED = 6
_SIMULATIONS = 20_000


class Separation(NamedTuple):
    """The least ratio of the narrowest gap to the mean gap, and the chance that a cluster sits at zero."""

    least_ratio: float
    zero: float

    def log_weights(self, values: np.ndarray) -> np.ndarray:
        """The log of the factor on the prior, for each row of (draws, teams) values."""
        count, is_apart = _count_and_check(values, self.least_ratio)
        # One or two clusters always pass.
        restricted = (count > 2) & (count <= MOST_RESTRICTED)
        passing = _passing_shares(self)[count[restricted]]
        weights = np.ones(len(values))
        weights[restricted] = UNRESTRICTED + (1 - UNRESTRICTED) * is_apart[restricted] / passing
        return np.log(weights)


def _count_and_check(values: np.ndarray, least_ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of distinct values, and whether they lie far enough apart."""
    gaps = np.diff(np.sort(values, axis=1), axis=1)
    gap_count = np.count_nonzero(gaps, axis=1)
    least_gap = least_ratio * gaps.sum(axis=1) / gap_count.clip(1)
    return gap_count + 1, ((gaps == 0) | (gaps >= least_gap[:, None])).all(axis=1)


@cache
def _passing_shares(separation: Separation) -> np.ndarray:
    """For each number of clusters, the chance that independent values lie far enough apart."""
    values = np.random.default_rng(0).standard_normal((_SIMULATIONS, MOST_RESTRICTED))
    values[: round(separation.zero * _SIMULATIONS), 0] = 0
    shares = np.ones(MOST_RESTRICTED + 1)
    for count in range(3, MOST_RESTRICTED + 1):
        shares[count] = _count_and_check(values[:, :count], separation.least_ratio)[1].mean()
    return shares
