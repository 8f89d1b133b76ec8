"""A model is held to what the reader knows of its table."""

import numpy as np
import pandas as pd
import pytest

import bayesbt as bt


@pytest.fixture(scope="module")
def league():
    table = bt.simulated_league(teams=6)[["date", "home", "away", "home_goals", "away_goals"]]
    table.attrs = {}
    return table.astype({"home": "str", "away": "str"})


def with_covariate(name, timing="pre-match"):
    covariates = bt.Covariates(names=(name,), timing=timing)
    return bt.Model(ability=bt.TeamTerm(penalty="random", sd=1.0), covariates=(covariates,))


@pytest.mark.parametrize("name", ["shots", "xG", "half_time_goals", "red_cards"])
def test_what_is_known_after_the_match_is_not_pre_match(league, name):
    counts = np.random.default_rng(0).poisson(5, (2, len(league)))
    matches = league.assign(**{f"home_{name}": counts[0], f"away_{name}": counts[1]})
    with pytest.raises(bt.InputError, match=f"{name} is known only after its match"):
        with_covariate(name).fit(matches)
    assert name in with_covariate(name, "post-match").fit(matches).summary()["term"].tolist()


def test_last_seasons_shots_from_a_side_table_are_pre_match(league):
    by_team = pd.DataFrame({"team": league["home"].unique(), "shots": range(6)})
    fit = with_covariate("shots").fit(bt.read_matches(league, teams=by_team))
    assert "shots" in fit.summary()["term"].tolist()


@pytest.mark.parametrize("model", ["goals", "tiers"])
def test_a_home_effect_needs_more_than_the_winner_first(league, model):
    winners = league[league["home_goals"] >= league["away_goals"]]
    winners = winners.set_axis(["date", "winner", "loser", "winner_goals", "loser_goals"], axis=1)
    assert (winners["winner_goals"] == winners["loser_goals"]).any()
    with pytest.raises(bt.InputError, match="winner is always listed first"):
        bt.load_model(model).fit(winners)


def test_a_mistyped_year_stops_a_model_that_follows_time(league):
    mistyped = league.copy()
    mistyped.loc[7, "date"] += pd.DateOffset(years=10)
    with pytest.raises(bt.InputError, match=r"row with index 7: .* mistyped"):
        bt.load_model("dixon-coles").fit(mistyped)
    assert len(bt.load_model("goals").fit(mistyped).teams) == 6


def test_a_survey_whose_top_grade_nobody_chose_asks_for_its_scale():
    survey = pd.DataFrame({"first": "B", "second": "C", "outcome": [2, 3, 3, 3, 4]})
    with pytest.raises(bt.InputError, match="--categories"):
        bt.load_model("ranking").fit(survey)
    forecast = bt.load_model("ranking").fit(bt.read_matches(survey, categories=5)).predict(survey.head(1))
    assert forecast["p_home"].item() == pytest.approx(forecast["p_away"].item())


def test_a_saved_fit_reads_fixtures_as_it_read_its_matches(league, tmp_path):
    names = sorted(league["home"].unique())
    by_team = pd.DataFrame({"team": ["Old Name", *names[1:]], "budget": np.sqrt(range(6)), "wages": "secret"})
    matches = bt.read_matches(league, teams=by_team, aliases={"Old Name": names[0]})
    with_covariate("budget").fit(matches).save(tmp_path / "fit.nc")
    fit = bt.load_fit(tmp_path / "fit.nc")
    assert fit.layout.meaning.side_frame().columns.tolist() == ["team", "budget"]

    complete = pd.DataFrame({"home": [names[0]], "away": [names[4]], "home_budget": 0.0, "away_budget": 2.0})
    bare = pd.DataFrame({"home": ["old name"], "away": [names[4].upper().replace(" ", "\u00a0")]})
    pd.testing.assert_frame_equal(fit.predict(bare), fit.predict(complete))
    own_values = fit._read_fixtures(complete.assign(away_budget=9.0))
    assert own_values["away_budget"].item() == 9


def test_a_fixture_finds_a_namesake_by_his_id():
    rows = [[1, "Ann", 2, "Bo"], [3, "Bo", 1, "Ann"], [2, "Bo", 3, "Bo"]]
    matches = pd.DataFrame(rows, columns=["winner_id", "winner_name", "loser_id", "loser_name"])
    forecast = bt.load_model("ranking").fit(matches).predict(matches.head(1))
    assert forecast["away"].item() == "Bo (2)"


@pytest.mark.parametrize(
    "term",
    [
        {"effects": (bt.Effect(by=("label",), penalty="random"),)},
        {"covariates": (bt.Covariates(names=("size",), timing="pre-match", side="difference"),)},
    ],
)
def test_no_term_learns_the_order_of_a_table_with_the_winner_first(term):
    votes = pd.DataFrame(
        {"winner": [*"ABCACB"], "loser": [*"BCACAA"], "label": [*"xyxyxy"], "size": range(6)}
    )
    with pytest.raises(bt.InputError, match="winner is always listed first"):
        bt.Model(ability=bt.TeamTerm(), **term).fit(votes)
