"""Rank, cluster and forecast from paired contests: one model, fitted as an exact mode and as a posterior."""

from importlib import import_module
from typing import Any

# Where each public name lives. They load on first use, so that a command imports only what it needs.
_HOMES = {
    "ConvergenceError": "errors",
    "InputError": "errors",
    "inspect_matches": "data",
    "read_matches": "data",
    "simulated_league": "data.simulated",
    "Covariates": "spec",
    "Effect": "spec",
    "Newcomers": "spec",
    "Kind": "spec",
    "Part": "spec",
    "Ratings": "spec",
    "Source": "spec",
    "Stake": "spec",
    "PartitionPrior": "spec",
    "Priors": "spec",
    "TeamTerm": "spec",
    "Term": "spec",
    "Model": "model",
    "load_fit": "model",
    "load_model": "model",
    "Mode": "penalized",
    "Posterior": "bayes",
    "compare_elpd": "bayes",
    "from_pymc": "bayes",
    "compare": "evaluation",
    "Report": "display.report",
    "make_report": "display.report",
    "Season": "competition.season",
    "season": "competition.season",
    "load_tournament": "competition.formats.loading",
    "simulate": "competition.simulation.monte_carlo",
    "single_course": "competition.simulation.single_course",
    "standings": "competition.standings.result",
}
_MODULES = {"datasets": "datasets", "plots": "plots"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"bayesbt.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"bayesbt.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'bayesbt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
