"""The arrays within a layout. A short one is a JSON list, and a long one the name of a NetCDF variable."""

from typing import Any

import numpy as np
from xarray import Dataset, DataTree

GROUP = "layout_arrays"
_MOST_NUMBERS_AS_JSON = 1_000


def write_array(array: np.ndarray, long_arrays: Dataset) -> Any:
    """What stands for the array in JSON. A long one is added to `long_arrays`."""
    if array.size <= _MOST_NUMBERS_AS_JSON or array.dtype.kind not in "fi":
        return array.tolist()
    name = f"array_{len(long_arrays)}"
    long_arrays[name] = [f"{name}_axis_{axis}" for axis in range(array.ndim)], array
    return name


def read_array(value: Any, tree: DataTree) -> np.ndarray:
    """The inverse of `write_array`. A null is NaN."""
    array = tree[GROUP][value].to_numpy() if isinstance(value, str) else np.asarray(value)
    return array.astype(float) if array.dtype == object else array
