"""Checksums by which a refit knows that an earlier fit had the same first matches."""

import zlib

import numpy as np

from bayesbt.spec.contests import Contests


def checksum_of(*arrays: np.ndarray) -> int:
    """A number that changes with any value of the arrays."""
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


class PrefixChecksums:
    """Those of all that ratings read of the first matches. Asked in rising order, they read each row once."""

    def __init__(self, contests: Contests) -> None:
        columns = (column.values for column in contests.columns.values())
        self._arrays = contests.sides, contests.at_home, contests.response, contests.weight, *columns
        self._done, self._so_far = 0, np.zeros(len(self._arrays), np.uint32)

    def of_first(self, count: int) -> int:
        if count < self._done:
            self._done, self._so_far[:] = 0, 0
        for position, array in enumerate(self._arrays):
            rows = np.ascontiguousarray(array[self._done : count]).ravel()
            self._so_far[position] = zlib.crc32(rows.data, int(self._so_far[position]))
        self._done = count
        return checksum_of(self._so_far)
