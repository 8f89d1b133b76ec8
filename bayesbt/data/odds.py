"""The one place where bookmakers' columns become the match table's odds.

Three markets are read: the result, total goals and the Asian handicap. Each has the odds that were on offer
before the match, and its closing odds. A row takes the first usable book in this order:

- before the match: the market average, the mean of the single bookmakers, the closing odds;
- closing: the market average, Pinnacle, Bet365, the mean of the other bookmakers.

The headers are those of football-data.co.uk and tennis-data.co.uk (notes.txt on either site). The former's
data.php says that Pinnacle's odds have been out of date since 23 July 2025, so from that day they are used
only when asked for by name. So are an exchange's, on whose winnings a commission is due.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesbt.data.columns import HANDICAP, RESULT, TOTAL, Market, is_played
from bayesbt.data.prices import (
    LOWEST_BOOK,
    LOWEST_OF_BEST_PRICES,
    check_handicap_sign,
    could_be_offered,
    read_prices,
)
from bayesbt.data.sheet import Mask, Sheet, header_key
from bayesbt.data.values import numbers

_AVERAGES = ("avg", "bbav")
_BEST_PRICES = ("max", "bbmx")
_EXCHANGE, _COMMISSION = "bfe", 0.05  # Betfair's standard rate, on net winnings
_PINNACLE = ("ps", "p")
_PINNACLE_STALE_FROM = np.datetime64("2025-07-23")
# A bookmaker's prefix can differ between seasons and between markets.
_PREFIXES = {
    "1xbet": ("1xb",),
    "bet365": ("b365",),
    "betfair": (_EXCHANGE,),
    "betfairexchange": (_EXCHANGE,),
    "betfairsportsbook": ("bf",),
    "betfred": ("bfd",),
    "betmgm": ("bmgm",),
    "betvictor": ("bv", "vc"),
    "bwin": ("bw",),
    "coral": ("cl",),
    "interwetten": ("iw",),
    "ladbrokes": ("lb",),
    "pinnacle": _PINNACLE,
    "williamhill": ("wh",),
}
_KNOWN_PREFIXES = {*_AVERAGES, *(prefix for prefixes in _PREFIXES.values() for prefix in prefixes)}
_SUFFIXES = {RESULT.name: ("h", "d", "a"), TOTAL.name: (">25", "<25"), HANDICAP.name: ("ahh", "aha")}
_WINNER_LOSER_SUFFIXES = ("w", "l")
_PUBLISHED_TOTAL = 2.5
_NFLVERSE = {
    "home_moneyline": "odds_home",
    "away_moneyline": "odds_away",
    "home_spread_odds": "odds_handicap_home",
    "away_spread_odds": "odds_handicap_away",
    "over_odds": "odds_over",
    "under_odds": "odds_under",
}


@dataclass(frozen=True)
class _Book:
    """One bookmaker's columns for one market, such as B365H, B365D and B365A."""

    prefix: str
    closing: bool
    price_headers: tuple[str, ...]
    line_header: str | None
    label: str


@dataclass(frozen=True)
class _Quotes:
    """Decimal odds as (outcomes, rows), with each row's line. A row without a usable set is NaN."""

    prices: np.ndarray
    line: np.ndarray
    source: str

    @property
    def usable(self) -> Mask:
        """The rows that have odds."""
        return ~np.isnan(self.prices[0])


def settle_odds(sheet: Sheet, wanted: str, *, any_prefix: bool) -> str | None:
    """Fill and check the odds columns of every market that the sheet has.

    Args:
        sheet: A sheet whose results and dates are read.
        wanted: `"average"`, `"closing"`, or a bookmaker's name or prefix.
        any_prefix: Whether any set of headers such as XH, XD and XA is a bookmaker's, or only known ones.

    Returns:
        The headers from which the result's odds were taken, or None if no bookmaker's were.
    """
    headers = {header_key(name): name for name in sheet.frame.columns.tolist()}
    source, winner_first = None, sheet.meaning.winner_first
    for market in (RESULT, TOTAL, HANDICAP):
        books = list(_books(headers, market, winner_first, any_prefix))
        if market is RESULT and winner_first:
            market = replace(RESULT, prices=(RESULT.prices[0], RESULT.prices[2]))
        if books and market.closing.prices[0] not in sheet.frame:
            _store(sheet, market.closing, _first_usable(_closing_quotes(sheet, books)))
        if wanted != "average" or (books and market.prices[0] not in sheet.frame):
            quotes = _first_usable(_wanted_quotes(sheet, market, books, header_key(wanted)))
            _store(sheet, market, quotes)
            if market.name == RESULT.name:
                source = quotes.source if quotes else None
                if quotes is None and wanted != "average":
                    offered = ", ".join(book.label for book in books) or "none by bookmaker"
                    sheet.note(f"it has no {wanted} odds (it has: {offered}).")
    for market in (RESULT, TOTAL, HANDICAP):
        _check(sheet, market)
        _check(sheet, market.closing)
    check_handicap_sign(sheet, HANDICAP, RESULT)
    check_handicap_sign(sheet, HANDICAP.closing, RESULT.closing)
    if wanted != "average":
        is_exchange = source is not None and header_key(source).startswith(_EXCHANGE)
        sheet.settle(commission=_COMMISSION * is_exchange)
        if is_exchange:
            sheet.note(
                f"an exchange's winnings are counted less {_COMMISSION:.0%} commission.", about_odds=True
            )
    return source


