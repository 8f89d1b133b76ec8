"""The compiled loops over a factor's sparse columns. `starts` and `rows` are those of its `Structure`.

`values` holds the sparse columns' entries, and then the square core column by column. Eliminating a variable
links all its neighbours, so each pair of rows of a column is itself an entry of a later column.
"""

import numpy as np

from bayesbt._runtime.compiling import entry, inner


@inner
def _position(starts: np.ndarray, rows: np.ndarray, core_size: int, first: int, second: int) -> int:
    """Where `values` holds the entry that links two variables. The structure must have it."""
    row, column = (first, second) if first > second else (second, first)
    sparse_columns = len(starts) - 1
    if column >= sparse_columns:
        return len(rows) + (column - sparse_columns) * core_size + row - sparse_columns
    low, high = starts[column], starts[column + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    if rows[low] != row:
        raise IndexError("The entry is outside the factor's structure.")
    return low


@entry
def positions(
    starts: np.ndarray, rows: np.ndarray, core_size: int, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Where `values` holds the entry for each pair of variables."""
    result = np.empty(len(first), np.int64)
    for pair in range(len(first)):
        result[pair] = _position(starts, rows, core_size, first[pair], second[pair])
    return result


@entry
def eliminate(starts: np.ndarray, rows: np.ndarray, core_size: int, values: np.ndarray) -> bool:
    """Factor the sparse columns in place, which leaves their Schur complement in the core.

    Returns:
        Whether every pivot was positive.
    """
    sparse_columns = len(starts) - 1
    for column in range(sparse_columns):
        diagonal, stop = starts[column], starts[column + 1]
        if not values[diagonal] > 0:
            return False
        pivot = np.sqrt(values[diagonal])
        for a in range(diagonal, stop):
            values[a] /= pivot
        for a in range(diagonal + 1, stop):
            at = first = _position(starts, rows, core_size, rows[a], rows[a])
            for b in range(a, stop):
                if rows[a] >= sparse_columns:
                    at = first + rows[b] - rows[a]
                else:
                    while rows[at] != rows[b]:
                        at += 1
                values[at] -= values[a] * values[b]
    return True


@entry
def extend_inverse(
    starts: np.ndarray, rows: np.ndarray, core_size: int, values: np.ndarray, inverse: np.ndarray
) -> None:
    """Fill the zeroed sparse columns of `inverse` from its core, last to first, by Takahashi's recursion."""
    sparse_columns = len(starts) - 1
    for column in range(sparse_columns - 1, -1, -1):
        diagonal, stop = starts[column], starts[column + 1]
        explained = 0.0
        for a in range(diagonal + 1, stop):
            at = first = _position(starts, rows, core_size, rows[a], rows[a])
            total = inverse[a] + inverse[first] * values[a]
            for b in range(a + 1, stop):
                if rows[a] >= sparse_columns:
                    at = first + rows[b] - rows[a]
                else:
                    while rows[at] != rows[b]:
                        at += 1
                total += inverse[at] * values[b]
                inverse[b] += inverse[at] * values[a]
            inverse[a] = -total / values[diagonal]
            explained += total * values[a]
        inverse[diagonal] = (1 + explained) / (values[diagonal] * values[diagonal])


@entry
def substitute(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, right: np.ndarray, transposed: bool
) -> None:
    """The sparse columns' share of solving with the factor, or with its transpose, in place."""
    sparse_columns = len(starts) - 1
    for count in range(sparse_columns):
        column = sparse_columns - 1 - count if transposed else count
        diagonal = starts[column]
        if transposed:
            for at in range(diagonal + 1, starts[column + 1]):
                _subtract_row(right, column, values[at], rows[at])
        for k in range(right.shape[1]):
            right[column, k] /= values[diagonal]
        if not transposed:
            for at in range(diagonal + 1, starts[column + 1]):
                _subtract_row(right, rows[at], values[at], column)


@inner
def _subtract_row(matrix: np.ndarray, target: int, factor: float, source: int) -> None:
    for k in range(matrix.shape[1]):
        matrix[target, k] -= factor * matrix[source, k]


@entry
def bilinear_forms(
    starts: np.ndarray,
    rows: np.ndarray,
    core_size: int,
    inverse: np.ndarray,
    left: tuple[np.ndarray, np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """The diagonal of `left @ inverse @ right.T`, for two CSR matrices as (starts, columns, values)."""
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    result = np.empty(len(left_starts) - 1)
    for row in range(len(result)):
        total = 0.0
        for a in range(left_starts[row], left_starts[row + 1]):
            for b in range(right_starts[row], right_starts[row + 1]):
                at = _position(starts, rows, core_size, left_columns[a], right_columns[b])
                total += left_values[a] * inverse[at] * right_values[b]
        result[row] = total
    return result
