"""Every column that looks like the result must agree with the one that was read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesbt.data import outcomes, scores
from bayesbt.data.columns import GOALS
from bayesbt.data.meaning import scale_shown
from bayesbt.data.outcomes import DRAW, UNRECOGNISED
from bayesbt.data.sheet import Sheet
from bayesbt.data.values import numbers, parse_cells


class _Witness(NamedTuple):
    """A column that tells who won.

    Attributes:
        lead: 1 where the first side won, 0 for a draw and −1 for a loss. NaN where it is silent.
        mapping: The `--column` that would make it the result.
        may_break_ties: Whether it may name the winner of a shoot-out, or of extra time.
    """

    header: str
    lead: np.ndarray
    mapping: str
    may_break_ties: bool = True


def require_agreement(sheet: Sheet) -> None:
    """Refuse two results that name different winners, unless the user has chosen one."""
    if sheet.is_mapped(*GOALS, "outcome", "winner", "score", "result") or sheet.meaning.counted:
        return
    _settle_shoot_outs(sheet)
    read = list(_as_read(sheet))
    for other in [*read[1:], *_others(sheet)] if read else ():
        own = read[0]
        clash = abs(own.lead - other.lead) > 0
        if other.may_break_ties:
            clash &= own.lead != 0
        if own.may_break_ties:
            clash &= other.lead != 0
        if clash.any():
            raise sheet.error(
                f"{own.header} and {other.header} disagree on who won. Correct the one that is wrong, or say "
                f"which is the result: --column {own.mapping!r} or --column {other.mapping!r} "
                "(in Python, columns=).",
                clash,
            )


def _as_read(sheet: Sheet) -> Iterator[_Witness]:
    frame = sheet.frame
    if "home_goals" in frame:
        first, second = (sheet.own_headers.get(name, name) for name in GOALS)
        lead = np.sign(frame[GOALS[0]].to_numpy() - frame[GOALS[1]].to_numpy())
        header, mapping = (
            (first, f"score={first}") if first == second else (f"{first}/{second}", "goals=goals")
        )
        yield _Witness(header, lead, mapping if " " not in first or first != second else "goals=goals", False)
    if "outcome" in frame and (categories := sheet.meaning.categories or scale_shown(frame["outcome"])):
        if "home_goals" in frame and categories > 3:
            return  # the middle grades may hold narrow wins
        header = sheet.own_headers.get("outcome", "outcome")
        lead = np.sign((categories + 1) / 2 - frame["outcome"].to_numpy())
        yield _Witness(header, lead, f"outcome={header}")


def _others(sheet: Sheet) -> Iterator[_Witness]:
    """The columns that were not read, but could have been."""
    frame = sheet.frame
    # Beside a verdict, a judge's or a reward model's scores are covariates.
    pair = None if sheet.meaning.judged else sheet.find_pair("score", "teamscore")
    if pair and scores.are_whole_scores(sheet, pair):
        first, second = (numbers(frame[name], sheet.decimal)[0] for name in pair)
        header = "/".join(sheet.own_headers.get(name, name) for name in pair)
        yield _Witness(header, np.sign(first - second), f"goals={pair[0].removeprefix('home_')}")
    for name in filter(None, map(sheet.find, ("ftr", "res", "result", "winner", "score", "ft"))):
        if frame[name].dtype.kind in "iufb":
            continue
        if (outcome := outcomes.letter_outcomes(sheet, name)) is not None:
            yield _Witness(name, DRAW - outcome, f"outcome={name}", may_break_ties=DRAW not in outcome)
        elif UNRECOGNISED not in (outcome := outcomes.named_outcomes(sheet, name)):
            yield _Witness(name, DRAW - outcome, f"outcome={name}")
        elif not (cells := scores.split_scores(frame[name]))[1].any() and not sheet.meaning.judged:
            columns = frame.columns.tolist()
            if columns.index("home") < columns.index("away") or sheet.home_goals_first:
                yield _Witness(name, np.sign(cells[0][0] - cells[0][1]), f"score={name}")
    if marked := _marked_winners(sheet):
        yield marked


def _marked_winners(sheet: Sheet) -> _Witness | None:
    """A column for each side that says whether it won: W and L, or true and false."""
    for pair in filter(None, map(sheet.find_pair, ("won", "win", "wl", "result"))):
        lettered, unreadable = parse_cells(sheet.frame[pair[0]], outcomes.OWN_RESULTS.get)
        first, second = (outcomes.shares_of(sheet, name) for name in pair)
        if not unreadable.any():
            lead = DRAW - lettered
        elif first is not None and second is not None and not (first % 1 + first * second > 0).any():
            lead = first - second
        else:
            continue
        return _Witness("/".join(pair), lead, f"outcome={pair[0]}")
    return None


def _settle_shoot_outs(sheet: Sheet) -> None:
    """In a sport without draws, the winner of a shoot-out gets the deciding goal, as the NHL gives it."""
    marked = _marked_winners(sheet) if "home_goals" in sheet.frame else None
    if marked is None or 0 in marked.lead:
        return
    level = (sheet.frame[GOALS[0]] == sheet.frame[GOALS[1]]).to_numpy() & ~np.isnan(marked.lead)
    if level.any():
        for name, lead in zip(GOALS, (1, -1), strict=True):
            sheet.frame[name] += level & (marked.lead == lead)
        sheet.frame["overtime"] = level | sheet.frame.get("overtime", False)
        sheet.note(
            f"the goals are level, so the winner by {marked.header} gets one more.", level, warning=False
        )
