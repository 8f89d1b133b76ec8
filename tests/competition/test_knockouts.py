"""Legs, series, byes, seeds and draws, against exact chances."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import poisson

from bayesbt.competition.formats.loading import load_tournament
from bayesbt.competition.formats.tournament import Tournament
from bayesbt.competition.simulation.monte_carlo import simulate
from bayesbt.competition.simulation.single_course import single_course
from bayesbt.competition.standings.result import standings
from bayesbt.errors import InputError

FINAL = Tournament(bracket=(("A", "B"),))


def assert_close(simulation, team, stage, exact):
    found = simulation.chances().loc[team, stage]
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / simulation.runs) + 1e-12


def two_legs_by_enumeration(first_leg, away_goals):
    """A's chance when it hosts the second leg, with strengths 0.2 and 0, and a home effect of 0.4."""
    at_home, away = np.exp([0.8, 0.0]), np.exp([0.4, 0.4])  # A's and B's mean goals

    def scores(means):
        return {
            (a, b): poisson.pmf(a, means[0]) * poisson.pmf(b, means[1])
            for a, b in product(range(11), repeat=2)
        }

    def lead(first, second):
        return first[0] + second[0] - first[1] - second[1] or away_goals * (first[0] - second[1])

    second_legs, extra_times, total = scores(at_home), scores(at_home / 3), 0.0
    for first, p_first in ({first_leg: 1.0} if first_leg else scores(away)).items():
        for second, p_second in second_legs.items():
            wins = float(lead(first, second) > 0)
            if lead(first, second) == 0:
                after = {
                    extra: lead(first, (second[0] + extra[0], second[1] + extra[1])) for extra in extra_times
                }
                wins = sum(p * (np.sign(after[extra]) + 1) / 2 for extra, p in extra_times.items())
            total += p_first * p_second * wins
    return total


@pytest.mark.parametrize("away_goals", [False, True])
@pytest.mark.parametrize("first_leg", [None, (2, 3)])
def test_two_legs(known_fit, results, first_leg, away_goals):
    cup = load_tournament(FINAL, knockout={"legs": 2, "away_goals": away_goals})
    played = first_leg and results("B A 3-2")
    simulation = simulate(known_fit({"A": 0.2, "B": 0.0}, home=0.4), cup, played=played)
    assert_close(simulation, "A", "winner", two_legs_by_enumeration(first_leg, away_goals))


def test_away_goals_decide_real_legs(results):
    played = results("B A 2-1, A B 1-0")
    assert standings(load_tournament(FINAL, knockout={"legs": 2, "away_goals": True}), played).winner == "A"
    course = standings(load_tournament(FINAL, knockout={"legs": 2}), played)
    assert (course.winner, course.bracket["home_goals"][0], course.bracket["away_goals"][0]) == (None, 2, 2)


@pytest.mark.parametrize("so_far", [(), (0, 0), (1, 0, 1, 1)])
def test_a_series_with_its_pattern_of_home_games(known_fit, results, so_far):
    home_games = [1, 2, 5, 7]
    cup = load_tournament(FINAL, knockout={"best_of": 7, "home_games": home_games})
    chance = [expit(0.3 + 0.8 * (1 if game in home_games else -1)) for game in range(1, 8)]
    chance[: len(so_far)] = so_far
    exact = sum(
        np.prod(np.where(wins, chance, 1 - np.array(chance)))
        for wins in product([0, 1], repeat=7)
        if sum(wins) > 3
    )
    games = [
        f"A B {won}-{1 - won}" if game < 2 else f"B A {1 - won}-{won}" for game, won in enumerate(so_far)
    ]
    fit = known_fit({"A": 0.3, "B": 0.0}, home=0.8, categories=2)
    assert_close(simulate(fit, cup, played=results(",".join(games)) if games else None), "A", "winner", exact)


def test_a_series_is_over_at_a_majority_and_shows_games_won(results, known_fit):
    cup, played = load_tournament(FINAL, knockout={"best_of": 5}), results("A B 99-98, B A 120-80, A B 90-89")
    assert standings(cup, played).bracket.iloc[0].tolist()[1:5] == ["A", "B", 2, 1]
    assert standings(cup, pd.concat([played, results("B A 70-71")])).winner == "A"
    course = single_course(known_fit({"A": 0.0, "B": 1.0}), cup, played=played)
    assert course.bracket.iloc[0].tolist()[3:] == [2, 3, "B"]


@pytest.mark.parametrize("size", [2, 3, 5, 6, 13, 28, 96])
def test_a_seeded_draw_of_any_size_gives_the_byes_to_the_top_seeds(known_fit, size):
    players = [f"P{number}" for number in range(size)]
    fit = known_fit(dict.fromkeys(players, 0.0), categories=2)
    chances = simulate(fit, Tournament(seeds=tuple(players)), runs=4000).chances().loc[players]
    rounds = (size - 1).bit_length()
    byes = 2**rounds - size
    exact = np.where(np.arange(size) < byes, 2.0, 1.0) / 2**rounds
    np.testing.assert_array_less(abs(chances["winner"] - exact), 4.5 * np.sqrt(exact / 4000))
    assert (chances.iloc[:byes, 1] == 1).all() and (chances.iloc[byes:, 1] < 1).all()


