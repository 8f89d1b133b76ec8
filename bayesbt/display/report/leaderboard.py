"""The top of the leaderboard, as the head of the page shows it."""

from typing import NamedTuple, Self

from bayesbt.display.report.study import Analysis
from bayesbt.display.wording import chance, number
from bayesbt.results.ranking import Ranking, rank_range

TOP = 12


class Row(NamedTuple):
    """A team's cells as text, and where its interval and its dot lie, in per cent of the bars' width."""

    rank: int
    team: str
    strength: str
    interval: str
    ranks: str
    best: str
    left: float
    dot: float
    right: float
    sure_gap: bool


class Board(NamedTuple):
    """The first rows of a ranking, and a caption. Of groups that never meet, it shows the largest."""

    rows: list[Row]
    has_intervals: bool
    team_heading: str
    caption: str

    @classmethod
    def of(cls, analysis: Analysis, ranking: Ranking) -> Self:
        table, digits, nouns = ranking.table, ranking.digits, analysis.nouns
        top = (table[table["group"] == 1] if "group" in table else table).head(TOP)
        lower, upper = top["lower"].fillna(top["strength"]), top["upper"].fillna(top["strength"])
        span = (upper.max() - lower.min()) or 1.0

        def share(value: float) -> float:
            return round(100 * (value - lower.min()) / span, 1)

        above_gaps = set(ranking.gaps()["above"]) if ranking.has_intervals else set()
        rows = [
            Row(
                team["rank"],
                team["team"],
                number(team["strength"], digits),
                f"{number(low, digits)} to {number(high, digits)}",
                rank_range(team["rank_lower"], team["rank_upper"]),
                chance(team["p_best"]).replace("under ", "<").replace("over ", ">"),
                share(low),
                share(team["strength"]),
                share(high),
                team["team"] in above_gaps,
            )
            for team, low, high in zip(top.to_dict("records"), lower, upper, strict=True)
        ]
        engine = "posterior" if analysis.posterior else "mode"
        caption = f"The strongest of {len(table):,} {nouns.teams}"
        if "group" in table:
            caption += ", from the largest linked group"
        caption += f", in {ranking.scale}, by the {engine} of {analysis.name}."
        if ranking.has_intervals:
            caption += f" Bars and ranks are {ranking.level:.0%} intervals{ranking.allowance}."
        if any(row.sure_gap for row in rows):
            caption += " A dashed line is a sure gap."
        return cls(rows, ranking.has_intervals, nouns.team, caption)
