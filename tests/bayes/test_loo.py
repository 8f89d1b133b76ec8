import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesbt as bt
from bayesbt.bayes import psis
from bayesbt.bayes.comparison import compare_elpd
from bayesbt.design import training_contests

GAP = np.linspace(-12, 12, 6001)


def chance_of_a_win(wins, losses, log_prior=-0.25 * (GAP / 2.5) ** 2):
    return np.average(expit(GAP), weights=expit(GAP) ** wins * expit(-GAP) ** losses * np.exp(log_prior))


def duel(outcomes, **columns):
    return pd.DataFrame({"first": "A", "second": "B", "outcome": outcomes} | columns)


@pytest.mark.parametrize("by_refits", [False, True])
def test_one_repeat_of_a_weighted_row_is_left_out(by_refits, monkeypatch):
    if by_refits:
        monkeypatch.setattr(psis, "good_k", lambda draws: -np.inf)
    posterior = bt.Model(ability=bt.TeamTerm()).sample(duel([1, 2, 1], weight=[6, 3, 0.25]), draws=3000)
    exact = np.array([chance_of_a_win(5.25, 3), chance_of_a_win(6.25, 2), chance_of_a_win(6, 3)])
    assert posterior.loo_probabilities(jobs=1)[:, 0] == pytest.approx(exact, abs=0.008)
    assert posterior.loo().elpd == pytest.approx(np.log(np.abs([0, 1, 0] - exact)) @ [6, 3, 0.25], abs=0.15)


def test_a_faded_match_is_left_out_with_its_faded_weight():
    table = duel([2, 1, 2], weight=[2, 4, 2], date=pd.to_datetime(["2020-01-01", "2020-01-11", "2020-01-11"]))
    posterior = bt.Model(ability=bt.TeamTerm(), decay=np.log(4).item() / 10).sample(table, draws=3000)
    exact = [chance_of_a_win(4, 2.25), chance_of_a_win(3, 2.5), chance_of_a_win(4, 1.5)]
    assert posterior.loo_probabilities(jobs=1)[:, 0] == pytest.approx(exact, abs=0.008)


def test_adaptive_weights_are_learnt_again_without_the_match():
    posterior = bt.load_model("ranking-tiers").sample(duel([1, 2], weight=[4, 3]), lam=1.0, draws=3000)
    # Without one win the records are equal, so the pilot ties the two.
    chances = posterior.loo_probabilities(jobs=1)[:, 0]
    assert chances[0] == pytest.approx(0.5, abs=1e-4)
    assert chances[1] == pytest.approx(chance_of_a_win(4, 2, -np.abs(GAP) / np.log(2)), abs=0.008)


def test_a_match_leaves_the_ratings_of_later_ones_too(league, monkeypatch):
    model = bt.Model(ratings=(bt.Ratings(sources=(bt.Source(name="result"),)),))
    table, options = league[:6], {"draws": 200, "tune": 100, "chains": 2}
    posterior = model.sample(table, **options)
    posterior._warm_start = None  # so that a refit has the very draws of a direct fit
    chances = model.sample(table[1:], **options).predict(table[:1])[["p_home", "p_draw", "p_away"]].values[0]
    assert posterior.loo_probabilities(jobs=1)[0] == pytest.approx(chances)
    assert posterior.loo().elpd_i[0] == pytest.approx(np.log(chances[posterior.contests.outcome[0]]))
    assert compare_elpd({"ratings": posterior})["elpd"].item() == posterior.loo().elpd
    assert posterior.loo(refit=False).warning
    monkeypatch.setattr("bayesbt.limits.LOO_REFITS", 5)
    with pytest.raises(bt.InputError, match="walk-forward"):
        model.sample(table, **options).loo()


