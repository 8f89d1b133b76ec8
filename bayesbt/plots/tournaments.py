"""Tournaments: the chances of a simulation, and the tables and bracket of one course."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbt.errors import InputError
from bayesbt.plots.labels import MUTED, SIZE, fitted, margin, name_columns, name_rows, row_size
from bayesbt.plots.style import (
    BLUE,
    PALE,
    RULE,
    WIDTH,
    bare,
    chance_key,
    panels,
    percent,
    shade,
    styled,
    write_cells,
)

if TYPE_CHECKING:
    from bayesbt.competition.simulation.result import Simulation
    from bayesbt.competition.standings.result import Course

_MOST_WRITTEN_STAGES = 24
_COLUMNS = {"played": "P", "wins": "W", "draws": "D", "losses": "L", "score": "Score", "points": "Pts"}
_COLUMN_EDGES = (0.56, 0.63, 0.7, 0.77, 0.9, 0.99)


@styled
def stages(simulation: "Simulation") -> Figure:
    """Each team's chance of reaching each knockout round or, in a league, of each place.

    Args:
        simulation: The result of `simulate`.

    Returns:
        A Matplotlib `Figure`.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("goals").fit(bt.simulated_league(teams=6))
        >>> simulation = bt.simulate(mode, "double-round-robin", runs=200)
        >>> bt.plots.stages(simulation).savefig("places.png")
    """
    chances = simulation.chances()
    rounds = [stage for stage in chances if not stage.removeprefix("group ").startswith("place ")]
    chances = chances[rounds] if rounds else chances.rename(columns=lambda stage: stage.rpartition(" ")[2])
    (step, size), count = row_size(len(chances)), chances.shape[1]
    written, left = count <= _MOST_WRITTEN_STAGES, margin(chances.index, size)
    right = 0.15 if written else 0.65
    subtitle = f"The chance in % of each {'stage' if rounds else 'place'}, from {simulation.runs:,} runs"
    figure, (ax,) = panels(
        [(simulation.title, subtitle)],
        (max(step, 0.15) if written else step) * len(chances),
        left=left,
        right=right,
        bottom=0.45 if rounds else 0.3,
        width=max(WIDTH, left + right + ((0.58 if rounds else 0.25) * count if written else 5)),
    )
    image = shade(ax, chances.to_numpy(), high=1 if rounds else np.ceil(chances.max(axis=None) * 10) / 10)
    if written:
        write_cells(image, percent)
    else:
        chance_key(image)
    name_rows(ax, chances.index.tolist(), size)
    every = 1 if written else 5 * math.ceil(count / 60)
    names = [stage if (at + 1) % every == 0 else "" for at, stage in enumerate(chances)]
    name_columns(ax, names, upright=True, letters=8)
    return figure


@styled
def group_tables(course: "Course") -> Figure:
    """The table of each group. Teams that are in the bracket are shaded.

    Args:
        course: One way that a tournament with groups went, or may go.

    Returns:
        A Matplotlib `Figure`, with a panel for each group.
    """
    if course.tables.empty:
        raise InputError(f"{course.title} has no groups.")
    tables = course.tables.assign(
        score=course.tables["goals"].astype(str) + ":" + course.tables["conceded"].astype(str)
    )
    groups = dict(iter(tables.groupby("group", sort=False)))
    qualified = {*course.bracket["home"], *course.bracket["away"]}
    rows = 1 + max(map(len, groups.values()))
    titles = [(f"Group {name}" if len(groups) > 1 else course.title, "") for name in groups]
    figure, axes = panels(titles, 0.22 * rows, left=0.06, right=0.2, bottom=0.18, columns=2, width=4.2)
    for ax, table in zip(axes, groups.values(), strict=True):
        bare(ax)
        ax.set(xlim=(0, 1), ylim=(rows - 0.5, -0.5))
        ax.hlines(np.arange(len(table) + 1) + 0.5, 0, 1, [PALE] + [RULE] * len(table), lw=0.7, clip_on=False)
        for x, heading in zip(_COLUMN_EDGES, _COLUMNS.values(), strict=True):
            _write(ax, x, 0, heading, ha="right", color=MUTED)
        for row, team in enumerate(table.to_dict("records"), 1):
            if team["team"] in qualified:
                ax.axhspan(row - 0.5, row + 0.5, color=BLUE, alpha=0.12, lw=0)
            _write(ax, 0.05, row, team["place"], ha="right", color=MUTED)
            _write(ax, 0.07, row, fitted(team["team"], 1.65))
            for x, column in zip(_COLUMN_EDGES, _COLUMNS, strict=True):
                _write(
                    ax, x, row, team[column], ha="right", weight="bold" if column == "points" else "normal"
                )
    return figure


@styled
def bracket(course: "Course") -> Figure:
    """The knockout rounds from left to right. Winners are bold, and what isn't known yet is blank.

    Args:
        course: One way that a tournament with knockout rounds went, or may go.

    Returns:
        A Matplotlib `Figure`.
    """
    from bayesbt.competition.formats.tournament import THIRD_PLACE

    if course.bracket.empty:
        raise InputError(f"{course.title} has no knockout rounds.")
    rounds = {name: ties.to_dict("records") for name, ties in course.bracket.groupby("round", sort=False)}
    third = rounds.pop(THIRD_PLACE, [])
    names = pd.concat([course.bracket["home"], course.bracket["away"]]).dropna().unique()
    column_width = max(1.3, 1.15 * margin(names) + 0.45)
    # The y axis counts the first round's ties. The match for third place stands below the final.
    opening_ties = len(next(iter(rounds.values())))
    final_y = opening_ties / 2
    lowest_y = max(opening_ties, final_y + 2.1) if third else opening_ties
    subtitle = f"Winner: {course.winner}" if course.winner else ""
    width = max(WIDTH, column_width * len(rounds))
    figure, (ax,) = panels(
        [(course.title, subtitle)], 0.56 * (lowest_y + 0.4), left=0.06, right=0, bottom=0.05, width=width
    )
    bare(ax)
    ax.set(xlim=(0, len(rounds)), ylim=(lowest_y, -0.4))
    for x, (name, ties) in enumerate(rounds.items()):
        _write(ax, x, -0.2, name, color=MUTED)
        for at, tie in enumerate(ties):
            y = (at + 0.5) * 2**x
            _tie(ax, x, y, tie)
            if x + 1 < len(rounds):
                onward = (at // 2 + 0.5) * 2 ** (x + 1)
                ax.plot(x + np.array([0.88, 0.94, 0.94, 1]), [y, y, onward, onward], color=PALE, lw=0.9)
    for tie in third:
        _write(ax, len(rounds) - 1, final_y + 1, THIRD_PLACE, color=MUTED)
        _tie(ax, len(rounds) - 1, final_y + 1.6, tie)
    return figure


def _tie(ax: Axes, x: int, y: float, tie: dict[Any, Any]) -> None:
    corners = x + np.array([0, 0.88, 0.88, 0]), y + np.array([-0.39, -0.39, 0.39, 0.39])
    ax.fill(*corners, facecolor=(BLUE, 0.06), edgecolor=PALE, lw=0.8, clip_on=False)
    for side, shift in (("home", -0.18), ("away", 0.18)):
        if not pd.isna(tie[side]):
            look = {"weight": "bold"} if tie[side] == tie["winner"] else {}
            _write(ax, x + 0.04, y + shift, fitted(tie[side]), **look)
            if not pd.isna(goals := tie[f"{side}_goals"]):
                _write(ax, x + 0.84, y + shift, goals, ha="right", **look)


def _write(ax: Axes, x: float, y: float, text: object, **look: Any) -> None:
    ax.text(x, y, str(text), size=SIZE, va="center_baseline", **look)
