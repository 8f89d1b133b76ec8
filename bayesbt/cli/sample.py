"""`bayesbt sample`."""

import json
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bayesbt.bayes.options import Backend, SamplerName
from bayesbt.bayes.sampling import DEFAULTS
from bayesbt.cli.options import (
    AsJson,
    Before,
    Cluster,
    Data,
    DataUnits,
    Level,
    ModelName,
    SaveTo,
    Seed,
    reads_data,
)
from bayesbt.cli.output import print_json
from bayesbt.errors import ConvergenceError, InputError, listing
from bayesbt.results.intervals import INTERVAL, tails

_SAMPLER = "The sampler"


@reads_data
def sample(
    data: Data,
    model: ModelName,
    lam: Annotated[float | None, Option(help="Fix λ. By default the scales 1/λ are learnt.")] = None,
    out: SaveTo = None,
    arviz: Annotated[
        Path | None, Option(help="Also write a NetCDF file for ArviZ, with log-likelihoods and replications.")
    ] = None,
    sensitivity: Annotated[
        bool, Option("--sensitivity", help="Also say how much the priors matter.")
    ] = False,
    cluster: Cluster = None,
    level: Level = INTERVAL,
    before: Before = None,
    data_units: DataUnits = False,
    draws: Annotated[
        int | None, Option(help="Draws in each chain. Default: 1,000, or more.", rich_help_panel=_SAMPLER)
    ] = None,
    tune: Annotated[
        int | None, Option(help="Tuning steps. Default: 400, or 150 for split HMC.", rich_help_panel=_SAMPLER)
    ] = None,
    chains: Annotated[int, Option(help="The number of chains.", rich_help_panel=_SAMPLER)] = DEFAULTS[
        "chains"
    ],
    sampler: Annotated[SamplerName, Option(help="Both are exact.", rich_help_panel=_SAMPLER)] = DEFAULTS[
        "sampler"
    ],
    target_accept: Annotated[float, Option(help="The acceptance rate.", rich_help_panel=_SAMPLER)] = DEFAULTS[
        "target_accept"
    ],
    retries: Annotated[int, Option(help="Further runs, if one fails.", rich_help_panel=_SAMPLER)] = DEFAULTS[
        "retries"
    ],
    jobs: Annotated[int | None, Option(help="Cores. Default: all.", rich_help_panel=_SAMPLER)] = None,
    backend: Annotated[
        Backend, Option(help="pymc samples by pm.sample.", rich_help_panel=_SAMPLER)
    ] = DEFAULTS["backend"],
    pymc_option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="An option of pm.sample. Repeat it.", rich_help_panel=_SAMPLER),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Sample a model's posterior, and say whether there are tiers. Exits with 3 if the checks fail.

    Example: `bayesbt sample bundesliga-2015 --model tiers --out fit.nc`
    """
    from bayesbt.data import last_date
    from bayesbt.display.posterior_text import print_posterior
    from bayesbt.model import load_model

    tails(level)  # refuses an impossible level before the work starts
    if out and arviz and out.resolve() == arviz.resolve():
        raise InputError("--out and --arviz name the same file.")
    chosen, matches = load_model(model), data.read(before)
    posterior = chosen.sample(
        matches,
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
        backend=backend,
        **dict(map(_name_and_value, pymc_option or ())),
    )
    spoken = posterior.layout.spoken
    unsettled = [spoken(term) for term, clusters in posterior.all_clusters.items() if not clusters.converged]
    failures = [] if posterior.converged else [posterior.diagnostics.verdict]
    if unsettled:
        failures.append(f"NOT CONVERGED: the clusters of {listing(unsettled)} are unreliable.")
    if out:
        posterior.save(out)
    if arviz:
        posterior.export_arviz(arviz)
    if as_json:
        more = {"sensitivity": posterior.sensitivity().to_dict("records")} if sensitivity else {}
        facts = {"converged": not failures, "last_date": last_date(matches)}
        print_json(posterior.to_dict(data_units=data_units, level=level) | facts | more)
    else:
        print(*failures, posterior._title, "", sep="\n")
        print_posterior(posterior, data_units=data_units, level=level, sensitivity=sensitivity)
    if failures:
        raise ConvergenceError(" ".join(failures))


def _name_and_value(option: str) -> tuple[str, Any]:
    """A `--pymc-option`, whose value is JSON or else text."""
    name, equals, text = option.partition("=")
    if not equals:
        raise InputError(f"Write --pymc-option as NAME=VALUE, such as nuts_sampler=pymc, not {option!r}.")
    if name in (*signature(sample).parameters, "matches", "progress"):
        raise InputError(f"{name} is an option of sample itself, not one for --pymc-option.")
    try:
        return name, json.loads(text.lower() if text in ("True", "False") else text)
    except json.JSONDecodeError:
        return name, text
