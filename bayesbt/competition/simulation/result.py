"""The result of a simulation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesbt.competition.simulation.tallies import Tallies
from bayesbt.competition.standings.inputs import Inputs
from bayesbt.competition.standings.settled import current_tables, settled_stages
from bayesbt.data.league_table import PLAYED, POINTS
from bayesbt.display.tables import ShownAsTable, as_text

QUANTILES = (0.01, 0.05, 0.1, 0.5, 0.9, 0.95, 0.99)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(ShownAsTable):
    """Each team's chances in a tournament. The favourite comes first in every table.

    Attributes:
        table: A row for each `team` and `stage`, with its `probability`, the Monte Carlo standard error
            `mc_error`, and whether the results so far have `settled` it.
        point_ranges: By team: the matches `played`, the points `now`, and the `mean` and the quantiles
            (0.01, 0.05, 0.1, 0.5, 0.9, 0.95, 0.99) of the final points.
        warning: Why this may be no fair forecast, if the fit's matches end too late or too early.
        notes: All that a reader must know, including what the fit and the tables brought along.
    """

    title: str
    runs: int
    table: pd.DataFrame
    point_ranges: pd.DataFrame
    warning: str | None
    inputs: Inputs = field(repr=False)
    tallies: Tallies = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def points(self) -> pd.Series:
        """Each team's expected points in its group or league."""
        return self.point_ranges["mean"].rename("points")

    def chances(self, values: str = "probability") -> pd.DataFrame:
        """`probability`, `mc_error` or `settled`, with a row for each team and a column for each stage."""
        wide = self.table.pivot(index="team", columns="stage", values=values)
        return wide.loc[self.table["team"].unique(), self.table["stage"].unique()]

    def single_runs(self) -> pd.DataFrame:
        """A row for each `run` and `team`: its `place`, its `points`, and True for each stage it achieved.

        Of a very long simulation, the first 10 million rows or so are kept.
        """
        competition = self.inputs.competition
        place, points, packed = (np.concatenate(parts) for parts in zip(*self.tallies.kept, strict=True))
        runs, teams = points.shape
        stages = competition.stages[competition.places :]
        achieved = np.unpackbits(packed, axis=-1, count=len(stages)).astype(bool)
        columns: dict[str, Any] = {
            "run": np.repeat(np.arange(runs), teams),
            "team": pd.Categorical.from_codes(np.tile(np.arange(teams), runs), pd.Index(competition.teams)),
        }
        if competition.group_names:
            columns |= {"place": place.ravel() + 1, "points": points.ravel()}
        return pd.DataFrame(columns | dict(zip(stages, achieved.reshape(runs * teams, -1).T, strict=True)))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, as the command line's `--json` prints it."""
        points = {
            team: {
                "now": int(row["now"]),
                "mean": float(row["mean"]),
                "quantiles": {str(level): int(row[level]) for level in QUANTILES},
            }
            for team, row in self.point_ranges.iterrows()
        }
        return {
            **({"warning": self.warning} if self.warning else {}),
            "tournament": self.title,
            "runs": self.runs,
            "teams": self.chances().to_dict("index"),
            "mc_error": self.chances("mc_error").to_dict("index"),
            "expected_points": self.points.to_dict(),
            "points": points,
            "notes": list(self.notes),
        }

    def summary(self) -> pd.DataFrame:
        """`chances`, with the teams as a column."""
        return self.chances().reset_index().rename_axis(columns=None)

    def _heading(self) -> str:
        return "\n".join(filter(None, [*self.notes, f"{self.title}, {self.runs:,} runs"]))

    def __repr__(self) -> str:
        return f"{self._heading()}\n{as_text(self.summary())}"


def summarise(inputs: Inputs, tallies: Tallies) -> Simulation:
    """Turn counts into chances."""
    competition, runs = inputs.competition, int(tallies.batch_sizes.sum())
    probability = tallies.counts.sum(axis=0) / runs
    mean_points = tallies.point_sums / runs
    if len(competition.group_names) == 1 and (competition.zones or not competition.rounds):
        order = np.argsort(
            probability[:, : competition.places] @ np.arange(competition.places), kind="stable"
        )
    else:
        knockout_chances = probability[:, competition.places + len(competition.zones) :]
        order = np.lexsort([-probability[:, 0], -mean_points, *-knockout_chances.T])
    teams = [competition.teams[team] for team in order]

    by_stage = {
        "probability": probability,
        "mc_error": _monte_carlo_error(tallies, probability),
        "settled": settled_stages(competition, inputs.played),
    }
    table = pd.DataFrame(
        {name: values[order].ravel() for name, values in by_stage.items()},
        index=pd.MultiIndex.from_product([teams, competition.stages], names=["team", "stage"]),
    )
    totals = current_tables(competition, inputs.played).totals[0]
    points = np.concatenate([points for _, points, _ in tallies.kept])
    quantiles = np.quantile(points, QUANTILES, axis=0, method="inverted_cdf")
    ranges = {"played": totals[:, PLAYED], "now": totals[:, POINTS], "mean": mean_points}
    point_ranges = pd.DataFrame(ranges | dict(zip(QUANTILES, quantiles, strict=True)), competition.teams)
    title = competition.tournament.title
    return Simulation(
        title, runs, table.reset_index(), point_ranges.iloc[order], inputs.warning, inputs, tallies
    )


def _monte_carlo_error(tallies: Tallies, probability: np.ndarray) -> np.ndarray:
    """The binomial standard error or, if larger, that of batch means.

    More runs don't make up for few or autocorrelated scenarios; the spread between batches shows that part.
    """
    sizes = tallies.batch_sizes
    runs, batches = sizes.sum(), np.count_nonzero(sizes)
    variance = probability * (1 - probability) / runs
    if batches > 1:
        squares = ((tallies.counts - sizes[:, None, None] * probability) ** 2).sum(axis=0)
        variance = np.maximum(variance, squares * batches / (batches - 1) / runs**2)
    return np.sqrt(variance)
