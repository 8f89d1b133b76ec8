"""Tables that say in a column where each match was played: the winner first, or a row for each side."""

import re

import numpy as np
import pandas as pd

from bayesbt.data import scores
from bayesbt.data.columns import GOALS, HOME_AWAY, STANDARD, covariate_pairs, is_played
from bayesbt.data.meaning import scale_shown
from bayesbt.data.sheet import Mask, Sheet, is_unnamed
from bayesbt.data.values import folded, label, parse_cells
from bayesbt.errors import listing

PARTNER = "the other side's row of a match that counts once"
AT_HOME, _NEUTRAL, _AWAY = 1.0, 0.0, -1.0
_VENUES = (
    dict.fromkeys(["h", "home", "vs", "vs."], AT_HOME)
    | dict.fromkeys(["n", "neutral"], _NEUTRAL)
    | dict.fromkeys(["a", "away", "@", "at", "road"], _AWAY)
)
_VENUE_HEADERS = (
    "wloc",
    "winnerloc",
    "winnerlocation",
    "venue",
    "location",
    "gamelocation",
    "homeaway",
    "ha",
    "hoa",
    "homeoraway",
    "site",
)
_POLL_RANK = re.compile(r"^\(\d+\)\s+")
_LOG_GAP = np.timedelta64(30, "D")


def find_venues(sheet: Sheet) -> tuple[str, np.ndarray] | None:
    """The column that says where the first side played, and each row's venue."""
    headers = sheet.frame.columns.tolist()
    # Sports Reference leaves the header empty, and the cell too for a home game.
    for name in [*filter(None, map(sheet.find, _VENUE_HEADERS)), *filter(is_unnamed, headers)]:
        venues, unreadable = parse_cells(sheet.frame[name], _VENUES.get)
        if np.count_nonzero(~np.isnan(venues)) > np.count_nonzero(unreadable) / 4:
            blank = np.isnan(venues) & ~unreadable
            wrong = unreadable | (blank & (venues == AT_HOME).any())
            sheet.require(name, wrong, "a venue is home, away or neutral (H, A or N).")
            return name, np.where(blank, AT_HOME, venues)
    return None


def read_neutral_venues(sheet: Sheet) -> None:
    """Fill `neutral` from a column that holds `Home` and `Neutral`."""
    if "neutral" not in sheet.frame and (name := sheet.find("location", "venue")):
        venues, unreadable = parse_cells(sheet.frame[name], _VENUES.get)
        if not unreadable.any() and _NEUTRAL in venues and _AWAY not in venues:
            sheet.frame["neutral"] = venues == _NEUTRAL


def put_home_first(sheet: Sheet) -> None:
    """Turn the rows in which the first side played away, if the table has venues."""
    found = find_venues(sheet)
    if found is None:
        return
    name, venues = found
    del sheet.frame[name]
    if is_unnamed(name):  # college tables write "(5) Alabama"
        for side in HOME_AWAY:
            sheet.frame[side] = sheet.frame[side].astype("str").str.replace(_POLL_RANK, "", regex=True)
    if sheet.meaning.winner_first:
        _keep_scores_as_goals(sheet)
    if "neutral" not in sheet.frame:
        sheet.frame["neutral"] = venues == _NEUTRAL
    _swap_sides(sheet, venues == _AWAY)
    sheet.settle(sides=HOME_AWAY, winner_first=False)
    sheet.note("the sides were turned, so that the home side is first.", venues == _AWAY, warning=False)


def _keep_scores_as_goals(sheet: Sheet) -> None:
    """A row without a score is a fixture, which these tables list under the same headers."""
    pair = sheet.find_pair("score", "points", "pts")
    if "home_goals" not in sheet.frame and pair and scores.are_whole_scores(sheet, pair):
        scores.take_as_goals(sheet, pair)
    if "home_goals" in sheet.frame:
        del sheet.frame["outcome"]
        sheet.settle(categories=None)


def _swap_sides(sheet: Sheet, turned: Mask) -> None:
    frame = sheet.frame
    stems = ["goals", *covariate_pairs(frame.columns)]
    pairs = [HOME_AWAY, ("odds_home", "odds_away"), *((f"home_{stem}", f"away_{stem}") for stem in stems)]
    for first, second in pairs:
        if first in frame and second in frame:
            # End to end, the two columns get a common type.
            both = pd.concat([frame[first], frame[second]]).array
            in_first, in_second = np.arange(len(both)).reshape(2, -1)
            frame[first] = both[np.where(turned, in_second, in_first)]
            frame[second] = both[np.where(turned, in_first, in_second)]
    if "outcome" in frame:
        frame["outcome"] = np.where(turned, _mirrored_outcomes(sheet), frame["outcome"])


def _mirrored_outcomes(sheet: Sheet) -> np.ndarray:
    outcome = sheet.frame["outcome"]
    categories = sheet.meaning.categories or scale_shown(outcome) or outcome.max()
    return categories + 1 - outcome.to_numpy()


