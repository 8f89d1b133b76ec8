"""Forecasts of held-out matches, by fits that never saw them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesbt import limits
from bayesbt._runtime.progress import log
from bayesbt.design import Contests, Layout
from bayesbt.evaluation.entrants import Entrant, blamed_on
from bayesbt.evaluation.posteriors import full_posterior, is_reweighted
from bayesbt.evaluation.schemes import Plan
from bayesbt.parallel import FEW_MATCHES_OF_MODES, FEW_POSTERIORS, refits
from bayesbt.results.fit import Recipe
from bayesbt.results.markets import chances_and_lines, has_margins, lines_of, stacked_lines
from bayesbt.scoring.offers import Distribution

if TYPE_CHECKING:
    from bayesbt.bayes.posterior import Posterior

# A walk of modes is cut into runs of weeks that warm-start each other. Their length is fixed, so that no
# forecast depends on the number of workers or on how far the walk goes.
_WEEKS_IN_A_RUN = 16
# Each run starts by learning the ratings' settings and filtering all earlier matches, so theirs are longer.
_WEEKS_IN_A_RUN_WITH_RATINGS = 160
# A posterior takes far longer and gains less from a warm start, so short runs keep all workers busy.
_POSTERIORS_IN_A_RUN = 5
# From this many refits × matches, the wait is worth a line even where no progress bar shows.
_LONG_WORK = 200_000


class HeldOut(NamedTuple):
    """One entrant's forecasts.

    Attributes:
        chances: The (matches, categories) probabilities.
        lines: The distributions of the totals and margins, by market, if they were asked for and it has them.
        unconverged: How many of the fits behind them failed their checks.
        posterior: Under leave-one-out by importance sampling, the posterior of all matches.
    """

    chances: np.ndarray
    lines: dict[str, Distribution]
    unconverged: int
    posterior: "Posterior | None" = None


@dataclass(frozen=True)
class _Refitter:
    """All that a worker needs. A call forecasts a run of folds."""

    name: str
    recipe: Recipe
    contests: Contests
    plan: Plan
    target_fold: np.ndarray
    with_lines: bool
    seed: int

    def __call__(self, folds: np.ndarray) -> HeldOut:
        fit, forecasts = None, []
        for fold in folds:
            with blamed_on(f"{self.name}, {self.plan.describe(fold)}"):
                fit = self.recipe(self.plan.training(fold, self.contests), fit)
            held_out = self.contests.take(self.target_fold == fold)
            chances, lines = chances_and_lines(
                fit._forecasting, held_out, "population", self.seed, self.with_lines
            )
            forecasts.append(HeldOut(chances, lines, int(not getattr(fit, "converged", True))))
        return _end_to_end(forecasts)


def _folds_in_a_run(entrant: Entrant, plan: Plan) -> int:
    """How many fits start one from another. Outside a walk, each has seen the next fold's results."""
    if entrant.method == "bayes":
        # Chains forget where they started, but ratings would carry those results along.
        return _POSTERIORS_IN_A_RUN if plan.walks or not entrant.recipe.spec.has_history else 1
    if not plan.walks:
        return 1
    return _WEEKS_IN_A_RUN_WITH_RATINGS if entrant.recipe.spec.ratings else _WEEKS_IN_A_RUN


def _end_to_end(parts: list[HeldOut]) -> HeldOut:
    return HeldOut(
        np.concatenate([part.chances for part in parts]),
        stacked_lines([part.lines for part in parts]),
        sum(part.unconverged for part in parts),
    )


def _by_newton_steps(
    entrant: Entrant, contests: Contests, folds: int, targets: np.ndarray, with_lines: bool, jobs: int | None
) -> tuple[np.ndarray, list[HeldOut]]:
    """The targets' rows whose leave-one-out forecast by a mode needs no refit, and those forecasts if any."""
    from bayesbt.penalized.leave_one_out import can_step, left_out
    from bayesbt.penalized.over_sds import OverSds
    from bayesbt.penalized.procedure import Procedure

    recipe, none = entrant.recipe, np.zeros(0, int)
    # Ratings take long to learn, and a selection that is refitted can jump with one match.
    if not isinstance(recipe, Procedure) or recipe.refitted or recipe.spec.has_history:
        return none, []
    with blamed_on(entrant.name):
        layout = Layout.learn(recipe.spec, contests)
        if not can_step(layout, contests, folds):
            return none, []
        path, row, _ = recipe.run(layout, contests, jobs)
    nodes = OverSds.at(path, row, contests)
    steps = [left_out(each, [row], contests) for each in (nodes.paths(path, row) if nodes else [path])]
    eta = np.concatenate([step.eta for step in steps])
    extras = np.concatenate([step.extras for step in steps])
    probabilities = np.concatenate([step.probabilities for step in steps])
    accurate = np.all([step.accurate for step in steps], axis=0)
    if not len(wanted := np.flatnonzero(accurate & targets[contests.row])):
        return none, []
    lines = {}
    if with_lines and has_margins(layout.family):
        lines = lines_of(layout.family.spread(eta[:, match], extras[:, match]) for match in wanted)
    return contests.row[wanted], [HeldOut(probabilities[:, wanted].mean(axis=0), lines, 0)]


def hold_out(
    entrant: Entrant,
    contests: Contests,
    plan: Plan,
    targets: np.ndarray,
    *,
    with_lines: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
) -> HeldOut:
    """An entrant's forecasts for the rows of the table that the mask `targets` picks.

    `with_lines` asks for totals and margins too. The other options are those of `compare`.
    """
    if plan.scheme == "loo" and is_reweighted(entrant):
        posterior = full_posterior(entrant, contests, jobs)
        chances = posterior.loo_probabilities(contests, jobs=jobs, scheduler=scheduler)
        return HeldOut(chances[targets[contests.row]], {}, int(not posterior.converged), posterior)

    stepped_rows, parts = np.zeros(0, int), list[HeldOut]()
    if plan.scheme == "loo":
        stepped_rows, parts = _by_newton_steps(entrant, contests, plan.fold_count, targets, with_lines, jobs)
    refitted = targets.copy()
    refitted[stepped_rows] = False
    target_fold = np.where(refitted, plan.fold, np.nan)
    folds = np.unique(plan.fold[refitted])
    most = limits.LOO_REFITS if entrant.method == "bayes" else limits.REFITS
    limits.require_at_most(len(folds), most, f"refits of {entrant.name}", "Use k-fold, or a shorter walk.")
    length = _folds_in_a_run(entrant, plan)
    description = f"Refitting {entrant.name} {len(folds):,} times"
    if len(folds) * len(contests) >= _LONG_WORK:
        log.info("%s.", description)
    few = FEW_MATCHES_OF_MODES / len(contests) if entrant.method == "map" else FEW_POSTERIORS
    parts += refits(
        _Refitter(entrant.name, entrant.recipe, contests, plan, target_fold[contests.row], with_lines, seed),
        [folds[at : at + length] for at in range(0, len(folds), length)],
        jobs=jobs,
        scheduler=scheduler,
        description=description,
        short=len(folds) < few,
    )
    by_fold = _end_to_end(parts)
    refitted_rows = np.flatnonzero(refitted)[np.argsort(plan.fold[refitted], kind="stable")]
    table_order = np.argsort(np.append(stepped_rows, refitted_rows))
    lines = {market: distribution.take(table_order) for market, distribution in by_fold.lines.items()}
    return HeldOut(by_fold.chances[table_order], lines, by_fold.unconverged)
