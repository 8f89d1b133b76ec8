"""Seeded properties of whole fits, cross-validation included."""

import numpy as np
import pandas as pd
import pytest
from leagues import random_league, random_model
from msgspec.structs import replace

import bayesbt as bt
from bayesbt.bayes import matches

THREE_WAY = ["p_home", "p_draw", "p_away"]
FAMILIES = ["ordinal", "poisson", "ordinal", "dixon-coles", "negative-binomial", "bivariate-poisson"]


def renamed(table):
    names = {f"T{k}": name for k, name in enumerate(["NA", "1860", "Köln", "=1+1", "<b>x</b>", "$a$"])}
    return table.replace(names)


def swapped_where_neutral(table):
    other = {c: c.replace("home", "away") if "home" in c else c.replace("away", "home") for c in table}
    return pd.concat([table[~table["neutral"]], table[table["neutral"]].rename(columns=other)]).sort_index()


def forecasts(model, table):
    mode = model.fit(table, path_length=8, folds=4)
    return mode.lam, mode.predict(table).sort_index()[THREE_WAY].to_numpy()


@pytest.mark.parametrize("seed", range(6))
def test_names_order_and_neutral_sides_change_nothing(seed):
    model, table = random_model(seed, FAMILIES[seed], sd=None), random_league(seed)
    lam, expected = forecasts(model, table)
    mirrored = np.where(table[["neutral"]], expected[:, ::-1], expected)
    for changed, wanted in (
        (renamed(table), expected),
        (table.sample(frac=1, random_state=seed), expected),
        (swapped_where_neutral(table), mirrored),
    ):
        found = forecasts(model, changed)
        assert found[0] == pytest.approx(lam, rel=1e-3)
        assert found[1] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_the_posterior_ignores_names_and_order_within_its_monte_carlo_error(seed):
    model, table = random_model(seed, FAMILIES[seed], sd=None), random_league(seed)
    changed = renamed(table).sample(frac=1, random_state=seed)
    one, other = (model.sample(t, draws=600).predict(t).sort_index()[THREE_WAY] for t in (table, changed))
    pd.testing.assert_frame_equal(one, other, atol=0.025)


@pytest.mark.parametrize("seed", range(72))
def test_a_small_league_fits_or_gets_a_named_error(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % 6]
    categories = int(rng.integers(2, 8)) if family == "ordinal" else None
    table = random_league(seed, rng.integers(2, 8), rng.choice([1, 2, 3, 6, 12, 25]), categories)
    model = random_model(seed, family, categories, sd=None)
    model = replace(model, covariates=tuple(group for group in model.covariates if rng.random() < 0.5))
    try:
        fits = [model.fit(table, path_length=5, folds=3), model.fit(table, lam=0)]
        if seed % 5 == 0:
            fits.append(model.sample(table, draws=50, tune=100, chains=2, retries=0))
    except bt.InputError as error:
        assert any(
            cause in str(error) for cause in ("always listed", "never changes", "One match is too few")
        )
        return
    for fitted in fits:
        chances = fitted.predict(table)[THREE_WAY].to_numpy()
        assert chances.min() >= 0
        assert chances.sum(axis=1) == pytest.approx(1)
        assert fitted.to_dict()


def test_names_stay_text_in_a_notebook():
    mode = bt.load_model("tiers").fit(renamed(random_league(0)), lam=0.5)
    for result in (mode, mode.clusters("ability"), mode.bootstrap(3)):
        assert "&lt;b&gt;x&lt;/b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_replace_checks_the_model_that_it_makes():
    tiers = bt.load_model("tiers")
    assert tiers.replace(home=None, name="ranking-tiers") == bt.load_model("ranking-tiers")
    assert tiers.replace(ability=bt.TeamTerm()).ability.penalty == "none"
    with pytest.raises(bt.InputError, match="Did you mean 'categories'"):
        tiers.replace(categorys=5)


def test_equal_results_on_other_days_keep_their_own_ratings():
    table = bt.simulated_league(teams=3, seasons=30)[["date", "home", "away", "home_goals", "away_goals"]]
    model = bt.Model(home=bt.Term(), ratings=(bt.Ratings(),))
    posterior = model.sample(table, draws=50, chains=2)
    by_hand = posterior.layout.family.pointwise(*posterior.predictors(table), posterior.contests.response)
    (pointwise,) = posterior.idata["log_likelihood"].data_vars.values()
    assert pointwise.to_numpy().reshape(by_hand.shape) == pytest.approx(by_hand, abs=1e-5)
    merged = matches.merged(posterior.layout, posterior.contests)[0]
    assert len(merged) == len(table)