def pair_rows(sheet: Sheet) -> None:
    """Make one match of the two rows in which each side logged it.

    Rows are partners if they agree on the day, the sides and the result. A column in which partners differ
    becomes a covariate with a value for each side.
    """
    views = _views(sheet)
    _settle_spellings(sheet, views)
    partner = _partners(views)
    _refuse_lone_rows(sheet, views, partner)
    if (partner < 0).all():
        return
    frame, rows = sheet.frame, np.arange(len(partner))
    found = find_venues(sheet)
    if found:
        clash = (partner >= 0) & (found[1] != -found[1][partner])
        sheet.require(found[0], clash, "the other side's row gives another venue.")
    paired = {f"{side}_{stem}" for stem in covariate_pairs(frame.columns) for side in HOME_AWAY}
    for name in frame.columns.tolist():
        is_settled = name in STANDARD or name in paired or (found and name == found[0])
        if is_settled or is_unnamed(name):
            continue
        codes = pd.factorize(frame[name])[0]
        if (codes != codes[partner])[partner >= 0].any():
            own = frame.pop(name).array
            sheet.add_columns({f"home_{name}": own, f"away_{name}": own.take(partner, allow_fill=True)})
            frame = sheet.frame
    sheet.leave_out((partner >= 0) & (partner < rows), PARTNER, warning=False)


def _views(sheet: Sheet) -> pd.DataFrame:
    """Each row as its team saw the match: the day, both names, its own result and the other side's."""
    frame = sheet.frame
    views = pd.DataFrame(index=range(len(frame)))
    for view, side in zip(("team", "opponent"), HOME_AWAY, strict=True):
        codes, names = pd.factorize(frame[side])
        keys = [folded(sheet.aliases(label(name))) for name in names]
        views[view] = np.array([*keys, ""], dtype=object)[codes]
    views["day"] = frame["date"].dt.normalize().to_numpy() if "date" in frame else np.datetime64("NaT", "s")
    if "home_goals" in frame:
        own, other = (frame[name].to_numpy() for name in GOALS)
    elif "outcome" in frame:
        own, other = frame["outcome"].to_numpy(), _mirrored_outcomes(sheet)
    else:
        own = other = np.zeros(len(frame))
    return views.assign(own=np.nan_to_num(own, nan=-1), other=np.nan_to_num(other, nan=-1))


def _mirrored(views: pd.DataFrame) -> pd.DataFrame:
    return views.rename(columns={"team": "opponent", "opponent": "team", "own": "other", "other": "own"})


def _settle_spellings(sheet: Sheet, views: pd.DataFrame) -> None:
    """Give an opponent without a log the name of the one team whose log holds the same matches."""
    without_log = views[~views["opponent"].isin(set(views["team"])) & views["day"].notna()]
    matched = without_log.merge(
        _mirrored(views), on=["day", "team", "own", "other"], suffixes=("", "_logged")
    )
    candidates = matched.groupby("opponent")["opponent_logged"].unique()
    team_of = {spelling: teams[0] for spelling, teams in candidates.items() if len(teams) == 1}
    if not team_of:
        return
    written = dict(zip(views["team"], sheet.frame["home"].tolist(), strict=True))
    respelt = views["opponent"].map(team_of)
    opponents = np.where(respelt.notna(), respelt.map(written), sheet.frame["away"].to_numpy(dtype=object))
    changes = {
        f"{old} as {new}" for old, new in zip(sheet.frame["away"], opponents, strict=True) if old != new
    }
    sheet.note(f"opponents are read by the matches that both sides logged: {listing(sorted(changes), 30)}.")
    views["opponent"] = respelt.fillna(views["opponent"]).to_numpy(dtype=object)
    sheet.frame["away"] = pd.array(opponents, dtype="str")


def _partners(views: pd.DataFrame) -> np.ndarray:
    """The position of each row's partner, or −1."""
    keys = views.columns.tolist()
    numbered = views.assign(repeat=views.groupby(keys, dropna=False).cumcount())
    others = _mirrored(numbered).assign(partner=np.arange(len(views)))
    return numbered.merge(others, "left", [*keys, "repeat"])["partner"].fillna(-1).to_numpy(dtype=int)


def _refuse_lone_rows(sheet: Sheet, views: pd.DataFrame, partner: np.ndarray) -> None:
    """A row without a partner is a match of its own only where the opponent's log can't hold it too."""
    lone = views.assign(row=np.arange(len(views)))[(partner < 0) & is_played(sheet.frame)]
    dated = lone[lone["day"].notna()]
    doubtful = np.zeros(len(views), dtype=bool)
    # The same match with another result, or under other spellings of both sides.
    clashes = dated.merge(_mirrored(dated), on=["day", "team", "opponent"])
    initials = dated.assign(team=dated["team"].str[:3], opponent=dated["opponent"].str[:3])
    lookalikes = initials.merge(_mirrored(initials), on=["day", "team", "opponent", "own", "other"])
    for pairs in (clashes, lookalikes):
        doubtful[pairs.loc[pairs["row_x"] != pairs["row_y"], "row_x"]] = True
    if (partner >= 0).any():
        logged = views.dropna(subset="day").groupby("team")["day"].unique()
        for row, opponent, day in lone[["row", "opponent", "day"]].itertuples(index=False):
            days = np.asarray(logged.get(opponent, ()), dtype="datetime64[s]")
            doubtful[row] |= pd.isna(day) or (abs(days - day.to_datetime64()) <= _LOG_GAP).any()
    if doubtful.any():
        raise sheet.error(
            f"the table has a row for each side, but no row of {sheet.quote('away', doubtful)} has this "
            f"match against {sheet.quote('home', doubtful)} with the same day and result. "
            "Correct it, or give other spellings with --aliases.",
            doubtful,
        )
    if (partner >= 0).any():
        sheet.note("only one side logged the match; it counts once.", partner < 0)