def read_nflverse_lines(sheet: Sheet) -> None:
    """Copy its odds. Its `spread_line` is positive for a home favourite, so the handicap is the negative."""
    if sheet.meaning.checked:
        return
    found = {ours: sheet.find(header_key(theirs)) for theirs, ours in _NFLVERSE.items()}
    columns = {ours: sheet.frame[name].array for ours, name in found.items() if name}
    if "odds_handicap_home" in columns and (spread := sheet.find("spreadline")):
        columns["handicap_line"] = 0.0 - numbers(sheet.frame[spread], sheet.decimal)[0]
        sheet.own_headers.setdefault("handicap_line", spread)
    sheet.add_columns({name: values for name, values in columns.items() if name not in sheet.frame})


def _books(headers: dict[str, str], market: Market, winner_first: bool, any_prefix: bool) -> Iterator[_Book]:
    suffixes = _WINNER_LOSER_SUFFIXES if winner_first and market is RESULT else _SUFFIXES[market.name]
    for key, header in headers.items():
        stem = key.removesuffix(suffixes[0])
        if stem == key or not all(stem + suffix in headers for suffix in suffixes):
            continue
        closing = stem.endswith("c") and stem not in _KNOWN_PREFIXES
        prefix = stem[:-1] if closing else stem
        if prefix not in _KNOWN_PREFIXES and not (any_prefix and len(prefix) > 1):
            continue
        line_header = None
        if market is HANDICAP:
            line_keys = ("ahch",) if closing else (f"{stem}ah", "bbahh" if stem == "bbav" else "ahh")
            line_header = next((headers[line] for line in line_keys if line in headers), None)
            if line_header is None:
                continue
        price_headers = tuple(headers[stem + suffix] for suffix in suffixes)
        yield _Book(prefix, closing, price_headers, line_header, label=header[: len(stem)])


def _wanted_quotes(sheet: Sheet, market: Market, books: list[_Book], wanted: str) -> Iterator[_Quotes]:
    """The candidates for a market's main columns, the best first."""
    if wanted not in ("average", "closing"):
        prefixes = _PREFIXES.get(wanted, (wanted,))
        named = [book for book in books if book.prefix in prefixes or header_key(book.label) == wanted]
        # Closing odds stand in only for a bookmaker of whom the table has no others.
        for book in [book for book in named if not book.closing] or named:
            quotes = _read_book(sheet, book, is_chosen=True)
            if book.prefix in _PINNACLE and market.name == RESULT.name:
                stale = quotes.usable & _is_pinnacle_stale(sheet)
                sheet.note(
                    "football-data.co.uk says that Pinnacle's odds are out of date here.",
                    stale,
                    about_odds=True,
                )
            yield quotes
        return
    if wanted == "average":
        yield from _in_order(sheet, [book for book in books if not book.closing], _AVERAGES)
    closing = market.closing
    if all(name in sheet.frame for name in closing.columns):
        book = _Book("closing", True, closing.prices, closing.line, "closing")
        source = next(_closing_quotes(sheet, books), None)
        quotes = _read_book(sheet, book)
        yield replace(quotes, source=source.source) if source else quotes


def _closing_quotes(sheet: Sheet, books: list[_Book]) -> Iterator[_Quotes]:
    return _in_order(sheet, [book for book in books if book.closing], (*_AVERAGES, *_PINNACLE, "b365"))


def _in_order(sheet: Sheet, books: list[_Book], preferred: tuple[str, ...]) -> Iterator[_Quotes]:
    """The preferred books in turn, then the other bookmakers together."""
    by_prefix = {book.prefix: book for book in books if book.prefix not in (*_BEST_PRICES, _EXCHANGE)}
    for prefix in preferred:
        if prefix in by_prefix:
            yield _current_quotes(sheet, by_prefix.pop(prefix))
    others = [_current_quotes(sheet, book) for book in by_prefix.values()]
    if any(book.line_header for book in books):
        yield from others  # odds at different handicaps can't be averaged
    elif others:
        prices = np.array([quotes.prices for quotes in others])
        with np.errstate(invalid="ignore"):
            means = np.nansum(prices, axis=0) / np.count_nonzero(~np.isnan(prices), axis=0)
        labels = ", ".join(book.label for book in by_prefix.values())
        yield _Quotes(means, others[0].line, f"the mean of {labels}")


