import numpy as np
import pytest

import bayesbt as bt
from bayesbt.bayes.posterior import Sampling

P = ["p_home", "p_draw", "p_away"]


def test_leave_one_out_uses_the_given_posterior_and_adds_elpd(league, plain, monkeypatch):
    posterior = plain.sample(league)
    home_only = bt.Model(name="home only", home=bt.Term()).sample(league)
    mode = plain.fit(league)
    monkeypatch.setattr(Sampling, "run", None)
    comparison = bt.compare([mode, posterior, home_only], league.sample(frac=1, random_state=0))
    assert comparison.scheme == "loo" and comparison.converged
    table, elpd = comparison.table, comparison.elpd.set_index("name")
    assert table["name"].tolist() == ["plain", "plain", "home only", "odds"]
    assert table["method"].tolist()[:3] == ["map", "bayes", "bayes"]
    assert table["rps"][1] == pytest.approx(table["rps"][0], abs=0.005)
    np.testing.assert_allclose(elpd.loc[["plain", "home only"], "elpd"], -56 * table["log_score"][1:3])
    assert elpd["weight"].sum() == pytest.approx(1) and "stacking" in repr(comparison)


def test_elpd_never_sets_goals_against_outcomes(league, plain):
    comparison = bt.compare([plain, "goals"], league, method="bayes")
    assert comparison.elpd["response"].tolist() == ["3 outcomes", "goals"]
    assert comparison.elpd["elpd_diff"].tolist() == [0, 0] and "same response" in repr(comparison)


def test_a_posterior_walks_forward_blind_to_the_future(league, plain):
    changed = league.copy()
    changed.loc[changed["matchday"] >= 13, ["home_goals", "away_goals"]] = [0, 5]
    before, after = (
        bt.compare(plain, table, method="bayes", start="2020-10-24", odds=False).forecasts[P].to_numpy()
        for table in (league, changed)
    )
    np.testing.assert_array_equal(before[:8], after[:8])
    assert len(before) == 12 and (before[8:] != after[8:]).all()
    direct = plain.sample(league[league["matchday"] < 12]).predict(league[league["matchday"] == 12])
    np.testing.assert_allclose(before[:4], direct[P])


def test_a_posterior_with_ratings_is_refitted_rather_than_reweighted(league):
    """The left-out result would stay in the ratings of later matches."""
    model, few = bt.Model(home=bt.Term(), ratings=(bt.Ratings(),)), league[:8]
    comparison = bt.compare(model, few, method="bayes", scheme="loo", odds=False)
    direct = model.sample(few[1:]).predict(few[:1], unseen="population")
    np.testing.assert_allclose(comparison.forecasts[P][:1], direct[P])


def test_fits_that_fail_their_checks_are_named_first(league, plain):
    comparison = bt.compare(plain.recipe("bayes", draws=20, retries=0), league, scheme="k-fold", folds=2)
    assert not comparison.to_dict()["converged"]
    assert repr(comparison).startswith("Not converged: 2 of the fits of plain")
