"""What a user may pass as data (a DataFrame, a path or a data set's name) as sheets."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bayesbt import limits
from bayesbt._runtime.files import PathLike
from bayesbt._runtime.notes import note
from bayesbt._runtime.paths import shown_paths
from bayesbt.data.dates import DateOrder, read_dates
from bayesbt.data.formats import HeaderTest, open_file
from bayesbt.data.meaning import Meaning
from bayesbt.data.sets import catalogue
from bayesbt.data.sets.dataset import DataSet
from bayesbt.data.sets.download import checksum
from bayesbt.data.sheet import Sheet, header_key
from bayesbt.data.values import infer_types
from bayesbt.errors import InputError, unknown

type DataSource = pd.DataFrame | PathLike | DataSet

TEAM_HEADERS = ("team", "player", "item", "name")
# These hold names even where every cell looks like a number.
_NAME_HEADERS = {*TEAM_HEADERS, "home", "away", "first", "second", "winner", "loser", "alias", "advanced"}


def open_source(
    source: DataSource, is_header: HeaderTest | None = None, refresh: bool = False
) -> list[Sheet]:
    """The sheets of one source. A file comes before a data set of its name; `book.xlsx#Tab` picks a sheet."""
    if isinstance(source, pd.DataFrame):
        limits.require_at_most(len(source), limits.ROWS, "rows")
        frame = source.copy(deep=False)
        return [Sheet(frame, "The table", meaning=Meaning.detach(frame))]
    if isinstance(source, DataSet):
        return source.open(refresh)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Expected a path, a data set's name or a pandas DataFrame, not {type(source).__name__}."
        )
    text = os.path.expanduser(source)
    if os.path.exists(text) and not os.path.isdir(text):
        return [open_file(Path(text), is_header)]
    workbook, _, tab = text.rpartition("#")
    if os.path.isfile(workbook):
        return [open_file(Path(workbook), is_header, tab)]
    if catalogue.is_name(text):
        return catalogue.find(text).open(refresh)
    if os.path.isdir(text):
        raise InputError(f"{text} is a folder. Name the files in it.")
    if Path(text).suffix or os.sep in text:
        raise InputError(f"There is no file {text}.")
    raise unknown("file or data set", text, catalogue.names())


def refuse_repeats(sources: Sequence[DataSource]) -> None:
    """The same source twice would count each of its matches twice."""
    seen: dict[object, str] = {}
    for position, source in enumerate(sources, 1):
        name, identity = f"table {position}", str(id(source))
        if isinstance(source, str | os.PathLike):
            name = identity = os.path.expanduser(source)
            if os.path.isfile(name):
                identity = checksum(Path(name))
        if identity in seen:
            raise InputError(f"The same data is given twice: {seen[identity]} and {name}.")
        seen[identity] = name


def open_table(
    source: DataSource, is_header: HeaderTest | None = None, dates: DateOrder | None = None
) -> Sheet:
    """A table that isn't one of matches, with its columns typed."""
    sheet, *more = open_source(source, is_header)
    if more:
        raise InputError(f"{source} is several files; read it with read_matches.")
    sheet.check_stray_cells()
    sheet.drop_unnamed_columns()
    headers = sheet.frame.columns.tolist()
    if repeated := [header for header, count in Counter(headers).items() if count > 1]:
        raise sheet.error(f"two columns are called {repeated[0]!r}.")
    names = [header for header in headers if header_key(header) in _NAME_HEADERS]
    dated = [header for header in headers if header_key(header) == "date"]
    for header in dated:
        read_dates(sheet, header, dates)
    infer_types(sheet, names + dated)
    return sheet


def read_table(source: DataSource, *, dates: DateOrder | None = None) -> pd.DataFrame:
    """Any table under its own headers, with the match reader's tolerance for how the file was saved."""
    sheet = open_table(source, dates=dates)
    shown = shown_paths([sheet.name])[sheet.name]
    note(*(each.text.replace(sheet.name, shown) for each in sheet.notes if each.warning))
    return sheet.frame.reset_index(drop=True) if sheet.from_file else sheet.frame
