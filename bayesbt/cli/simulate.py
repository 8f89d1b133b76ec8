"""`bayesbt simulate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bayesbt._runtime.notes import note
from bayesbt.cli.options import AsJson, Data, SavedFit, Seed, Teams
from bayesbt.cli.output import print_json
from bayesbt.errors import InputError

_PLAYED = "Results so far, and fixtures"


def simulate(
    fit: SavedFit,
    tournament: Annotated[
        str | None, Option(metavar="FILE|NAME", help="A format file, or a name such as euro-2024.")
    ] = None,
    teams: Teams = None,
    played: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Results that stay fixed. Repeat for more.", rich_help_panel=_PLAYED),
    ] = None,
    fixtures: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Pairings to play in place of a round robin.", rich_help_panel=_PLAYED),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=YOURS", help="Map a column of the results.", rich_help_panel=_PLAYED),
    ] = None,
    aliases: Annotated[
        str | None, Option(help="A table of the results' other spellings.", rich_help_panel=_PLAYED)
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        Option(help="How to read 01/02/2019.", rich_help_panel=_PLAYED),
    ] = None,
    runs: Annotated[int, Option(min=1, help="The number of simulated tournaments.")] = 100_000,
    course: Annotated[
        Literal["a", "b"] | None,
        Option(help="Give one course instead: by modal scores (a) or rounded expected differences (b)."),
    ] = None,
    tie_order: Annotated[
        list[str] | None, Option(metavar="TEAM", help="Teams level on every rule, best first. Repeat.")
    ] = None,
    newcomer: Annotated[
        list[str] | None, Option(metavar="TEAM", help="A team that the fit hasn't seen. Repeat for more.")
    ] = None,
    out: Annotated[Path | None, Option(help="Also write the chances, or a course's matches, as CSV.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Each team's chances in a tournament, or in the rest of a season, from a saved fit.

    Example: `bayesbt simulate fit.nc --tournament world-cup-2026`
    """
    import pandas as pd

    from bayesbt.competition.formats.loading import load_tournament
    from bayesbt.competition.simulation import monte_carlo
    from bayesbt.competition.simulation.result import Simulation
    from bayesbt.competition.simulation.single_course import single_course
    from bayesbt.competition.standings.result import Course
    from bayesbt.data import write_csv
    from bayesbt.display.tables import print_table
    from bayesbt.model import load_fit

    if not tournament and not fixtures:
        raise InputError(
            "Say what to play: a format with --tournament, or a list of pairings with --fixtures."
        )
    given = load_tournament(tournament or "fixture-list")
    plan = load_tournament(
        given, tie_order=tie_order or given.tie_order, newcomers=(*given.newcomers, *(newcomer or ()))
    )
    data = Data(played or [], column=column, aliases=aliases, dates=dates)
    results = data.read() if played else None
    pairings = data.read_fixtures(fixtures) if fixtures else None
    fitted = load_fit(fit)
    note(*fitted.notes)
    result: Course | Simulation
    if course:
        result = single_course(
            fitted, plan, course, teams=teams, played=results, fixtures=pairings, seed=seed
        )
        rows = pd.concat([result.scores, result.bracket])
        shown = {
            f"{result.title}, by method ({course})": result.scores,
            "Tables": result.tables,
            "Across the groups": result.best,
            "Knockout": result.bracket,
        }
    else:
        result = monte_carlo.simulate(
            fitted, plan, teams=teams, played=results, fixtures=pairings, runs=runs, seed=seed
        )
        rows = result.table
        chances = result.chances().rename(columns=lambda stage: stage.replace("place ", ""))
        title = f"{result.title}: {runs:,} runs, Monte Carlo errors up to {rows['mc_error'].max():.4f}"
        if result.points.any():
            chances.insert(0, "points", result.points)
        shown = {title: chances.reset_index()}
    if out:
        write_csv(rows, out)
    if as_json:
        print_json(result.to_dict())
        return
    for title, table in shown.items():
        if len(table):
            print_table(table, title)
