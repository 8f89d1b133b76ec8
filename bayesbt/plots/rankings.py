"""The leaderboard as a figure."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbt.errors import InputError
from bayesbt.plots.labels import INK, MUTED, inches, margin, name_rows, row_size, shifted
from bayesbt.plots.style import BLUE, LEGEND_ROW, RED, RULE, legend, panels, percent, styled
from bayesbt.results.fit import Fit
from bayesbt.results.ranking import Ranking, rank_range

_AXES_WIDTH = 3.0
_COLUMN_GAP = 0.2


@styled
def leaderboard(ranking: Ranking | Fit, top: int = 30) -> Figure:
    """Each team's total strength with its interval, rank interval, chance of being best and matches.

    A dashed line marks a gap across which the order is sure, and a solid one parts groups that never meet.

    Args:
        ranking: What `fit.ranking()` gave, or a fit for its default board.
        top: The most teams to show.

    Returns:
        A Matplotlib `Figure`.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("goals").fit(bt.simulated_league(teams=6))
        >>> bt.plots.leaderboard(mode, top=4).savefig("leaderboard.png")
    """
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    ranking = ranking.ranking() if isinstance(ranking, Fit) else ranking
    table, count = ranking.table.head(top), len(ranking.table)
    step, size = row_size(len(table))
    columns = _columns(table)
    widths = [
        max(inches(text, size) for text in (name, *cells)) + _COLUMN_GAP for name, cells in columns.items()
    ]
    left, right = margin(table["team"], size), sum(widths) + 0.1
    subtitle = ranking.title + (f": the top {len(table)} of {count:,}" if len(table) < count else "")
    figure, (ax,) = panels(
        [("Leaderboard", subtitle)],
        step * (len(table) + 1),
        left=left,
        right=right,
        bottom=0.55 + LEGEND_ROW,
        width=left + _AXES_WIDTH + right,
    )
    rows, dot = np.arange(len(table)), 4.5 if len(table) <= 30 else 3.2
    ax.hlines(rows, 0, 1, RULE, lw=0.6, transform=ax.get_yaxis_transform(), zorder=0)
    entries: list[tuple[Artist, str]] = [
        (ax.plot(table["strength"], rows, "o", color=BLUE, ms=dot)[0], "strength")
    ]
    if ranking.has_intervals:
        bars = ax.hlines(rows, table["lower"], table["upper"], BLUE, lw=dot / 2.2, alpha=0.55)
        entries.append((bars, f"{100 * ranking.level:g}% interval"))
        above_gaps = np.flatnonzero(table["team"].iloc[:-1].isin(ranking.gaps()["above"]))
        gap_lines = [ax.axhline(row + 0.5, color=RED, lw=0.9, ls=(0, (3, 2))) for row in above_gaps]
        if gap_lines:
            entries.append((gap_lines[0], "sure gap"))
    if "group" in table:
        for row in np.flatnonzero(np.diff(table["group"])):
            ax.axhline(row + 0.5, color=INK, lw=0.9)
    name_rows(ax, table["team"].tolist(), size)
    ax.set(ylim=(len(table) - 0.5, -1.5), xlabel=ranking.scale)
    for edge, (name, cells) in zip(np.cumsum(widths), columns.items(), strict=True):
        _write_column(ax, edge, name, cells, size)
    legend(figure, entries)
    return figure


def _columns(table: pd.DataFrame) -> dict[str, list[str]]:
    """The figures that stand beside the intervals, as text."""
    columns = {}
    if table["p_best"].notna().all():
        columns["rank"] = list(map(rank_range, table["rank_lower"], table["rank_upper"]))
        columns["best"] = [f"{text}%" if text else "" for text in map(percent, table["p_best"])]
    if table["matches"].notna().all():
        columns["matches"] = [f"{matches:,.0f}" for matches in table["matches"]]
    return columns


def _write_column(ax: Axes, edge: float, name: str, cells: list[str], size: float) -> None:
    """A heading and its cells, flush right at `edge` inches beyond the axes."""
    look: dict = {"ha": "right", "va": "center_baseline", "size": size}
    beside = shifted(ax, ax.get_yaxis_transform(), right=edge)
    ax.text(1, -1, name, color=MUTED, transform=beside, **look)
    for row, text in enumerate(cells):
        ax.text(1, row, text, transform=beside, **look)
