"""Tables that hold many contests in a row, unfolded to a row for each pair."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesbt.data.sheet import Sheet, header_key
from bayesbt.data.values import folded, label, numbers

_VERSUS = re.compile(r"(.+?)(?:[\s_.]+(?:vs?\.?|versus)[\s_.]+|:)(.+)", re.IGNORECASE)
_RESPONDENTS = ("subject", "id", "respondent", "respondentid", "responseid", "participant", "judge")


def pair_columns(headers: Iterable[object]) -> dict[object, tuple[str, str]]:
    """The two items of each header such as `Quince vs Rowan` or `Quince:Rowan`."""
    found = {header: _VERSUS.fullmatch(str(header)) for header in headers}
    pairs = {header: (match[1].strip(), match[2].strip()) for header, match in found.items() if match}
    # `Q1: age` and `Q2: sex` are no pairs: in a paired design some item comes up twice.
    items = [item for pair in pairs.values() for item in pair]
    return pairs if len(set(items)) < len(items) else {}


def unfold_pair_columns(sheet: Sheet) -> bool:
    """A survey with a row for each respondent and a column for each pair. Returns whether it is one."""
    pairs = pair_columns(sheet.frame.columns)
    if not pairs:
        return False
    respondents = sheet.frame.drop(columns=list(pairs))
    by_key = {header_key(header): header for header in respondents.columns}
    if identifier := next((by_key[key] for key in _RESPONDENTS if key in by_key), None):
        respondents = respondents.rename(columns={identifier: "subject"})
    else:
        respondents["subject"] = list(map(str, respondents.index))
    answers = sheet.frame[list(pairs)].to_numpy(dtype=object).ravel()
    table = respondents.iloc[np.repeat(np.arange(len(respondents)), len(pairs))]
    first, second = np.tile(np.array(list(pairs.values()), dtype=object).T, len(respondents))
    answers = pd.array([None if pd.isna(answer) else label(answer) for answer in answers], dtype="str")
    sheet.own_headers["outcome"] = "the answer"
    sheet.unfold(table.assign(first=first, second=second, outcome=answers))
    sheet.leave_out(np.asarray(pd.isna(answers)), "a pair without an answer", warning=False)
    return True


def unfold_matrix(sheet: Sheet) -> bool:
    """A square table of how often each row beat each column. Returns whether the sheet is one."""
    frame = sheet.frame
    if not 2 <= len(frame) <= frame.shape[1] + 1:
        return False
    position_of = {_item_key(header): position for position, header in enumerate(frame.columns)}
    position_of.pop("total", None)
    for labels in (frame.iloc[:, 0], frame.iloc[:, -1], frame.index):
        keys = list(map(_item_key, labels))
        is_item = np.array([key != "total" for key in keys])
        items = set(keys) - {"total"}
        if (
            2 <= len(items) == is_item.sum()
            and items <= set(position_of)
            and len(position_of) <= len(items) + 2
        ):
            break
    else:
        if _has_empty_diagonal(sheet):
            raise sheet.error(
                "it looks like a matrix of wins, but its rows have no names. "
                "Add a first column that names them."
            )
        return False
    for key in sorted(position_of.keys() - items - {_item_key(labels.name)}):
        header = frame.columns[position_of[key]]
        if not np.isnan(numbers(frame[header], sheet.decimal)[0]).all():
            raise sheet.error(f"it looks like a matrix of wins, but the column {header!r} has no row.")
    sheet.leave_out(~is_item, "a total", warning=False)
    frame, rows = sheet.frame, labels[is_item].tolist()
    wins = np.empty((len(rows), len(rows)))
    for column, item in enumerate(rows):
        header = frame.columns[position_of[_item_key(item)]]
        wins[:, column], unreadable = numbers(frame[header], sheet.decimal)
        wrong = (unreadable | (wins[:, column] < 0)) & (np.arange(len(rows)) != column)
        sheet.require(header, wrong, "a matrix holds how often each row beat each column, from 0 up.")
    above = np.triu_indices(len(rows), 1)
    if len(rows) > 2 and (np.isnan(wins[above]).all() or np.isnan(wins.T[above]).all()):
        raise sheet.error("half of the matrix is empty. It needs the wins of both sides of each pair.")
    first, second = np.nonzero(np.triu(np.nan_to_num(wins) + np.nan_to_num(wins.T), 1))
    names = np.array(list(map(label, rows)), dtype=object)
    pairs = pd.DataFrame(
        {"first": names[first], "second": names[second]}
        | {"first_wins": wins[first, second], "second_wins": wins[second, first]},
        index=frame.index[first],
    )
    sheet.unfold(pairs)
    sheet.untyped = False
    sheet.note("read as how often each row beat each column; the diagonal is not used.", warning=False)
    return True


def _has_empty_diagonal(sheet: Sheet) -> bool:
    """Whether the sheet is a square of numbers in which no row beat the column of its own position."""
    frame = sheet.frame
    if len(frame) != frame.shape[1] or len(frame) < 3:
        return False
    cells = [numbers(column, sheet.decimal) for _, column in frame.items()]
    return not any(unreadable.any() or values[row] > 0 for row, (values, unreadable) in enumerate(cells))


def _item_key(name: object) -> str:
    """R writes `Comm Statist` as `Comm.Statist` in a header."""
    return header_key(folded(name))
