"""From a model and its matches to a mode."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from bayesbt._runtime.progress import log
from bayesbt.design import prepare
from bayesbt.penalized.mode import Mode, ModeRecipe
from bayesbt.penalized.options import Lams, Options, options_from
from bayesbt.solver.judges import clustered_by, warn_of_few_judges
from bayesbt.spec import ModelSpec


def fit(
    spec: ModelSpec,
    matches: pd.DataFrame,
    *,
    lam: Lams = None,
    path_length: int = 30,
    select: Literal["cv", "loo", "aic", "bic"] = "cv",
    folds: int = 10,
    score: Literal["rps", "deviance"] = "rps",
    one_se: bool = False,
    refit: bool = False,
    cluster: str | Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Mode:
    """Find the exact mode at each λ of a path, and choose one.

    Args:
        spec: The model. Its `lam_rule` says which cross-validated λ is taken.
        matches: A table from `read_matches`.
        lam: One λ or several, from 0. By default `path_length` of them, down from the smallest at which all
            penalised parts vanish.
        path_length: The number of λ, if none is given.
        select: Choose λ by K-fold cross-validation, by leaving out one match or judge at a time, by AIC or
            by BIC.
        folds: K. A judge's matches stay in one fold.
        score: What held-out matches are scored by.
        one_se: Take the largest λ within one standard error of the best score, whatever `lam_rule` says.
        refit: Fit the selected terms and clusters again without λ.
        cluster: One or two columns within whose levels matches may be dependent, or `"none"`. By default
            the model's own, which is `subject` unless it says otherwise.
        seed: Fixes the folds.
        jobs: The most cores that cross-validation may use. By default all.
        scheduler: The address of a Dask scheduler that is to run the folds.

    Returns:
        The mode at the chosen λ, with the whole `path`.

    Examples:
        >>> import bayesbt as bt
        >>> from bayesbt.penalized import fit
        >>> matches = bt.read_matches(bt.simulated_league(teams=6, seasons=8))
        >>> mode = fit(bt.load_model("tiers").spec, matches, lam=[8, 4, 2], select="bic")
        >>> len(mode.path), mode.values["ability"].shape
        (3, (1, 6))
    """
    options = options_from(
        lam=lam, path_length=path_length, select=select, folds=folds, score=score, one_se=one_se, seed=seed
    )
    return _fit_and_warn(ModeRecipe(clustered_by(spec, cluster), options, refit), matches, jobs, scheduler)


def forward(
    spec: ModelSpec, matches: pd.DataFrame, alpha: float = 0.05, *, cluster: str | Sequence[str] | None = None
) -> Mode:
    """Select among the lasso and fused terms by forward deviance tests, and fit those without λ.

    Args:
        spec: The model.
        matches: A table from `read_matches`.
        alpha: A term is added while its p-value is below this.
        cluster: As for `fit`. The tests allow for it too.

    Returns:
        The mode of the selected terms. Its `steps` hold the tests.
    """
    return _fit_and_warn(ModeRecipe(clustered_by(spec, cluster), Options(), True, alpha), matches, None, None)


def recipe(
    spec: ModelSpec, *, refit: bool = False, cluster: str | Sequence[str] | None = None, **options: Any
) -> ModeRecipe:
    """The model with the options of `fit`: what `compare` calls for each refit."""
    return ModeRecipe(clustered_by(spec, cluster), options_from(**options), refit)


def _fit_and_warn(how: ModeRecipe, matches: pd.DataFrame, jobs: int | None, scheduler: str | None) -> Mode:
    contests, layout = prepare(how.spec, matches)
    mode = Mode(how, *how.run(layout, contests, jobs, scheduler), contests=contests)
    for note in mode.notes:
        log.warning(note)
    warn_of_few_judges(layout, contests)
    return mode
