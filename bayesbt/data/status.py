"""Whether a row's result stands, as its status, its validity flag and its date say."""

import re
from datetime import date

import numpy as np
import pandas as pd

from bayesbt.data.columns import GOALS, is_played
from bayesbt.data.sheet import Mask, Sheet, header_key
from bayesbt.data.values import parse_cells, truths

FINISHED, UNFINISHED, CANCELLED, RETIRED, WALKOVER = range(5)

_WORDS = {
    FINISHED: "finished|final.*|f(/.+)?|ft|fulltime|played|completed?|ended|over|closed|done|result|official|"
    "off|post|aet|ap|pen|aot|after.+|awarded|awd|forfeit(ed)?",
    UNFINISHED: "scheduled|timed|fixture|upcoming|future|fut|pre(game)?|preview|pending|planned|ns|tb[acd]|"
    "not(yet)?(started|played)|unplayed|incomplete|postponed|ppd|pst|pp|rescheduled|delayed|suspended|susp|"
    r"abandoned|ab(an)?d|aborted|interrupted|int|live|inplay|inprogress|paused|[12]h|ht|half(time)?|\d+'",
    CANCELLED: "cancell?ed|canc|void(ed)?|annulled|expunged",
    RETIRED: "ret|retired|rrtired|def|default(ed)?|disqualified",
    WALKOVER: "w/?o|walkover",
}
_STATUS_HEADERS = (
    "status", "matchstatus", "gamestatus", "fixturestatus", "statusshort", "fixturestatusshort", "state",
    "gamestate",
)  # fmt: skip
# Free text, of which only a whole cell such as "Match Postponed" is a status.
_REMARK_HEADERS = ("comment", "comments", "notes", "note", "remarks")
_FINISHED_FLAGS = ("finished", "isfinished", "matchisfinished", "played", "completed")
# Whoever retires is usually behind, but the match might have turned.
_RETIREMENT_WEIGHT = 0.5
# A run of 0-0 that is less likely than this is no run of results.
_INCREDIBLE = 1e-6


def status_of(text: str) -> int | None:
    """What a word such as `FT` or `Match Postponed` says of a match, or None if it is no status."""
    key = re.sub("^(match|game|status)", "", header_key(text))
    return next((status for status, words in _WORDS.items() if re.fullmatch(words, key)), None)


def leave_out_invalid_rows(sheet: Sheet) -> None:
    """Obey a column of true and false such as `Valid`."""
    for keys, bad in ((("valid", "isvalid"), 0), (("invalid", "isinvalid", "void", "excluded"), 1)):
        if name := sheet.find(*keys):
            marks, unreadable = truths(sheet.frame[name])
            if np.count_nonzero(~np.isnan(marks)) > np.count_nonzero(unreadable):
                sheet.require(name, unreadable, "expected true or false, yes or no, 1 or 0.")
                sheet.leave_out(marks == bad, "not valid", detail=f"as {name} says")


def apply_status(sheet: Sheet) -> None:
    """Make fixtures of the matches that aren't over, whatever score stands beside them."""
    if sheet.meaning.judged:
        return
    status = _statuses(sheet)
    _unplay(sheet, status == UNFINISHED, "the match isn't over, so its score is not counted")
    if "home_goals" in sheet.frame and "date" in sheet.frame:
        _settle_placeholders(sheet, is_vouched=status == FINISHED)
    _discount(sheet, status == RETIRED, _RETIREMENT_WEIGHT, "a retirement counts as half a match")
    _discount(sheet, status == WALKOVER, 0, "a walkover was not played, and has a weight of 0")
    sheet.leave_out(status == CANCELLED, "cancelled")
    if (ahead := dated_after_today(sheet.frame) & is_played(sheet.frame)).any():
        sheet.note("the result is dated after today. Check its date, or empty it if it is a fixture.", ahead)


def dated_after_today(matches: pd.DataFrame) -> Mask:
    """The rows whose day has not begun anywhere: it may be tomorrow already in another time zone."""
    if "date" not in matches:
        return np.zeros(len(matches), dtype=bool)
    return matches["date"].to_numpy() >= np.datetime64(date.today()) + np.timedelta64(2, "D")


def _statuses(sheet: Sheet) -> np.ndarray:
    """Each row's status, or NaN where no column gives one."""
    frame, status = sheet.frame, np.full(len(sheet.frame), np.nan)
    if name := sheet.find(*_FINISHED_FLAGS):
        marks, unreadable = truths(frame[name])
        if not unreadable.any():
            status = np.where(marks == 0, UNFINISHED, np.where(marks == 1, FINISHED, np.nan))
    for name in filter(None, map(sheet.find, _REMARK_HEADERS)):
        remarks = parse_cells(frame[name], status_of)[0]
        status = np.where(remarks > FINISHED, remarks, status)
    if (name := sheet.find("score")) and frame[name].dtype.kind not in "iuf":  # tennis: `6-3 2-1 RET`
        endings = frame[name].astype("str").str.replace(r"^.*[\d)\]]", "", regex=True)
        remarks = parse_cells(endings, status_of)[0]
        status = np.where(remarks > FINISHED, remarks, status)
    for name in filter(None, map(sheet.find, _STATUS_HEADERS)):
        stated, unreadable = parse_cells(frame[name], status_of)
        if np.count_nonzero(~np.isnan(stated)) > np.count_nonzero(unreadable):  # or a state of the USA, say
            expectation = "write finished, scheduled, postponed, abandoned or cancelled."
            sheet.require(name, unreadable & is_played(frame), expectation)
            status = np.where(np.isnan(stated), status, stated)
    return status


def _unplay(sheet: Sheet, rows: Mask, reason: str) -> None:
    rows = rows & is_played(sheet.frame)
    sheet.note(f"{reason}; kept as a fixture.", rows)
    for name in (*GOALS, "outcome") if rows.any() else ():
        if name in sheet.frame:
            sheet.frame[name] = np.where(rows, np.nan, sheet.frame[name])


def _settle_placeholders(sheet: Sheet, is_vouched: Mask) -> None:
    """Some sources write 0-0 for a match to come."""
    frame = sheet.frame
    is_goalless = (frame[list(GOALS)].to_numpy() == 0).all(axis=1)
    with_goals, dates = is_played(frame) & ~is_goalless, frame["date"].to_numpy()
    if not is_goalless.any() or not with_goals.any():
        return
    trailing = is_goalless & ~is_vouched & (dates > frame["date"][with_goals].max())
    coming = trailing & (dates >= np.datetime64(date.today()))
    if (trailing & (ahead := dated_after_today(frame))).any() and not (with_goals & ahead).any():
        _unplay(sheet, coming, "0-0 on a day to come is no result")
        trailing &= ~coming
    earlier = np.count_nonzero(is_goalless & ~trailing & ~coming)
    share = (earlier + 1) / (earlier + np.count_nonzero(with_goals) + 2)
    if share ** np.count_nonzero(trailing) < _INCREDIBLE:
        raise sheet.error(
            f"the last {np.count_nonzero(trailing):,} matches are all 0-0. Empty the goals of those that are "
            "yet to be played, or add a column status that says which are finished.",
            trailing,
        )


def _discount(sheet: Sheet, rows: Mask, weight: float, reason: str) -> None:
    """A match that was cut short has a winner, but its games tell nothing of the margin."""
    if not rows.any():
        return
    sheet.note(f"{reason}.", rows, warning=False)
    sheet.frame["weight"] = np.where(rows, weight, 1.0) * sheet.frame.get("weight", 1.0)
    for name in sheet.find_pair("games") or ():
        sheet.frame[name] = sheet.frame[name].mask(rows)
