"""The model that users hold: one description, fitted two ways."""

import json
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec

from bayesbt._runtime.files import PathLike, shipped_models
from bayesbt.data import read_matches
from bayesbt.errors import InputError, unknown
from bayesbt.spec import ModelSpec
from bayesbt.spec.toml import checked, decode_toml, read_named

if TYPE_CHECKING:
    import pymc
    from xarray import DataTree

    from bayesbt.bayes import Posterior
    from bayesbt.bayes.options import Backend, SamplerName
    from bayesbt.bayes.pymc_bridge.data import PredictorFunction
    from bayesbt.penalized import Mode
    from bayesbt.penalized.options import Lams
    from bayesbt.results.fit import Fit, Recipe


class Model(ModelSpec, frozen=True, kw_only=True):
    """A model, with the keys of a model file as its arguments.

    Each method takes matches as a table, a file or a data set's name. `ModelSpec` describes each argument.

    Examples:
        >>> import bayesbt as bt
        >>> model = bt.Model(home=bt.Term(), ability=bt.TeamTerm(penalty="fused"))
        >>> model.replace(name="tiers") == bt.load_model("tiers")
        True
    """

    @property
    def spec(self) -> ModelSpec:
        """The description alone, checked as a model file's would be."""
        return checked(msgspec.to_builtins(self), ModelSpec)

    def replace(self, **changes: Any) -> Self:
        """The model with other values for some of its keys.

        Args:
            **changes: Keys of a model file. None removes a term.

        Returns:
            A new model, checked as a model file would be.

        Examples:
            >>> import bayesbt as bt
            >>> print(bt.load_model("tiers").replace(home=None).home)
            None
        """
        return checked(msgspec.to_builtins(self) | msgspec.to_builtins(changes), type(self))

    def fit(
        self,
        matches: Any,
        *,
        lam: "Lams" = None,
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
    ) -> "Mode":
        """Find the exact mode at each λ of a path, and choose one.

        Args:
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
        from bayesbt.penalized import fit

        return fit(
            self.spec,
            read_matches(matches),
            lam=lam,
            path_length=path_length,
            select=select,
            folds=folds,
            score=score,
            one_se=one_se,
            refit=refit,
            cluster=cluster,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )

    def forward(
        self, matches: Any, alpha: float = 0.05, *, cluster: str | Sequence[str] | None = None
    ) -> "Mode":
        """Select among the lasso and fused terms by forward deviance tests, and fit those without λ.

        Args:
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
        from bayesbt.penalized import forward

        return forward(self.spec, read_matches(matches), alpha, cluster=cluster)

    def sample(
        self,
        matches: Any,
        *,
        lam: float | None = None,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cluster: str | Sequence[str] | None = None,
        seed: int = 0,
        sampler: "SamplerName" = "auto",
        target_accept: float = 0.8,
        retries: int = 2,
        jobs: int | None = None,
        progress: bool | None = None,
        backend: "Backend" = "bayesbt",
        **pymc_options: Any,
    ) -> "Posterior":
        """Draw from the posterior by Markov chain Monte Carlo, and check the chains.

        A run passes with R-hat ≤ 1.01, bulk ESS ≥ 400 and no divergence. One that doesn't is made again
        with smaller steps or more draws. If the last fails too, a warning says so and `converged` is false.

        Args:
            matches: A table, a file or a data set's name.
            lam: Fixes λ, and keeps the model's adaptive weights. By default the scales 1/λ are learnt.
            draws: Kept draws in each chain. By default 1,000, and more if the chains need them.
            tune: Tuning steps in each chain. By default 400 for NUTS, and 150 for split HMC.
            chains: The number of chains.
            cluster: As for `fit`. The draws, the clusters and leave-one-out allow for it.
            seed: Fixes all randomness, whatever `jobs` is.
            sampler: `nuts`, `split-hmc`, or `auto` for split HMC where the posterior is close to a
                Gaussian. Both are exact.
            target_accept: The first run's acceptance rate.
            retries: The most further runs.
            jobs: The most cores to use. By default all.
            progress: False hides the progress of a long run, and True draws a bar even into a pipe.
            backend: `pymc` draws the same posterior through `pm.sample`, which takes longer.
            **pymc_options: Further options of `pm.sample`, such as `nuts_sampler`, for that backend.

        Returns:
            The posterior. Its `diagnostics` say which sampler ran, and how well.

        Examples:
            >>> import bayesbt as bt
            >>> posterior = bt.load_model("goals").sample(bt.simulated_league(teams=6), seed=1)
            >>> posterior.converged, posterior.values["attack"].shape
            (True, (4000, 6))
        """
        from bayesbt.bayes import sample

        return sample(
            self.spec,
            read_matches(matches),
            lam=lam,
            draws=draws,
            tune=tune,
            chains=chains,
            cluster=cluster,
            seed=seed,
            sampler=sampler,
            target_accept=target_accept,
            retries=retries,
            jobs=jobs,
            progress=progress,
            backend=backend,
            **pymc_options,
        )

    def sample_prior(self, matches: Any, **options: Any) -> "DataTree":
        """Draw from the prior, and predict the matches from those draws, before any fit.

        Args:
            matches: A table, a file or a data set's name.
            **options: Those of `sample`.

        Returns:
            ArviZ's groups `prior`, `prior_predictive` and `observed_data`.
        """
        from bayesbt.bayes import sample_prior

        return sample_prior(self.spec, matches, **options)

    def recipe(self, method: str = "map", **options: Any) -> "Recipe":
        """The model with an engine, `map` or `bayes`, and that engine's options: what `compare` refits.

        Args:
            method: `map` for the mode, or `bayes` for the posterior.
            **options: Those of `fit` or of `sample`.

        Returns:
            A function of training matches that can be sent to another process.
        """
        if method not in (engines := {"map": "penalized", "bayes": "bayes"}):
            raise unknown("method", method, engines)
        return import_module(f"bayesbt.{engines[method]}").recipe(self.spec, **options)

    def to_pymc(
        self,
        matches: Any,
        *,
        lam: float | None = None,
        predictor: "PredictorFunction | None" = None,
        cluster: str | Sequence[str] | None = None,
    ) -> "pymc.Model":
        """The posterior as a plain PyMC model, whose data are `pm.Data`. `from_pymc` is the way back.

        Args:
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
            [gaps, ability, fatigue]
        """
        from bayesbt.bayes import to_pymc

        return to_pymc(self.spec, read_matches(matches), lam, predictor=predictor, cluster=cluster)


