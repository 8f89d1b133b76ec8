"""Whatever a user passes as a model, in one form: a name, a recipe and the matches that it can use."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import pandas as pd
from msgspec.structs import replace as replace_fields

from bayesbt.design import Contests, prepare
from bayesbt.errors import ConvergenceError, InputError
from bayesbt.model import Model, load_model
from bayesbt.results.fit import Fit, Recipe

ODDS_NAME = "odds"


@runtime_checkable
class ReadsMoreColumns(Protocol):
    """A recipe that reads columns which its model file doesn't name, as a model extended in PyMC does."""

    def with_own_columns(self, contests: Contests, table: pd.DataFrame) -> Contests:
        """The matches with those columns of their table."""


@dataclass(frozen=True)
class Entrant:
    """A forecaster. `fit` is the one that the user passed, if any."""

    name: str
    recipe: Recipe
    fit: Fit | None = None

    @property
    def method(self) -> str:
        """The engine: `map` or `bayes`."""
        return self.recipe.method

    @property
    def timing(self) -> str:
        """`pre-match` or `post-match`."""
        return self.recipe.spec.timing

    def contests(self, matches: pd.DataFrame) -> Contests:
        """The matches that it can use, checked as for a fit."""
        with blamed_on(self.name):
            # The checks need no learnt settings, and each refit learns its own.
            spec = self.recipe.spec
            unlearnt = tuple(replace_fields(each, learn=False, linked=False) for each in spec.ratings)
            contests = prepare(replace_fields(spec, ratings=unlearnt), matches)[0]
            if self.method == "bayes":
                contests = contests.fingerprinted(matches)
            if isinstance(self.recipe, ReadsMoreColumns):
                return self.recipe.with_own_columns(contests, matches)
            return contests


def enter(models: Any, method: str | Sequence[str], seed: int) -> list[Entrant]:
    """An entrant for each fit and recipe, and for each model by each method. No two share name and method."""
    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        named = [(None, model) for model in (models if isinstance(models, list | tuple) else [models])]
    methods = list(dict.fromkeys([method] if isinstance(method, str) else method))
    if not named or not methods:
        raise InputError("There is nothing to compare: give at least one model and one method.")
    entrants: list[Entrant] = []
    for given_name, model in named:
        for recipe in _recipes(model, methods, seed):
            taken = (each.name for each in entrants if each.method == recipe.method)
            name = free_name(recipe.spec.name if given_name is None else given_name, taken)
            entrants.append(Entrant(name, recipe, model if isinstance(model, Fit) else None))
    return entrants


def free_name(wanted: object, taken: Iterable[str]) -> str:
    """The name itself or, if it is taken or is that of the odds, the first free `name (2)`, `name (3)`…"""
    taken, name, copy = {ODDS_NAME, *taken}, str(wanted), 1
    while name in taken:
        copy += 1
        name = f"{wanted} ({copy})"
    return name


def _recipes(model: Any, methods: list[str], seed: int) -> list[Recipe]:
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    if isinstance(model, Model):
        return [model.recipe(method, seed=seed) for method in methods]
    if isinstance(model, Fit):
        return [model.recipe]
    if callable(model) and hasattr(model, "spec"):
        return [model]
    raise InputError(f"Can't compare a {type(model).__name__}: give models, their names, recipes or fits.")


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Say in an error's message which of many fits it came from."""
    try:
        yield
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"{what}: {error}") from error
