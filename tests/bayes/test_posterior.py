import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from leagues import random_league
from numba.core import event
from scipy import stats
from scipy.special import expit

import bayesbt as bt
from bayesbt import limits
from bayesbt.bayes import sample_prior
from bayesbt.bayes.diagnostics import Mixing, rhat_and_ess
from bayesbt.data.simulated import simulated_league
from bayesbt.design import training_contests

RANKING = bt.Model(ability=bt.TeamTerm())


def contests_of(*rows):
    return pd.DataFrame(rows, columns=["first", "second", "outcome", "weight"])


def test_two_players_agree_with_quadrature():
    posterior = RANKING.sample(contests_of(("A", "B", 1, 7), ("A", "B", 2, 3)), draws=4000)
    gap = np.linspace(-8, 8, 4001)
    density = expit(gap) ** 7 * expit(-gap) ** 3 * stats.norm(0, 2.5 * 2**0.5).pdf(gap)
    mean = np.average(gap, weights=density)
    drawn = posterior.values["ability"] @ [1, -1]
    assert drawn.mean() == pytest.approx(mean, abs=0.03)
    assert drawn.std() == pytest.approx(np.average((gap - mean) ** 2, weights=density) ** 0.5, abs=0.03)


def test_a_weight_of_two_is_the_row_twice(league):
    league = league.drop(columns="date")  # the reader counts a repeated run of dated rows once
    model, twice = bt.load_model("tiers"), pd.concat([league, league[:20]], ignore_index=True)
    repeated = model.sample(twice)
    weighted = model.sample(league.assign(weight=np.where(league.index < 20, 2, 1)))
    assert np.array_equal(repeated.values.draws, weighted.values.draws)
    assert repeated.loo().elpd == pytest.approx(weighted.loo().elpd)
    assert repeated.loo().se == pytest.approx(weighted.loo().se)


def test_the_seed_alone_fixes_the_draws(league, tiers):
    model = bt.load_model("tiers")
    assert np.array_equal(model.sample(league, jobs=1).values.draws, tiers.values.draws)
    assert not np.array_equal(model.sample(league, seed=1).values.draws, tiers.values.draws)


def test_another_model_on_other_teams_compiles_nothing(goals):
    model = bt.Model(family="poisson", attack=bt.TeamTerm(penalty="fused"), defence=bt.TeamTerm())
    contests = training_contests(model.spec, bt.read_matches(simulated_league(9)))
    with event.install_recorder("numba:compile") as compiled:
        refit = pickle.loads(pickle.dumps(model.recipe("bayes")))(contests, goals)
    assert not compiled.buffer
    assert len(refit.teams) == 9


def test_a_saved_posterior_is_whole(league, tmp_path):
    import arviz as az

    odd = {"Top 1": "NA", "Top 2": "<b>Köln</b>", "Low 1": "1860", "Low 2": "=1+1"}
    names = {"home_running": "home_km/h", "away_running": "away_km/h", "rain": "draw"}
    table = league.replace(odd).rename(columns=names)
    covariates = bt.Covariates(names=("km/h", "draw", "kit"), timing="pre-match", penalty="lasso")
    model = bt.Model(family="dixon-coles", attack=bt.TeamTerm(penalty="random"), covariates=(covariates,))
    posterior = model.sample(table)
    posterior.save(tmp_path / "fit.nc")
    loaded = bt.load_fit(tmp_path / "fit.nc")
    assert loaded.to_dict() == posterior.to_dict()
    assert set(loaded.to_dict()["summary"]) == {"rho", "intercept", "attack", "km/h", "draw", "kit"}
    assert loaded.recipe == posterior.recipe
    assert loaded.predict(table).equals(posterior.predict(table))
    assert np.array_equal(loaded.loo(refit=False).elpd_i, posterior.loo(refit=False).elpd_i)
    loaded.save(tmp_path / "again.nc")
    bt.load_fit(tmp_path / "again.nc").export_arviz(tmp_path / "arviz.nc")
    plain = az.from_netcdf(tmp_path / "arviz.nc")
    assert plain["posterior_predictive"].equals(posterior.idata["posterior_predictive"])
    assert set(odd.values()) < set(plain["posterior"]["team"].values)
    assert az.loo(plain).elpd == pytest.approx(posterior.loo(refit=False).elpd, abs=0.05)


