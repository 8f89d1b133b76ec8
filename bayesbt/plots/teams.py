"""The teams' values of a term: their intervals, their ranks and their ties."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesbt.penalized.clusters import cluster_numbers
from bayesbt.penalized.mode import Mode
from bayesbt.plots.labels import INK, MUTED, both_ends, margin, name_columns, name_rows, row_size
from bayesbt.plots.style import (
    BLUE,
    LEGEND_ROW,
    ORANGE,
    PALE,
    RED,
    RULE,
    WIDTH,
    chance_key,
    legend,
    panels,
    shade,
    styled,
)
from bayesbt.plots.terms import (
    Nouns,
    Terms,
    aligned,
    estimates,
    pick,
    positions,
    require,
    team_terms,
    title_of,
    unit_of,
)
from bayesbt.results.fit import Fit
from bayesbt.results.intervals import INTERVAL
from bayesbt.results.ordering import Ordering, groups_by_size

if TYPE_CHECKING:
    from bayesbt.bayes.posterior import Posterior

_MOST_ROWS = 100
# The inches that the scale of chances takes beside a matrix.
_KEY_WIDTH = 0.68


@styled
def intervals(
    fit: Fit, terms: Terms = None, *, mode: Mode | None = None, teams: Sequence[str] | None = None
) -> Figure:
    """Each team's value with its 95% interval, from highest to lowest.

    Args:
        fit: A posterior, or a mode, which has intervals only if it is not penalised.
        terms: One or more terms. By default all that have a value for each team.
        mode: A mode whose values are marked on the intervals.
        teams: The teams to show. By default all, or the 50 highest and the 50 lowest.

    Returns:
        A Matplotlib `Figure`, with a panel for each term.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("goals").fit(bt.simulated_league(teams=6))
        >>> figure = bt.plots.intervals(mode, ["attack", "defence"])
        >>> len(figure.axes)
        2
    """
    layout, among = fit.layout, positions(fit, teams)
    blocks, marks = pick(terms, team_terms(layout)), None if mode is None else aligned(mode, fit)
    values = [estimates(fit, block.span) for block in blocks]
    rows = [among[both_ends(value[0, among], _MOST_ROWS)] for value in values]
    count = len(rows[0])
    step, size = row_size(count)
    subtitle = f"By {Nouns.of(layout).team}, highest first"
    if cut := count < len(among):
        subtitle = f"The {count // 2} highest and the {count // 2} lowest of {len(among):,}"
    left = margin([fit.teams[team] for team in np.unique(rows)], size)
    titles = [(title_of(layout, block), subtitle) for block in blocks]
    figure, axes = panels(titles, step * count, left=left, bottom=0.55 + LEGEND_ROW)
    for ax, block, value, shown in zip(axes, blocks, values, rows, strict=True):
        entries = draw_intervals(
            ax, fit, value[:, shown], None if marks is None else marks[block.span][shown]
        )
        name_rows(ax, [fit.teams[team] for team in shown], size)
        ax.set_xlabel(unit_of(layout, block))
        if cut:
            ax.axhline(count / 2 - 0.5, color=MUTED, lw=0.8, ls=":")
    legend(figure, entries)
    return figure


def draw_intervals(
    ax: Axes, fit: Fit, values: np.ndarray, marks: np.ndarray | None
) -> list[tuple[Artist, str]]:
    """Rows of centres and ends, and a mode's marks on them. Returns the legend's entries."""
    (centre, lower, upper), rows = values, np.arange(values.shape[1])
    size = 4.5 if len(rows) <= 30 else 3.2
    ax.hlines(rows, 0, 1, RULE, lw=0.6, transform=ax.get_yaxis_transform(), zorder=0)
    ax.axvline(0, color=PALE, lw=0.8, zorder=1)
    (dots,) = ax.plot(centre, rows, "o", color=BLUE, ms=size)
    entries: list[tuple[Artist, str]] = [(dots, "mode" if fit.recipe.method == "map" else "posterior mean")]
    if np.isfinite(lower).any():
        bars = ax.hlines(rows, lower, upper, BLUE, lw=size / 2.2, alpha=0.55)
        entries.append((bars, f"{INTERVAL:.0%} interval"))
    if marks is not None:
        entries.append((ax.plot(marks, rows, "D", color=RED, mfc="none", ms=size + 0.5, mew=1.1)[0], "mode"))
    return entries


@styled
def ranks(posterior: "Posterior", term: str | None = None) -> Figure:
    """Each team's chance of each rank in a term, by default the first.

    Of many teams it shows the 100 highest, and of groups that never meet the largest.

    Args:
        posterior: The result of `Model.sample`.
        term: By default the first with a value for each team.

    Returns:
        A Matplotlib `Figure`.
    """
    require(posterior, "bayes")
    block = pick(term, team_terms(posterior.layout))[0]
    draws, groups = posterior.values[block.name], groups_by_size(posterior.layout.groups)
    linked = np.flatnonzero(groups == 0)
    shown = linked[np.argsort(-draws[:, linked].mean(axis=0), kind="stable")][:_MOST_ROWS]
    count, places = len(shown), Ordering(posterior.teams, draws, groups).ranks[:, shown] - 1
    chances = np.array([np.bincount(own, minlength=count)[:count] for own in places.T]) / len(draws)
    (step, size), names = row_size(count), [posterior.teams[team] for team in shown]
    subtitle = "The chance of each rank"
    if count < block.size:
        subtitle += f", for the top {count} of {block.size:,}"
    title = f"{title_of(posterior.layout, block)}: ranks", subtitle
    figure, (ax,) = panels([title], max(step * count, 1), left=margin(names, size), right=_KEY_WIDTH)
    # Among many teams, a few sure ranks would leave all other cells blank.
    darkest = np.quantile(chances.max(axis=1), 1 if count <= 6 else 0.85)
    chance_key(shade(ax, chances, high=np.ceil(darkest * 10) / 10))
    name_rows(ax, names, size)
    name_columns(ax, _rank_labels(count), 8, upright=True)
    ax.set_xlabel("rank (1 is the highest)", labelpad=18)
    return figure


def _rank_labels(count: int) -> list[int | str]:
    """The ranks from 1 to `count`, with blanks for those that would crowd the axis."""
    most_ranks_by_spacing = {1: 10, 2: 17, 5: 35, 10: 70, 20: _MOST_ROWS}
    spacing = next(spacing for spacing, most in most_ranks_by_spacing.items() if count <= most)
    ranks = range(1, count + 1)
    return [rank if rank % spacing == 0 or (rank == 1 and spacing != 2) else "" for rank in ranks]


@styled
def ties(posterior: "Posterior", term: str | None = None, *, mode: Mode | None = None) -> Figure:
    """The chance that two teams share a value of a term, ordered by cluster. Names show for up to 100 teams.

    Args:
        posterior: Its tiers are outlined, if there is evidence for them.
        term: By default the first with a value for each team.
        mode: Its clusters are outlined too, if the lasso acts on the term.

    Returns:
        A Matplotlib `Figure`.
    """
    require(posterior, "bayes")
    block = pick(term, team_terms(posterior.layout))[0]
    clusters, nouns = posterior.clusters(block.name), Nouns.of(posterior.layout)
    marked = mode is not None and any(b.name == block.name and b.term.sparse for b in mode.layout.team_blocks)
    lasso = np.zeros_like(clusters.estimate)
    if mode and marked:
        lasso = cluster_numbers(aligned(mode, posterior)[block.span])
    has_tiers, means = clusters.verdict.kind in ("tiers", "unweighed"), clusters.ordering.draws.mean(axis=0)
    order = np.lexsort([-means, lasso, clusters.estimate if has_tiers else clusters.ordering.groups])
    count, size = len(order), row_size(len(order))[1]
    names = [posterior.teams[team] for team in order] if count <= _MOST_ROWS else []
    left = margin(names, size)
    side = max(min(WIDTH - left - _KEY_WIDTH, 0.7 * count), len(names) * (0.14 if count <= 30 else 0.105))
    width = max(WIDTH, left + side + _KEY_WIDTH)
    subtitle = f"The chance that two {nouns.teams} are tied"
    if not names:
        subtitle += f", among {count:,}"
    heading = f"{title_of(posterior.layout, block)}: ties"
    title = heading if has_tiers else f"{heading}, with no evidence of tiers", subtitle
    figure, (ax,) = panels(
        [title], side, left=left, right=width - left - side, bottom=left + 0.1 + LEGEND_ROW, width=width
    )
    chance_key(shade(ax, clusters.together[np.ix_(order, order)]))
    if names:
        name_rows(ax, names, size)
        name_columns(ax, names, size)
    entries = [(_outline(ax, clusters.estimate[order], INK, "-"), "posterior's tiers")] if has_tiers else []
    if marked:
        entries.append((_outline(ax, lasso[order], ORANGE, (0, (2.2, 1.6))), "lasso's clusters"))
    if entries:
        legend(figure, entries)
    return figure


def _outline(ax: Axes, labels: np.ndarray, colour: str, dashes: object) -> Patch:
    """Frame the cells whose row and column have the same label. A cluster may lie in several runs."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    runs = list(zip(labels[starts], starts - 0.5, np.append(starts[1:], len(labels)) - 0.5, strict=True))
    boxes = [
        [(left, top), (right, top), (right, bottom), (left, bottom)]
        for column_label, left, right in runs
        for row_label, top, bottom in runs
        if column_label == row_label
    ]
    look: dict = {"facecolor": "none", "edgecolor": colour, "linestyle": dashes, "linewidth": 1.5}
    ax.add_collection(PolyCollection(boxes, clip_on=False, **look), False)
    return Patch(**look)
