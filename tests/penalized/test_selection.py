import numpy as np
import pandas as pd
import pytest
from leagues import random_league, random_model
from scipy.stats import chi2, sem

import bayesbt as bt
from bayesbt.design import training_contests
from bayesbt.penalized.selection import cross_validate
from bayesbt.scoring import rps
from bayesbt.scoring.folds import Units

THREE_WAY = ["p_home", "p_draw", "p_away"]


def outcomes(table):
    return (1 - np.sign(table["home_goals"] - table["away_goals"])).to_numpy(int)


@pytest.mark.parametrize("select", ["cv", "loo"])
def test_cross_validation_equals_refits_by_hand(select):
    table, model, lams = random_league(0, matches=40), bt.load_model("tiers"), [2.0, 0.3]
    mode = model.replace(lam_rule="best").fit(table, lam=lams, select=select, folds=4)
    folds, units, scores = 4 if select == "cv" else 40, Units.of(mode.contests, 0), np.zeros(2)
    for fold in range(folds):
        held = units.fold(fold, folds) > 0
        for row, lam in enumerate(lams):
            forecasts = model.fit(table[~held], lam=lam).predict(table[held])
            scores[row] += rps(forecasts[THREE_WAY].to_numpy(), outcomes(table[held])).sum()
    assert mode.path.validation["cv"] == pytest.approx(scores / 40, abs=1e-7)
    assert mode.lam == lams[scores.argmin()]


def test_folds_share_out_every_weight_and_keep_subjects_together():
    table = random_league(1).assign(weight=np.arange(120) % 4 + 1, subject=np.arange(120) // 5)
    contests = training_contests(bt.load_model("tiers"), bt.read_matches(table))
    for units in (Units.of(contests, 3), Units.for_folds(contests, 3)):
        held = np.array([units.fold(fold, 7) for fold in range(7)])
        assert held.sum(axis=0) == pytest.approx(table["weight"])
    assert (pd.Series(held.argmax(axis=0)).groupby(table["subject"]).nunique() == 1).all()


@pytest.mark.parametrize(("select", "cost"), [("aic", 2), ("bic", np.log(240))])
def test_information_criteria(select, cost):
    mode = random_model(2, "poisson").fit(random_league(2), select=select)
    table = mode.path.table()
    assert mode.lam == table["lam"][(-2 * table["loglik"] + cost * table["df"]).idxmin()]


def test_df_counts_distinct_values():
    mode = bt.load_model("tiers").fit(random_league(3, teams=9, matches=200), lam=1.0)
    clusters = mode.clusters("ability").partition
    assert 1 < len(clusters) < 9
    assert mode.df == 2 + len(clusters) - 1
    assert len(np.unique(mode.values["ability"])) == len(clusters)


def test_one_standard_error_rule():
    table, model = random_league(4, teams=8, matches=200), bt.load_model("tiers")
    best, cautious = model.replace(lam_rule="best").fit(table), model.fit(table, one_se=True)
    path = best.path.table()
    assert cautious.lam == path["lam"][path["cv"] <= path["cv"].min() + path["cv_se"][best.row]].max()
    assert cautious.lam > best.lam


def test_the_default_rule_allows_one_standard_error_of_the_paired_difference():
    mode = bt.load_model("tiers").fit(random_league(3, teams=9, matches=200))
    scores = cross_validate(mode.path, mode.contests, mode.recipe.options)
    by_fold = scores.totals / 20
    behind = by_fold - by_fold[:, [by_fold.mean(axis=0).argmin()]]
    close = behind.mean(axis=0) <= sem(behind)
    assert mode.lam == mode.path.lams[close].max() > mode.path.lams[scores.mean.argmin()]


def test_the_number_of_workers_changes_nothing():
    table, model = random_league(5), random_model(5)
    one, two = (model.fit(table, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.path.table(), two.path.table(), check_exact=True)
    np.testing.assert_array_equal(one.bootstrap(8, jobs=1).draws, two.bootstrap(8, jobs=2).draws)


def lasso_on(*names, penalty="lasso"):
    covariates = (bt.Covariates(names=names, timing="pre-match", penalty=penalty),) if names else ()
    return bt.Model(
        family="poisson", adaptive=False, attack=bt.TeamTerm(penalty="random"), covariates=covariates
    )


def test_the_unpenalised_refit_is_the_model_of_the_selected_terms():
    table = random_league(6, matches=200)
    mode = lasso_on("x", "z").fit(table, lam=45)
    assert mode.values["z"] == 0 != mode.values["x"]
    refit, plain = mode.unpenalized().summary(), lasso_on("x", penalty="none").fit(table).summary()
    estimates = ["term", "label", "estimate"]
    pd.testing.assert_frame_equal(refit.loc[refit["term"] != "z", estimates], plain[estimates], atol=1e-5)


def test_the_refit_keeps_the_clusters_and_gains_likelihood():
    mode = bt.load_model("tiers").fit(random_league(3, teams=9, matches=200), lam=1.0)
    refit = mode.unpenalized()
    assert sorted(refit.clusters("ability").partition) == sorted(mode.clusters("ability").partition)
    assert (refit.df, refit.lam) == (mode.df, 0)
    assert -refit.objective == refit.loglik > mode.loglik


def test_forward_selection_tests_the_marginal_deviance():
    table = random_league(6, matches=200)
    mode = lasso_on("z", "x").forward(table, alpha=0.01)
    without, with_x = (lasso_on(*names, penalty="none").fit(table).inference for names in ((), ("x",)))
    deviance = 2 * (with_x.marginal_loglik - without.marginal_loglik)
    assert mode.steps[["term", "added"]].values.tolist() == [["x", True], ["z", False]]
    assert mode.steps["p_value"][0] == pytest.approx(chi2.sf(deviance, 1), rel=1e-4)
    assert mode.values["z"] == 0


def test_selection_by_tests_belongs_to_forward_alone():
    model, table = bt.load_model("tiers"), random_league(0)
    with pytest.raises(TypeError, match="alpha"):
        model.fit(table, lam=2, alpha=0.05)
    with pytest.raises(bt.InputError, match="between 0 and 1"):
        model.forward(table, alpha=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lam": -1}, "lam"),
        ({"lam": float("nan")}, "lam"),
        ({"select": "bicc"}, "'bic'"),
        ({"select": "aic", "one_se": True}, "needs cross-validation"),
        ({"cluster": ["a", "b", "c"]}, "one column, two columns"),
        ({"cluster": "rian"}, "'rain'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.load_model("tiers").fit(random_league(0), **options)
