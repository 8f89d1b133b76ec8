"""The saved form of a fit: one NetCDF file, whose root attributes hold the model and its layout."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import xarray as xr

from bayesbt._runtime.files import PathLike, replacing
from bayesbt.design import Layout
from bayesbt.errors import InputError, listing
from bayesbt.families import family_named
from bayesbt.storage import arrays, format_1, format_2, schema

# The k-th takes format k to the next.
_MIGRATIONS = (format_1.migrate, format_2.migrate)
# Checksums turn a damaged number into an error rather than a wrong forecast.
_ENCODING = {"fletcher32": True, "zlib": True, "complevel": 1, "shuffle": True}
# HDF5 has no checksum for text, such as names, but ignores what follows its last byte.
_TRAILER = b"bayesbt sha256:"


def write_tree(tree: xr.DataTree, layout: Layout, method: str, path: PathLike) -> None:
    """Save a fit's results with all that is needed to forecast from them."""
    tree, long_arrays, values = tree.copy(), xr.Dataset(), schema.plain(layout)
    tree.attrs |= {"bayesbt_format": schema.FORMAT, "bayesbt_version": version("bayesbt"), "method": method}
    _checked(values, tree)  # What couldn't be opened is never written.
    tree.attrs["layout"] = json.dumps(
        values,
        default=partial(arrays.write_array, long_arrays=long_arrays),
        ensure_ascii=False,
        separators=(",", ":"),
    )
    if long_arrays:
        tree[arrays.GROUP] = long_arrays
    tree.attrs["contents"] = json.dumps(list(_contents(tree)))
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
    if (saved_format := int(tree.attrs["bayesbt_format"])) > schema.FORMAT:
        raise InputError(
            f"{path} was saved by the newer bayesbt {tree.attrs['bayesbt_version']}. Upgrade to open it."
        )
    try:
        listed = json.loads(tree.attrs["contents"]) if saved_format >= 3 else ()
        if lacking := set(listed).difference(_contents(tree)):
            raise KeyError(listing(sorted(lacking)))
        values = json.loads(tree.attrs.pop("layout"))
        for migrate in _MIGRATIONS[saved_format - 1 :]:
            migrate(values, tree)
        record = _checked(values, tree)
        family_named(record.spec.family)
        return tree.drop_nodes(arrays.GROUP, errors="ignore"), schema.restored(record), tree.attrs["method"]
    except InputError:  # A user's own family that isn't defined yet is no damage.
        raise
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from error
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _checked(layout: dict[str, Any], tree: xr.DataTree) -> schema.Layout:
    """The layout's record, if it and the groups hold exactly what the schema says."""
    method = tree.attrs["method"]
    for name, group in tree.children.items():
        if expected := schema.GROUPS[method].get(re.sub(r"_\d+$", "", name)):
            _require_names(f"the attributes of {name}", set(map(str, group.attrs)), expected.attributes)
            _require_names(
                f"the group {name}", set(map(str, group.variables)), expected.variables, expected.optional
            )
        elif method == "map" and name != arrays.GROUP:
            raise ValueError(f"it has the unknown group {name}")
    for name, attribute, record in schema.JSON_ATTRIBUTES[method]:
        msgspec.convert(json.loads(tree[name].attrs[attribute]), record)
    return msgspec.convert(layout, schema.Layout, dec_hook=lambda _, value: arrays.read_array(value, tree))


def _require_names(where: str, found: set[str], required: str, optional: str = "") -> None:
    if strangers := found.difference(required.split(), optional.split()):
        raise ValueError(f"{listing(sorted(strangers))} is unknown in {where}")
    if lacking := set(required.split()) - found:
        raise ValueError(f"{listing(sorted(lacking))} is missing from {where}")


def _contents(tree: xr.DataTree) -> Iterator[str]:
    """The path of each variable, so that one which a fit may lack can't go missing unnoticed."""
    return (f"{node.path}/{name}" for node in tree.subtree for name in node.data_vars)


def _check_trailer(path: Path) -> None:
    """A file may have none, as when another program has written it again."""
    content, marker, checksum = path.read_bytes().rpartition(_TRAILER)
    has_trailer = marker and len(checksum) == hashlib.sha256().digest_size
    if has_trailer and hashlib.sha256(content).digest() != checksum:
        raise ValueError("its checksum is wrong.")


def _is_numbers(array: xr.DataArray) -> bool:
    return array.dtype.kind in "fiub" and array.ndim > 0 and array.size > 0
