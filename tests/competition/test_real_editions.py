import numpy as np
import pandas as pd
import pytest

from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.loading import load_tournament
from bayesbt.competition.simulation.monte_carlo import simulate
from bayesbt.competition.standings.played import read_played
from bayesbt.competition.standings.result import standings
from bayesbt.errors import InputError

# Each group's final order, by its teams' first three letters.
EDITIONS = {
    "euro-2004": ("Greece", "Por Gre Spa Rus, Fra Eng Cro Swi, Swe Den Ita Bul, Cze Net Ger Lat"),
    "euro-2008": ("Spain", "Por Tur Cze Swi, Cro Ger Aus Pol, Net Ita Rom Fra, Spa Rus Swe Gre"),
    "euro-2012": ("Spain", "Cze Gre Rus Pol, Ger Por Den Net, Spa Ita Cro Rep, Eng Fra Ukr Swe"),
    "euro-2016": (
        "Portugal",
        "Fra Swi Alb Rom, Wal Eng Slo Rus, Ger Pol Nor Ukr, "
        "Cro Spa Tur Cze, Ita Bel Rep Swe, Hun Ice Por Aus",
    ),
    "euro-2020": (
        "Italy",
        "Ita Wal Swi Tur, Bel Den Fin Rus, Net Aus Ukr Nor, "
        "Eng Cro Cze Sco, Swe Spa Slo Pol, Fra Ger Por Hun",
    ),
    "euro-2024": (
        "Spain",
        "Ger Swi Hun Sco, Spa Ita Cro Alb, Eng Den Slo Ser, "
        "Aus Fra Net Pol, Rom Bel Slo Ukr, Por Tur Geo Cze",
    ),
    "world-cup-2018": (
        "France",
        "Uru Rus Sau Egy, Spa Por Ira Mor, Fra Den Per Aus, Cro Arg Nig Ice, "
        "Bra Swi Ser Cos, Swe Mex Sou Ger, Bel Eng Tun Pan, Col Jap Sen Pol",
    ),
    "world-cup-2022": (
        "Argentina",
        "Net Sen Ecu Qat, Eng Uni Ira Wal, Arg Pol Mex Sau, Fra Aus Tun Den, "
        "Jap Spa Ger Cos, Mor Cro Bel Can, Bra Swi Cam Ser, Por Sou Uru Gha",
    ),
    "world-cup-2026": ("Spain", None),
}


def edition(real, name):
    tournament = load_tournament(name)
    return real(tournament.dates[0].year), 6 * len(tournament.groups)


def pairs(table):
    return {frozenset(pair) for pair in zip(table["home"], table["away"], strict=True)}


@pytest.mark.parametrize("name", EDITIONS)
def test_group_results_give_the_real_tables_and_first_round(real, name):
    matches, in_groups = edition(real, name)
    course = standings(name, matches[:in_groups].sample(frac=1, random_state=0))
    if order := EDITIONS[name][1]:
        assert list(course.tables["team"].str[:3]) == order.replace(",", "").split()
    assert "lots" not in set(course.tables["behind_on"])
    first_round = course.bracket.dropna(subset="home")
    assert len(first_round) == len(load_tournament(name).bracket)
    assert pairs(first_round) == pairs(matches[in_groups : in_groups + len(first_round)])
    assert course.winner is None


@pytest.mark.parametrize("name", EDITIONS)
def test_all_results_give_the_real_bracket_and_winner(real, name, even_fit):
    matches, in_groups = edition(real, name)
    course = standings(name, matches.sample(frac=1, random_state=0))
    assert pairs(course.bracket) == pairs(matches[in_groups:])
    assert course.winner == EDITIONS[name][0]
    chances = simulate(even_fit(name), name, played=matches, runs=50).chances()
    assert chances.isin([0, 1]).all(axis=None)
    assert chances["winner"].idxmax() == EDITIONS[name][0]


