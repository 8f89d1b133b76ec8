"""Odds in any notation as decimal prices, and what shows that nobody could have offered them."""

import re
from collections.abc import Sequence

import numpy as np

from bayesbt.data.columns import Market
from bayesbt.data.sheet import Mask, Sheet
from bayesbt.data.values import numbers, parse_cells

# A book is the sum of the inverse odds. One bookmaker's, or an average, is above 1 but for rounding. The best
# prices of many can sum to less. Beyond the highest lie slips, and an exchange's markets without offers.
LOWEST_BOOK, LOWEST_OF_BEST_PRICES, _HIGHEST_BOOK = 0.97, 0.9, 1.5
_FRACTION = re.compile(r"(\d{1,4}) ?/ ?([1-9]\d{0,3})")
_EVENS = ("evens", "evs", "even")
_AMERICAN_STAKE = 100
# By how much two markets' chances may contradict each other before one of them is wrong.
_SLACK = 0.1


def read_prices(sheet: Sheet, names: Sequence[str]) -> tuple[np.ndarray, Mask]:
    """One book's (outcomes, rows) decimal odds, and the rows in which any cell is filled.

    A row is in American odds if all its prices are, such as −150 and 130: as decimal odds they can't be.
    """
    cells = [numbers(sheet.frame[name], sheet.decimal) for name in names]
    prices, unreadable = np.array([values for values, _ in cells]), np.array([wrong for _, wrong in cells])
    is_filled = (~np.isnan(prices) | unreadable).any(axis=0)
    for outcome in np.flatnonzero(unreadable.any(axis=1)).tolist():
        fractional = parse_cells(sheet.frame[names[outcome]], _from_fraction)[0]
        prices[outcome] = np.where(unreadable[outcome], fractional, prices[outcome])
    is_line = abs(prices) >= _AMERICAN_STAKE
    if (is_american := is_line.any(axis=0) & (is_line | unreadable).all(axis=0)).any():
        lines = prices[is_american & is_line]
        prices[is_american & is_line] = 1 + np.where(
            lines > 0, lines / _AMERICAN_STAKE, -_AMERICAN_STAKE / lines
        )
    return prices, is_filled


def _from_fraction(text: str) -> float | None:
    if found := _FRACTION.fullmatch(text):
        return 1 + int(found[1]) / int(found[2])
    return 2.0 if text in _EVENS else None


def could_be_offered(prices: np.ndarray, lowest_book: float) -> Mask:
    """Whether each row of (outcomes, rows) decimal odds is a full book that someone could offer."""
    possible = (prices > 1).all(axis=0)
    book = (1 / prices[:, possible]).sum(axis=0)
    possible[possible] = (book >= lowest_book) & (book <= _HIGHEST_BOOK)
    return possible


def check_handicap_sign(sheet: Sheet, handicap: Market, result: Market) -> None:
    """A head start can only add to a side's chance of winning a bet, and a handicap only take from it."""
    frame = sheet.frame
    if not all(name in frame for name in (*handicap.columns, result.prices[0], result.prices[-1])):
        return

    def first_sides_chance(market: Market) -> np.ndarray:
        first, second = (frame[market.prices[side]].to_numpy() for side in (0, -1))
        return second / (first + second)

    name = str(handicap.line)
    gain = (first_sides_chance(handicap) - first_sides_chance(result)) * np.sign(frame[name].to_numpy())
    wrong = gain < -_SLACK
    if wrong.sum() > max(1, (gain > _SLACK).sum()):
        raise sheet.error(
            f"{sheet.own_headers.get(name, name)} has the wrong sign for the odds on the result. The line is "
            "added to the home side's goals, so a home favourite's is negative. Negate it.",
            wrong,
        )
    if wrong.any():
        sheet.note(f"the sign of {name} contradicts the result's odds; not used.", wrong, about_odds=True)
        frame.loc[wrong, list(handicap.columns)] = np.nan
