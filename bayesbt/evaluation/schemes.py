"""Which matches are held out together, and what each refit may learn from."""

import datetime
from dataclasses import astuple, dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayesbt._runtime.notes import note
from bayesbt.data.seasons import mondays
from bayesbt.design import Contests
from bayesbt.errors import InputError, listing, unknown
from bayesbt.evaluation import matchdays as calendar
from bayesbt.evaluation.entrants import Entrant
from bayesbt.scoring.folds import Units

SCHEMES = ("loo", "matchday", "k-fold", "walk-forward")

# The default scheme is the finest that needs no more refits than these.
_DEFAULT_MATCHDAYS = range(5, 81)
_DEFAULT_LOO_REFITS = 100
_DEFAULT_LOO_WITH_POSTERIORS = 500
_DEFAULT_PSIS_MATCHES = 10_000
# A walk without a first date is cut short where weeks × matches would pass these.
_DEFAULT_WALK_WORK = {"map": 2_000_000, "bayes": 50_000}
_LEAST_DEFAULT_WEEKS = 10


@dataclass(frozen=True)
class Plan:
    """A hold-out scheme laid over the rows of a table.

    Attributes:
        fold: Each row's fold, or NaN. In a walk it is the day of the week's Monday.
        asked: The rows for which forecasts are wanted.
        gaps: Of those, the ones that fit in no fold, by reason.
        units: Under `loo` and `k-fold` a row of weight 5 counts as five rows. This says which folds they
            fall in. The forecast of the first stands for all five.
        fold_count: The number of folds that the units are dealt into.
    """

    scheme: str
    fold: np.ndarray
    asked: np.ndarray
    gaps: dict[str, np.ndarray] = field(default_factory=dict)
    units: Units | None = None
    fold_count: int = 0

    @property
    def walks(self) -> bool:
        """Whether the scheme is `walk-forward`."""
        return self.scheme == "walk-forward"

    def training(self, fold: float, contests: Contests) -> Contests:
        """The matches that a fold's refit may see."""
        if self.units is not None:
            return contests.reweighted(
                contests.weight - self.units.fold(int(fold), self.fold_count)[contests.row]
            )
        fold_of_match = self.fold[contests.row]
        return contests.take(fold_of_match < fold if self.walks else fold_of_match != fold)

    def describe(self, fold: float) -> str:
        """How an error message names a fold's refit."""
        if self.walks:
            return f"on the matches before {calendar.iso(fold)}"
        return f"without the fold of row {np.argmax(self.fold == fold) + 1}"


def choose_scheme(
    scheme: str | None, entrants: list[Entrant], matches: pd.DataFrame, played: int, dated: bool
) -> str:
    """The scheme that was asked for, if these models allow it, or else one that suits them and ends soon."""
    if scheme is not None and scheme not in SCHEMES:
        raise unknown("scheme", scheme, SCHEMES)
    if dated and scheme not in (None, "walk-forward"):
        raise InputError(f"A first or last date needs the scheme walk-forward, not {scheme}.")
    scheme = scheme or ("walk-forward" if dated else _default(entrants, matches, played))
    if scheme == "walk-forward":
        for entrant in entrants:
            _require_pre_match(entrant)
    return scheme


def _default(entrants: list[Entrant], matches: pd.DataFrame, played: int) -> str:
    in_time = any(entrant.recipe.spec.needs_dates for entrant in entrants)
    if in_time and all(entrant.timing == "pre-match" for entrant in entrants):
        return "walk-forward"
    is_posterior = [entrant.method == "bayes" for entrant in entrants]
    if all(is_posterior):
        most_for_loo = _DEFAULT_PSIS_MATCHES
    else:
        most_for_loo = _DEFAULT_LOO_WITH_POSTERIORS if any(is_posterior) else _DEFAULT_LOO_REFITS
    if played <= most_for_loo:
        return "loo"
    if not any(is_posterior) and pd.Series(calendar.matchdays(matches)).nunique() in _DEFAULT_MATCHDAYS:
        return "matchday"
    return "k-fold"


def _require_pre_match(entrant: Entrant) -> None:
    late = [name for group, name in entrant.recipe.spec.covariate_terms() if group.timing == "post-match"]
    if late:
        raise InputError(
            f"{entrant.name} can't be backtested, because it uses what is known only after a match: "
            f"{listing(dict.fromkeys(late))}. To score it as an explanation, use the scheme matchday or loo. "
            "To forecast, leave these out, or make them sources of [[ratings]], as the model forecast does."
        )


