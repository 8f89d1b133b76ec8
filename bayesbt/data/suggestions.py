"""Advice for a table in which no result was found. A mapping is tried before it is offered."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesbt.data.columns import GOALS, HOME_AWAY, STANDARD, is_played
from bayesbt.data.headers import map_columns
from bayesbt.data.inspection import first_side_lead
from bayesbt.data.results import read_results
from bayesbt.data.sheet import Sheet, header_key
from bayesbt.data.values import numbers
from bayesbt.errors import InputError, listing

_RESULT_WORDS = re.compile("win|won|score|goal|result|choice|chose|select|prefer|answer|points|pts|verdict")
_GRADE_WORDS = re.compile("result|choice|prefer|answer|verdict")
# What is known before the match, or of a part of it.
_OTHER_WORDS = re.compile(
    r"q\d|quarter|half|^ht|set\d|period|inning|1st|2nd|pre(?!fer)|avg|mean|prob|pct|rate|odds|rank|streak|"
    "time|toss|elo|behind|id$"
)
_OTHER_SIDE = {"1": "2", "home": "away", "first": "second", "left": "right", "a": "b", "h": "a"}
_ROWS_TRIED = 2_000


def suggest_results(sheet: Sheet) -> None:
    """Where no column was read as the result, say which mapping gives one, if the candidates agree."""
    if any(name in sheet.frame for name in ("home_goals", "outcome")):
        return
    trials = [
        (mapping, lead) for mapping in _candidates(sheet) if (lead := _tried(sheet, mapping)) is not None
    ]
    if not trials:
        return
    mapping, lead = trials[0]
    if any((abs(other - lead) > 0).any() for _, other in trials):
        names = listing("/".join(each.values()) for each, _ in trials)
        sheet.note(f"no row has a result. These columns could each be it, but they disagree: {names}.")
        return
    options = " ".join(f"--column {f'{ours}={theirs}'!r}" for ours, theirs in mapping.items())
    sheet.note(
        f"no row has a result, but {'/'.join(mapping.values())!r} looks like one. If it is, map it with "
        f"{options} (in Python, columns=)."
    )


def _candidates(sheet: Sheet) -> Iterator[dict[str, str]]:
    """A column for each side as the goals, or a single column as the outcome."""
    names = {
        header_key(name): name for name in sheet.frame.columns.tolist() if name not in (*STANDARD, "league")
    }
    twins = {key: twin for key in names if (twin := next(filter(names.get, _for_other_side(key)), None))}
    for key, name in names.items():
        values, unreadable = numbers(sheet.frame[name].head(_ROWS_TRIED), sheet.decimal)
        is_named = _RESULT_WORDS.search(key) is not None
        if _OTHER_WORDS.search(re.sub("^(home|away)", "", key)):
            continue
        if unreadable.any():
            if is_named or (key not in {*twins, *twins.values()} and sheet.frame[name].nunique() > 1):
                yield {"outcome": name}
        elif key in twins and is_named:
            stem = name.removeprefix("home_")
            is_pair = names[twins[key]] == f"away_{stem}"
            yield {"goals": stem} if is_pair else dict(zip(GOALS, (name, names[twins[key]]), strict=True))
        elif (is_named or sheet.meaning.sides != HOME_AWAY) and key not in {*twins, *twins.values()}:
            is_graded = _GRADE_WORDS.search(key) and not (values % 1 > 0).any()
            if is_graded or set(values) == {0, 1}:
                yield {"outcome": name}


def _for_other_side(key: str) -> Iterator[str]:
    """Such as `team2wins` for `team1wins`."""
    for own, other in _OTHER_SIDE.items():
        for found in re.finditer(own if len(own) > 1 or own.isdigit() else f"^{own}|{own}$", key):
            yield key[: found.start()] + other + key[found.end() :]


def _tried(sheet: Sheet, mapping: dict[str, str]) -> np.ndarray | None:
    """Who would have won each of the first rows under a mapping, or None if that gives no results."""
    frame = sheet.frame.head(_ROWS_TRIED).copy()
    trial = replace(sheet, frame=frame, notes=[], own_headers=dict(sheet.own_headers), mapped=set())
    try:
        map_columns(trial, mapping)
        read_results(trial)
    except InputError:
        return None
    if len(trial.frame) != len(frame) or not is_played(trial.frame).any():
        return None
    lead = np.sign(first_side_lead(trial.frame, trial.meaning))
    return None if (lead == 0).all() else lead
