"""What every command checks of its arguments before the work starts."""

import os
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from bayesbt._runtime.files import require_writable, shipped_models
from bayesbt._runtime.notes import collecting
from bayesbt.errors import InputError

# Parameters by their names in the commands' functions.
_INPUTS = ("sources", "fit", "model", "teams", "aliases", "tournament", "played", "fixtures")
_OUTPUTS = ("arviz", "covariance", "forecasts", "out", "plot", "priced")
# Whoever repeats one of these means all its values, not the last.
_NOT_OVERRIDDEN = ("model", "lam", "teams", "aliases", "tournament")
_UNWRITTEN_FORMATS = (".xlsx", ".xls", ".ods", ".parquet")
_PAGES, _COMMANDS_WITH_PAGES = (".html", ".htm"), ("demo", "report", "season")


class CheckedCommand(TyperCommand):
    """A command that drops no value in silence, and never writes over what it reads."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {flag: option for option in self.params for flag in option.opts if flag.startswith("-")}
        words = _with_flags_repeated(args, {flag: str(option.name) for flag, option in options.items()})
        given = [options.get(word.partition("=")[0]) for word in words]
        for option in self.params:
            if option.name in _NOT_OVERRIDDEN and not option.multiple and given.count(option) > 1:
                raise InputError(f"`bayesbt {self.name}` takes only one {max(option.opts, key=len)}.")
        return super().parse_args(ctx, words)

    def invoke(self, ctx: Any) -> Any:
        inputs = _values(ctx.params, _INPUTS)
        for output in _values(ctx.params, _OUTPUTS):
            check_output(output, inputs)
            if Path(output).suffix.lower() in _PAGES and self.name not in _COMMANDS_WITH_PAGES:
                raise InputError(
                    f"Can't write {output}: `bayesbt {self.name}` makes no page, as `season` and `report` do."
                )
        for saved in _values(ctx.params, ("fit",)):
            if _is_saved_fit(saved) is False:
                raise InputError(
                    f"{saved} is not a saved fit. The first argument of `bayesbt {self.name}` is a file "
                    "written by `bayesbt fit --out` or `bayesbt sample --out`."
                )
        for model in filter(_is_saved_fit, _values(ctx.params, ("model",))):
            raise InputError(f"{model} is a saved fit. --model takes a model's name or its TOML file.")
        with collecting():  # `print_json` adds them
            return super().invoke(ctx)


def _with_flags_repeated(words: list[str], names: dict[str, str]) -> list[str]:
    """`--model a b` as `--model a --model b`, where `b` can't be meant as DATA."""
    result: list[str] = []
    for word in words:
        if len(result) > 1 and result[-2] in names and _is_value_of(names[result[-2]], word):
            result.append(result[-2])
        result.append(word)
    return result


def _is_value_of(option: str, word: str) -> bool:
    """Whether a bare word after an option's value can only be a further value of that option."""
    if word.startswith("-"):
        return False
    if word.endswith(".toml") or os.path.isfile(word):
        return option == "model" and word.endswith(".toml")
    match option:
        case "model":
            return os.path.isfile(shipped_models() / f"{word}.toml")
        case "method":
            return word in ("map", "bayes")
        case "lam":
            return word.replace(".", "", 1).isdecimal()
    return option == "column" and "=" in word


def _values(parameters: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    """All that was given for these parameters, as one flat list."""
    given = [parameters[name] for name in names if parameters.get(name)]
    return [str(each) for value in given for each in (value if isinstance(value, list | tuple) else [value])]


def check_output(output: str, inputs: list[str]) -> None:
    """Refuse a file that can't be written, or that is one of the inputs."""
    require_writable(output)
    target = Path(output).expanduser()
    for given in inputs if target.exists() else ():
        for path in map(os.path.expanduser, (given, given.rpartition("#")[0])):  # book.xlsx#Tab
            if os.path.isfile(path) and target.samefile(path):
                raise InputError(f"Writing {output} would overwrite the input {given}.")
    if target.suffix.lower() in _UNWRITTEN_FORMATS:
        raise InputError(f"Can't write {output}: tables are written as CSV, not as {target.suffix}.")


def _is_saved_fit(path: str) -> bool | None:
    """Whether a file starts as a saved fit does. None if it isn't a readable file."""
    path = os.path.expanduser(path)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    from bayesbt.data.formats import NETCDF

    with open(path, "rb") as stream:
        return stream.read(len(NETCDF)) == NETCDF
