"""Split HMC draws from the same posterior as NUTS, and `sample` chooses between them."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayesbt as bt
from bayesbt.bayes.sampler import dispatch as choice
from bayesbt.bayes.sampler import side_by_side
from bayesbt.design import training_contests


@pytest.fixture(scope="module")
def long_league():
    return bt.simulated_league(24, 3, seed=3)


@pytest.mark.parametrize("chains", [3, 6])
def test_a_skewed_posterior_agrees_with_quadrature(chains):
    unbeaten = pd.DataFrame({"first": "A", "second": "B", "outcome": [1, 2], "weight": [9, 0.1]})
    posterior = bt.Model(ability=bt.TeamTerm()).sample(
        unbeaten, sampler="split-hmc", chains=chains, draws=9000 // chains
    )
    gap = np.linspace(-10, 20, 6001)
    below = np.cumsum(expit(gap) ** 9 * expit(-gap) ** 0.1 * stats.norm(0, 2.5 * 2**0.5).pdf(gap))
    drawn = np.sort(posterior.values["ability"] @ [1, -1])
    assert np.abs(np.searchsorted(drawn, gap) / len(drawn) - below / below[-1]).max() < 0.02
    assert posterior.idata["posterior"].sizes["chain"] == chains


@pytest.mark.parametrize("name", ["tiers", "goals"])
def test_it_agrees_with_nuts(league, name, request):
    by_nuts = request.getfixturevalue(name)
    by_split_hmc = bt.load_model(name).sample(league, sampler="split-hmc", draws=2000)
    assert (by_nuts.diagnostics.sampler, by_split_hmc.diagnostics.sampler) == ("nuts", "split-hmc")
    expected, found = by_nuts.summary(), by_split_hmc.summary()
    assert ((found["mean"] - expected["mean"]) / expected["sd"]).abs().max() < 0.1
    assert (found["sd"] / expected["sd"]).to_numpy() == pytest.approx(1, abs=0.1)


def test_many_matches_go_to_split_hmc_which_says_so(long_league, caplog, tmp_path):
    with caplog.at_level(logging.INFO, "bayesbt"):
        posterior = bt.load_model("goals").sample(long_league)
    assert "by split HMC" in caplog.text and "by split HMC" in str(posterior.diagnostics)
    assert posterior.converged and posterior.diagnostics.min_ess_bulk > 2000
    assert posterior.idata["sample_stats"]["n_steps"].mean() < 5


def test_a_posterior_far_from_a_gaussian_goes_on_to_nuts(long_league, monkeypatch):
    monkeypatch.setattr(choice, "_MOST_STEPS", 0)
    assert bt.load_model("goals").sample(long_league, draws=50).diagnostics.sampler == "nuts"


def test_the_draws_do_not_depend_on_the_threads_that_share_the_matches(long_league, monkeypatch):
    def draws(jobs):
        return bt.load_model("goals").sample(long_league, draws=30, tune=40, jobs=jobs).values.draws

    in_one_part = draws(1)
    monkeypatch.setattr(side_by_side, "_MATCHES_PER_PART", 400)
    assert np.array_equal(draws(1), draws(2))
    assert draws(2).mean(axis=0) == pytest.approx(in_one_part.mean(axis=0), abs=0.06)


@pytest.mark.parametrize("sampler", ["nuts", "split-hmc"])
def test_a_warm_refit_tunes_less_and_has_the_same_posterior(long_league, sampler, monkeypatch):
    recipe = bt.load_model("goals").recipe("bayes", sampler=sampler)
    contests = training_contests(recipe.spec, bt.read_matches(long_league))
    changed = replace(contests, response=contests.response + (contests.sides == 0))
    cold, earlier = recipe(changed), recipe(contests)
    totals, progress = [], choice.Progress
    monkeypatch.setattr(choice, "Progress", lambda *given: totals.append(given[1]) or progress(*given))
    expected, found = cold.summary(), recipe(changed, earlier).summary()
    assert totals == [4 * 1200 if sampler == "nuts" else 1075]
    assert ((found["mean"] - expected["mean"]) / expected["sd"]).abs().max() < 0.12
    assert (found["sd"] / expected["sd"]).to_numpy() == pytest.approx(1, abs=0.1)
    assert not earlier._warm_start.suits(cold.layout, contests.take(np.arange(500)))