@pytest.mark.parametrize("draws", [40, 400, 4000])
def test_smoothing_agrees_with_arviz(draws):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(draws)
    light = rng.normal(size=(20, draws)) * np.geomspace(1e-3, 3, 20)[:, None]
    heavy = -rng.exponential(size=(20, draws)) * np.linspace(0.1, 2.5, 20)[:, None]
    repeated = np.repeat(rng.normal(size=(5, draws // 2)), 2, axis=1)
    log_likelihood = np.vstack([light, heavy, repeated])
    log_weights, k = array_stats.psislw(log_likelihood)
    k = np.where(np.isnan(k), np.inf, k)
    assert np.sort(psis.smoothed_log_weights(log_likelihood)) == pytest.approx(np.sort(log_weights), abs=1e-7)
    assert psis.smoothed_log_weights(log_likelihood)[:40] == pytest.approx(log_weights[:40], abs=1e-7)
    assert psis.pareto_k(psis.lowest(log_likelihood)) == pytest.approx(k, abs=1e-7)


def test_a_match_that_hardly_counts_has_no_tail():
    log_likelihood = np.random.default_rng(0).normal(size=(2, 1000)) * [[0], [1e-9]]
    assert np.exp(psis.smoothed_log_weights(log_likelihood)) == pytest.approx(0.001)
    assert psis.pareto_k(psis.lowest(log_likelihood)).tolist() == [0, 0]


def test_judges_who_gave_the_same_answer_are_told_apart():
    rng = np.random.default_rng(0)
    age = rng.normal(size=40)
    table = duel(1 + (rng.logistic(size=40) > 2 * age), age=age)
    model = bt.Model(
        ability=bt.TeamTerm(), covariates=(bt.Covariates(names=("age",), timing="pre-match", by="team"),)
    )
    forward, backward = model.sample(table), model.sample(table[::-1])
    assert compare_elpd({"forward": forward, "backward": backward})["se"].max() < 0.1
    assert np.array_equal(forward.loo_probabilities(backward.contests)[::-1], forward.loo_probabilities())
    with pytest.raises(bt.InputError, match="fitted to"):
        forward.loo_probabilities(training_contests(model.spec, bt.read_matches(table.assign(age=-age))))


def test_loo_is_for_the_training_matches_in_any_order(league, goals):
    def contests(table):
        return training_contests(goals.layout.spec, bt.read_matches(table))

    assert np.allclose(goals.loo_probabilities(contests(league[::-1]))[::-1], goals.loo_probabilities())
    with pytest.raises(bt.InputError, match="fitted to"):
        goals.loo_probabilities(contests(league[1:]))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_elpd_and_stacking_agree_with_arviz(league, tiers):
    import arviz as az

    running = bt.Covariates(names=("running",), timing="post-match")
    rival = bt.Model(home=bt.Term(), covariates=(running,)).sample(league[::-1])
    ours = compare_elpd({"tiers": tiers, "running": rival})
    theirs = az.compare(
        {
            "tiers": tiers.idata,
            "running": rival.pointwise(rows=np.arange(60)[::-1]).map_over_datasets(
                lambda data: data.assign_coords(match=np.arange(60))
            ),
        },
        round_to="none",
    )
    assert list(ours.index) == list(theirs.index)
    columns = ["elpd", "elpd_diff", "se", "weight"]
    assert ours[columns].values == pytest.approx(
        theirs[["elpd", "elpd_diff", "dse", "weight"]].values, abs=0.05
    )


def test_elpd_refuses_other_responses_and_other_matches(league, tiers, goals):
    with pytest.raises(bt.InputError, match="a model of goals"):
        compare_elpd({"tiers": tiers, "goals": goals})
    with pytest.raises(bt.InputError, match="other matches"):
        compare_elpd({"all": tiers, "fewer": bt.load_model("tiers").sample(league[1:])})


def test_rivals_with_other_covariates_pair_their_rows_in_any_order(tmp_path):
    """Most rows have the same players and result, and each model sees only its own covariate."""
    rng = np.random.default_rng(0)
    votes = pd.DataFrame(rng.normal(size=(80, 2)), columns=["x", "noise"]).assign(first="a", second="b")
    votes["outcome"] = 1 + (2 * votes["x"] < rng.logistic(size=80))
    votes = votes.assign(y=votes["x"] + 0.3 * votes["noise"]).sort_values("outcome")
    on_x, on_y = (
        bt.Model(covariates=(bt.Covariates(names=(name,), timing="pre-match", side="difference"),))
        for name in "xy"
    )
    first = on_x.sample(votes)
    expected = bt.compare_elpd({"x": first, "y": on_y.sample(votes)})
    for reordered in (votes.sample(frac=1, random_state=0), votes.sort_values(["outcome", "y"])):
        on_y.sample(reordered.reset_index(drop=True)).save(tmp_path / "y.nc")
        found = bt.compare_elpd({"x": first, "y": bt.load_fit(tmp_path / "y.nc")})
        pd.testing.assert_frame_equal(found, expected, atol=0.1)
    with pytest.raises(bt.InputError, match="can't be told apart"):
        bt.compare_elpd({"x": first, "y": on_y.sample(votes[::-1].drop(columns="x"))})
