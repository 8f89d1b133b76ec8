"""The saved form of a fit: one NetCDF file, whose root attributes hold the model and its layout."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xarray as xr

from bayesbt._runtime.files import PathLike, replacing
from bayesbt.design import Layout
from bayesbt.errors import InputError
from bayesbt.families import family_named
from bayesbt.storage.format_2 import FORMAT, migrated

# Checksums turn a damaged number into an error rather than a wrong forecast.
_ENCODING = {"fletcher32": True, "zlib": True, "complevel": 1, "shuffle": True}
# HDF5 has no checksum for text, such as names, but ignores what follows its last byte.
_TRAILER = b"bayesbt sha256:"
_ARRAYS = "layout_arrays"
_MOST_NUMBERS_AS_JSON = 1_000


def write_tree(tree: xr.DataTree, layout: Layout, method: str, path: PathLike) -> None:
    """Save a fit's results with all that is needed to forecast from them."""
    tree, arrays = tree.copy(), xr.Dataset()

    def encode(array: np.ndarray) -> Any:
        if array.size <= _MOST_NUMBERS_AS_JSON or array.dtype.kind not in "fi":
            return array.tolist()
        name = f"array_{len(arrays)}"
        arrays[name] = [f"{name}_axis_{axis}" for axis in range(array.ndim)], array
        return name

    tree.attrs |= {
        "bayesbt_format": FORMAT,
        "bayesbt_version": version("bayesbt"),
        "method": method,
        "layout": msgspec.json.encode(layout, enc_hook=encode).decode(),
    }
    if arrays:
        tree[_ARRAYS] = arrays
    encoding = {
        node.path: {name: dict(_ENCODING) for name, array in node.data_vars.items() if _is_numbers(array)}
        for node in tree.subtree
    }
    # HDF5 doesn't survive a full disk, so it writes to memory.
    content = bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))
    with replacing(path) as scratch:
        scratch.write_bytes(content + _TRAILER + hashlib.sha256(content).digest())


def read_tree(path: PathLike) -> tuple[xr.DataTree, Layout, str]:
    """A saved fit's results, layout and method."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no saved fit {path}.")
    try:
        _check_trailer(path)
        tree = xr.load_datatree(path, engine="h5netcdf")
    except Exception as error:  # HDF5 reports damage as any of several exceptions.
        raise InputError(f"{path} is damaged, or is not a saved fit: {error}") from error
    if "bayesbt_format" not in tree.attrs:
        raise InputError(f"{path} is a NetCDF file, but not a fit saved by bayesbt.")
    if tree.attrs["bayesbt_format"] > FORMAT:
        raise InputError(
            f"{path} was saved by the newer bayesbt {tree.attrs['bayesbt_version']}. Upgrade to open it."
        )
    try:
        layout = _read_layout(tree)
        return tree.drop_nodes(_ARRAYS, errors="ignore"), layout, tree.attrs["method"]
    except (KeyError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged: its model can't be read ({error}).") from error


def _check_trailer(path: Path) -> None:
    """A file of format 1, or one that another program has written again, has no trailer."""
    content, marker, checksum = path.read_bytes().rpartition(_TRAILER)
    has_trailer = marker and len(checksum) == hashlib.sha256().digest_size
    if has_trailer and hashlib.sha256(content).digest() != checksum:
        raise ValueError("its checksum is wrong.")


def _read_layout(tree: xr.DataTree) -> Layout:
    def decode(_: type, value: Any) -> np.ndarray:
        array = tree[_ARRAYS][value].to_numpy() if isinstance(value, str) else np.array(value)
        # JSON writes NaN as null.
        return array.astype(float) if array.dtype == object else array

    fields = migrated(msgspec.json.decode(tree.attrs.pop("layout")), int(tree.attrs["bayesbt_format"]))
    if "family" in fields["spec"]:
        # A user's own family that isn't defined yet is no damage.
        family_named(fields["spec"]["family"])
    return msgspec.convert(fields, Layout, dec_hook=decode)


def _is_numbers(array: xr.DataArray) -> bool:
    return array.dtype.kind in "fiub" and array.ndim > 0 and array.size > 0
