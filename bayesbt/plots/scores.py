"""Held-out forecasts beside the odds. Each figure takes one comparison, or several of the same matches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbt.data.seasons import SHORTEST_BREAK
from bayesbt.errors import InputError
from bayesbt.evaluation.comparison import Comparison, Forecaster
from bayesbt.plots.forecasts import date_axis
from bayesbt.plots.labels import INK, MUTED, margin, name_rows
from bayesbt.plots.style import LEGEND_ROW, PALE, legend, panels, series, styled
from bayesbt.scoring import probability_of, rps

type Comparisons = Comparison | Sequence[Comparison]

ENGINES = {"map": "mode", "bayes": "posterior"}
_MOST_POINTS = 1_000


class Scored(NamedTuple):
    """A model's forecasts of the scored `matches`, and the `benchmark`: the odds, or else the base rates."""

    comparison: Comparison
    model: Forecaster
    matches: pd.DataFrame
    outcome: np.ndarray
    weight: np.ndarray
    chances: np.ndarray
    benchmark: np.ndarray

    @property
    def label(self) -> str:
        return f"{self.model.name}, {ENGINES[self.model.method]}"


def scored_models(comparisons: Comparisons) -> Iterator[Scored]:
    """Each model of each comparison."""
    for comparison in comparisons if isinstance(comparisons, list | tuple) else [comparisons]:
        if not isinstance(comparison, Comparison):
            raise InputError(f"This plot needs the result of compare, not a {type(comparison).__name__}.")
        rows, forecasters = comparison.held_out["scored"].to_numpy(), comparison.forecasters
        matches = comparison.held_out[rows]
        outcome, weight = matches["outcome"].to_numpy(int) - 1, matches["weight"].to_numpy()
        rates = np.bincount(outcome, weight, len(comparison.outcomes)) / weight.sum()
        if comparison.outcomes[0] != "home" or not rates[-1]:
            rates = (rates + rates[::-1]) / 2  # the order of the sides may give the result away
        benchmark = (
            forecasters[-1].chances[rows] if comparison.has_odds else np.tile(rates, (len(outcome), 1))
        )
        for model in forecasters[:-1] if comparison.has_odds else forecasters:
            yield Scored(comparison, model, matches, outcome, weight, model.chances[rows], benchmark)


def _legend_label(scored: Scored) -> str:
    return f"{scored.label} (post-match)" if scored.model.timing == "post-match" else scored.label


def _evenly_dated(date: pd.Series) -> bool:
    """Whether time makes a good axis. Between tournaments, it would be mostly breaks."""
    if date.isna().any() or date.nunique() < 3:
        return False
    gaps = date.sort_values().diff().dt.days
    return gaps[gaps >= SHORTEST_BREAK].sum() < gaps.sum() / 2


@styled
def cumulative_rps(comparison: Comparisons) -> Figure:
    """The running total of each model's RPS less the odds', or without odds less that of the base rates.

    Args:
        comparison: The result of `compare`, or a list of several on the same matches.

    Returns:
        A Matplotlib `Figure`.
    """
    models = list(scored_models(comparison))
    rival = "the odds" if models[0].comparison.has_odds else "the base rates"
    title = f"Cumulative RPS against {rival}", f"A falling line does better than {rival}"
    figure, (ax,) = panels([title], 2.3, left=0.7, bottom=0.55 + LEGEND_ROW * len(models))
    dated = all(_evenly_dated(model.matches["date"]) for model in models)
    ax.axhline(0, color=INK, lw=0.8)
    entries = []
    for number, model in enumerate(models):
        gap = model.weight * (rps(model.chances, model.outcome) - rps(model.benchmark, model.outcome))
        date = model.matches["date"]
        when = (
            date2num(date.to_numpy()) if dated else date.rank(method="first", na_option="bottom").to_numpy()
        )
        total = pd.Series(gap).groupby(when).sum().cumsum()
        # Thinning from the end keeps the final total.
        stride = len(total) // _MOST_POINTS + 1
        total = total.iloc[::-stride].iloc[::-1]
        entries.append((ax.plot(total.index, total.to_numpy(), **series(number))[0], _legend_label(model)))
    ax.set_ylabel("total difference in RPS")
    if dated:
        date_axis(ax)
    else:
        ax.set_xlabel("results so far")
    legend(figure, entries, columns=1)
    return figure


