"""The match table's contract: layouts, results, dates, odds and several sources."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayesbt import limits
from bayesbt.data import inspect_matches, is_played, read_matches
from bayesbt.errors import InputError

GOALS = "home,away,home_goals,away_goals\nA,B,1,0\n"
FOOTBALL = (
    "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR,HS,AS,B365H,B365D,B365A,VCH,VCD,VCA,PSCH,PSCD,PSCA\n"
    "D1,01/02/98,A,B,2,1,H,9,4,2,3,4,3,3,3,1.5,4,7\n"
    "D1,01/02/2019,B,A,0,0,D,5,6,2,3,4,,,,2.5,3,3\n"
)
ODDS = ["odds_home", "odds_draw", "odds_away"]


def values(table, *names):
    return table[list(names)].to_numpy().tolist()


def test_a_frame_keeps_its_rows_and_is_not_changed():
    frame = pd.DataFrame(
        {"First": ["b", "a ", "c"], "second": ["a", "c", "b"], "outcome": [1, None, 3]}, [7, 7, 2]
    )
    before = frame.copy(deep=True)
    table = read_matches(frame)
    assert table.index.tolist() == [7, 7, 2]
    assert values(table, "home", "away") == [["b", "a"], ["a", "c"], ["c", "b"]]
    assert is_played(table).tolist() == [True, False, True]
    assert table.attrs["sides"] == ("first", "second")
    table.iloc[0, 2] = 2
    assert_frame_equal(frame, before)
    assert frame.attrs == {}


def test_the_categories_are_exactly_the_teams_in_the_rows():
    levels = pd.CategoricalDtype([f"T{number}" for number in range(445, 0, -1)])
    table = read_matches(pd.DataFrame({"home": ["T9", "T2"], "away": ["T2", "T1"]}, dtype=levels))
    assert (
        table["home"].cat.categories.tolist() == table["away"].cat.categories.tolist() == ["T1", "T2", "T9"]
    )
    assert read_matches(table.tail(1))["home"].cat.categories.tolist() == ["T1", "T2"]
    assert read_matches(table.head(0))["home"].cat.categories.empty


def test_notes_are_logged_once_but_checks_always_run(save, caplog):
    table = read_matches(save(GOALS + "B,a,,\n"))
    assert len(caplog.messages) == 1 and "read as one team" in caplog.messages[0]
    assert_frame_equal(read_matches(table), table)
    assert len(caplog.messages) == 1
    with pytest.raises(InputError, match="row with index 0: home_goals is '-1"):
        read_matches(table.assign(home_goals=[-1.0, np.nan]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOALS + "B,A,1.37,0", "row 3: home_goals is '1.37'"),
        (GOALS + "B,A,1,-1", "row 3: away_goals is '-1'"),
        (GOALS + "B,A,inf,1", "row 3: home_goals is 'inf'"),
        (GOALS + "B,A,P,P", "row 3: home_goals is 'P'"),
        (GOALS + "B,A,501,1", "row 3: .* limit of 500"),
        (GOALS + "B,A,1,", "row 3: only one side's goals"),
        (GOALS + "B,b ,1,1", "row 3: 'B' plays against itself"),
        (GOALS + "Total,,1,0", "row 3: the away side has no name"),
        ("home,away,home_goals\nA,B,1", "none for the other side's goals"),
        ("home,away,outcome\nA,B,1\nA,B,0", "row 3: outcome is '0'"),
        ("home,away,outcome\nA,B,1\nA,B,H", "row 3: outcome is 'H'"),
        ("home,away,outcome\nA,B,26", "limit is 25 categories"),
        ("home,away,weight\nA,B,-1\nA,B,", "rows 2, 3: weight is '-1'"),
        ("home,away,neutral\nA,B,maybe", "row 2: neutral is 'maybe'"),
        ("left,right,winner\nA,B,left\nA,B,C", "row 3: winner is 'C'"),
        ("home,away,date\nA,B,2023-02-30", "row 2: date is '2023-02-30'"),
        ("home,away,date\nA,B,2023", "row 2: date is '2023'"),
        ("home,away,date\nA,B,Feb 2023", "row 2: date is 'Feb 2023'"),
        ("home,away,date\nA,B,190201", "row 2: date is '190201'"),
        ("home,away,date\nA,B,Fri 01/02/2019", "day first or month first"),
        ("home,away,date\nA,B,01/02/2019", "row 2: is '01/02/2019' day first or month first"),
        ("home,away,date\nA,B,13/02/2019\nA,B,02/13/2019", "day first in row 2 .* month first in row 3"),
    ],
)
def test_bad_cells_are_refused_by_row(save, text, cause):
    with pytest.raises(InputError, match=f"matches.csv.*{cause}"):
        read_matches(save(text))


def test_limits_on_frames(monkeypatch):
    frame = pd.DataFrame({"winner": ["A", "B", "A"], "loser": ["B", "C", "C"]})
    for limit, what in [("TEAMS", "3 teams"), ("ROWS", "3 rows")]:
        monkeypatch.setattr(limits, limit, 2)
        with pytest.raises(InputError, match=what):
            read_matches(frame)


@pytest.mark.parametrize(
    ("text", "outcomes", "categories"),
    [
        ("home,away,outcome\nA,B,h\nA,B,D\nA,B,A", [1, 2, 3], 3),
        ("home,away,outcome\nA,B,1\nA,B,X\nA,B,2", [1, 2, 3], 3),
        ("first,second,outcome\nA,B,1\nA,B,5", [1, 5], None),
        ("Div,HomeTeam,AwayTeam,FTR\nD1,A,B,A", [3], 3),
        ("winner,loser\nA,B\nB,A", [1, 1], 2),
        ("winner,loser,tie\nA,B,0\nB,A,1", [1, 2], 3),
        ("left,right,winner\nA,B,left\nA,B,Right", [1, 2], 2),
        ("left,right,winner\nA,B,left\nA,B,tie\nA,B,right", [1, 2, 3], 3),
        ("model_a,model_b,winner\nA,B,model_b\nA,B,tie (bothbad)", [3, 2], 3),
        ("left,right,winner\nD,None,D\nD,None,None", [1, 2], 2),
        ("home,away,winner\nA,B,B\nA,B,draw\nB,A,B", [3, 2, 1], 3),
    ],
)
def test_outcomes(save, text, outcomes, categories):
    table = read_matches(save(text))
    for read in (table, read_matches(table)):
        assert read["outcome"].tolist() == outcomes
        assert read.attrs.get("categories") == categories


def test_winner_and_loser_covariates_stay_covariates(save):
    table = read_matches(save("winner_name,loser_name,winner_score,loser_score,w_ace,l_ace\nA,B,21,9,3,4"))
    assert values(read_matches(table), "home_score", "away_score", "home_ace", "away_ace") == [[21, 9, 3, 4]]


def test_football_data(save):
    table = read_matches(save(FOOTBALL))
    assert table["date"].tolist() == [pd.Timestamp("1998-02-01"), pd.Timestamp("2019-02-01")]
    assert values(table, "league", "home_goals", "home_shots", "away_shots") == [
        ["D1", 2, 9, 4],
        ["D1", 0, 5, 6],
    ]
    assert "outcome" not in table


@pytest.mark.parametrize(
    ("odds", "expected"),
    [
        (None, [[2.5, 3, 3.5], [2, 3, 4]]),
        ("closing", [[1.5, 4, 7], [2.5, 3, 3]]),
        ("Bet365", [[2, 3, 4], [2, 3, 4]]),
    ],
)
def test_choice_of_odds(save, odds, expected):
    assert values(read_matches(save(FOOTBALL), odds=odds), *ODDS) == expected


def test_odds_that_no_source_has(save):
    with pytest.raises(InputError, match=r"no WH odds \(it has: B365, VC, PSC\)"):
        read_matches(save(FOOTBALL), odds="WH")


def test_unusable_odds_are_reported_and_their_results_count(save, caplog):
    books = [
        "1.02,15,101",
        "3.5,3.5,3.5",
        "0.5,3,4",
        "2,1.0,4",
        "-110,250,300",
        "150,220,180",
        "2,,4",
        "2,x,4",
        ",,",
    ]
    table = read_matches(
        save("home,away,outcome," + ",".join(ODDS) + "".join(f"\nA,B,1,{book}" for book in books))
    )
    assert table[ODDS].count(axis=1).tolist() == [3, 0, 0, 0, 3, 3, 0, 0, 0]
    assert is_played(table).all()
    assert "rows 3, 4, 5, 8, 9: odds_home '3.5'" in caplog.text and "row 10" not in caplog.text


@pytest.mark.parametrize(
    ("cell", "dates", "expected"),
    [
        ("01/02/2019", "day-first", "2019-02-01"),
        ("01/02/2019", "month-first", "2019-01-02"),
        ("02/02/2019", None, "2019-02-02"),
        ("30/07/66", None, "1966-07-30"),
        ("6/13/2004 6:45 PM", None, "2004-06-13 18:45"),
        ("2019-02-01T23:30:00-05:00", None, "2019-02-01 23:30"),
        ("Sat 1st Feb 2020", None, "2020-02-01"),
        ("01-Feb-20", None, "2020-02-01"),
        ("2019/02/01 18:30 CET", "day-first", "2019-02-01 18:30"),
    ],
)
def test_dates(cell, dates, expected):
    frame = pd.DataFrame({"home": ["A"], "away": ["B"], "date": [cell]})
    assert read_matches(frame, dates=dates)["date"][0] == pd.Timestamp(expected)


def test_column_mapping(save):
    path = save("Spielplan\nHeim;Gast;Tore H;Tore G;home\nA;B;2;1;x\n")
    columns = {"home": "Heim", "away": "gast", "home_goals": "Tore H", "away_goals": "Tore G"}
    table = read_matches(path, columns=columns)
    assert values(table, "home", "away", "home_goals", "away_goals", "original_home") == [
        ["A", "B", 2, 1, "x"]
    ]
    assert_frame_equal(read_matches(table, columns=columns), table)
    with pytest.raises(InputError, match="Did you mean 'Tore H'"):
        read_matches(path, columns=columns | {"home_goals": "Tore Heim"})


def test_several_sources_make_one_table(save):
    extra = pd.DataFrame({"home": ["C"], "away": ["a"], "weight": [2], "neutral": [True]})
    table = read_matches([save(GOALS + "A,B,1,0\n"), extra])
    assert values(table, "home", "away", "weight", "neutral") == [["A", "B", 1, False]] * 2 + [
        ["C", "A", 2, True]
    ]
    assert table["home"].dtype == table["away"].dtype == pd.CategoricalDtype(["A", "B", "C"])


def test_votes_with_and_without_ties_share_one_scale(save):
    sources = [save("left,right,winner\nA,B,right", "a.csv"), save("left,right,winner\nA,B,tie", "b.csv")]
    assert read_matches(sources)["outcome"].tolist() == [3, 2]
    with pytest.raises(InputError, match=r"c\.csv: its outcomes may not be on"):
        read_matches([*sources, save("first,second,outcome\nA,B,5", "c.csv")])


def test_the_same_data_twice(save):
    path = save(FOOTBALL)
    for again in (path, save(FOOTBALL, "copy.csv"), save(FOOTBALL.replace(",", ";"), "saved.csv")):
        with pytest.raises(InputError, match="same data is given twice") as refusal:
            read_matches([path, again])
        assert again.name in str(refusal.value)


def test_inspection(save, caplog):
    account = inspect_matches(save(FOOTBALL + ",,\nD1,08/02/2019,A,C\n")).to_dict()
    expected = {"matches": 2, "fixtures": 1, "teams": 3, "goals": 3, "first_date": "1998-02-01"}
    expected |= {"last_date": "2019-02-01", "layout": "football-data.co.uk", "covariates": ["shots"]}
    assert json.loads(json.dumps(account)).items() >= expected.items()
    notes = "\n".join(account["notes"])
    assert "row 4: left out, empty" in notes and "row 5: no result" in notes and "shots in 1" in notes
    assert not caplog.messages
