"""Tables as CSV files that are safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

from bayesbt._runtime.files import PathLike, replacing
from bayesbt.data.values import FORMULA_START

_FORMULA = re.compile(FORMULA_START)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table whole or not at all, without its index, in UTF-8 and with ISO dates.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which the reader removes.
    """
    safe = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_inert))
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n", compression=None)