@styled
def odds_differences(comparison: Comparisons) -> Figure:
    """Box plots of the chance that each model gave to what happened, less the chance that the odds gave.

    Args:
        comparison: The result of `compare`, or a list of several on the same matches. It must have odds.

    Returns:
        A Matplotlib `Figure`.
    """
    models = list(scored_models(comparison))
    if not all(model.comparison.has_odds for model in models):
        raise InputError("This plot needs a comparison with odds.")
    labels, rng = [model.label for model in models], np.random.default_rng(0)
    title = "Match by match against the odds", "Right of zero, the model gave the result a higher chance"
    figure, (ax,) = panels([title], max(0.5 * len(models), 1.2), left=margin(labels), bottom=0.55)
    ax.axvline(0, color=INK, lw=0.8)
    for row, model in enumerate(models):
        gap = probability_of(model.chances, model.outcome) - probability_of(model.benchmark, model.outcome)
        dots = rng.permutation(gap)[:_MOST_POINTS]
        spread = row + rng.uniform(-0.3, 0.3, len(dots))
        ax.plot(dots, spread, "o", ms=2.2, mew=0, alpha=0.45, color=series(row)["color"])
        low, q1, median, q3, high = np.quantile(
            gap, [0.05, 0.25, 0.5, 0.75, 0.95], weights=model.weight, method="inverted_cdf"
        )
        ax.hlines([row, row], [low, q3], [q1, high], INK, lw=1, zorder=3)
        ax.fill(
            [q1, q3, q3, q1], row + np.array([-1, -1, 1, 1]) / 6, fc=("white", 0.6), ec=INK, lw=1, zorder=3
        )
        ax.vlines(median, row - 1 / 6, row + 1 / 6, INK, lw=2, zorder=4)
    name_rows(ax, labels)
    ax.set_xlabel("difference in chance (whiskers: 5% to 95%)")
    return figure


@styled
def calibration(comparison: Comparisons, bins: int = 10) -> Figure:
    """How often outcomes happened against the chance that they were given, with 95% intervals.

    Args:
        comparison: The result of `compare`, or a list of several on the same matches.
        bins: The number of bins into which the forecast chances are sorted.

    Returns:
        A Matplotlib `Figure`.

    Examples:
        >>> import bayesbt as bt
        >>> comparison = bt.compare(["goals"], bt.simulated_league(8, seasons=2), start="2021-07-01")
        >>> bt.plots.calibration(comparison, bins=5).savefig("calibration.png")
    """
    models = list(scored_models(comparison))
    comparisons = {id(model.comparison): model.comparison for model in models}
    tables = {key: each.calibration(bins).groupby(["name", "method"]) for key, each in comparisons.items()}

    def table_of(forecaster: Forecaster, among: Comparison) -> pd.DataFrame:
        return tables[id(among)].get_group((forecaster.name, forecaster.method))

    curves = [
        (table_of(model.model, model.comparison), _legend_label(model), series(number))
        for number, model in enumerate(models)
    ]
    if (first := models[0].comparison).has_odds:
        curves.append((table_of(first.forecasters[-1], first), "odds", {"color": MUTED}))
    title = "Calibration", "Honest chances lie on the diagonal. Bars: 95% intervals"
    figure, (ax,) = panels([title], 2.5, left=0.75, right=0.3, bottom=0.55 + LEGEND_ROW * len(curves))
    ax.plot([0, 1], [0, 1], color=PALE, lw=0.9, ls="--")
    entries = []
    for number, (table, label, look) in enumerate(curves):
        ax.vlines(table["forecast"], table["lower"], table["upper"], look["color"], lw=0.8, alpha=0.4)
        marker = "osD^v"[number % 5]
        (line,) = ax.plot(table["forecast"], table["observed"], marker=marker, ms=3.5, lw=1, **look)
        entries.append((line, label))
    ax.set(xlim=(0, 1), ylim=(-0.02, 1.02), xlabel="forecast chance", ylabel="observed frequency")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    legend(figure, entries, columns=1)
    return figure
