"""One name for each season and each competition, however the rows spell them."""

import re
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbt.data.columns import HOME_AWAY
from bayesbt.data.sheet import Sheet, header_key
from bayesbt.data.values import folded, label

COMPETITION_HEADERS = ("league", "competition", "comp", "competitionname", "leaguename")
_NO_LEAGUE = re.compile(
    r"cup|copa|coppa|coupe|pokal|beker|ta[cç]a|troph|shield|friendl|play-? ?off|final|relegation|qualif|"
    r"women|\bu-?\d\d|youth|reserve"
)
_LOWER_DIVISION = re.compile(
    "^(e[1c]|sc1)$|[2-4]|serie[bc]|championship|segunda|league(one|two)|eerste|second"
)
_TWO_YEARS = re.compile(r"(?:\d\d)?(\d\d) ?[-/_] ?(?:\d\d)?(\d\d)|(?:19|20)?(\d\d)(?:19|20)?(\d\d)")
_SEASON_IN_A_NAME = re.compile(r"\s+\d{4}([/-]\d{2,4})?$")
_MOST_LEAGUES = 200
_A_YEAR = np.timedelta64(366, "D")
# A league keeps at least this share of its teams from one season to the next.
_TEAMS_KEPT = 0.7


class _Spell(NamedTuple):
    """When a league's name was used, and for which teams at its start and at its end."""

    first: np.datetime64
    last: np.datetime64
    early_teams: set[int]
    late_teams: set[int]


def league_key(name: object) -> str:
    """A league's name without its case, punctuation and season."""
    return header_key(_SEASON_IN_A_NAME.sub("", str(name)))


def is_league_name(name: object) -> bool:
    """False for a name that says it is of a cup, of play-offs or of friendlies."""
    return _NO_LEAGUE.search(folded(name)) is None


def is_lower_division(name: object) -> bool:
    """Whether a league's name says that its best teams go up."""
    return _LOWER_DIVISION.search(league_key(name)) is not None


def is_play_off_name(name: object) -> bool:
    """Whether a competition's name says that it is of play-offs."""
    return re.search("play-? ?off", folded(name)) is not None


def join_season_spellings(sheet: Sheet) -> None:
    """`2023/24`, `2023-2024` and `2324` are one season, spelt as in its first row."""
    if "season" not in sheet.frame:
        return
    first_spelling: dict[object, object] = {}
    spellings = sheet.frame["season"].dropna().unique().tolist()
    usual = {each: first_spelling.setdefault(_season_key(each), each) for each in spellings}
    _respell(sheet, "season", {old: new for old, new in usual.items() if old != new}, warning=False)


def _season_key(spelling: object) -> object:
    text = folded(spelling)
    years = [int(year) for year in found.groups() if year] if (found := _TWO_YEARS.fullmatch(text)) else []
    spans_two = years and (years[1] - years[0]) % 100 == 1 and text != "2021"
    return years[0] if spans_two else text


def join_renamed_leagues(sheet: Sheet) -> None:
    """A league whose teams play on under another name, such as a sponsor's, is one league."""
    frame = sheet.frame
    for header in filter(None, map(sheet.find, COMPETITION_HEADERS)) if "date" in frame else ():
        codes, names = pd.factorize(frame[header])
        if not 1 < len(names) <= _MOST_LEAGUES:
            continue
        dates, sides = frame["date"].to_numpy(), np.array([frame[side].array.codes for side in HOME_AWAY])
        spells = {
            name: _spell(dates[rows], sides[:, rows])
            for code, name in enumerate(names.tolist())
            if is_league_name(name) and (rows := (codes == code) & ~np.isnat(dates)).any()
        }
        usual = {name: name for name in spells}
        for old, new in permutations(spells, 2):
            if _is_renamed(label(old), label(new), spells[old], spells[new]):
                kept, dropped = sorted((usual[old], usual[new]), key=lambda name: len(label(name)))
                usual = {name: kept if other == dropped else other for name, other in usual.items()}
        _respell(sheet, header, {old: new for old, new in usual.items() if old != new}, warning=True)


def _spell(dates: np.ndarray, sides: np.ndarray) -> _Spell:
    first, last = dates.min(), dates.max()
    early, late = (
        set(sides[:, rows].ravel().tolist())
        for rows in (dates < first + _A_YEAR / 2, dates > last - _A_YEAR / 2)
    )
    return _Spell(first, last, early, late)


def _is_renamed(old_name: str, new_name: str, old: _Spell, new: _Spell) -> bool:
    if not old.last <= new.first < old.last + _A_YEAR or league_key(old_name) == league_key(new_name):
        return False
    kept = len(old.late_teams & new.early_teams)
    # A round that has only begun shows few teams. Then the name must show that it is the same league.
    is_alike = set(folded(old_name).split()) < set(folded(new_name).split())
    return kept >= _TEAMS_KEPT * max(len(new.early_teams), 0 if is_alike else len(old.late_teams))


def _respell(sheet: Sheet, header: str, usual: dict[object, object], *, warning: bool) -> None:
    if usual:
        column = sheet.frame[header].astype(object)
        sheet.frame[header] = column.map(lambda name: usual.get(name, name)).infer_objects()
        changes = ", ".join(f"{label(old)!r} is read as {label(new)!r}" for old, new in usual.items())
        sheet.note(f"in {header}, {changes}.", warning=warning)