def test_byes_may_last_two_rounds(known_fit):
    ladder = Tournament(bracket=(("A", "bye"), ("bye", "bye"), ("B", "Bye"), ("C", "D")))
    simulation = simulate(known_fit(dict.fromkeys("ABCD", 0.0)), ladder, runs=20_000)
    for team, exact in zip("ABCD", [1 / 2, 1 / 4, 1 / 8, 1 / 8], strict=True):
        assert_close(simulation, team, "winner", exact)
    assert simulation.chances("settled").loc["A"].tolist() == [True, True, True, False]


def test_reseeding_pairs_the_best_seed_with_the_worst_left(results):
    played = results("D E 1-0, C F 0-1")
    for rounds, opponent in [({}, "D"), ({"semi-final": {"reseed": 4}}, "F")]:
        bracket = standings(load_tournament(Tournament(seeds=tuple("ABCDEF")), rounds=rounds), played).bracket
        assert bracket.query("round == 'semi-final'").iloc[0][["home", "away"]].tolist() == ["A", opponent]


def test_the_better_place_hosts_and_may_go_through_when_level(known_fit, results):
    league = load_tournament(
        "double-round-robin",
        bracket=[["2", "1"]],
        knockout={"host": "seed", "level": "seed", "extra_time": 0},
    )
    simulation = simulate(
        known_fit({"A": 0, "B": 0}, home=1, categories=3), league, played=results("A B 0-1, B A 1-1")
    )
    assert_close(simulation, "B", "winner", expit(1.5))


def test_a_draw_from_pots_is_even_until_a_fixture_shows_it(known_fit):
    cup = Tournament(bracket=(("A", "C"), ("B", "D")), pots=(("C", "D"),))
    fit = known_fit({"A": 0.0, "B": 0.0, "C": 30.0, "D": -30.0}, categories=2)
    assert_close(simulate(fit, cup, runs=4000), "A", "final", 0.5)
    drawn = pd.DataFrame({"home": ["A"], "away": ["D"]})
    assert simulate(fit, cup, played=drawn, runs=100).chances().loc["A", "final"] == 1
    assert standings(cup, drawn).bracket["away"][:2].tolist() == ["D", "C"]


def test_a_decider_settles_a_place_between_teams_level_on_points(known_fit, results):
    league = load_tournament("double-round-robin", deciders={1: {}})
    fit, played = known_fit({"A": 0.0, "B": 0.0}), results("A B 5-0, B A 1-0")
    simulation = simulate(fit, league, played=played, runs=4000)
    assert_close(simulation, "B", "place 1", 0.5)
    assert not simulation.chances("settled").any(axis=None)
    table = standings(league, pd.concat([played, results("A B 0-1")])).tables
    assert table[["team", "points", "behind_on"]].to_numpy().tolist() == [["B", 3, ""], ["A", 3, "decider"]]


def test_a_fit_of_margins_plays_a_series():
    import bayesbt as bt

    rng = np.random.default_rng(0)
    games = pd.DataFrame({"home": "A", "away": "B", "home_goals": 100 + rng.normal(4, 12, 300).round()})
    fit = bt.Model(family="margin", ability=bt.TeamTerm()).fit(games.assign(away_goals=100))
    single, series = (
        simulate(fit, load_tournament(FINAL, knockout={"best_of": games}), runs=20_000)
        .chances()
        .loc["A", "winner"]
        for games in (1, 3)
    )
    forecast = fit.predict(games.head(1)[["home", "away"]]).iloc[0]
    assert single == pytest.approx(forecast["p_home"] + forecast["p_draw"] / 2, abs=0.02)
    assert series == pytest.approx(single**2 * (3 - 2 * single), abs=0.02)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"knockout": {"best_of": 4}}, "must be odd"),
        ({"knockout": {"best_of": 3, "legs": 2}}, "not both"),
        ({"knockout": {"away_goals": True}}, "`away_goals` has no effect"),
        ({"knockout": {"home_games": [1]}}, "`home_games` has no effect"),
        ({"knockout": {"best_of": 3, "home_games": [4]}}, "beyond the last"),
        ({"rounds": {"finale": {}}}, "Did you mean 'final'"),
        ({"pots": [["A", "Z"]]}, "Unknown slot 'Z'"),
        ({"bracket": [["A", "bye"]]}, "at least 2"),
    ],
)
def test_rules_of_ties_that_do_not_add_up(keys, message):
    with pytest.raises(InputError, match=message):
        load_tournament(FINAL, **keys)


@pytest.mark.parametrize(
    ("base", "key", "value"),
    [
        (FINAL, "legs", 2),
        (FINAL, "points", [2, 1, 0]),
        (FINAL, "deductions", {"A": 3}),
        (FINAL, "best_place", 2),
        (FINAL, "zones", {"title": [1]}),
        (Tournament(teams=("A", "B")), "extra_time", 10),
        (Tournament(teams=("A", "B")), "knockout", {"legs": 2}),
        (Tournament(teams=("A", "B")), "matches_each", 2),
        (Tournament(teams=("A", "B"), legs=2, venue="home"), "hosts", ["A"]),
    ],
)
def test_a_key_without_effect_opens_but_is_not_played(known_fit, base, key, value):
    tournament = load_tournament(base, **{key: value})
    with pytest.raises(InputError, match=f"`{key}` has no effect"):
        simulate(known_fit({"A": 0, "B": 0}), tournament)


def test_inherited_keys_go_with_what_they_were_for(even_fit):
    groups_only = load_tournament("euro-2024", bracket=[], venues={})
    assert simulate(even_fit("euro-2024"), groups_only, runs=5).chances().shape == (24, 4)
