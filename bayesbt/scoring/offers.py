"""The bets that a table's odds offer, and how each is settled.

A bet is settled on one number of the match: the sign of the margin, the total of goals, or the margin. It
wins a share of its stake from −1 to 1, where 0 is a push. A quarter line is half a bet on each neighbouring
line, and so can win or lose a half. Two-way odds on the result return the stake after a draw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesbt._runtime.notes import note
from bayesbt.data import HANDICAP, MARKETS, RESULT, TOTAL, Meaning
from bayesbt.data.columns import Market

# The signs of the margin in the order of the outcomes: a win, a draw and a loss for the first side.
SIGNS = np.array([1, 0, -1])
_HALVINGS = 40
_LARGEST_TILT = 4.0


def share_won(lead: np.ndarray) -> np.ndarray:
    """The share of a stake that a bet wins when its side ends this far ahead of the line."""
    return np.clip(2 * lead, -1, 1)


class Distribution(NamedTuple):
    """For each match, the (matches, values) chances that the number which settles a bet has each value."""

    values: np.ndarray
    chances: np.ndarray

    @classmethod
    def stack(cls, parts: Sequence["Distribution"]) -> "Distribution":
        """The matches of several distributions, each over a run of whole numbers, in one."""
        lowest, highest = min(part.values[0] for part in parts), max(part.values[-1] for part in parts)
        chances = np.zeros((sum(len(part.chances) for part in parts), highest - lowest + 1))
        row = 0
        for values, own in parts:
            chances[row : row + len(own), values[0] - lowest : values[-1] - lowest + 1] = own
            row += len(own)
        return cls(np.arange(lowest, highest + 1), chances)

    def take(self, rows: np.ndarray) -> "Distribution":
        """The matches that a mask or an array of positions picks."""
        return Distribution(self.values, self.chances[rows])


@dataclass(frozen=True)
class Offer:
    """One market's odds in the rows of a table.

    Attributes:
        market: `result`, `total` or `handicap`.
        columns: The table's column of odds for each selection.
        odds: The (matches, selections) decimal odds, NaN in a row without any.
        line: The total, or the goals that are added to the first side's. NaN for the result.
        commission: The share of a bet's winnings that is charged.
    """

    market: str
    columns: tuple[str, ...]
    odds: np.ndarray
    line: np.ndarray
    commission: float = 0.0

    @classmethod
    def in_table(cls, matches: pd.DataFrame, market: Market) -> Self | None:
        """A market's odds in a table from `read_matches`, or None if it has none."""
        columns = tuple(name for name in market.prices if name in matches)
        if not columns:
            return None
        odds, line = matches[list(columns)].to_numpy(float, copy=True), np.full(len(matches), np.nan)
        if market.line:
            line = matches[market.line].to_numpy(float)
            if (irregular := line % 0.25 > 0).any():
                note(f"Not used: {irregular.sum()} rows whose {market.line} is no multiple of 0.25.")
                odds[irregular] = np.nan
        return (
            None
            if np.isnan(odds).all()
            else cls(market.name, columns, odds, line, Meaning.of(matches).commission)
        )

    @property
    def is_priced(self) -> np.ndarray:
        """Whether each row has odds."""
        return ~np.isnan(self.odds).any(axis=1)

    @property
    def _winnings(self) -> np.ndarray:
        return (self.odds - 1) * (1 - self.commission)

    def take(self, rows: np.ndarray) -> Self:
        """The rows that a mask or an array of positions picks."""
        return replace(self, odds=self.odds[rows], line=self.line[rows])

    def selections(self, side_names: tuple[str, str]) -> list[str]:
        """What can be backed, in the order of the odds."""
        if self.market == TOTAL.name:
            return ["over", "under"]
        return [side_names[0], "draw", side_names[1]] if len(self.columns) == 3 else list(side_names)

    def own_lines(self) -> np.ndarray:
        """The (matches, selections) lines. A handicap is shown as each side's own."""
        signs = [1, -1] if self.market == HANDICAP.name else np.ones(len(self.columns))
        return self.line[:, None] * signs + 0.0

    def won(self, values: np.ndarray) -> np.ndarray:
        """The (matches, selections, values) shares won, for (matches, values) or (values,) numbers."""
        values = np.broadcast_to(values, (len(self.odds), values.shape[-1]))
        if len(self.columns) == 3:
            return np.where(values[:, None] == SIGNS[:, None], 1.0, -1.0)
        head_start = {RESULT.name: 0, TOTAL.name: -self.line[:, None], HANDICAP.name: self.line[:, None]}
        first = share_won(values + head_start[self.market])
        return np.stack([first, -first], axis=1)

    def shares(self, distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
        """The (matches, selections) expected shares of a stake that win, and that lose."""
        won, chances = self.won(distribution.values), distribution.chances[:, None]
        return (chances * won.clip(min=0)).sum(axis=2), (chances * (-won).clip(min=0)).sum(axis=2)

    def edges(self, distribution: Distribution) -> np.ndarray:
        """The (matches, selections) expected profits on a stake of 1."""
        win, lose = self.shares(distribution)
        return win * self._winnings - lose

    def profits(self, settled_on: np.ndarray) -> np.ndarray:
        """The (matches, selections) profits on a stake of 1, given each match's actual number."""
        won = self.won(settled_on[:, None])[..., 0]
        return np.where(won > 0, won * self._winnings, won)

    def implied(self, fair: np.ndarray, shape: Distribution) -> Distribution:
        """A distribution under which these odds, without their margin, break even.

        Two prices say little of a distribution. So `shape` is tilted: each chance is multiplied by
        exp(t · value), with one t for each match. That carries the odds over from one line to another.

        Args:
            fair: The (matches, selections) margin-free probabilities.
            shape: Any forecast of the matches.
        """
        if len(self.columns) == 3:
            return Distribution(SIGNS, fair)
        won = self.won(shape.values)[:, 0]
        # The first selection's profit at fair odds, times its fair probability.
        profit = np.where(won > 0, fair[:, 1:], fair[:, :1]) * won
        log_chances = np.log(np.maximum(shape.chances, np.finfo(float).tiny))

        def tilted(tilt: np.ndarray) -> np.ndarray:
            log_weights = log_chances + tilt[:, None] * shape.values
            weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            return weights / weights.sum(axis=1, keepdims=True)

        tilt, step = np.zeros(len(fair)), _LARGEST_TILT / 2
        for _ in range(_HALVINGS):
            # A row without odds ends as NaN.
            tilt -= step * np.sign((tilted(tilt) * profit).sum(axis=1))
            step /= 2
        return Distribution(shape.values, tilted(tilt))


def offers_in(matches: pd.DataFrame) -> Iterator[tuple[Market, Offer]]:
    """Each market for which a table from `read_matches` has odds, with those odds."""
    for market in MARKETS:
        if offer := Offer.in_table(matches, market):
            yield market, offer