@pytest.mark.parametrize("name", EDITIONS)
def test_hosts_are_at_home_where_they_really_were(real, name):
    matches, _ = edition(real, name)
    competition = Competition(load_tournament(name))
    schedule = read_played(competition, None).schedule
    names = np.array(competition.teams)
    at_home = set(
        zip(names[schedule.home[~schedule.neutral]], names[schedule.away[~schedule.neutral]], strict=True)
    )
    bracket = standings(name, matches).bracket
    for round_ in competition.rounds:
        for match, pair in enumerate(
            bracket.loc[bracket["round"] == round_.name, ["home", "away"]].to_numpy()
        ):
            at_home |= {
                (a, b)
                for a, b in (pair, pair[::-1])
                if round_.at_home[match, competition.teams.index(competition.find(a))]
            }
    # The file marks Wales v Switzerland, played in Baku, as a home match.
    really = matches[~matches["neutral"] & (matches["home"] != "Wales")]
    assert at_home == set(zip(really["home"], really["away"], strict=True))


def test_the_deciding_rules_of_famous_ties(real):
    def behind_on(name, year):
        return standings(name, real(year)).tables.set_index("team")["behind_on"]

    assert list(behind_on("euro-2004", 2004)[["Denmark", "Italy"]]) == ["head_to_head_goals"] * 2
    assert behind_on("euro-2012", 2012)["Russia"] == "head_to_head_points"
    thirds = ["Netherlands", "Georgia", "Slovakia", "Slovenia", "Hungary", "Croatia"]
    assert list(standings("euro-2024", real(2024)).best["team"]) == thirds
    assert behind_on("world-cup-2018", 2018)["Senegal"] == "tie_order"


def test_a_tie_on_cards_goes_by_lots_unless_an_order_or_a_later_match_settles_it(real, caplog, even_fit):
    unsettled, matches = load_tournament("euro-2024", settled_ties=[]), real(2024)

    def runners_up(tournament, played):
        return {standings(tournament, played, seed=seed).tables["team"][9] for seed in range(8)}

    assert runners_up(unsettled, matches[:36]) == {"Denmark", "Slovenia"}
    assert "lots decided" in caplog.text
    assert runners_up(load_tournament("euro-2024", tie_order=["Slovenia", "Denmark"]), matches[:36]) == {
        "Slovenia"
    }
    assert runners_up(unsettled, matches[:38]) == {"Denmark"}
    chances = simulate(even_fit("euro-2024"), unsettled, played=matches[:38], runs=500).chances()
    assert chances.loc["Denmark", "group place 2"] == chances.loc["Germany", "quarter-final"] == 1


@pytest.mark.parametrize("name", ["euro-2016", "world-cup-2018", "world-cup-2026"])
def test_later_rounds_tell_who_won_a_shoot_out(real, name):
    matches, _ = edition(real, name)
    told, untold = standings(name, matches), standings(name, matches.drop(columns="advanced"))
    pd.testing.assert_frame_equal(told.bracket, untold.bracket)


def test_a_level_semi_final_before_a_third_place_match(real):
    matches = real(2022)
    matches.loc[60, ["home_goals", "away_goals"]] = 0
    for last in (63, 64):
        bracket = standings("world-cup-2022", matches[:last]).bracket
        assert list(bracket.loc[bracket["round"] == "semi-final", "winner"]) == ["Argentina", "France"]


def test_an_unknown_shoot_out_is_a_coin_toss(real, known_fit, caplog):
    fit = known_fit(dict.fromkeys(load_tournament("world-cup-2022").entrants, 0.0) | {"France": 2.0})
    chances = simulate(fit, "world-cup-2022", played=real(2022).drop(columns="advanced"), runs=4000).chances()
    assert chances.loc["France", "winner"] == pytest.approx(0.5, abs=0.03)
    assert "ended level" in caplog.text


@pytest.mark.parametrize(("year", "winner"), [(2004, "Greece"), (2012, "Spain"), (2016, "Portugal")])
def test_a_table_of_several_editions_with_extra_time_columns_and_other_spellings(
    tidy_dir, real, year, winner
):
    course = standings(f"euro-{year}", tidy_dir / "euro_2004_2016.csv")
    assert course.winner == winner
    goals = ["home_goals", "away_goals"]
    assert course.bracket[goals].equals(standings(f"euro-{year}", real(year)).bracket[goals])


def test_results_with_gaps_are_refused(real):
    with pytest.raises(InputError, match=r"group results are missing: (Greece v Poland|Poland v Greece)"):
        standings("euro-2012", real(2012)[1:])
    with pytest.raises(InputError, match="no place in the bracket"):
        standings("euro-2012", real(2012).drop(index=24))
    with pytest.raises(InputError, match="No played match belongs to EURO 2012"):
        standings("euro-2012", real(2008))
