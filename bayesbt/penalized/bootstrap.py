"""The bootstrap of a mode: intervals, and how often each pair of teams fuses.

A resample draws matches, or whole judges, with replacement. Two columns are drawn independently and their
counts multiplied, which errs on the wide side (Owen, 2007).

Intervals are percentile intervals, widened for few judges as a t interval is (Hesterberg, 2015). After a
selection every resample is shrunk or tied like the estimate itself, and percentiles would miss the truth. The
limits are then those of `Uncertainty`.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesbt import limits
from bayesbt._runtime.notes import note
from bayesbt.data.covariates import Column
from bayesbt.design import Layout
from bayesbt.display.tables import ShownAsTable
from bayesbt.errors import InputError, listing, unknown
from bayesbt.parallel import refits
from bayesbt.penalized.clusters import cluster_numbers, team_block
from bayesbt.penalized.procedure import Choice, Procedure
from bayesbt.penalized.uncertainty import Uncertainty
from bayesbt.results.coefficients import Coefficients
from bayesbt.results.intervals import INTERVAL, tails
from bayesbt.scoring.folds import Units
from bayesbt.solver.judges import count_judges, judges_in
from bayesbt.solver.sandwich import least_degrees_of_freedom, widening
from bayesbt.spec.contests import Contests, grouping_key


@dataclass(frozen=True, repr=False)
class Bootstrap(ShownAsTable):
    """A mode's refits on resampled data. `Mode.bootstrap` returns one.

    Attributes:
        estimate: The mode's own values.
        judges: The number of levels of each column that was resampled. Empty if matches were.
        effective_judges: How many judges of equal weight would be as steady as those of the least steady
            column (Kish's effective number). Infinite if matches were resampled.
        draws: The (resamples, coefficients) values on the mode's own scale. NaN where a resample lacks one.
        lams: The λ of each resample.
        degenerate: The resamples that lack a team or term, fall into groups, or needed the weak prior.
        debiased: After a selection, what gives the intervals.
    """

    estimate: Coefficients
    judges: dict[str, int]
    effective_judges: float
    draws: np.ndarray
    lams: np.ndarray
    degenerate: np.ndarray
    debiased: Uncertainty | None

    @property
    def by(self) -> str:
        """What was resampled."""
        return " and ".join(self.judges) or "match"

    def summary(self, *, data_units: bool = False, level: float = INTERVAL) -> pd.DataFrame:
        """A row for each coefficient.

        Args:
            data_units: Give effects per unit of a covariate, not per sd.
            level: That of the intervals. The table's `attrs["level"]` records it.

        Returns:
            `term`, `label`, `estimate`, the resamples' sd as `se`, the limits `lower` and `upper`, the share
            of values that are `nonzero`, and the number of `resamples` that have the value.
        """
        layout, draws = self.estimate.layout, pd.DataFrame(self.draws)
        units, (lower, upper) = layout.units(data_units), self._interval(level)
        table = pd.DataFrame(layout.names(), columns=["term", "label"]).assign(
            estimate=self.estimate.draws[0] / units,
            se=draws.std() / units,
            lower=lower / units,
            upper=upper / units,
            nonzero=(draws.abs() > 0).sum() / draws.count(),
            resamples=draws.count(),
        )
        table.attrs["level"] = level
        return table

    def _interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        estimate = self.estimate.draws[0]
        if self.debiased:
            return self.debiased.interval(estimate, level)
        lower, upper = pd.DataFrame(self.draws).quantile(list(tails(level))).to_numpy()
        if not self.judges:
            return lower, upper
        df = max(self.effective_judges - 1, least_degrees_of_freedom(self.judges))
        stretch = np.sqrt((df + 1) / df) * widening(np.array([df], float), level)
        return estimate + stretch * (lower - estimate), estimate + stretch * (upper - estimate)

    def together(self, term: str) -> pd.DataFrame:
        """For each pair of teams, the share of the resamples with both in which they have the same value."""
        layout = self.estimate.layout
        span, teams = team_block(layout, term).span, layout.teams
        limits.require_at_most(len(teams), limits.FUSED_TEAMS, "teams in a table of all pairs")
        tied, both_present = np.zeros((2, len(teams), len(teams)))
        for values in self.draws[:, span]:
            present, cluster = ~np.isnan(values), cluster_numbers(values)
            both = np.outer(present, present)
            tied += both & (cluster[:, None] == cluster)
            both_present += both
        return pd.DataFrame(tied / np.where(both_present > 0, both_present, np.nan), teams, teams)

    def to_dict(self, *, data_units: bool = False, level: float = INTERVAL) -> dict[str, Any]:
        """The summary by term, and `together` for each fused term, as `--json` prints them."""
        layout, table = self.estimate.layout, self.summary(data_units=data_units, level=level)
        fused = [block.name for block in layout.team_blocks if block.term.fused]
        return {
            "resamples": len(self.draws),
            "by": self.by,
            "degenerate": int(self.degenerate.sum()),
            "interval": level,
            **{name: layout.by_term(table[name].to_numpy()) for name in ("se", "lower", "upper", "nonzero")},
            "teams": layout.teams,
            "together": {term: self.together(term).to_numpy().tolist() for term in fused},
        }

    def __repr__(self) -> str:
        counts = f"{len(self.draws)} resamples by {self.by}, {self.degenerate.sum()} of them degenerate"
        return f"Bootstrap of {self.estimate.layout.spec.name}: {counts}"


def bootstrap(
    choice: Choice,
    procedure: Procedure,
    contests: Contests,
    resamples: int,
    *,
    by: Literal["match", "subject"] | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
) -> Bootstrap:
    """Run a procedure on resamples of the matches that gave `choice`. `Mode.bootstrap` has the options."""
    if resamples < 2:
        raise InputError(f"A bootstrap needs at least 2 resamples, not {resamples}.")
    limits.require_at_most(resamples, limits.REFITS, "resamples")
    path, row, _ = choice
    estimate, contests = path.values(slice(row, row + 1)), _with_judges(contests, by)
    judges = judges_in(contests)
    units = [Units.of(contests, seed, judge) for judge in judges.values()] or [Units.of(contests, seed)]

    procedure = replace(procedure, copies=bool((contests.weight == 1).all()))
    refit = partial(_refit, estimate, procedure, contests, list(judges), units, seed)
    results = refits(
        refit, range(resamples), jobs=jobs, scheduler=scheduler, description="Resampling", threads=True
    )
    draws, lams, degenerate = map(np.array, zip(*results, strict=True))
    debiased = Uncertainty.at(path, row, contests) if path.has_penalty and path.lams[row] > 0 else None
    weights = [np.bincount(judge, contests.weight) for judge in judges.values()]
    effective_judges = min((each.sum() ** 2 / np.square(each).sum() for each in weights), default=np.inf)
    result = Bootstrap(estimate, count_judges(judges), effective_judges, draws, lams, degenerate, debiased)
    _warn_of_degenerate(result)
    return result


def _with_judges(contests: Contests, by: str | None) -> Contests:
    """The matches with the judges that `by` asks for."""
    if by is None:
        return contests
    if by == "match":
        return replace(contests, judges={})
    if by != "subject":
        raise unknown("unit of resampling", by, ("match", "subject"))
    if contests.subject is None or np.ptp(contests.subject) == 0:
        raise InputError("Resampling by subject needs a column subject with several of them.")
    return replace(contests, judges={"subject": contests.subject})


def _refit(
    estimate: Coefficients,
    procedure: Procedure,
    contests: Contests,
    columns: list[str],
    units: list[Units],
    seed: int,
    number: int,
) -> tuple[np.ndarray, float, bool]:
    """One resample's values, its λ, and whether it is degenerate."""
    rng, weight = np.random.default_rng([seed, number]), np.zeros(len(contests))
    # Two columns may draw no level of one that has met a level of the other.
    while not weight.any():
        weight = units[0].resample(rng)
        for other in units[1:]:
            weight *= other.resample(rng) / contests.weight
    path, row, _ = procedure.rerun(_resample(contests, weight, columns), estimate)
    draw = _on_scale_of(estimate, path.values(slice(row, row + 1)))
    fell_apart = path.layout.groups.max() > estimate.layout.groups.max()
    lacks_a_value = np.isnan(draw[_expected(estimate.layout, columns)]).any()
    degenerate = bool(lacks_a_value or fell_apart or path.runaways[row].any())
    return draw, 0.0 if procedure.refitted else float(path.lams[row]), degenerate


def _resample(contests: Contests, weight: np.ndarray, columns: list[str]) -> Contests:
    """The matches with these weights. If the model has values by judge, a judge drawn twice is two judges."""
    keys = [key for key in map(grouping_key, columns) if key in contests.columns]
    if not keys:
        return contests.reweighted(weight)
    copies = np.rint(weight / contests.weight).astype(np.int64)
    rows = np.repeat(np.arange(len(contests)), copies)
    copy_number = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    resample, renamed = contests.take(rows), {}
    for key in keys:
        column = resample.columns[key]
        further = [f"{level} (copy {k})" for k in range(1, copies.max()) for level in column.levels]
        values = column.values + copy_number[:, None] * len(column.levels)
        renamed[key] = Column(values, (*column.levels, *further))
    return replace(resample, columns=resample.columns | renamed)


def _expected(layout: Layout, columns: list[str]) -> np.ndarray:
    """Which coefficients a sound resample has: all but those of the judges themselves."""
    expected = np.ones(layout.size, bool)
    for block in layout.blocks:
        expected[block.span] = set(block.index.by).isdisjoint(columns)
    return expected


def _on_scale_of(estimate: Coefficients, refit: Coefficients) -> np.ndarray:
    """The refit's values in the estimate's places, per sd of the estimate's covariates."""
    layout = estimate.layout
    in_data_units = refit.draws[0] / refit.layout.units(True)
    draw = layout.carried_over(refit.layout, in_data_units, np.nan) * layout.units(True)
    for block in layout.blocks:
        values = draw[block.span]
        present = ~np.isnan(values)
        # Among fewer teams, a sum of zero is another origin.
        if block.sums_to_zero and present.any() and not present.all():
            values += estimate[block.name][0][present].mean()
    return draw


def _warn_of_degenerate(result: Bootstrap) -> None:
    if not result.degenerate.any():
        return
    layout = result.estimate.layout
    names, expected = layout.names(), _expected(layout, list(result.judges))
    missing = np.isnan(result.draws).any(axis=0) & expected
    absent = (names[position] for position in np.flatnonzero(missing))
    lacking = dict.fromkeys(label or term for term, label in absent)
    note(
        f"{result.degenerate.sum()} of {len(result.draws)} resamples are degenerate: they needed "
        f"the weak prior, or lack a team or term{f' ({listing(lacking)})' if lacking else ''}."
    )
