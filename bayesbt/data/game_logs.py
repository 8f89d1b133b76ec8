"""Logs in which two rows share a game's id and neither has a column for the opponent, as the NBA's do."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesbt.data.columns import HOME_AWAY
from bayesbt.data.sheet import Mask, Sheet, header_key, is_unnamed
from bayesbt.data.values import parse_cells, truths
from bayesbt.data.venues import AT_HOME, PARTNER, find_venues

GAME_LOG = "two rows for each game"
_GAMES = ("gameid", "matchid", "gamepk", "fixtureid", "eventid", "game", "match")
_TEAMS = ("team", "teamabbreviation", "teamname", "teamid", "club", "squad")
# A side's own, even where both sides happen to agree in every game.
_RESULTS = ("goals", "pts", "points", "score", "runs", "won", "win", "wl", "result")


def game_columns(keys: Collection[str]) -> tuple[str, str] | None:
    """The keys of the game's column and of the team's, if there are both."""
    game, team = (next((key for key in known if key in keys), None) for known in (_GAMES, _TEAMS))
    return (game, team) if game and team else None


def fold_games(sheet: Sheet) -> bool:
    """Make one row of each game's two. Returns whether the sheet is such a log."""
    keys = game_columns(set(map(header_key, sheet.frame.columns.tolist())))
    if keys is None:
        return False
    game, team = (str(sheet.find(key)) for key in keys)
    sheet.require(game, sheet.frame[game].isna().to_numpy(), "each row needs its game.")
    sheet.leave_out(_is_copy(sheet.frame), "a row that the table already has")
    games = pd.factorize(sheet.frame[game])[0]
    expectation = "a game has exactly two rows, one for each side."
    sheet.require(game, np.bincount(games)[games] != 2, expectation)

    at_home = _at_home(sheet)
    rows = np.lexsort([~at_home if at_home is not None else games, games]).reshape(-1, 2).T
    columns = {}
    for name, column in sheet.frame.items():
        key, codes = header_key(name), pd.factorize(column)[0]
        if name == team:
            names = HOME_AWAY if at_home is not None else ("first", "second")
        elif key in _RESULTS or (codes[rows[0]] != codes[rows[1]]).any():
            names = (f"home_{name}", f"away_{name}")
        else:
            columns[name] = column.array.take(rows[0])
            continue
        columns |= {new: column.array.take(own) for new, own in zip(names, rows, strict=True)}
    if at_home is not None and (neutral := at_home[rows[0]] == at_home[rows[1]]).any():
        columns["neutral"] = neutral
    sheet.leave_out(np.isin(np.arange(len(games)), rows[1]), PARTNER, warning=False)
    sheet.frame = pd.DataFrame(columns, index=sheet.frame.index[np.argsort(np.argsort(rows[0]))])
    return True


def _is_copy(frame: pd.DataFrame) -> Mask:
    """Whether each row is an earlier one again, but for an exported row number."""
    return frame.drop(columns=list(filter(is_unnamed, frame.columns))).duplicated().to_numpy()


def _at_home(sheet: Sheet) -> Mask | None:
    """Whether each row's team played at home, if a column says so. That column goes."""
    if name := sheet.find("matchup"):  # "BOS vs. NYK" at home, and "BOS @ NYK" away
        return parse_cells(sheet.frame.pop(name), lambda text: "@" not in text)[0] == 1
    if found := find_venues(sheet):
        del sheet.frame[found[0]]
        return found[1] == AT_HOME
    if name := sheet.find("ishome", "home", "athome"):
        marks, unreadable = truths(sheet.frame[name])
        sheet.require(name, unreadable, "expected true or false, yes or no, 1 or 0.")
        del sheet.frame[name]
        return marks == 1
    return None
