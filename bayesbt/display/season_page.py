"""A season's forecast as one offline page, in the report's style."""

import re
from functools import partial

import pandas as pd

from bayesbt.competition.simulation.result import Simulation
from bayesbt.data.account import RowAccount
from bayesbt.display import season_text as wording
from bayesbt.display.pages import load_template
from bayesbt.display.report.figures import Picture
from bayesbt.plots.seasons import race_of

_MOST_RACES = 4
# A zone has a race if some team's chance of it was ever this far from both 0 and 1.
_OPEN_CHANCE = 0.05
_FIRST_RACES = ("title", "promotion", "champions league", "relegation")


def render(
    simulation: Simulation,
    scope: str,
    matches: pd.DataFrame,
    history: pd.DataFrame,
    notes: tuple[str, ...],
    rows: RowAccount,
) -> str:
    """The page, from the members of a `Season`."""
    competition, stages = simulation.inputs.competition, wording.headline_stages(simulation)
    matches_heading, next_matches = wording.next_matches(matches)
    return load_template("season.html").render(
        title=simulation.title,
        scope=scope,
        notes=notes,
        rows=rows,
        stages=stages,
        points=simulation.point_ranges.to_dict("index"),
        chances=wording.chances_of(simulation, stages),
        places=wording.chances_of(simulation, competition.stages[: competition.places]),
        darkest=_darkest(simulation),
        place_count=competition.places,
        races=[Picture("", partial(race_of, history, stage)).render() for stage in _races(history, stages)],
        matches_heading=matches_heading,
        matches=[match for _, match in next_matches.iterrows()],
        has_dates=next_matches["date"].notna().any(),
        tiebreaks=_tiebreaks(competition.tournament.tiebreaks),
        zone_places=partial(wording.zone_places, simulation),
        hyphenated=_hyphenated,
        wording=wording,
    )


def _darkest(simulation: Simulation) -> float:
    """The chance of a place that gets the full colour. Early in a season all chances are small."""
    likeliest = simulation.chances().iloc[:, : simulation.inputs.competition.places].max(axis=1)
    return min(2.5 * likeliest.median(), 1)


def _races(history: pd.DataFrame, stages: list[str]) -> list[str]:
    """The stages whose chances are drawn over time, in the table's order."""
    if history["date"].nunique() < 2:
        return []
    were_open = [
        s for s in stages if s in history and history[s].between(_OPEN_CHANCE, 1 - _OPEN_CHANCE).any()
    ]
    chosen = sorted(were_open, key=lambda stage: stage not in _FIRST_RACES)[:_MOST_RACES]
    return [stage for stage in stages if stage in chosen]


def _hyphenated(heading: str) -> str:
    """With soft hyphens in the long words of the usual zones, so that their columns fit a phone."""
    return re.sub(r"(ham(?=pions)|ele(?=gation)|ro(?=motion)|uto(?=matic))", "\\1\N{SOFT HYPHEN}", heading)


def _tiebreaks(rules: tuple[str, ...]) -> str:
    named = (rule.replace("head_to_head", "head-to-head") for rule in rules if rule != "head_to_head_again")
    return ", ".join(rule.replace("opponents", "opponents'").replace("_", " ") for rule in named)
