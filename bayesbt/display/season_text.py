"""A season's forecast in the words and numbers that are printed, for the terminal and the page alike."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbt.competition.formats.tournament import WINNER
from bayesbt.competition.simulation.result import Simulation
from bayesbt.display.tables import aligned
from bayesbt.display.wording import chance

# The matches that are shown where the fixtures have no dates.
_MOST_UNDATED = 10
_MOST_IN_A_RACE = 6
_SMALLEST_SWING = 0.01


class Chance(NamedTuple):
    """A probability, and whether the results so far have settled it."""

    value: float
    settled: bool = False

    def __str__(self) -> str:
        return chance(self.value, "table", settled=self.settled)

    @property
    def in_cell(self) -> str:
        return chance(self.value, "cell", settled=self.settled)


def headline_stages(simulation: Simulation) -> list[str]:
    """The zones and, where the knockout is for the title, its rounds after the first."""
    competition = simulation.inputs.competition
    zones, title = list(competition.zones), competition.zones.get("title")
    if not zones:
        return competition.stages[competition.places :] or competition.stages[:1]
    if title is None or not title.has_winner:
        return zones
    later_rounds = [round_.name for round_ in competition.rounds[1:]]
    return [*(zone for zone in zones if zone != "title"), *later_rounds, "title"]


def stage_heading(stage: str) -> str:
    """A stage's name with its capitals."""
    return "Champions League" if stage == "champions league" else stage[:1].upper() + stage[1:]


def zone_places(simulation: Simulation, stage: str) -> str:
    """A zone's places, such as `1–4`, or nothing for another stage."""
    if (zone := simulation.inputs.competition.zones.get(stage)) is None:
        return ""
    places = np.flatnonzero(zone.has_place) + 1
    spans = [
        [place for _, place in span] for _, span in groupby(enumerate(places), lambda pair: pair[1] - pair[0])
    ]
    texts = [f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
    return ", ".join([*texts, f"play-off {WINNER}"] if zone.has_winner and texts else texts)


def chances_of(simulation: Simulation, stages: list[str]) -> dict[str, list[Chance]]:
    """Each team's chance of each of these stages."""
    chances, settled = (simulation.chances(values)[stages] for values in ("probability", "settled"))
    return {team: list(map(Chance, chances.loc[team], settled.loc[team])) for team in chances.index}


def next_matches(matches: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A heading, and the coming week's matches or, if no fixture has a date, those that matter most."""
    if matches["date"].isna().all():
        return "The remaining matches that matter most", matches.head(_MOST_UNDATED)
    return "The next matches", matches[matches["date"] < matches["date"].min() + pd.Timedelta(days=7)]


def stake_of(match: pd.Series, side: str) -> tuple[str, str]:
    """What a side plays for, and its chance of that after a win, a draw and a loss."""
    if not match[f"{side}_swing"] >= _SMALLEST_SWING:
        return "", ""
    chances = (str(Chance(match[f"{side}_if_{result}"])) for result in ("win", "draw", "loss"))
    return stage_heading(match[f"{side}_zone"]), " / ".join(filter(None, chances))


def table_text(simulation: Simulation) -> str:
    """The forecast table, as a newspaper would print it."""
    points, stages = simulation.point_ranges, headline_stages(simulation)
    chances = chances_of(simulation, stages).values()
    columns = {
        "Team": list(points.index),
        "Played": list(map(str, points["played"])),
        "Points": list(map(str, points["now"])),
        "Expected": [f"{mean:.1f}" for mean in points["mean"]],
        "80% range": [f"{low}–{high}" for low, high in zip(points[0.1], points[0.9], strict=True)],
    }
    for position, stage in enumerate(stages):
        columns[stage_heading(stage)] = [str(own[position]) for own in chances]
    return aligned(columns.items(), left=("Team",))


def matches_text(matches: pd.DataFrame) -> str:
    """The next matches with their chances and stakes."""
    heading, shown = next_matches(matches)
    rows = [match for _, match in shown.iterrows()]
    columns = {"Date": [f"{match['date']:%a %d %b}" for match in rows]} if shown["date"].notna().any() else {}
    columns["Match"] = [f"{match['home']} v {match['away']}" for match in rows]
    for name, column in (("Home", "p_home"), ("Draw", "p_draw"), ("Away", "p_away")):
        columns[name] = [str(Chance(match[column])) for match in rows]
    for side in ("home", "away"):
        columns[f"At stake, {side}"] = [" ".join(stake_of(match, side)) for match in rows]
    table = aligned(columns.items(), left=("Date", "Match", "At stake, home", "At stake, away"))
    return f"{heading}, with each side's chance after a win / draw / loss\n{table}"


def history_text(simulation: Simulation, history: pd.DataFrame) -> str:
    """The favourites' chances of the title, or of the first stage, with a row for each week."""
    stages = [stage for stage in headline_stages(simulation) if stage in history] or ["expected_points"]
    stage = "title" if "title" in stages else stages[0]
    chances = history.pivot(index="date", columns="team", values=stage)
    columns = {"Before": list(chances.index.strftime("%Y-%m-%d"))}
    for team in chances.max().nlargest(_MOST_IN_A_RACE).index:
        columns[team] = [str(Chance(value)) for value in chances[team]]
    return f"{stage_heading(stage)}, week by week\n{aligned(columns.items(), left=('Before',))}"
