import numpy as np
import pandas as pd
import pytest
from leagues import random_league, results

import bayesbt as bt
from bayesbt.design import Layout
from bayesbt.penalized import leave_one_out
from bayesbt.penalized.leave_one_out import left_out
from bayesbt.penalized.path import solve_path

WITH_X = bt.Model(
    home=bt.Term(),
    ability=bt.TeamTerm(penalty="fused"),
    covariates=(bt.Covariates(names=("x", "z", "style"), timing="pre-match", penalty="lasso"),),
)


@pytest.mark.parametrize("model", ["bundesliga-1", "goals", "tiers", WITH_X])
def test_a_step_is_close_to_the_refit(model):
    model = bt.load_model(model) if isinstance(model, str) else model
    mode = model.fit(random_league(0, teams=12, matches=1000), lam=[3, 0.5], select="bic")
    contests = mode.contests
    stepped = left_out(mode.path, [1], contests)
    assert stepped.accurate.mean() > 0.9
    errors, corrections = [], []
    for match in np.flatnonzero(stepped.accurate)[:25]:
        others, own = contests.take(contests.row != match), contests.take(contests.row == match)
        refit = solve_path(Layout.learn(model, others), others, np.array([0.5]), measure=False)
        exact = refit.values().probabilities(own, "average")[0]
        errors.append(stepped.probabilities[0, match] - exact)
        corrections.append(mode.path.values(slice(1, 2)).probabilities(own, "average")[0] - exact)
    assert np.abs(errors).max() < 1e-3
    assert np.abs(errors).mean() < 0.1 * np.abs(corrections).mean()


@pytest.mark.parametrize("model", ["ranking", "goals", "tiers"])
def test_the_matches_of_a_team_that_hardly_plays_need_refits(model):
    rare = results(("Rare", "T0", 1, 0), ("T1", "Rare", 2, 0), ("Once", "T2", 1, 1))
    mode = bt.load_model(model).fit(pd.concat([random_league(1, matches=1000)[rare.columns], rare]), lam=0.1)
    accurate = left_out(mode.path, [0], mode.contests).accurate
    assert accurate[:1000].all() and not accurate[-1]
    assert model != "tiers" or not accurate[1000:].any()


@pytest.fixture
def counts():
    """Over a thousand matches in few rows, so that exact refits are quick. One team hardly plays."""
    table = random_league(2, teams=4, matches=1200, categories=3)[["home", "away", "outcome"]]
    table = pd.concat([table, pd.DataFrame({"home": "Rare", "away": "T0", "outcome": [1, 2, 3]})])
    return table.value_counts().rename("weight").reset_index()


# A step holds an estimated sd, which among five items moves with a rare one's match.
@pytest.mark.parametrize(
    ("model", "error"),
    [
        (bt.Model(ability=bt.TeamTerm()), 1e-4),
        (bt.load_model("tiers"), 1e-4),
        (bt.load_model("ranking"), 1e-3),
    ],
)
def test_compare_agrees_with_exact_refits(counts, model, error, monkeypatch):
    recipe = model.recipe("map", lam=0.5)
    stepped = bt.compare(recipe, counts, scheme="loo").forecasts[["p_home", "p_draw", "p_away"]].to_numpy()
    monkeypatch.setattr(leave_one_out, "_LEAST_MATCHES", np.inf)
    exact = bt.compare(recipe, counts, scheme="loo").forecasts[["p_home", "p_draw", "p_away"]].to_numpy()
    assert 0 < np.abs(stepped - exact).max() < error


@pytest.mark.parametrize("score", ["rps", "deviance"])
def test_selection_agrees_with_exact_refits(counts, score, monkeypatch):
    options = {"lam": [8, 1, 0], "select": "loo", "score": score}
    stepped = bt.load_model("tiers").fit(counts, **options).path.table()[["cv", "cv_se"]].to_numpy()
    monkeypatch.setattr(leave_one_out, "_LONGEST_MOVE", 0)
    exact = bt.load_model("tiers").fit(counts, **options).path.table()[["cv", "cv_se"]].to_numpy()
    assert 0 < np.abs(stepped / exact - 1).max() < 1e-4
