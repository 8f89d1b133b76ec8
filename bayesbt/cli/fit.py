"""`bayesbt fit`."""

from typing import Annotated, Any, Literal

from typer import Option

from bayesbt.cli.options import (
    AsJson,
    Before,
    Cluster,
    Data,
    DataUnits,
    Jobs,
    Level,
    ModelName,
    SaveTo,
    Scheduler,
    Seed,
    reads_data,
)
from bayesbt.cli.output import print_json
from bayesbt.errors import InputError
from bayesbt.penalized.fitting import DEFAULTS
from bayesbt.penalized.options import Score, Select
from bayesbt.results.intervals import INTERVAL, tails

_CHOICE, _UNCERTAINTY = "Choosing λ", "Uncertainty"


@reads_data
def fit(
    data: Data,
    model: ModelName,
    lam: Annotated[
        list[float] | None,
        Option(
            min=0,
            help=f"A λ. Repeat for more. Default: a path of {DEFAULTS['path_length']}.",
            rich_help_panel=_CHOICE,
        ),
    ] = None,
    select: Annotated[Select, Option(help="What chooses λ.", rich_help_panel=_CHOICE)] = DEFAULTS["select"],
    folds: Annotated[
        int, Option(min=2, help="Folds of cross-validation.", rich_help_panel=_CHOICE)
    ] = DEFAULTS["folds"],
    score: Annotated[Score, Option(help="The held-out score.", rich_help_panel=_CHOICE)] = DEFAULTS["score"],
    lam_rule: Annotated[
        Literal["cautious", "best", "one-se"] | None,
        Option(help="Which cross-validated λ to take. Default: the model's rule.", rich_help_panel=_CHOICE),
    ] = None,
    one_se: Annotated[
        bool,
        Option("--one-se", help="Take the largest λ within one SE of the best.", rich_help_panel=_CHOICE),
    ] = False,
    show_path: Annotated[
        bool, Option("--path", help="Also print every λ with its scores.", rich_help_panel=_CHOICE)
    ] = False,
    forward: Annotated[
        float | None,
        Option(
            metavar="ALPHA", help="Select by forward tests at this level, not by λ.", rich_help_panel=_CHOICE
        ),
    ] = None,
    refit: Annotated[
        bool,
        Option(
            "--refit", help="Refit the selected terms and clusters without λ.", rich_help_panel=_UNCERTAINTY
        ),
    ] = False,
    bootstrap: Annotated[
        int, Option(min=0, help="The number of resamples.", rich_help_panel=_UNCERTAINTY)
    ] = 0,
    by: Annotated[
        Literal["match", "subject"] | None,
        Option(help="What to resample. Default: as --cluster.", rich_help_panel=_UNCERTAINTY),
    ] = None,
    retune: Annotated[
        bool, Option("--retune", help="Choose λ again in each resample.", rich_help_panel=_UNCERTAINTY)
    ] = False,
    cluster: Cluster = None,
    level: Level = INTERVAL,
    before: Before = None,
    data_units: DataUnits = False,
    out: SaveTo = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model as an exact penalised mode, and print its estimates.

    Example: `bayesbt fit bundesliga-2015 --model tiers --out fit.nc`
    """
    from bayesbt.data import last_date
    from bayesbt.display.mode_text import print_mode
    from bayesbt.model import load_model

    tails(level)  # refuses an impossible level before the work starts
    choice: dict[str, Any] = {
        "lam": lam or None,
        "select": select,
        "folds": folds,
        "score": score,
        "one_se": one_se,
    }
    if forward is not None and (lam_rule or any(value != DEFAULTS[name] for name, value in choice.items())):
        raise InputError("--forward selects by tests, so it can't be combined with options that choose λ.")
    chosen_model, matches = load_model(model), data.read(before)
    if lam_rule:
        chosen_model = chosen_model.replace(lam_rule=lam_rule)
    if forward is not None:
        selected = chosen_model.forward(matches, forward, cluster=cluster)
    else:
        selected = chosen_model.fit(
            matches,
            **choice,
            cluster=cluster,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    mode = selected.unpenalized() if refit else selected
    if out:
        mode.save(out)
    resampled = None
    if bootstrap:
        resampled = mode.bootstrap(bootstrap, by=by, retune=retune, seed=seed, jobs=jobs, scheduler=scheduler)
    if not as_json:
        print_mode(mode, selected, resampled, data_units=data_units, level=level, show_path=show_path)
        return
    result = selected.to_dict(data_units=data_units, level=level) | {"last_date": last_date(matches)}
    if refit:
        refit_result = mode.to_dict(data_units=data_units, level=level)
        result |= {"refit": refit_result["selected"], "judges": refit_result["judges"]}
    if resampled:
        result["bootstrap"] = resampled.to_dict(data_units=data_units, level=level)
    print_json(result)
