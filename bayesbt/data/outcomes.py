"""Outcomes as checked numbers, from grades, letters, chess results, winners' names and counts of wins."""

import re

import numpy as np
import pandas as pd

from bayesbt import limits
from bayesbt.data.columns import HOME_AWAY
from bayesbt.data.sheet import Sheet, header_key
from bayesbt.data.values import folded, is_missing, numbers, parse_cells, truths

WIN, DRAW, LOSS = 1.0, 2.0, 3.0
# The outcome of a cell that names neither side, nor a tie.
UNRECOGNISED = 0.0

_TIE_WORDS = (
    "tie", "draw", "d", "x", "equal", "same", "both", "neither", "bothbad", "botharebad", "nopreference",
)  # fmt: skip
LETTERS = {"h": WIN, "home": WIN, "d": DRAW, "draw": DRAW, "a": LOSS, "away": LOSS}
_POOLS = {"1": WIN, "x": DRAW, "2": LOSS}
OWN_RESULTS = (
    dict.fromkeys(["w", "win", "won"], WIN)
    | dict.fromkeys(["d", "t", "draw", "tie"], DRAW)
    | dict.fromkeys(["l", "loss", "lose", "lost"], LOSS)
)
# Unicode's compatibility form of ½ has a fraction slash. A forfeit or an unfinished game is no result.
_CHESS = (
    {"1-0": WIN, "0-1": LOSS}
    | {f"{half}-{half}": DRAW for half in ("1⁄2", "1/2", "0.5", "0,5", ".5", "=")}
    | dict.fromkeys(["*", "0-0", "+--", "--+", "---", "+/-", "-/+", "1f-0f", "0f-1f", "0f-0f"], np.nan)
)


def store_outcomes(sheet: Sheet, outcome: np.ndarray, *, draws_possible: bool = False) -> None:
    """Store wins, draws and losses: on a scale of two if there is no draw and none is to be expected."""
    three_way = draws_possible or bool((outcome == DRAW).any())
    sheet.frame["outcome"] = outcome if three_way else (outcome + 1) / 2
    sheet.settle(categories=3 if three_way else 2)


def chess_outcomes(sheet: Sheet, name: str) -> np.ndarray | None:
    """The outcomes in a column of `1-0`, `½-½` and `0-1`, or None if it holds something else."""
    outcome, unreadable = parse_cells(
        sheet.frame[name], lambda text: _CHESS.get(text.replace(" ", "").replace(":", "-"))
    )
    has_halves = bool((outcome == DRAW).any())
    is_chess = sheet.meaning.sides[0] == "white"
    if has_halves or (is_chess and not np.isnan(outcome).all()):
        sheet.require(name, unreadable, "a chess result is 1-0, 0-1 or ½-½.")
        return outcome
    # Between teams, 1-0 and 0-1 are goals.
    between_players = any(word.startswith("player") for word in sheet.side_words[0])
    return outcome if between_players and not unreadable.any() and not np.isnan(outcome).all() else None


def letter_outcomes(sheet: Sheet, name: str) -> np.ndarray | None:
    """The outcomes in a column of H, D and A; 1, X and 2; or W, D and L. None if it holds something else."""
    is_lettered = bool({"a", "b"} & (sheet.side_words[0] | sheet.side_words[1]))  # A is then the first side
    for code in (OWN_RESULTS, _POOLS, *([] if is_lettered else [LETTERS])):
        outcome, unreadable = parse_cells(sheet.frame[name], code.get)
        if not unreadable.any() and not np.isnan(outcome).all() and (code is not _POOLS or DRAW in outcome):
            return outcome
    return None