def _current_quotes(sheet: Sheet, book: _Book) -> _Quotes:
    """A book's odds, without those that are known to be out of date."""
    quotes = _read_book(sheet, book, is_chosen=book.prefix in _AVERAGES)
    if book.prefix in _PINNACLE:
        quotes.prices[:, _is_pinnacle_stale(sheet)] = np.nan
    return quotes


def _is_pinnacle_stale(sheet: Sheet) -> Mask:
    if "date" not in sheet.frame:
        return np.zeros(len(sheet.frame), dtype=bool)
    return sheet.frame["date"].to_numpy() >= _PINNACLE_STALE_FROM


def _read_book(sheet: Sheet, book: _Book, *, is_chosen: bool = False) -> _Quotes:
    """A book's usable odds. If it `is_chosen` before all others, a note names the impossible ones."""
    prices = read_prices(sheet, book.price_headers)[0]
    possible = could_be_offered(
        prices, LOWEST_OF_BEST_PRICES if book.prefix in (*_BEST_PRICES, "closing") else LOWEST_BOOK
    )
    if is_chosen:
        _note_impossible(sheet, book.price_headers, ~possible & (prices > 1).all(axis=0))
    line = np.full(len(sheet.frame), _PUBLISHED_TOTAL)
    if book.line_header:
        line = numbers(sheet.frame[book.line_header], sheet.decimal)[0]
    prices[:, ~possible | np.isnan(line)] = np.nan
    return _Quotes(prices, line, "/".join(book.price_headers))


def _note_impossible(sheet: Sheet, names: Sequence[str], rows: Mask) -> None:
    if rows.any():
        shown = ", ".join(f"{sheet.own_headers.get(name, name)} {sheet.quote(name, rows)}" for name in names)
        problem = (
            f"{shown} are no full set of odds that a bookmaker could offer; not used. The results count."
        )
        sheet.note(problem, rows, about_odds=True)


def _first_usable(candidates: Iterator[_Quotes]) -> _Quotes | None:
    """Each row's odds from the first candidate that has them."""
    chosen = None
    for quotes in candidates:
        if chosen is None:
            chosen = quotes if quotes.usable.any() else None
        elif (filled := quotes.usable & ~chosen.usable).any():
            chosen = _Quotes(
                np.where(filled, quotes.prices, chosen.prices),
                np.where(filled, quotes.line, chosen.line),
                f"{chosen.source}, or else {quotes.source}",
            )
        if chosen is not None and chosen.usable.all():
            break
    return chosen


def _store(sheet: Sheet, market: Market, quotes: _Quotes | None) -> None:
    """Replace a market's columns."""
    if present := [name for name in market.columns if name in sheet.frame]:
        sheet.frame = sheet.frame.drop(columns=present)
    if quotes is not None:
        columns = dict(zip(market.prices, quotes.prices, strict=True))
        if market.line:
            columns[market.line] = np.where(quotes.usable, quotes.line, np.nan)
        sheet.add_columns(columns)


def _check(sheet: Sheet, market: Market) -> None:
    """Make a market's odds floats. A row's odds are used together or not at all; its result still counts."""
    frame = sheet.frame
    names = [name for name in market.prices if name in frame]
    if not names:
        return
    two_way = sheet.meaning.winner_first or sheet.meaning.categories == 2
    if two_way and len(names) == 3 and frame[names[1]].isna().all():
        del frame[names.pop(1)]
    needed = [market.prices[0], market.prices[-1], *market.columns[len(market.prices) :]]
    if absent := [name for name in needed if name not in frame]:
        sheet.note(
            f"the {market.name} odds are not used, because there is no column {absent[0]}.", about_odds=True
        )
        sheet.frame = frame.drop(columns=names)
        return
    prices, is_filled = read_prices(sheet, names)
    usable = could_be_offered(prices, LOWEST_OF_BEST_PRICES)
    _note_impossible(sheet, names, is_filled & ~usable)
    if market is RESULT and not sheet.meaning.checked:
        sheet.note("no odds; the results count.", ~is_filled & is_played(frame), warning=False)
    if market.line:
        line, unreadable_line = numbers(frame[market.line], sheet.decimal)
        sheet.require(market.line, unreadable_line, "a line is a number, such as 2.5 or -0.75.")
        sheet.set_floats(market.line, line)
        usable &= ~np.isnan(line)
    for name, values in zip(names, prices, strict=True):
        checked = np.where(usable, values, np.nan)
        if frame[name].dtype != np.float64 or not np.array_equal(frame[name], checked, equal_nan=True):
            frame[name] = checked
