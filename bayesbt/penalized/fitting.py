"""From a model and its matches to a mode. `fit` declares the options, for `Model.fit` and the command too.

It imports the engine only when it is called, so that reading its defaults costs no time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayesbt._runtime.notes import note
from bayesbt.errors import InputError
from bayesbt.penalized.options import Options, Score, Select

if TYPE_CHECKING:
    import numpy as np

    from bayesbt.penalized.mode import Mode, ModeRecipe
    from bayesbt.spec import ModelSpec

_LARGEST_LAM = 1e15


def fit(
    spec: ModelSpec,
    matches: Any,
    *,
    lam: float | Sequence[float] | np.ndarray | None = None,
    path_length: int = 30,
    select: Select = "cv",
    folds: int = 10,
    score: Score = "rps",
    one_se: bool = False,
    refit: bool = False,
    cluster: str | Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Mode:
    """Find the exact mode at each λ of a path, and choose one.

    Args:
        spec: The model whose method this is.
        matches: A table, a file or a data set's name.
        lam: One λ or several, from 0. By default `path_length` of them, down from the smallest at which
            all penalised parts vanish.
        path_length: The number of λ, if none is given.
        select: Choose λ by K-fold cross-validation, by leaving out one match or judge at a time, by
            AIC or by BIC.
        folds: K. A judge's matches stay in one fold.
        score: What held-out matches are scored by.
        one_se: Take the largest λ within one standard error of the best, whatever `lam_rule` says.
        refit: Fit the selected terms and clusters again without λ.
        cluster: One or two columns within whose levels matches may be dependent, or `"none"`. By
            default the model's own, which is `subject` unless it says otherwise.
        seed: Fixes the folds.
        jobs: The most cores that cross-validation may use. By default all.
        scheduler: The address of a Dask scheduler that is to run the folds.

    Returns:
        The mode at the chosen λ, with the whole `path`.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("tiers").fit(bt.simulated_league(teams=6, seasons=8), select="bic")
        >>> len(mode.path), sorted(mode.clusters("ability").partition[0])
        (30, ['Top 1', 'Top 2'])
    """
    how = recipe(
        spec,
        lam=lam,
        path_length=path_length,
        select=select,
        folds=folds,
        score=score,
        one_se=one_se,
        refit=refit,
        cluster=cluster,
        seed=seed,
    )
    return _fit_and_warn(how, matches, jobs, scheduler)


DEFAULTS: dict[str, Any] = dict(fit.__kwdefaults__ or {})


def forward(
    spec: ModelSpec, matches: Any, alpha: float = 0.05, *, cluster: str | Sequence[str] | None = None
) -> Mode:
    """Select among the lasso and fused terms by forward deviance tests, and fit those without λ.

    Args:
        spec: The model whose method this is.
        matches: A table, a file or a data set's name.
        alpha: A term is added while its p-value is below this.
        cluster: As for `fit`. The tests allow for it too.

    Returns:
        The mode of the selected terms. Its `steps` hold the tests.

    Examples:
        >>> import bayesbt as bt
        >>> mode = bt.load_model("tiers").forward(bt.simulated_league(teams=6, seasons=8))
        >>> mode.steps[["term", "df", "added"]].values.tolist()
        [['ability', 5, True]]
    """
    return _fit_and_warn(replace(recipe(spec, refit=True, cluster=cluster), alpha=alpha), matches, None, None)


def recipe(spec: ModelSpec, **options: Any) -> ModeRecipe:
    """The model with the options of `fit`: what `compare` calls for each refit."""
    import numpy as np

    from bayesbt.penalized.mode import ModeRecipe
    from bayesbt.solver.judges import clustered_by
    from bayesbt.spec.toml import checked

    given = {name: DEFAULTS[name] for name in (*Options.__struct_fields__, "refit", "cluster")} | options
    lam, refit, cluster = (given.pop(name) for name in ("lam", "refit", "cluster"))
    lams = [] if lam is None else np.ravel(lam).tolist()
    if not all(isinstance(value, int | float) and 0 <= value <= _LARGEST_LAM for value in lams):
        raise InputError(f"lam must be one or more numbers from 0 to {_LARGEST_LAM:g}, not {lam!r}.")
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
    return ModeRecipe(clustered_by(spec.spec, cluster), checked({"lam": lams, **plain}, Options), bool(refit))


def _fit_and_warn(how: ModeRecipe, matches: Any, jobs: int | None, scheduler: str | None) -> Mode:
    from bayesbt.data import read_matches
    from bayesbt.design import prepare
    from bayesbt.penalized.mode import Mode
    from bayesbt.solver.judges import with_note_on_few_judges

    contests, layout = prepare(how.spec, read_matches(matches))
    layout = with_note_on_few_judges(layout, contests)
    mode = Mode(how, *how.run(layout, contests, jobs, scheduler), contests=contests)
    note(*mode.notes[len(layout.notes) :])
    return mode
