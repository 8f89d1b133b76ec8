"""The log-posterior at several positions at once, with one pass over the matches for every four."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayesbt._runtime.compiling import entry
from bayesbt.bayes.sampler.batches import LANES, SPREAD, Batches, add_log_likelihood, batches_of
from bayesbt.bayes.sampler.density import GRADIENT, SCRATCH_ROWS, WORK, Space, fill, log_prior, work_size
from bayesbt.bayes.sampler.target import Target
from bayesbt.families.kernel import vectorised

# A thread is worth waking for this many matches. The parts don't depend on the cores, so nor do the sums.
_MATCHES_PER_PART = 65_536


class SideBySide:
    """A target's log-density and gradient for many chains.

    Args:
        target: The posterior.
        map_parts: `map`, or a pool of threads' own, for the parts of a large table.
    """

    def __init__(self, target: Target, map_parts: Callable[..., Iterable[Any]] = map) -> None:
        likelihood, self._space, self._map = target.likelihood, target.space, map_parts
        matches, inputs = likelihood.inputs.shape
        self._batches = batches = batches_of(likelihood, target.family, len(self._space.coefficients), LANES)
        observed = likelihood.observed.shape[1]
        self._gradient_kernel = vectorised(target.family, inputs, observed, value=False, gradient=True)
        self._entries = self._space.coefficients[batches.coefficient_of]
        self._x = _aligned((len(self._entries), LANES))
        self._scratch = np.empty((LANES, SCRATCH_ROWS, work_size(self._space)))

        count, length = max(matches // _MATCHES_PER_PART, 1), batches.weight.shape[1]
        self._sums = _aligned((count, len(self._x) + SPREAD, LANES))
        bounds = np.linspace(0, len(batches.weight), count + 1).astype(int)
        self._parts = [
            (first, last, sums, _aligned((inputs * length, LANES)), _aligned(((1 + inputs) * length, LANES)))
            for (first, last), sums in zip(pairwise(bounds.tolist()), self._sums, strict=True)
        ]

    def __call__(self, positions: np.ndarray, with_value: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The log-density up to a constant at each row, and its gradient.

        Without `with_value` the gradient comes sooner, and the log-densities mean nothing.
        """
        positions = np.ascontiguousarray(positions)
        values, gradients = np.empty(len(positions)), np.empty(positions.shape)
        kernel = int(self._batches.kernel[0]) if with_value else self._gradient_kernel.function.address
        add_part = partial(self._add_part, kernel)
        for start in range(0, len(positions), LANES):
            rows = slice(start, start + LANES)
            _spread(self._space, self._entries, positions[rows], self._scratch, self._x)
            self._sums.fill(0)
            list(self._map(add_part, self._parts) if len(self._parts) > 1 else map(add_part, self._parts))
            sums = self._sums.sum(axis=0)
            _collect(
                self._space,
                self._entries,
                positions[rows],
                self._scratch,
                sums,
                values[rows],
                gradients[rows],
            )
        return values, gradients

    def _add_part(self, kernel: int, part: tuple[Any, ...]) -> None:
        first, last, sums, inputs, outputs = part
        _add_batches(self._batches, first, last, kernel, self._x, sums, inputs, outputs)


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros whose rows never straddle two lines of the processor's cache."""
    padded = np.zeros(int(np.prod(shape)) + LANES)
    start = -padded.ctypes.data % (8 * LANES) // 8
    return padded[start : start + len(padded) - LANES].reshape(shape)


@entry
def _spread(
    space: Space, entries: np.ndarray, positions: np.ndarray, scratch: np.ndarray, x: np.ndarray
) -> None:
    """Put each chain's coefficients in its lane of x."""
    for lane in range(len(positions)):
        fill(space, positions[lane], scratch[lane])
        for slot in range(len(entries)):
            x[slot, lane] = scratch[lane, WORK, entries[slot]]


@entry
def _add_batches(
    batches: Batches,
    first: int,
    last: int,
    kernel: int,
    x: np.ndarray,
    sums: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    add_log_likelihood(batches, first, last, kernel, x, sums, inputs, outputs)


@entry
def _collect(
    space: Space,
    entries: np.ndarray,
    positions: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
    values: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Add each chain's prior to its lane of the likelihood's sums."""
    for lane in range(len(positions)):
        for slot in range(len(entries)):
            scratch[lane, GRADIENT, entries[slot]] += sums[slot, lane]
        values[lane] = log_prior(space, positions[lane], scratch[lane], gradients[lane])
        for part in range(len(entries), len(sums)):
            values[lane] += sums[part, lane]