def affordable_weeks(entrants: list[Entrant], matches: int) -> int:
    """How many weeks a walk without a first date may forecast."""
    work = min(_DEFAULT_WALK_WORK.get(entrant.method, _DEFAULT_WALK_WORK["map"]) for entrant in entrants)
    return max(work // matches, _LEAST_DEFAULT_WEEKS)


def make_plan(
    scheme: str,
    matches: pd.DataFrame,
    contests: Contests,
    *,
    start: Any,
    end: Any,
    folds: int,
    seed: int,
    most_weeks: int,
) -> Plan:
    """The plan for a table, where `contests` are the matches that every model can use."""
    everything = np.ones(len(matches), bool)
    if scheme == "walk-forward":
        return _walk(matches, contests.row, start, end, most_weeks)
    if scheme == "matchday":
        fold = calendar.matchdays(matches)
        if np.isnan(fold).all():
            raise InputError("The scheme matchday needs a column matchday or date. Use k-fold or loo.")
        plan = Plan(scheme, fold, everything, {"no matchday": np.isnan(fold)})
    else:
        if not isinstance(folds, Integral) or folds < 2:
            raise InputError(f"folds must be a whole number from 2, not {folds!r}.")
        units = Units.for_folds(contests, seed)
        fold_count = len(units) if scheme == "loo" else min(folds, len(units))
        spread = Units(*(_at_rows(part, contests.row, len(matches)) for part in astuple(units)))
        fold = np.where(spread.count > 0, spread.first % fold_count, np.nan)
        plan = Plan(scheme, fold, everything, units=spread, fold_count=fold_count)
    if (plan.fold_count or pd.Series(fold[contests.row]).nunique()) < 2:
        raise InputError(
            f"The scheme {scheme} finds only one fold in these matches, so none can be held out."
        )
    return plan


def _at_rows(values: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    """The values at their rows of a table, with zeros in its other rows."""
    spread = np.zeros(size, values.dtype)
    spread[rows] = values
    return spread


def _walk(matches: pd.DataFrame, rows: np.ndarray, start: Any, end: Any, most_weeks: int) -> Plan:
    """A fold for each week from `start` to `end`. `rows` are the matches that every model can use."""
    day = calendar.days(matches)
    week, undated = mondays(day), np.isnan(day)
    rows = rows[~undated[rows]]
    if not len(rows):
        raise InputError("The scheme walk-forward needs a column date. Use k-fold or loo.")
    earliest, latest = week[rows].min() + 7, day[rows].max()
    if latest < earliest:
        raise InputError("The scheme walk-forward needs matches from more than one week.")
    first = max(_default_start(matches, day, rows), earliest) if start is None else _day(start, "first")
    last = latest if end is None else _day(end, "last")
    weeks = np.unique(week[rows][(day[rows] >= first) & (day[rows] <= last)])
    if start is None and len(weeks) > most_weeks:
        first = weeks[-most_weeks]
        note(
            f"To end soon, the walk covers only the last {most_weeks:,} weeks of play, not {len(weeks):,}. "
            "For more, give `compare` a first date with --from (in Python, start=)."
        )
    asked = (day >= first) & (day <= last)
    if first < earliest or not asked[rows].any():
        raise InputError(
            f"Can't forecast from {calendar.iso(first)} to {calendar.iso(last)}: matches with an earlier "
            f"week to learn from run from {calendar.iso(earliest)} to {calendar.iso(latest)}."
        )
    return Plan("walk-forward", week, asked | undated, {"no date": undated})


def _default_start(matches: pd.DataFrame, day: np.ndarray, rows: np.ndarray) -> float:
    """The first season that starts in the middle third or so of the matches, or else their middle week."""
    starts = pd.Series(day[rows]).groupby(calendar.seasons(matches).codes[rows]).min()
    early, middle, late = np.quantile(day[rows], [0.3, 0.5, 0.7], method="higher")
    return float(mondays(np.min(starts[starts.between(early, late)].tolist() or middle)))


def _day(date: Any, which: str) -> float:
    try:
        parsed = datetime.date.fromisoformat(str(date)[:10])
    except ValueError:
        raise InputError(
            f"Write the {which} date as year-month-day, like 2015-08-01, not {date!r}."
        ) from None
    return (parsed - datetime.date(1970, 1, 1)).days
