"""TOML to checked structs. `mistakes` words the errors."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from bayesbt._runtime.files import PathLike
from bayesbt.errors import InputError, unknown
from bayesbt.spec.mistakes import check_names, syntax_mistake, value_mistake

_type_info: Any = cache(inspect.type_info)


def locate(source: PathLike, shipped: Path, kind: str, beside: Path = Path()) -> Path:
    """The TOML file of this name in the folder `shipped`, or else at this path from the folder `beside`."""
    named = {file.stem: file for file in sorted(shipped.glob("*.toml"))}
    if source in named:
        return named[str(source)]
    path = beside / Path(source).expanduser()
    for candidate in (path, Path(f"{path}.toml")):
        if candidate.is_file():
            return candidate
    if path.suffix:
        raise InputError(f"There is no {kind} file {path}.")
    raise unknown(kind, str(source), (name for name in named if not name.startswith("_")))


def read_toml(path: Path) -> dict[str, Any]:
    """The keys of a TOML file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Can't read {path} as UTF-8 text: {error}") from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {syntax_mistake(error, text)}") from error
    except ValueError as error:
        raise InputError(f"{path} holds a number with too many digits.") from error


def checked_in[T](source: object, keys: dict[str, Any], struct: type[T]) -> T:
    """`checked`, with errors that name the `source` of the keys."""
    try:
        return checked(keys, struct)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def checked[T](data: Any, struct: type[T]) -> T:
    """The struct that plain dictionaries and lists describe."""
    check_names(data, _type_info(struct))
    try:
        return msgspec.convert(data, struct)
    except msgspec.ValidationError as error:
        raise InputError(value_mistake(error, data, _type_info(struct))) from error
