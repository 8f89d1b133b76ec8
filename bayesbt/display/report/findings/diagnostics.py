"""Whether the sampler can be trusted, and what else limits the results."""

from collections.abc import Iterator

from bayesbt.data import Meaning
from bayesbt.display.report.study import Analysis, Study
from bayesbt.display.wording import counted, series
from bayesbt.plots.terms import name_of


def alarms(study: Study) -> Iterator[str]:
    """Each check that failed."""
    for analysis in study.analyses:
        if analysis.posterior and not analysis.posterior.converged:
            diagnostics = analysis.posterior.diagnostics
            advice = "Sample with a higher target_accept" if diagnostics.divergences else "Ask for more draws"
            yield (
                f"The sampler failed its checks for {analysis.name}: {'; '.join(diagnostics.problems)}. "
                f"Don't rely on its intervals, chances or scores. {advice}."
            )
        if failed := [
            name_of(analysis.layout, t) for t, found in analysis.clusters.items() if not found.converged
        ]:
            yield (
                f"The clusters of {series(failed)} in {analysis.name} are unreliable. "
                "Raise draws in the model's [partitions] table."
            )
    for comparison in study.comparisons:
        for each in comparison.forecasters:
            # Under leave-one-out the only fit is the posterior itself.
            if each.unconverged and comparison.scheme != "loo":
                refits = counted(each.unconverged, "refit")
                yield f"{refits} of {each.name} failed the checks, so its scores may be off."


def sampler(analysis: Analysis) -> Iterator[str]:
    """The figures of a run that passed."""
    if analysis.posterior and analysis.posterior.converged:
        found, nouns = analysis.posterior.diagnostics, analysis.nouns
        swaying = counted(found.high_pareto_k, f"{nouns.match} sways", f"{nouns.matches} sway")
        yield (
            f"The chains pass their checks: R-hat is at most {found.max_rhat:.3f}, the bulk effective "
            f"sample size at least {found.min_ess_bulk:,.0f}, and no step diverged. "
            f"{swaying if found.high_pareto_k else f'No single {nouns.match} sways'} the fit "
            f"(Pareto k up to {found.max_pareto_k:.2f})."
        )


def cautions(study: Study) -> list[str]:
    """What was left out of the data or a model, and what the data can't determine. Each is said once."""
    meaning = Meaning.of(study.data.table) if study.data else Meaning()
    notes = of_data = [*meaning.notes, *meaning.odds_notes]
    for analysis in study.analyses:
        own = list(analysis.fit.notes)
        if analysis.mode and analysis.posterior:
            own += [f"The mode: {note}" for note in analysis.mode.notes if note not in own]
        if (rows := analysis.layout.rows) and rows.counted < rows.total:
            own.insert(0, str(rows))
        prefix = f"{analysis.name}: " if study.has_several_models else ""
        notes = [*notes, *(prefix + note for note in own if note not in of_data)]
    return list(dict.fromkeys(notes))
