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


def read_named(name_or_path: PathLike, folder: Path, kind: str) -> tuple[str, str]:
    """The name and text of a TOML file, given its path or its name among those in `folder`."""
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        shipped = {file.stem: file for file in sorted(folder.glob("*.toml"))}
        if path.suffix == ".toml":
            raise InputError(f"There is no {kind} file {name_or_path}.")
        if str(name_or_path) not in shipped:
            raise unknown(kind, str(name_or_path), shipped)
        path = shipped[str(name_or_path)]
    try:
        return path.stem, path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Can't read {path} as UTF-8 text: {error}") from error


def decode_toml[T](text: str, struct: type[T], source: str) -> T:
    """The struct that a TOML text describes. `source` names the text in errors."""
    try:
        return checked(tomllib.loads(text), struct)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source}: {syntax_mistake(error, text)}") from error
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def checked[T](data: Any, struct: type[T]) -> T:
    """The struct that plain dictionaries and lists describe."""
    check_names(data, _type_info(struct))
    try:
        return msgspec.convert(data, struct)
    except msgspec.ValidationError as error:
        raise InputError(value_mistake(error, data, _type_info(struct))) from error
