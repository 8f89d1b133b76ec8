"""Poisson counts by inversion: a count is how many of the cumulative chances a uniform number passes.

For the few goals of a football match this is several times as fast as NumPy's method, since the first steps
need no branch and so run in vector instructions. It is the sequential search of Devroye (1986, chapter X).
"""

import numpy as np

from bayesbt._runtime.compiling import entry

# The time of inversion grows with the mean, and that of NumPy's method for larger means doesn't.
_LARGEST_MEAN = 30
_FIRST_STEPS = 7
_LARGEST_COUNT = 200


def draw_poisson(rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    """A Poisson count for each mean."""
    if not mean.max(initial=0) <= _LARGEST_MEAN:
        return rng.poisson(mean)
    means = np.array(mean, np.float64, copy=None, order="C").ravel()
    return _invert(means, np.exp(-means), rng.random(len(means))).reshape(mean.shape)


@entry
def _invert(mean: np.ndarray, chance_of_zero: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    counts = np.empty(len(mean), np.int64)
    for draw in range(len(mean)):
        count, chance, left = 0, chance_of_zero[draw], uniform[draw]
        for step in range(1, _FIRST_STEPS + 1):
            left -= chance
            count += left > 0
            chance *= mean[draw] * (1 / step)
        counts[draw] = count
    for draw in range(len(mean)):
        if counts[draw] == _FIRST_STEPS:
            count, chance, left = 0, chance_of_zero[draw], uniform[draw]
            while left > chance and count < _LARGEST_COUNT:
                count += 1
                left -= chance
                chance *= mean[draw] / count
            counts[draw] = count
    return counts
