import numpy as np
import pandas as pd
import pytest
from leagues import random_league, results

import bayesbt as bt
from bayesbt.data.simulated import simulated_league


def test_two_teams_have_the_binomial_standard_error():
    table = pd.DataFrame({"winner": ["A"] * 7 + ["B"] * 3, "loser": ["B"] * 7 + ["A"] * 3})
    summary = bt.Model(ability=bt.TeamTerm()).fit(table).summary()
    assert summary["estimate"].to_numpy() * 2 == pytest.approx(np.log([7 / 3, 3 / 7]))
    assert summary["se"].to_numpy() * 2 == pytest.approx((1 / 7 + 1 / 3) ** 0.5)


def test_data_units_recover_the_raw_covariates_effect():
    table = random_league(0)
    model = bt.Model(ability=bt.TeamTerm(), covariates=(bt.Covariates(names=("x",), timing="pre-match"),))
    mode = model.fit(table)
    fixtures = pd.DataFrame({"home": "T0", "away": "T1", "home_x": [1.0, 2.0], "away_x": 0.0})
    per_unit = np.diff(mode.predictors(fixtures)[0].ravel())[0]
    assert mode.summary(data_units=True)["estimate"].iloc[-1] == pytest.approx(per_unit)
    assert mode.to_dict(data_units=True)["selected"]["coefficients"]["x"] == pytest.approx(per_unit)


def test_collinear_covariates_have_infinite_errors_and_right_forecasts():
    table = random_league(1)
    table[["home_sum", "away_sum"]] = (
        table[["home_x", "away_x"]].to_numpy() + table[["home_z", "away_z"]].to_numpy()
    )
    two, three = (
        bt.Model(home=bt.Term(), covariates=(bt.Covariates(names=names, timing="pre-match"),)).fit(table)
        for names in (("x", "z"), ("x", "z", "sum"))
    )
    pd.testing.assert_frame_equal(two.predict(table), three.predict(table), atol=1e-6)
    assert np.isinf(three.summary()["se"]).tolist() == [False, False, True, True, True]


def test_bootstrap_errors_are_close_to_the_closed_form():
    mode = bt.load_model("bundesliga-1").fit(random_league(2, matches=600))
    ratio = mode.bootstrap(300).summary()["se"] / mode.summary()["se"]
    assert ratio.between(0.8, 1.2).all()


def test_resampling_subjects_allows_for_their_repeats():
    table = random_league(3, matches=200).rename_axis("subject").reset_index()
    mode = bt.Model(ability=bt.TeamTerm()).fit(pd.concat([table] * 9))
    by_subject, by_match = (mode.bootstrap(200, by=by).summary()["se"] for by in (None, "match"))
    assert (by_subject / by_match).between(2.4, 3.7).all()


def test_pairs_fuse_most_often_within_a_planted_tier():
    mode = bt.load_model("tiers").fit(simulated_league(teams=9, seasons=4))
    resampled = mode.bootstrap(20, retune=True)
    together = resampled.together("ability")
    assert len(np.unique(resampled.lams)) > 5
    assert np.diag(together) == pytest.approx(1)
    top, low = (together.index[together.index.str.startswith(tier)] for tier in ("Top", "Low"))
    assert together.loc[top, top].to_numpy().min() > together.loc[top, low].to_numpy().max()
    values = resampled.draws[:, mode.layout["ability"].span]
    assert together.to_numpy() == pytest.approx((values[:, :, None] == values[:, None]).mean(axis=0))


def test_a_team_with_two_matches_gets_sane_intervals():
    table = pd.concat([random_league(4)[["home", "away", "home_goals", "away_goals"]],
                       results(("Rare", "T0", 1, 0), ("T1", "Rare", 2, 0))])  # fmt: skip
    resampled = bt.Model(ability=bt.TeamTerm()).fit(table).bootstrap(200)
    summary = resampled.summary().set_index("label")
    assert 80 < resampled.degenerate.sum() < 160
    assert 150 < summary.loc["Rare", "resamples"] < 190
    assert summary.loc["Rare", "lower"] < 0 < summary.loc["Rare", "upper"]
    assert summary[["lower", "upper"]].abs().max().max() < 4
