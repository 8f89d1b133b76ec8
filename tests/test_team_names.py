"""Wherever a user names a team, every spelling that the reader takes will do."""

import pandas as pd
import pytest

import bayesbt as bt

LEAGUE = bt.simulated_league(teams=6, seasons=2)
TEAMS = sorted(set(LEAGUE["home"]))
SPELLINGS = pytest.mark.parametrize("name", ["top 1", " TOP  1", "The Best", "the best"])


@pytest.fixture(scope="module")
def matches():
    return bt.read_matches(LEAGUE, aliases={"The Best": "Top 1"})


@pytest.fixture(scope="module")
def fit(matches):
    return bt.load_model("goals").fit(matches[:-9])


@SPELLINGS
def test_in_results_and_fixtures(fit, name):
    def chances(spelling):
        rows = LEAGUE[30:].replace({"Top 1": spelling})
        return bt.simulate(fit, "double-round-robin", played=rows[:-9], fixtures=rows[-9:], runs=200).table

    pd.testing.assert_frame_equal(chances(name), chances("Top 1"))
    assert fit.predict(pd.DataFrame({"home": [name], "away": "Low 1"}))["home"].item() == "Top 1"


@SPELLINGS
def test_in_a_tournaments_keys(fit, name):
    def chances(spelling):
        teams = [spelling if team == "Top 1" else team for team in TEAMS]
        rules = bt.load_tournament("double-round-robin", teams=teams, deductions={spelling: 3})
        return bt.simulate(fit, rules, played=LEAGUE[30:-9], runs=20_000).chances().sort_index()

    # The spelling orders the teams, and so the random numbers.
    pd.testing.assert_frame_equal(chances(name), chances("Top 1"), atol=0.02)


@SPELLINGS
def test_in_a_season(matches, name):
    def table(spelling):
        supposed = {"what_if": f"{spelling} 0-9 Low 1", "deductions": f"{spelling}=3", "entrants": spelling}
        return bt.season(matches, before=LEAGUE["date"].iloc[-12], model="goals", runs=200, **supposed).table

    pd.testing.assert_frame_equal(table(name), table("Top 1"))


@SPELLINGS
def test_on_a_board(fit, name):
    assert fit.ranking().contrast(name, "low 1") == fit.ranking().contrast("Top 1", "Low 1")
    assert fit.ranking(anchor={name: 1}).to_dict() == fit.ranking(anchor={"Top 1": 1}).to_dict()


def test_one_team_under_two_spellings_is_refused(fit):
    with pytest.raises(bt.InputError, match="entered more than once"):
        bt.simulate(fit, bt.load_tournament("double-round-robin", teams=[*TEAMS, "The Best"]), runs=10)
