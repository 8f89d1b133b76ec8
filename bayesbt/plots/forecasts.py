"""What a fit says about time and about single matches."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from bayesbt.data import read_matches
from bayesbt.design import Layout
from bayesbt.display.wording import chance
from bayesbt.errors import InputError, unknown
from bayesbt.plots.labels import INK, LINE, fitted, margin, name_columns, name_ends, name_rows
from bayesbt.plots.style import COLOURS, RULE, panels, percent, series, shade, styled, write_cells
from bayesbt.plots.terms import Nouns, positions
from bayesbt.results.coefficients import Unseen
from bayesbt.results.fit import Fit
from bayesbt.results.intervals import INTERVAL

_MOST_BEHIND = 100
_MOST_GRIDS = 24
_MOST_NAMED_SCORES = 12
# Scores that are together less likely than this are cut from each end of a grid.
_TAIL = 0.005


def changes_over_time(layout: Layout) -> list[str]:
    """The terms that `strengths` can draw."""
    walks = [block.kind for block in layout.blocks if block.walk]
    return [*walks, *dict.fromkeys(ratings.name for ratings in layout.spec.ratings)]


def latest(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """Each team's last row of one term's strengths: the highest first, and those that have left last."""
    last = table.sort_values("date", kind="stable").groupby("team", observed=True)[["date", "value"]].last()
    last["playing"] = (last["date"].max() - last["date"]).dt.days <= fit.layout.spec.absence
    return last.sort_values(["playing", "value"], ascending=False, kind="stable")


@styled
def strengths(fit: Fit, term: str | None = None, *, teams: Sequence[str] | None = None) -> Figure:
    """Ratings or random walks over time, in hindsight, with 95% bands. A mode's walks have none.

    Args:
        fit: A fit with `[[ratings]]` or a `walk`.
        term: By default the first that changes over time.
        teams: The teams to name and colour. By default the six that end highest, of those still playing.

    Returns:
        A Matplotlib `Figure`.
    """
    table = fit.strengths(INTERVAL)
    terms = table["term"].unique().tolist()
    if (term := term or terms[0]) not in terms:
        raise unknown("term that changes over time:", term, terms)
    table = table[table["term"] == term].sort_values("date", kind="stable")
    table = table.assign(day=date2num(table["date"].to_numpy()))
    by_team = table.groupby("team", observed=True)
    last = latest(table, fit)
    leaders = last.index.tolist()
    named = leaders[: len(COLOURS)] if teams is None else [fit.teams[at] for at in positions(fit, teams)]
    behind = [team for team in leaders if team not in named][:_MOST_BEHIND]
    title = (
        f"{term[:1].upper()}{term[1:]} over time",
        f"Grey: other {Nouns.of(fit.layout).teams}" if behind else "",
    )
    figure, (ax,) = panels(
        [title], max(2.6, LINE * len(named)), right=margin(named, leaders=True), bottom=0.45
    )
    others = [by_team.get_group(team)[["day", "value"]].to_numpy() for team in behind]
    ax.add_collection(LineCollection(others, colors=RULE, lw=0.8, rasterized=len(table) > 20_000))
    for number, team in enumerate(named):
        own, look = by_team.get_group(team), series(number)
        ax.plot(own["day"], own["value"], marker="o" if len(own) < 12 else "", ms=3, lw=1.2, **look)
        if own["lower"].notna().any():
            ax.fill_between(own["day"], own["lower"], own["upper"], color=look["color"], alpha=0.1, lw=0)
    ax.margins(x=0.01)
    ax.set_ylabel(term)
    date_axis(ax)
    name_ends(ax, last["value"][named].to_numpy(), named, [series(n)["color"] for n in range(len(named))])
    return figure


def date_axis(ax: Axes) -> None:
    """Few and short dates along the bottom."""
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


@styled
def score_grid(fit: Fit, fixtures: Any, *, unseen: Unseen = "error", seed: int = 0) -> Figure:
    """The chances of exact scores. Draws are framed.

    Args:
        fit: A mode or a posterior of a goal model.
        fixtures: A table or file of 1 to 24 matches, with `home` and `away`.
        unseen: What to do about a team that the fit has not seen, as for `Fit.predict`.
        seed: Fixes any random draws, as for `Fit.predict`.

    Returns:
        A Matplotlib `Figure`, with a panel for each fixture.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("goals").fit(bt.simulated_league(teams=6))
        >>> len(bt.plots.score_grid(mode, bt.simulated_league(teams=6).head(2)).axes)
        2
    """
    table = read_matches(fixtures)
    if not 0 < len(table) <= _MOST_GRIDS:
        raise InputError(f"Score grids are drawn for 1 to {_MOST_GRIDS} fixtures, not {len(table):,}.")
    grids = fit.score_grid(table, unseen=unseen, seed=seed)
    pairs = list(zip(table["home"], table["away"], strict=True))
    titles = [
        (
            f"{fitted(first)} v {fitted(second)}",
            f"Scores in %. Win {chance(np.tril(grid, -1).sum())}, draw {chance(grid.trace())}, "
            f"loss {chance(np.triu(grid, 1).sum())}",
        )
        for grid, (first, second) in zip(grids, pairs, strict=True)
    ]
    figure, axes = panels(titles, 2.7, left=0.7, right=0.5, bottom=0.55)
    for ax, grid, (first, second) in zip(axes, grids, pairs, strict=True):
        rows, columns = _likely(grid.sum(axis=1)), _likely(grid.sum(axis=0))
        cells = grid[np.ix_(rows, columns)]
        every = math.ceil(max(cells.shape) / _MOST_NAMED_SCORES)
        image = shade(ax, cells, high=cells.max())
        if every == 1:
            write_cells(image, percent, 8.5)
        for draw in np.intersect1d(rows, columns):
            x = draw - columns[0] + np.array([-1, 1, 1, -1]) / 2
            y = draw - rows[0] + np.array([-1, -1, 1, 1]) / 2
            ax.fill(x, y, fill=False, color=INK, lw=0.6, clip_on=False)
        name_rows(ax, [goals if goals % every == 0 else "" for goals in rows])
        name_columns(ax, [goals if goals % every == 0 else "" for goals in columns], upright=True)
        ax.set_ylabel(f"goals of {fitted(first)}", labelpad=24)
        ax.set_xlabel(f"goals of {fitted(second)}", labelpad=19)
    return figure


def _likely(chances: np.ndarray) -> np.ndarray:
    """The range of one side's scores that is worth showing: all but the tails, and at least up to 3."""
    low, high = np.searchsorted(chances.cumsum(), [_TAIL, 1 - _TAIL])
    return np.arange(0 if low < 3 else low, min(max(high, 3) + 1, len(chances)))
