"""The columns within whose levels a fit allows contests to be dependent.

A *judge* is a level of `subject`, or of any column that the model's `cluster` key names. Statisticians say
"cluster", a word that this package keeps for teams that share a value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from bayesbt._runtime.notes import note
from bayesbt.design import Contests, Layout
from bayesbt.errors import InputError
from bayesbt.spec import ModelSpec
from bayesbt.spec.terms import TEAM

_FEW_JUDGES = 10


def clustered_by(spec: ModelSpec, cluster: str | Sequence[str] | None) -> ModelSpec:
    """The model with this as its `cluster`. None leaves its own."""
    if cluster is None:
        return spec
    columns = (cluster,) if isinstance(cluster, str) or not isinstance(cluster, Sequence) else tuple(cluster)
    are_names = all(isinstance(column, str) for column in columns)
    if not (are_names and (len(columns) == 1 or (len(columns) == 2 and "none" not in columns))):
        raise InputError(f'cluster must name one column, two columns, or "none", not {cluster!r}.')
    return msgspec.structs.replace(spec, cluster=columns[0] if len(columns) == 1 else columns)


def judges_in(contests: Contests) -> dict[str, np.ndarray]:
    """Each contest's judge, for the columns with several judges of whom at least one has several contests."""
    found = {}
    for column, judge in contests.judges.items():
        contests_of_judge = np.bincount(judge)
        repeats = contests_of_judge.max() > 1 or contests.weight.max() > 1
        if np.count_nonzero(contests_of_judge) > 1 and repeats:
            found[column] = judge
    return found


def judge_columns(layout: Layout, contests: Contests) -> dict[str, np.ndarray]:
    """The columns of `judges_in` that need an allowance.

    A column needs none if the model gives each of its levels a random taste for each team.
    """
    modelled = [set(block.index.by) for block in layout.blocks if block.term.random and not block.scaling]
    return {column: judge for column, judge in judges_in(contests).items() if {column, TEAM} not in modelled}


def count_judges(judges: Mapping[str, np.ndarray]) -> dict[str, int]:
    """The number of judges in each column."""
    return {column: int(np.count_nonzero(np.bincount(judge))) for column, judge in judges.items()}


def with_note_on_few_judges(layout: Layout, contests: Contests) -> Layout:
    """The layout, which also says why intervals are wide when they rest on a handful of judges."""
    texts = [
        f"The column {column} has only {count} levels, so intervals that hold for others like them are wide. "
        f'To describe these {count} alone, use --cluster none (cluster="none").'
        for column, count in count_judges(judge_columns(layout, contests)).items()
        if count < _FEW_JUDGES
    ]
    note(*texts)
    return replace(layout, notes=(*layout.notes, *texts)) if texts else layout
