"""The three or four findings that open the page, each in a sentence or two."""

from collections.abc import Iterator

from bayesbt.display.report.findings import effects, scores, strengths
from bayesbt.display.report.study import Analysis, Study


def headlines(study: Study) -> Iterator[tuple[str, str]]:
    """The leader, the tiers, the effects and the scores. Each is of the first model that has it."""
    # Covariates are more of a finding than the home term that almost every model has.
    covariates_first = sorted(study.analyses, key=lambda analysis: not analysis.fit.layout.spec.covariates)
    for topic, headline, analyses in (
        ("Strongest", _leader, study.analyses),
        ("Tiers", _tiers, study.analyses),
        ("Effects", effects.headline, covariates_first),
    ):
        for analysis in analyses:
            if text := headline(analysis):
                yield topic, text if analysis is study.leading else f"In {analysis.name}: {text}"
                break
    if text := scores.headline(study):
        yield "Forecasts", text


def _leader(analysis: Analysis) -> str:
    return strengths.leader(analysis, analysis.ranking) if analysis.ranking else ""


def _tiers(analysis: Analysis) -> str:
    blocks = [block for block in strengths.lasting_strengths(analysis) if block.name in analysis.clusters]
    if len(blocks) == 1:
        return strengths.verdict(analysis, blocks[0])
    return " ".join(f"{block.name.capitalize()}: {strengths.verdict(analysis, block)}" for block in blocks)
