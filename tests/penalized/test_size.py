import numpy as np
import pandas as pd
import pytest
from leagues import random_league, random_model

import bayesbt as bt
from bayesbt.design import training_contests
from bayesbt.design.collapse import collapsed
from bayesbt.solver import problem


def test_at_the_maximum_expected_wins_equal_wins_among_thousands():
    rng = np.random.default_rng(0)
    first = rng.integers(2000, size=120_000)
    second = (first + rng.integers(1, 2000, size=len(first))) % 2000
    strength = rng.normal(0, 0.5, 2000)
    won = rng.logistic(size=len(first)) < strength[first] - strength[second]
    votes = pd.DataFrame({"winner": np.where(won, first, second), "loser": np.where(won, second, first)})
    upsets = bt.Model(ability=bt.TeamTerm()).fit(votes).predict(votes)
    surplus = upsets.groupby("home")["p_away"].sum() - upsets.groupby("away")["p_away"].sum()
    assert surplus.abs().max() < 1e-4


@pytest.mark.parametrize("model", ["goals", "bundesliga-1"])
def test_conjugate_gradients_agree_with_cholesky(model, monkeypatch):
    table, model = random_league(1, teams=12, matches=300), bt.load_model(model)
    dense = model.fit(table)
    monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", 0)
    assert model.fit(table).values.draws == pytest.approx(dense.values.draws, abs=1e-5)


def test_collapsing_keeps_each_row_and_the_fit(monkeypatch):
    table, model = random_league(2).sample(600, replace=True, random_state=0), random_model(2, "poisson")
    contests = training_contests(model, bt.read_matches(table))
    merged, position = collapsed(contests)
    assert (len(merged), merged.weight.sum()) == (table.index.nunique(), 600)
    np.testing.assert_array_equal(merged.response[position], contests.response)
    whole = model.fit(table, lam=3)
    monkeypatch.setattr(problem, "_ROWS_WORTH_COLLAPSING", 0)
    assert model.fit(table, lam=3).objective == pytest.approx(whole.objective)


def test_too_many_fused_teams_are_refused():
    votes = pd.DataFrame({"winner": range(3000), "loser": range(1, 3001)})
    with pytest.raises(bt.InputError, match="3,001 teams in the fused term ability is above the limit"):
        bt.load_model("ranking-tiers").fit(votes)


def test_counting_finds_an_unbeaten_team_as_the_steps_do(monkeypatch):
    table, model = random_league(3, categories=3), bt.Model(ability=bt.TeamTerm())
    table.loc[table["home"] == "T2", "outcome"], table.loc[table["away"] == "T2", "outcome"] = 1, 3
    by_steps = model.fit(table)
    monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", 0)
    by_counting = model.fit(table)
    assert by_counting.values.draws == pytest.approx(by_steps.values.draws, abs=1e-5)
    assert by_counting.notes == by_steps.notes
    assert "the ability of T2." in by_steps.notes[0]


def test_a_long_chain_falls_back_on_the_matrix(monkeypatch):
    neighbours = pd.DataFrame({"winner": range(200), "loser": range(1, 201)})
    upsets = neighbours.rename(columns={"winner": "loser", "loser": "winner"})
    monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", 0)
    mode = bt.Model(ability=bt.TeamTerm()).fit(pd.concat([neighbours] * 21 + [upsets] * 20))
    assert mode.predict(neighbours)["p_home"].to_numpy() == pytest.approx(21 / 41)