def named_outcomes(sheet: Sheet, name: str) -> np.ndarray:
    """The outcomes in a column that names the winner, or its side, or a tie. Other cells are UNRECOGNISED."""
    codes, distinct = pd.factorize(sheet.frame[name])
    votes = [folded(vote) for vote in distinct.tolist()]
    first_words, second_words = sheet.side_words
    words = (
        dict.fromkeys(_TIE_WORDS, DRAW) | dict.fromkeys(first_words, WIN) | dict.fromkeys(second_words, LOSS)
    )
    by_word = [np.nan if is_missing(vote) else words.get(_word(vote), UNRECOGNISED) for vote in votes]
    outcome = np.array([*by_word, np.nan])[codes]

    names_a_column = any(
        len(vote) > 1 and word in (WIN, LOSS) for vote, word in zip(votes, by_word, strict=True)
    )
    if names_a_column and UNRECOGNISED not in by_word:
        return outcome

    numbering = {vote: number for number, vote in enumerate(votes)}
    voted = np.array([*(numbering[vote] for vote in votes), -1])[codes]
    never_voted = len(votes)
    by_name = outcome.copy()
    is_a_name = np.zeros(len(outcome), dtype=bool)
    for side, result in zip(HOME_AWAY, (WIN, LOSS), strict=True):
        side_codes, names = pd.factorize(sheet.frame[side])
        vote_of_name = [numbering.get(folded(item), never_voted) for item in names.tolist()]
        named = np.array([*vote_of_name, never_voted])[side_codes]
        by_name[named == voted] = result
        is_a_name |= named == voted
    # Items may be called "A", "D" or "None", so the column is read as names unless only words explain it.
    picks_a_side = (outcome == WIN) | (outcome == LOSS)
    if UNRECOGNISED not in by_word and (picks_a_side & ~is_a_name).any():
        return outcome
    short_words = [len(vote) == 1 and word != DRAW for vote, word in zip(votes, by_word, strict=True)]
    # Among names, a vote for item 1 doesn't mean "the first side".
    by_name[np.array([*short_words, False])[codes] & ~is_a_name] = UNRECOGNISED
    return by_name


def _word(vote: str) -> str:
    """A vote's key. Every kind of tie, such as `tie (bothbad)`, is a tie."""
    key = header_key(vote)
    return "tie" if key.startswith("tie(") else key


def is_both_bad(vote: str) -> bool:
    """Whether a tie says that neither side was good, as against that they were equal."""
    return re.search("bothbad|botharebad|^neither$", header_key(vote)) is not None


def shares_of(sheet: Sheet, name: str) -> np.ndarray | None:
    """A column of true and false, or of numbers from 0 to 1. None if it holds something else."""
    shares, unreadable = numbers(sheet.frame[name], sheet.decimal)
    if unreadable.any():
        shares, unreadable = truths(sheet.frame[name])
    is_share = not (unreadable.any() or np.isnan(shares).all() or ((shares < 0) | (shares > 1)).any())
    return shares if is_share else None


def store_shares(sheet: Sheet, shares: np.ndarray) -> None:
    """Store the first side's share of each contest: 1, ½ and 0 as outcomes, and others as split contests."""
    if np.isin(shares[~np.isnan(shares)], (0, 0.5, 1)).all():
        store_outcomes(sheet, LOSS - 2 * shares)
    else:
        store_counts(sheet, np.column_stack([shares, np.zeros_like(shares), 1 - shares]))


def store_counts(sheet: Sheet, counts: np.ndarray) -> None:
    """Store (rows, 3) counts of wins, draws and losses: a row for each that occurred, with its weight."""
    is_fixture = np.isnan(counts[:, [0, 2]]).all(axis=1)
    one_is_empty = np.isnan(counts[:, [0, 2]]).any(axis=1) & ~is_fixture
    counts = np.nan_to_num(counts)
    totals = counts.sum(axis=1)
    if np.isin(counts, (0, 1)).all() and (totals <= 1).all():
        store_outcomes(sheet, np.where(totals == 1, counts.argmax(axis=1) + WIN, np.nan))
        return
    sheet.note("one side's count is empty; read as 0.", one_is_empty)
    counts[is_fixture] = 1, 0, 0
    have_met = counts.any(axis=1)
    sheet.leave_out(~have_met, "a pair that never met", warning=False)
    counts, is_fixture = counts[have_met], is_fixture[have_met]
    rows, kinds = np.nonzero(counts)
    weight = counts[rows, kinds]
    if "weight" in sheet.frame:
        weight = weight * sheet.frame["weight"].to_numpy()[rows]
    sheet.unfold(sheet.frame.iloc[rows].assign(weight=weight))
    store_outcomes(sheet, np.where(is_fixture[rows], np.nan, kinds + WIN))
    sheet.settle(counted=True)


def check_grades(sheet: Sheet) -> None:
    """Numbered outcomes are whole numbers from 1, the best for the first side, up."""
    outcome, unreadable = numbers(sheet.frame["outcome"], sheet.decimal)
    sheet.require(
        "outcome",
        unreadable | (outcome < 1) | (outcome > np.floor(outcome)),
        "outcomes are either H, D and A, or whole numbers from 1 (best for the first side) up. "
        "For 1 and 0 as a win and a loss, map the column with --column first_won=NAME.",
    )
    sheet.require("outcome", outcome > limits.CATEGORIES, f"the limit is {limits.CATEGORIES} categories.")
    if (outcome > (sheet.meaning.categories or np.inf)).any():
        sheet.settle(categories=None)  # the user has put in outcomes of another scale
    sheet.set_floats("outcome", outcome)
