"""Data that strain a model, in each family and engine, under default settings."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from leagues import random_league, results
from msgspec.structs import replace

import bayesbt as bt
from bayesbt.data.simulated import simulated_league

THREE_WAY = ["p_home", "p_draw", "p_away"]
GOAL_FAMILIES = ["poisson", "dixon-coles", "bivariate-poisson", "negative-binomial"]
every_family = pytest.mark.parametrize("family", ["ordinal", *GOAL_FAMILIES])
goal_families = pytest.mark.parametrize("family", GOAL_FAMILIES)


@pytest.fixture(params=["map", "bayes"])
def fit(request):
    def with_engine(model, table):
        return model.fit(table) if request.param == "map" else model.sample(table, draws=300, chains=2)

    return with_engine


def model_of(family, penalty="none", home=True, **more):
    terms = {name: bt.TeamTerm(penalty=penalty) for name in strengths(family)}
    return bt.Model(family=family, home=bt.Term() if home else None, **terms, **more)


def strengths(family):
    return ["ability"] if family == "ordinal" else ["attack", "defence"]


def chances(fitted, *pairs, **options):
    found = fitted.predict(pd.DataFrame(pairs, columns=["home", "away"]), **options)[THREE_WAY].to_numpy()
    assert found.sum(axis=1) == pytest.approx(1)
    return found


def plain(table):
    return table[["home", "away", "home_goals", "away_goals"]]


@every_family
def test_a_team_that_wins_five_nil_every_week(fit, family, caplog):
    wins = [("Best", f"T{k}", 5, 0) for k in range(6)] + [(f"T{k}", "Best", 0, 5) for k in range(6)]
    fitted = fit(model_of(family), pd.concat([plain(random_league(0, matches=60)), results(*wins)]))
    assert fitted.teams[fitted.values[strengths(family)[0]].mean(axis=0).argmax()] == "Best"
    home, away = chances(fitted, ("Best", "T1"), ("T1", "Best"))
    assert min(home[0], away[2]) > 0.8
    assert min(*home, *away) > 1e-5
    if fitted.recipe.method == "map":
        assert "Best" in fitted.notes[0] and fitted.notes[0] in caplog.text


@every_family
def test_a_chain_in_which_each_beats_the_next(fit, family):
    chain = results(*[(a, b, 1, 0) for a, b in zip("ABCD", "BCDE", strict=True)] * 3)
    fitted = fit(model_of(family, home=False), chain)
    forecasts = chances(fitted, *zip("ABCD", "BCDE", strict=True))
    assert (forecasts[:, 0] > forecasts[:, 2]).all()
    assert forecasts.min() > 1e-4
    if family == "ordinal":
        assert (np.diff(fitted.values["ability"].mean(axis=0)) < 0).all()


@every_family
def test_groups_that_never_meet(fit, family, caplog):
    one = plain(random_league(1, teams=3, matches=150))
    other = one.replace({"T0": "U0", "T1": "U1", "T2": "U2"})
    fitted = fit(model_of(family), pd.concat([one, other]))
    assert "(T0, T1, T2), (U0, U1, U2)" in caplog.text
    assert chances(fitted, ("T0", "T1")) == pytest.approx(chances(fitted, ("U0", "U1")), abs=0.03)
    if fitted.recipe.method == "map":
        with pytest.raises(bt.InputError, match="No chain of matches links 'T0' and 'U0'"):
            chances(fitted, ("T0", "U0"))
    else:
        eta = fitted.predictors(pd.DataFrame({"home": ["T0"], "away": ["U0"]}))[0]
        assert eta[:, 0, 0].std() > 1


def test_five_categories_without_a_draw(fit):
    table = random_league(2, categories=5).query("outcome != 3")
    forecasts = fit(model_of("ordinal", "fused", categories=5), table).predict(table).filter(regex=r"p_\d")
    assert forecasts.sum(axis=1).to_numpy() == pytest.approx(1)
    assert forecasts.shape[1] == 5 and forecasts.min().min() > 0
    assert forecasts["p_3"].max() < 0.03


def test_mostly_draws(fit):
    table = random_league(3, matches=200, categories=3).assign(outcome=([2] * 18 + [1, 3]) * 10)
    assert fit(model_of("ordinal"), table).predict(table)["p_draw"].mean() == pytest.approx(0.9, abs=0.03)


def test_the_winner_is_always_listed_first(fit):
    table = pd.DataFrame({"winner": ["A"] * 7 + ["B"] * 3, "loser": ["B"] * 7 + ["A"] * 3})
    assert chances(fit(model_of("ordinal", home=False), table), ("A", "B"))[0, 0] == pytest.approx(
        0.7, abs=0.04
    )
    with pytest.raises(bt.InputError, match="winner is always listed first"):
        fit(model_of("ordinal"), table)


@pytest.mark.parametrize("family", ["ordinal", "poisson"])
def test_constant_twin_and_rare_covariates(fit, family, caplog):
    table = random_league(4).assign(home_flat=1.0, away_flat=1.0, home_rare=np.eye(120)[0], away_rare=0.0)
    table[["home_twin", "away_twin"]] = table[["home_x", "away_x"]]
    covariates = bt.Covariates(names=("flat", "x", "twin", "rare"), timing="pre-match", penalty="lasso")
    fitted = fit(model_of(family, covariates=(covariates,)), table)
    assert "flat is left out: it is constant" in caplog.text
    assert "twin is left out: it repeats x" in caplog.text
    assert np.isfinite(fitted.predict(table)[THREE_WAY].to_numpy()).all()
    assert fitted.recipe.method == "bayes" or np.isfinite(fitted.path.validation["cv"]).all()


@every_family
def test_all_venues_neutral(fit, family):
    fitted = fit(model_of(family), random_league(5).assign(neutral=True))
    assert "home" not in set(fitted.summary()["term"])
    there, back = chances(fitted, ("T0", "T1"), ("T1", "T0"))
    assert there == pytest.approx(back[::-1], abs=1e-12)


@every_family
@pytest.mark.parametrize("penalty", ["none", "random"])
def test_four_rounds_with_a_team_yet_to_score(fit, family, penalty):
    table = simulated_league(teams=10).query("matchday <= 4")
    for side in ("home", "away"):
        table.loc[table[side] == "Low 1", f"{side}_goals"] = 0
    fitted = fit(model_of(family, penalty), table)
    assert chances(fitted, *permutations(fitted.teams, 2)).min() > 1e-9


@goal_families
def test_basketball_scores(family):
    table, rng = plain(random_league(6, matches=30)).copy(), np.random.default_rng(0)
    table[["home_goals", "away_goals"]] = rng.poisson([104, 98], (30, 2))
    model = model_of(family, "random")
    for fitted in (model.fit(table), model.sample(table, draws=10, tune=50, chains=2, retries=0)):
        grid = fitted.score_grid(table[:1])[0]
        assert grid.min() >= 0 and grid.sum() == pytest.approx(1)
        assert grid.sum(axis=1) @ np.arange(len(grid)) == pytest.approx(table["home_goals"].mean(), rel=0.06)


@every_family
def test_equal_teams_have_an_sd_of_zero(family):
    scores = [(1, 0), (1, 1), (0, 2), (2, 1), (0, 0)]
    table = results(*[(*pair, *score) for pair in permutations("ABCD", 2) for score in scores])
    mode = model_of(family, "random").fit(table)
    assert set(mode.sds.values()) == {0}
    assert "at the boundary" in mode.notes[-1]


def test_exactly_the_teams_that_played(fit):
    table = pd.concat([plain(random_league(7)), results(("T0", "Visitor", 1, 1))])
    levels = pd.CategoricalDtype([*(f"T{k}" for k in range(444)), "Visitor"])
    fitted = fit(bt.load_model("goals"), table.astype({"home": levels, "away": levels}))
    assert fitted.teams == ("T0", "T1", "T2", "T3", "T4", "T5", "Visitor")


@pytest.mark.parametrize("name", ["tiers", "goals"])
def test_an_unseen_team(fit, name):
    fitted = fit(bt.load_model(name), simulated_league(teams=9, seasons=2))
    with pytest.raises(bt.InputError, match=r"Unknown team 'Topp 1'\. Did you mean 'Top 1'"):
        chances(fitted, ("Topp 1", "Low 1"))
    fixtures = pd.DataFrame({"home": "New", "away": ["Top 1", "Low 1"]})
    eta = fitted.predictors(fixtures, unseen="population")[0][..., 0]
    assert np.corrcoef(eta.T)[0, 1] > 0.5
    strong, weak = chances(fitted, *fixtures.to_numpy(), unseen="population")
    assert strong[0] < weak[0]


def test_shuffled_fixtures_keep_their_order_and_index(fit):
    table = random_league(8)
    fitted, fixtures = fit(bt.load_model("goals"), table), table.sample(frac=1, random_state=1)
    before = fixtures.copy()
    pd.testing.assert_frame_equal(fitted.predict(fixtures), fitted.predict(table).loc[fixtures.index])
    pd.testing.assert_frame_equal(fixtures, before)


@every_family
def test_a_weight_of_two_is_the_row_twice(family):
    table = random_league(9)
    covariates = bt.Covariates(names=("x", "z"), timing="pre-match", by="team", penalty="fused+lasso")
    model = replace(model_of(family, "random"), covariates=(covariates,))
    weighted = model.fit(table.assign(weight=[2, 1, 1] * 40), path_length=6)
    repeated = model.fit(pd.concat([table, table[::3]]), path_length=6)
    pd.testing.assert_frame_equal(weighted.path.table(), repeated.path.table(), atol=1e-5)
