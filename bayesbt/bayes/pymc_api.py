"""To PyMC and back, as users call it. PyMC takes seconds to import, so each function does that itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bayesbt.bayes.sampling import DEFAULTS, recipe
from bayesbt.errors import InputError

if TYPE_CHECKING:
    import pymc
    from xarray import DataTree

    from bayesbt.bayes.posterior import Posterior
    from bayesbt.bayes.pymc_bridge.data import PredictorFunction
    from bayesbt.spec import ModelSpec


def to_pymc(
    spec: ModelSpec,
    matches: Any,
    *,
    lam: float | None = None,
    predictor: PredictorFunction | None = None,
    cluster: str | Sequence[str] | None = None,
) -> pymc.Model:
    """The posterior as a plain PyMC model, whose data are `pm.Data`. `from_pymc` is the way back.

    Args:
        spec: The model whose method this is.
        matches: A table, a file or a data set's name.
        lam: As for `sample`.
        predictor: A function that is called within the model, with the linear predictor and a
            `MatchData`. It returns the predictor that the likelihood is to read, in the same shape:
            (match,), or (match, side) for the log goals of a goal family.
        cluster: As for `sample`. It matters only to `from_pymc`.

    Returns:
        The model. Its observed variable is `outcome` (from 0), `score` or `margin`.

    Examples:
        >>> import bayesbt as bt
        >>> import pymc as pm
        >>> def fatigue(predictor, matches):
        ...     running = matches.covariate("running")
        ...     return predictor + pm.Normal("fatigue", 0, 0.1) * (running[:, 0] - running[:, 1])
        >>> bt.load_model("ranking").to_pymc(bt.simulated_league(), predictor=fatigue).free_RVs
        [ability_sd, gaps, ability_raw, fatigue]
    """
    from bayesbt.bayes.pymc_bridge.model import build_model
    from bayesbt.data import read_matches
    from bayesbt.design import prepare

    if not (predictor is None or callable(predictor)):
        raise InputError(f"predictor must be a function of the predictor and the matches, not {predictor!r}.")
    options, matches = recipe(spec, lam=lam, cluster=cluster), read_matches(matches)
    contests, layout = prepare(options.spec, matches)
    prior = options.prior(layout, contests)
    return build_model(
        layout, contests.fingerprinted(matches), prior, lam=lam, function=predictor, table=matches
    )


def from_pymc(
    model: pymc.Model,
    idata: DataTree,
    *,
    name: str | None = None,
    tune: int | None = None,
    target_accept: float = DEFAULTS["target_accept"],
    seed: int = 0,
    **pymc_options: Any,
) -> Posterior:
    """A model from `to_pymc` and its trace as a `Posterior`.

    It forecasts new fixtures, and goes into `loo`, `compare`, the plots and the report. If the model was
    extended, it has no clusters and no `sensitivity`, and can't be saved.

    Args:
        model: What `to_pymc` returned, with whatever has been added to it.
        idata: What `pm.sample` returned for it, or the same read from a file.
        name: What tables call it. By default the model's name and that of the predictor function.
        tune: For refits, which `compare` and exact leave-one-out make. They have as many draws and chains
            as `idata`.
        target_accept: The acceptance rate of refits.
        seed: Fixes refits and replications.
        **pymc_options: Further options of `pm.sample`, for refits.

    Returns:
        The posterior. Its summary and `idata` hold your variables too.
    """
    from bayesbt.bayes.pymc_bridge.extended import posterior_from

    return posterior_from(
        model, idata, name, tune=tune, target_accept=target_accept, seed=seed, pymc_options=pymc_options
    )


def set_matches(model: pymc.Model, matches: Any) -> None:
    """Put other matches into a model from `to_pymc`, for `pm.sample_posterior_predictive`.

    It sets every `pm.Data` of the matches. Scalings stay as they were learnt.

    Args:
        model: What `to_pymc` returned.
        matches: A table, a file or a data set's name, with only teams and levels that the model has. Rows
            without a result get a weight of 0.
    """
    from bayesbt.bayes.pymc_bridge import model as bridge
    from bayesbt.data import read_matches

    bridge.set_matches(model, read_matches(matches))
