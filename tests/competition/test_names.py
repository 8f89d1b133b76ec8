import pandas as pd
import pytest

from bayesbt.competition.formats.loading import load_tournament
from bayesbt.competition.formats.tournament import Tournament
from bayesbt.competition.simulation.monte_carlo import simulate
from bayesbt.competition.standings.result import standings
from bayesbt.errors import InputError


@pytest.fixture
def fit(known_fit):
    return known_fit(dict.fromkeys(["Germany", "Ireland", "Köln", "Spain"], 0.0))


def run(fit, team, listed=None, **keys):
    side_table = None if listed is None else pd.DataFrame({"team": ["Spain", *listed], "value": 1.0})
    return simulate(fit, Tournament(teams=("Spain", team), **keys), teams=side_table, runs=10)


@pytest.mark.parametrize(
    ("team", "listed", "message"),
    [
        ("Atlantis", None, "'Atlantis'.*newcomers"),
        ("Germny", None, "'Germny'. Did you mean 'Germany'"),
        ("Germny", ["Germany"], "'Germny'. Did you mean 'Germany'"),
        ("Germny", ["Germny"], "'Germny'. Did you mean 'Germany'"),
        ("koln", ["koln"], "spells 'koln' as 'Köln'"),
    ],
)
def test_an_unknown_or_misspelt_team_is_an_error(fit, team, listed, message):
    with pytest.raises(InputError, match=message):
        run(fit, team, listed)


@pytest.mark.parametrize(
    ("team", "options"),
    [
        ("Wales", {"listed": ["Wales"]}),
        ("Iceland", {"listed": ["Iceland", "Ireland"]}),
        ("Iceland", {"newcomers": ("Iceland",)}),
    ],
)
def test_a_new_team_comes_from_the_population_with_a_warning(fit, team, options, caplog):
    assert team in run(fit, team, **options).points
    assert fit.unseen == "population"
    assert f"population: {team}." in caplog.text


def test_a_promoted_team_is_vouched_for_by_its_results(fit, results, caplog):
    played = results("Spain Wales 1-0, Germany Köln 0-0")
    simulation = simulate(fit, "double-round-robin", played=played, runs=10)
    assert set(simulation.points.index) == {"Spain", "Wales", "Germany", "Köln"}
    assert "population: Wales." in caplog.text


def test_a_misspelt_result_does_not_add_a_team_to_a_league(fit, results):
    with pytest.raises(InputError, match=r"'Germny'\. Did you mean 'Germany'"):
        simulate(fit, "double-round-robin", played=results("Spain Germany 1-0, Germny Köln 0-0"))


def test_a_shipped_edition_takes_the_fits_spelling_and_its_years_covariates(fit, caplog):
    entrants = load_tournament("euro-2012").entrants
    side_table = pd.DataFrame(
        [(t, y, y + 0.5) for t in entrants for y in (2008, 2012)], columns=["team", "year", "x"]
    )
    assert "Ireland" in simulate(fit, "euro-2012", teams=side_table, runs=10).points
    assert "Ukraine" in caplog.text and "Ireland" not in caplog.text
    assert (fit.fixtures[["home_x", "away_x"]] == 2012.5).all(axis=None)


def test_a_fit_of_other_teams_is_an_error(known_fit):
    with pytest.raises(InputError, match="knows none of its teams"):
        simulate(known_fit({"BAY": 0.0, "DOR": 0.0}), "euro-2012")


def test_a_misspelt_played_team_is_an_error_and_other_competitions_are_reported(results, caplog):
    with pytest.raises(InputError, match=r"'Itly'\. Did you mean 'Italy'"):
        standings("euro-2012", results("Spain Itly 1-1"))
    assert standings("euro-2012", results("Spain Italy 1-1, Peru Chile 1-0")).tables["played"].sum() == 2
    assert "Peru v Chile" in caplog.text
