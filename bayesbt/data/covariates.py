"""One column of a match table, or a pair for the two sides, as numbers or levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from bayesbt.errors import InputError, unknown

_NOT_COVARIATES = ("home", "away", "goals", "outcome", "date", "weight", "subject")


@dataclass(frozen=True)
class Column:
    """(matches, 2) values if each side has its own, else (matches, 1). NaN is missing.

    A factor's values are positions in `levels`.
    """

    values: np.ndarray
    levels: tuple[str, ...] = ()

    def with_spellings(self, known: Sequence[str]) -> "Column":
        """The factor with each level spelt as the one among `known` that has its value.

        A column's type depends on its other cells: `01` stays text beside `Final`, but alone it is read as 1.
        """
        exact = set(known)
        if exact.issuperset(self.levels):
            return self
        by_value: dict[Decimal | str, list[str]] = {}
        for level in known:
            by_value.setdefault(_value_of(level), []).append(level)
        names = []
        for level in self.levels:
            equals = by_value.get(_value_of(level), [])
            names.append(equals[0] if level not in exact and len(equals) == 1 else level)
        return _factor(np.nan_to_num(self.values, nan=-1).astype(int), names)


def level_name(value: object) -> str:
    """A cell as the name of a level. 1 and 1.0 are the same level."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _value_of(level: str) -> Decimal | str:
    """The number that a level spells, with 1 for true and 0 for false. Other text stays as it is."""
    try:
        number = Decimal({"true": "1", "false": "0"}.get(level.casefold(), level))
    except InvalidOperation:
        return level
    return number if number.is_finite() else level


def _factor(codes: np.ndarray, names: Sequence[str]) -> Column:
    """The column for positions among `names`, −1 where missing. Equal names become one level."""
    position_of: dict[str, int] = {}
    positions = [position_of.setdefault(name, len(position_of)) for name in names]
    return Column(np.array([*positions, np.nan])[codes], tuple(position_of))


def read_column(matches: pd.DataFrame, name: str, as_factor: bool = False) -> Column:
    """The columns `home_X` and `away_X`, or `X`. Text is always a factor."""
    names = _source_columns(matches, name)
    parts = [matches[column] for column in names]
    if not as_factor and all(pd.api.types.is_numeric_dtype(part) for part in parts):
        values = np.column_stack([part.to_numpy(float, na_value=np.nan) for part in parts])
        if np.isinf(values).any():
            row, side = np.argwhere(np.isinf(values))[0]
            raise InputError(f"The column {names[side]} is infinite in row {row + 1} of the matches.")
        return Column(values)

    codes, levels = pd.factorize(pd.concat(parts), sort=True)
    if not as_factor and (stray := _text_among_numbers(levels)) is not None:
        side, row = divmod(int(np.argmax(codes == stray)), len(matches))
        raise InputError(
            f"The column {names[side]} holds numbers, but {parts[side].iloc[row]!r} in row {row + 1} of the "
            "matches. Correct it, or set factor = true."
        )
    return _factor(codes.reshape(len(parts), -1).T, list(map(level_name, levels)))


def _text_among_numbers(levels: pd.Index) -> int | None:
    """The position of a level that is no number, if most are."""
    is_number = pd.to_numeric(pd.Series(levels.astype(str)), errors="coerce").notna().to_numpy()
    mostly_numbers = is_number.sum() > len(levels) / 2
    return int(np.argmin(is_number)) if mostly_numbers and not is_number.all() else None


def spelt_as(matches: pd.DataFrame, *choices: list[str]) -> list[str]:
    """The first choice of columns that is there: spelt exactly so, or else in any letter case and spacing."""

    def loosely(column: object) -> str:
        return str(column).casefold().replace(" ", "_")

    for spell in (str, loosely):
        spelt = {spell(column): column for column in matches.columns.tolist()}
        for wanted in choices:
            if all(spell(column) in spelt for column in wanted):
                return [spelt[spell(column)] for column in wanted]
    return []


def _source_columns(matches: pd.DataFrame, name: str) -> list[str]:
    """`home_X` and `away_X`, or `X`."""
    if names := spelt_as(matches, [f"home_{name}", f"away_{name}"], [name]):
        return names
    for has, lacks in (("home", "away"), ("away", "home")):
        if f"{has}_{name}" in matches:
            raise InputError(f"The table has the column {has}_{name}, but no {lacks}_{name}.")
    found = dict.fromkeys(str(column).removeprefix("home_").removeprefix("away_") for column in matches)
    others = [column for column in found if column not in _NOT_COVARIATES]
    raise InputError(
        f"The model needs the columns home_{name} and away_{name}, or {name}; a side table (--teams) can "
        f"supply them. {unknown('covariate column', name, others) if others else ''}".strip()
    )
