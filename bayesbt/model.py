"""The model that users hold: one description, fitted two ways."""

import json
from typing import TYPE_CHECKING, Any, Self

import msgspec

from bayesbt import bayes, penalized
from bayesbt._runtime.files import PathLike
from bayesbt.errors import InputError, unknown
from bayesbt.spec import ModelSpec
from bayesbt.spec.model_files import read_model
from bayesbt.spec.toml import checked

if TYPE_CHECKING:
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

    fit = penalized.fit
    forward = penalized.forward
    sample = bayes.sample
    sample_prior = bayes.sample_prior
    to_pymc = bayes.to_pymc

    def recipe(self, method: str = "map", **options: Any) -> "Recipe":
        """The model with an engine, `map` or `bayes`, and that engine's options: what `compare` refits.

        Args:
            method: `map` for the mode, or `bayes` for the posterior.
            **options: Those of `fit` or of `sample`.

        Returns:
            A function of training matches that can be sent to another process.
        """
        if method not in (engines := {"map": penalized, "bayes": bayes}):
            raise unknown("method", method, engines)
        return engines[method].recipe(self, **options)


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
    return Model(**read_model(name_or_path))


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
        from bayesbt.penalized.mode import Mode as kind
    else:
        from bayesbt.bayes.posterior import Posterior as kind
    try:
        return kind._from_tree(tree, layout)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from error
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged: its options can't be read ({error}).") from error
