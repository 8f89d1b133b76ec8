import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

import bayesbt as bt


@pytest.mark.parametrize("seed", range(10))
def test_the_note_names_just_the_teams_that_run_away(seed):
    """Teams that have all beaten one another have finite differences. Those beyond them have not."""
    rng = np.random.default_rng(seed)
    core, unbeaten, winless = rng.integers(3, 6), rng.integers(1, 3), rng.integers(2)
    pairs = [(a, b) for a in range(core) for b in range(core) if a != b for _ in range(rng.integers(1, 4))]
    pairs += [(core + k, rng.integers(core)) for k in range(unbeaten) for _ in range(2)]
    pairs += [(rng.integers(core), core + unbeaten)] * winless
    names = np.array([f"T{team}" for team in range(core + unbeaten + winless)])
    beat = np.zeros((len(names), len(names)))
    beat[*np.transpose(pairs)] = 1
    component = connected_components(beat, connection="strong")[1]
    (note,) = (
        bt.Model(ability=bt.TeamTerm()).fit(pd.DataFrame(names[pairs], columns=["winner", "loser"])).notes
    )
    assert [name in note for name in names] == (component != component[0]).tolist()
