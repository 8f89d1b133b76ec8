"""Forecasts against the odds in the fixtures, and all that is forecast for a match in one row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbt._runtime.notes import note
from bayesbt.data import MARKETS, RESULT
from bayesbt.scoring.offers import SIGNS, Distribution, offers_in

_MATCH = ["date", "home", "away"]
_BET = ["market", "selection", "line", "odds", "p_win", "p_push", "p_lose", "fair_odds", "edge"]


def edge_table(
    fixtures: pd.DataFrame,
    three_way: np.ndarray,
    lines: dict[str, Distribution],
    side_names: tuple[str, str],
) -> pd.DataFrame:
    """The table of `Fit.edges`.

    Args:
        fixtures: A table from `read_matches`.
        three_way: Each fixture's chances of a win, a draw and a loss.
        lines: Those of the totals and margins, by market, as far as the model has them.
        side_names: What the two sides are called.
    """
    distributions = {RESULT.name: Distribution(SIGNS, three_way), **lines}
    parts = []
    for _, offer in offers_in(fixtures):
        if (distribution := distributions.get(offer.market)) is None:
            note(f"The fixtures have {offer.market} odds, but the model doesn't forecast that score.")
            continue
        win, lose = offer.shares(distribution)
        selections = offer.selections(side_names)
        bets = {
            "market": offer.market,
            "selection": np.tile(selections, len(fixtures)),
            "line": offer.own_lines().ravel(),
            "odds": offer.odds.ravel(),
            "p_win": win.ravel(),
            "p_push": np.round(1 - win - lose, 12).clip(min=0).ravel(),
            "p_lose": lose.ravel(),
            "fair_odds": (1 + lose / np.where(win > 0, win, np.nan)).ravel(),
            "edge": offer.edges(distribution).ravel(),
        }
        parts.append(
            pd.DataFrame(bets, np.arange(len(fixtures)).repeat(len(selections))).dropna(subset="odds")
        )
    found = pd.concat(parts).sort_index(kind="stable") if parts else pd.DataFrame(columns=_BET)
    table = fixtures.filter(_MATCH).take(found.index.to_numpy(int))
    return table.assign(**{name: column.to_numpy() for name, column in found.items()})


def one_row_each(forecasts: pd.DataFrame, markets: pd.DataFrame | None, edges: pd.DataFrame) -> pd.DataFrame:
    """The table of `Fit.by_match`, from three whose index is the fixtures' positions."""
    columns = dict(_market_columns(markets)) if markets is not None else {}
    return forecasts.assign(**columns, **dict(_edge_columns(edges)))


def _market_columns(markets: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each bet's chance, given that the stake doesn't come back. So its inverse is the fair odds."""
    markets = markets.assign(chance=markets["p_win"] / (markets["p_win"] + markets["p_lose"]))
    scores = markets[markets["market"] == "score"]
    for rank, rows in scores.groupby(scores.groupby(level=0).cumcount().to_numpy() + 1):
        yield f"score_{rank}", rows["selection"]
        yield f"p_score_{rank}", rows["chance"]
    both_score = markets[(markets["market"] == "both_score") & (markets["selection"] == "yes")]
    if len(both_score):
        yield "p_both_score", both_score["chance"]
    on_lines = markets.dropna(subset="line")
    for (market, selection, line), rows in on_lines.groupby(["market", "selection", "line"], sort=False):
        name = f"p_{selection}_{line:g}" if market == "total" else f"p_{selection}_{line:+g}"
        yield name, rows["chance"].groupby(level=0).first()


def _edge_columns(edges: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each market's line, and each selection's odds and edge, under the names of the match table."""
    for market in MARKETS:
        by_selection = [
            rows for _, rows in edges[edges["market"] == market.name].groupby("selection", sort=False)
        ]
        names = market.prices if len(by_selection) == 3 else (market.prices[0], market.prices[-1])
        if market.line and by_selection:
            yield market.line, by_selection[0]["line"]
        for name, rows in zip(names, by_selection, strict=False):
            yield name, rows["odds"]
            yield name.replace("odds", "edge"), rows["edge"]
