"""Model files by name or path, each laid over the one that it extends."""

from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from bayesbt._runtime.files import PathLike, shipped_models
from bayesbt.errors import InputError
from bayesbt.spec.model import ModelSpec
from bayesbt.spec.toml import checked_in, locate, read_toml


class _ModelFile(ModelSpec, frozen=True, kw_only=True):
    """A model's keys and `extends`, so that errors can name that too."""

    extends: str | None = None


def read_model(source: PathLike) -> dict[str, Any]:
    """The checked arguments of the model in a file or of this name. Without a `name` it takes its file's."""
    # A file that the user names comes before a shipped model of the same name.
    path = Path(source).expanduser()
    path = path if path.is_file() else locate(source, shipped_models(), "model")
    keys = _keys(path, ())
    where = f"{source}, which extends {keys['extends']}" if isinstance(keys.get("extends"), str) else source
    arguments = asdict(checked_in(where, keys, _ModelFile))
    del arguments["extends"]
    return arguments | {"name": path.stem} if arguments["name"] == "model" else arguments


def _keys(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise InputError(f"The model file {path} extends itself.")
    own = read_toml(path)
    if not isinstance(own.get("extends"), str):
        return own
    keys = _keys(
        locate(own["extends"], shipped_models(), "model", path.parent), (*extended_by, path.resolve())
    )
    keys.pop("name", None)
    for key, value in own.items():
        inherits_table = isinstance(keys.get(key), dict)
        if inherits_table and value is False:
            del keys[key]
        else:
            keys[key] = keys[key] | value if inherits_table and isinstance(value, dict) else value
    return keys
