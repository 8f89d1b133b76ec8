"""Where the mode and the posterior disagree."""

from collections.abc import Iterator

import numpy as np

from bayesbt.bayes.tiers import Clusters
from bayesbt.bayes.tiers.clusters import BALL
from bayesbt.display.report.findings.effects import is_clear
from bayesbt.display.report.study import Analysis
from bayesbt.display.wording import chance, counted, number, series
from bayesbt.penalized.clusters import cluster_numbers
from bayesbt.penalized.mode import Mode
from bayesbt.plots.terms import STRENGTHS, aligned, effect_table, estimates, name_of
from bayesbt.results.fit import Fit
from bayesbt.results.intervals import INTERVAL

# The posterior contradicts a tie or a split once it gives it less than this chance.
_UNLIKELY = 0.25


def findings(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Clusters, selected covariates and values, if there are both fits."""
    mode, posterior = analysis.mode, analysis.posterior
    if not (mode and posterior):
        return
    sentences: list[str] = []
    other = []
    for block in mode.layout.team_blocks if mode._is_shrunk else ():
        if block.term.fused and (clusters := analysis.clusters.get(block.name)):
            count = len(mode.clusters(block.name).partition)
            if block.kind in STRENGTHS:
                sentences.append(" ".join(_tiers(mode, clusters)))
            elif clusters.verdict.kind in ("tiers", "equal") and count != len(clusters.partition):
                other.append(
                    f"{name_of(mode.layout, block.name)} ({count} against {len(clusters.partition)})"
                )
    if other:
        sentences.append(
            f"The lasso and the posterior count different numbers of clusters in {series(other)}."
        )
    yield (
        "Mode and posterior",
        "\n".join([*filter(None, sentences), *_selection(mode, posterior), _values(mode, posterior)]),
    )


def _tiers(mode: Mode, clusters: Clusters) -> Iterator[str]:
    term, partition = clusters.term, mode.clusters(clusters.term).partition
    if clusters.verdict.kind != "tiers":
        if len(partition) > 1:
            yield f"The lasso has {len(partition)} clusters of {term}, but there is no evidence of tiers."
        return
    if (distance := clusters.distance(partition)) < 1e-9:
        yield f"Both find the same tiers of {term}."
        return
    place = "inside" if distance <= clusters.ball().radius + 1e-9 else "outside"
    yield (
        f"The lasso has {counted(len(partition), 'cluster')} of {term} where the posterior has "
        f"{len(clusters.partition)}. Its grouping lies {place} the posterior's {BALL:.0%} credible set."
    )
    labels = cluster_numbers(mode.values[term][0])
    tied = labels[:, None] == labels
    support = np.where(tied, clusters.together, 1 - clusters.together)
    first, second = np.unravel_index(support.argmin(), support.shape)
    if support.min() < _UNLIKELY:
        step = "tie" if tied[first, second] else "separate"
        yield (
            f"Its most doubtful step is to {step} {clusters.teams[first]} and {clusters.teams[second]}, "
            f"whose chance of a tie is {chance(clusters.together[first, second])}."
        )


def _selection(mode: Mode, posterior: Fit) -> Iterator[str]:
    sparse = [block.name for block in mode.layout.blocks if block.term.lasso and block.kind == "covariate"]
    table = effect_table(posterior)
    clear = is_clear(table).groupby(table["term"]).any()
    terms = [term for term in sparse if term in clear] if mode._is_shrunk else []
    kept = {term: mode.values[term].any() for term in terms}
    if dropped := [term for term in terms if clear[term] and not kept[term]]:
        yield f"The lasso drops {series(dropped)}, where the posterior sees a clear effect."
    if doubtful := [term for term in terms if kept[term] and not clear[term]]:
        yield f"The lasso keeps {series(doubtful)}, where the posterior sees no clear overall effect."
    if terms and not dropped and not doubtful:
        yield "Both pick out the same covariates."


def _values(mode: Mode, posterior: Fit) -> str:
    values, (mean, lower, upper) = aligned(mode, posterior), estimates(posterior)
    outside, count = (values < lower) | (values > upper), int(np.isfinite(values).sum())
    if not outside.any():
        return f"Every value of the mode lies within the posterior's {INTERVAL:.0%} interval."
    worst = np.where(outside, np.abs(values - mean) / (upper - lower), 0).argmax()
    term, label = posterior.layout.names()[worst]
    name = name_of(posterior.layout, term)
    if label:
        name += f" for {label}"
    return (
        f"Of the mode's {count:,} values, {counted(outside.sum(), 'lies', 'lie')} outside the posterior's "
        f"{INTERVAL:.0%} intervals. Furthest out is {name}, at {number(values[worst])} against a mean of "
        f"{number(mean[worst])}."
    )