def test_a_saved_posterior_forecasts_without_a_sampler(tiers, tmp_path):
    tiers.save(tmp_path / "fit.nc")
    code = (
        "import bayesbt, sys; bayesbt.load_fit(sys.argv[1]); assert not {'nutpie', 'pymc'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "fit.nc"], check=True)


def test_a_goal_model_has_one_log_likelihood_a_match(league, goals):
    eta = goals.predictors(league)[0]
    expected = stats.poisson(np.exp(eta)).logpmf(league[["home_goals", "away_goals"]]).sum(axis=2)
    assert np.allclose(goals.idata["log_likelihood"]["goals"].values.reshape(4000, 60), expected)
    replicated = goals.idata["posterior_predictive"]["home_goals"].mean(["chain", "draw"])
    assert replicated.values == pytest.approx(np.exp(eta[..., 0]).mean(axis=0), abs=0.12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_takes_the_draws_as_they_are(tiers, goals):
    import arviz as az

    assert az.summary(goals.idata, round_to="none")["r_hat"].max() == pytest.approx(
        goals.diagnostics.max_rhat
    )
    assert az.loo_pit(goals.pointwise("home_goals"))["home_goals"].mean() == pytest.approx(0.5, abs=0.1)
    for group in ("prior", "likelihood"):
        own = tiers.sensitivity().query("term == 'ability' and label in @tiers.teams")[group]
        assert own.values == pytest.approx(az.psense(tiers.idata, group=group)["ability"].values, abs=1e-4)


def test_a_tight_prior_shows_in_the_sensitivity(league, tiers):
    tight = bt.Model(home=bt.Term(), ability=bt.TeamTerm(), priors=bt.Priors(weak_sd=0.1)).sample(league)
    assert tight.sensitivity().set_index("term").loc["home", "diagnosis"]
    assert not tiers.sensitivity().set_index("term").loc["home", "diagnosis"]


def test_prior_draws_agree_with_the_closed_form(league):
    import pymc as pm

    covariates = (
        bt.Covariates(names=("running",), timing="pre-match", by="team", penalty="fused+lasso"),
        bt.Covariates(names=("kit",), timing="pre-match", penalty="lasso"),
    )
    model = bt.Model(adaptive=False, ability=bt.TeamTerm(penalty="fused"), covariates=covariates)
    sampled = sample_prior(model, league, lam=2.0, draws=3000)
    with model.to_pymc(league, lam=2.0):
        exact = pm.sample_prior_predictive(6000, random_seed=0, compile_kwargs={"mode": "FAST_COMPILE"})
    for name in ("thresholds", "ability", "running", "kit"):
        sizes = (abs(tree["prior"][name]).mean().item() for tree in (sampled, exact))
        assert next(sizes) == pytest.approx(next(sizes), rel=0.06)
    rates = ((tree["prior_predictive"]["outcome"] == 1).mean().item() for tree in (sampled, exact))
    assert next(rates) == pytest.approx(next(rates), abs=0.02)


def test_too_many_matches_leave_out_what_grows_with_them(league, tiers, monkeypatch, caplog):
    monkeypatch.setattr(limits, "POINTWISE_NUMBERS", 50_000)
    posterior = bt.load_model("tiers").sample(league)
    assert "log_likelihood" not in posterior.idata.children
    assert "too many matches" in caplog.text
    assert posterior.loo().elpd == tiers.loo().elpd
    assert posterior.pointwise(rows=slice(10))["log_likelihood"]["outcome"].shape == (4, 1000, 10)


def test_an_unbeaten_chain_is_finite_and_in_order():
    posterior = RANKING.sample(contests_of(("A", "B", 1, 3), ("B", "C", 1, 3), ("D", "C", 2, 3)))
    assert posterior.converged
    assert (np.diff(posterior.values["ability"].mean(axis=0)) < 0).all()


def test_groups_that_never_meet_are_as_far_apart_as_the_prior_says():
    rows = [(a, b, outcome, 500) for a, b in ("AB", "CD") for outcome in (1, 2)]
    posterior = RANKING.sample(contests_of(*rows))
    assert posterior.converged
    assert (posterior.values["ability"] @ [0.5, 0.5, -0.5, -0.5]).std() == pytest.approx(2.5, rel=0.1)


@pytest.mark.parametrize(("counts", "draw_rate"), [((5, 5, 180, 5, 5), 0.9), ((50, 50, 0, 50, 50), 0.0)])
def test_the_draw_rate_follows_the_data(counts, draw_rate):
    table = contests_of(*(("A", "B", k + 1, count) for k, count in enumerate(counts)))
    posterior = bt.Model(categories=5, ability=bt.TeamTerm()).sample(table)
    assert posterior.converged
    assert posterior.predict(table)["p_draw"].iloc[0] == pytest.approx(draw_rate, abs=0.02)


def test_adaptive_weights_that_tie_two_teams_still_mix():
    rows = [(a, b, outcome, 3 if outcome == 1 else 1) for a, b in ("AC", "BC", "CD") for outcome in (1, 2)]
    posterior = bt.load_model("ranking-tiers").sample(contests_of(*rows), lam=1.0)
    assert posterior.converged
    assert np.abs(posterior.values["ability"] @ [1, -1, 0, 0]).max() < 1e-3


@pytest.mark.parametrize(
    "options", [{"lam": -1}, {"lam": [1, 2]}, {"draws": 0}, {"chains": 1}, {"draws": 10**8}]
)
def test_bad_options_are_named(league, options):
    with pytest.raises(bt.InputError, match=next(iter(options))):
        RANKING.sample(league, **options)


@pytest.mark.parametrize("penalty", ["random", "fused"])
def test_a_newcomer_among_well_known_players_mixes_as_well_as_they_do(penalty):
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(12, 1)
    ability = rng.normal(size=12)
    wins = rng.binomial(2000, 1 / (1 + np.exp(ability[second] - ability[first])))
    pairs = pd.DataFrame({"first": first, "second": second}).astype(str)
    newcomer = pd.DataFrame({"first": ["new"], "second": "0", "outcome": 1, "weight": 1})
    table = pd.concat(
        [pairs.assign(outcome=1, weight=wins), pairs.assign(outcome=2, weight=2000 - wins), newcomer]
    )
    posterior = bt.Model(ability=bt.TeamTerm(penalty=penalty)).sample(table, retries=0)
    assert posterior.diagnostics.min_ess_bulk > 2000


def test_a_saved_posterior_grows_with_its_coefficients_and_not_with_its_matches(league, tmp_path):
    many = pd.concat([league] * 50, ignore_index=True)
    posterior = bt.load_model("goals").sample(many)
    posterior.idata.update(posterior.prior_predictive().drop_nodes(["prior_predictive", "observed_data"]))
    posterior.save(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").stat().st_size < 2_000_000
    assert bt.load_fit(tmp_path / "fit.nc").idata["prior"].equals(posterior.idata["prior"])


@pytest.mark.parametrize("draws", [11, 500])
def test_rhat_and_ess_are_arvizs_with_ties_too(draws):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    series = rng.normal(size=(6, 4, draws)).cumsum(axis=2) * 0.1 + rng.normal(size=(6, 4, draws))
    series[:2] = series[:2].round(1)
    series[2, 0] *= 3
    rhat, ess = rhat_and_ess(series)
    assert rhat == pytest.approx(array_stats.rhat(series), abs=1e-10)
    assert ess == pytest.approx(array_stats.ess(series), rel=1e-8)


def test_draws_that_reach_the_maximum_tree_depth_are_counted(league):
    posterior = bt.load_model("goals").sample(league, sampler="nuts", draws=100)
    trace = posterior.idata.copy(deep=True)
    trace["sample_stats"]["reached_max_treedepth"].values[0, :7] = True
    assert Mixing.of(trace, 1).reached_max_treedepth == 7
    assert posterior.diagnostics.to_dict()["reached_max_treedepth"] == 0


def test_clustering_keeps_to_the_cores_allowed(league, tiers, monkeypatch):
    from bayesbt.bayes.tiers import chains

    expected, sizes, pool = tiers.clusters("ability").labels, set(), chains.ThreadPoolExecutor
    monkeypatch.setattr(chains, "ThreadPoolExecutor", lambda size: sizes.add(size) or pool(size))
    alone = bt.load_model("tiers").sample(league, jobs=1)
    assert np.array_equal(alone.clusters("ability").labels, expected)
    assert sizes == {1}


def test_a_value_that_the_model_fixes_fails_no_check():
    model = bt.Model(
        family="poisson", attack=bt.TeamTerm(), effects=(bt.Effect(by="league", penalty="none"),)
    )
    posterior = model.sample(random_league(0).assign(league="only"), jobs=1)
    assert not posterior.values["league"].any()
    assert posterior.converged and posterior.diagnostics.attempts == 1
