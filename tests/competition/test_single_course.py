import json

import numpy as np
import pytest
from scipy.stats import poisson

from bayesbt.competition.formats.loading import load_tournament
from bayesbt.competition.formats.tournament import Tournament
from bayesbt.competition.simulation.single_course import (
    modal_scores,
    rounded_difference_scores,
    single_course,
)
from bayesbt.competition.standings.result import standings
from bayesbt.errors import InputError

MEANS = np.random.default_rng(0).gamma(2, 0.7, (2000, 2))


def test_method_a_is_the_most_likely_score():
    np.testing.assert_array_equal(
        modal_scores(MEANS), poisson.pmf(np.arange(30), MEANS[..., None]).argmax(-1)
    )


def test_method_b():
    means = np.array([[1.4, 1.7], [1.1, 1.55], [2.45, 0.9], [0.6, 1.45]])
    assert rounded_difference_scores(means).tolist() == [[2, 2], [1, 1], [3, 1], [1, 2]]
    scores = rounded_difference_scores(MEANS)
    assert scores.min() == 0
    assert np.abs(np.diff(scores) - np.diff(MEANS)).max() <= 0.5
    np.testing.assert_array_equal(rounded_difference_scores(MEANS[:, ::-1]), scores[:, ::-1])


@pytest.mark.parametrize("method", ["a", "b"])
def test_when_every_match_is_drawn_the_higher_means_go_through(known_fit, method):
    teams = np.random.default_rng(1).permutation(load_tournament("euro-2016").entrants).tolist()
    fit = known_fit({team: -0.001 * rank for rank, team in enumerate(teams)})
    course = single_course(fit, "euro-2016", method)
    assert fit.unseen == "average"
    for table in (course.scores, course.bracket):
        assert (table[["home_goals", "away_goals"]] == 1).all(axis=None)
    for _, group in course.tables.groupby("group"):
        assert list(group["team"]) == sorted(group["team"], key=teams.index)
    assert all(min(tie.home, tie.away, key=teams.index) == tie.winner for tie in course.bracket.itertuples())
    assert course.winner == teams[0]


def test_played_results_stay_in_a_course(known_fit, results):
    fit = known_fit({"A": 0.0, "B": 1.0, "C": 0.0, "D": 0.6})
    cup = Tournament(bracket=(("A", "B"), ("C", "D")), third_place=True)
    assert single_course(fit, cup, played=results("B A 2-3")).bracket.to_numpy().tolist() == [
        ["semi-final", "A", "B", 3, 2, "A"],
        ["semi-final", "C", "D", 0, 2, "D"],
        ["third place", "B", "C", 3, 0, "B"],
        ["final", "A", "D", 0, 2, "D"],
    ]


def test_a_course_needs_goals_and_a_known_method(even_fit):
    with pytest.raises(InputError, match="ordinal"):
        single_course(even_fit("euro-2012", categories=3), "euro-2012")
    with pytest.raises(InputError, match="method 'c'"):
        single_course(even_fit("euro-2012"), "euro-2012", "c")


def test_unfinished_groups_have_tables_but_no_pairings(results):
    written = json.loads(
        json.dumps(standings("euro-2016", results("Romania France 1-2")).to_dict(), allow_nan=False)
    )
    assert written["tables"][0] == {
        "group": "A",
        "place": 1,
        "team": "France",
        "played": 1,
        "wins": 1,
        "draws": 0,
        "losses": 0,
        "goals": 2,
        "conceded": 1,
        "points": 3,
        "behind_on": "",
    }
    assert [tie["home"] for tie in written["bracket"]] == [None] * 15


def test_a_real_league_table(tidy_dir):
    course = standings("double-round-robin", tidy_dir / "bundesliga_1516.csv")
    points = [88, 78, 60, 55, 52, 50, 50, 45, 43, 41, 40, 38, 38, 38, 37, 36, 33, 25]
    assert list(course.tables["points"]) == points
    assert list(course.tables["conceded"][11:14]) == [52, 65, 53]  # Augsburg, Bremen and Darmstadt
    assert course.winner == course.tables["team"][0]