def load_model(name_or_path: PathLike) -> Model:
    """A named model, or the model in a TOML file.

    Args:
        name_or_path: A name such as `tiers`, `goals` or `forecast`, or the path of a model file.

    Returns:
        The model, which is named after its file unless it has a `name`.

    Examples:
        >>> import bayesbt as bt
        >>> bt.load_model("goals").attack
        TeamTerm(penalty='random')
    """
    name, text = read_named(name_or_path, shipped_models(), "model")
    model = decode_toml(text, Model, str(name_or_path))
    return msgspec.structs.replace(model, name=name) if model.name == "model" else model


def load_fit(path: PathLike) -> "Fit":
    """A mode or a posterior, from the file that its `save` wrote.

    Args:
        path: A file of this or any earlier release. Opening it runs no code.

    Returns:
        A `Mode` or a `Posterior`, which forecasts exactly as the saved one did.

    Examples:
        >>> import bayesbt as bt
        >>> bt.load_model("goals").fit(bt.simulated_league(teams=3, seasons=4)).save("fit.nc")
        >>> bt.load_fit("fit.nc").teams
        ('Low 1', 'Middle 1', 'Top 1')
    """
    from bayesbt.storage.netcdf import read_tree

    tree, layout, method = read_tree(path)
    kind: type[Fit]
    if method == "map":
        from bayesbt.penalized import Mode as kind
    else:
        from bayesbt.bayes import Posterior as kind
    try:
        return kind.from_tree(tree, layout)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from error
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged: its options can't be read ({error}).") from error
