"""A mode as `bayesbt fit` prints it: the estimates first, then how they were chosen."""

import textwrap

import pandas as pd

from bayesbt.design import Block
from bayesbt.display.tables import print_table
from bayesbt.display.wording import allowing_for, interval_name
from bayesbt.penalized.bootstrap import Bootstrap
from bayesbt.penalized.mode import Mode
from bayesbt.results.rating_settings import settings_text, with_home_advantages

_LINE_WIDTH = 100
_LABEL_WIDTH = 60
# A term that isn't by team is left to --json if it has more values than this.
_MOST_LEVELS_SHOWN = 60
_CRITERIA = {"cv": "cross-validation", "loo": "leave-one-out", "aic": "AIC", "bic": "BIC"}


def print_mode(
    mode: Mode,
    selected: Mode,
    resampled: Bootstrap | None,
    *,
    data_units: bool,
    level: float,
    show_path: bool,
) -> None:
    """Print a mode.

    Args:
        mode: The fit to show.
        selected: The same, or the fit of which it is the refit.
        resampled: Its bootstrap, which then gives the table.
        data_units: Show effects per unit of a covariate.
        level: That of the intervals.
        show_path: Add a row for each λ.
    """
    if mode._is_shrunk and not resampled:  # Its rows are clusters, whose teams have intervals of their own.
        table = mode.estimates(data_units)
        table.attrs["level"] = level
        table = with_home_advantages(table, mode.values)
    else:
        table = (resampled or mode).summary(data_units=data_units, level=level).dropna(axis=1, how="all")
    title = "Estimates"
    if "lower" in table:
        title += f", standard errors and {interval_name(level)}"
        title += allowing_for((resampled or mode).judges, selection=mode._after_selection)
    print(repr(mode), *_kept_covariates(mode), *([repr(resampled)] if resampled else []), "", sep="\n")
    if settings := settings_text(mode.values):
        print(settings, end="\n\n")
    print_table(_readable(mode, table), title)

    if any(block.term.random and block.term.sd is None for block in mode.layout.blocks):
        sds = mode.sd_summary(level)
        title = f"Sds of the random terms, with {interval_name(level)} where they are estimated"
        print_table(sds.assign(term=sds["term"].map(mode.layout.spoken)), title)
    if selected.steps is not None:
        print_table(selected.steps, f"Forward selection at α = {selected.recipe.alpha:g}")
    if show_path:
        path = selected.path.table().rename(columns={"lam": "λ"})
        path["residual"] = path["residual"].map("{:.0e}".format)
        path[""] = ["← chosen" if row == selected.row else "" for row in range(len(path))]
        print_table(path, "Path", digits=4)
    for remark in _remarks(mode, selected, data_units, show_path):
        print(remark)


def _kept_covariates(mode: Mode) -> list[str]:
    """The lines that say which covariates a lasso or forward selection kept. Empty if it had no choice."""
    candidates = [block.name for block in mode.layout.blocks if block.scaling and block.term.lasso]
    if not candidates:
        return []
    kept = [name for name in candidates if mode.values[name].any()]
    sentence = f"Covariates kept, of {len(candidates)}: {', '.join(kept) or 'none'}."
    return textwrap.wrap(sentence, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def _readable(mode: Mode, table: pd.DataFrame) -> pd.DataFrame:
    """The terms that fit on a page, with the highest team first. Without intervals, a row per cluster."""
    blocks, parts = {block.name: block for block in mode.layout.blocks}, []
    for term, rows in table.groupby("term", sort=False):
        block = blocks.get(str(term))
        if block and _is_too_long(block):
            continue
        if block and block.by_team and not block.walk:
            has_ties = block.term.sparse and "lower" not in rows
            if has_ties or mode.sds.get(block.name) == 0:
                rows = _row_for_each_cluster(mode, block, rows)
            else:
                rows = rows.sort_values("estimate", ascending=False, kind="stable")
        parts.append(rows)
    result = pd.concat(parts, ignore_index=True) if parts else table.iloc[:0]
    if "se" in result:
        result.loc[result["se"] == 0, ["se", "lower", "upper"]] = None
    return result.assign(term=result["term"].map(mode.layout.spoken))


def _row_for_each_cluster(mode: Mode, block: Block, rows: pd.DataFrame) -> pd.DataFrame:
    """Long lists of teams run on in further rows, which have no numbers."""
    partition, by_team = mode.clusters(block.name).partition, rows.set_index("label")
    records = []
    for teams in partition:
        # Non-breaking spaces keep each name on one line.
        names = ", ".join(team.replace(" ", "\N{NBSP}") for team in teams) if len(partition) > 1 else "all"
        lines = textwrap.wrap(names, _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)
        first, *further = (line.replace("\N{NBSP}", " ") for line in lines)
        records.append({**by_team.loc[teams[0]].to_dict(), "label": first})
        records += [{"term": "", "label": line} for line in further]
    return pd.DataFrame(records, columns=rows.columns)


def _is_too_long(block: Block) -> bool:
    return bool(block.walk) or (not block.by_team and block.size > _MOST_LEVELS_SHOWN)


def _remarks(mode: Mode, selected: Mode, data_units: bool, show_path: bool) -> list[str]:
    """How λ was chosen, the units, and what the table leaves out."""
    remarks, options = [], selected.recipe.options
    if len(selected.path) > 1 and selected.path.has_penalty:
        how = _CRITERIA[options.select]
        if selected.path.validation:
            how += f" (rule: {'one-se' if options.one_se else mode.layout.spec.lam_rule})"
        hint = "" if show_path else " --path lists them."
        remarks.append(f"λ = {selected.lam:.4g} was chosen among {len(selected.path)} by {how}.{hint}")
    if mode.layout.spec.covariates:
        remarks.append(
            f"Effects of the {mode.layout.spec.timing} covariates are per {'unit' if data_units else 'sd'}."
        )
    if mode.layout.spec.variance == "quasi":
        remarks.append(f"The dispersion is {mode.dispersion:.3f}.")
    for block in filter(_is_too_long, mode.layout.blocks):
        remarks.append(f"--json has the {block.size:,} values of {block.name}.")
    return [*remarks, str(mode.layout.rows)] if mode.layout.rows else remarks
