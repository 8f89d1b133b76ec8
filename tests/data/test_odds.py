"""Which of the bookmakers' columns become the odds of each market."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayesbt.data import HANDICAP, RESULT, TOTAL, Meaning, read_matches
from bayesbt.errors import InputError
from bayesbt.scoring.offers import Offer


def season(**columns):
    """Two matches, on either side of the day from which Pinnacle's odds are out of date."""
    base = {"Date": ["22/07/2025", "23/07/2025"], "HomeTeam": "A", "AwayTeam": "B", "FTHG": 1, "FTAG": 0}
    return pd.DataFrame(base | columns)


def book(prefix, home, draw, away):
    return {f"{prefix}H": home, f"{prefix}D": draw, f"{prefix}A": away}


def quoted(table, market):
    return table[list(market.columns)].fillna(0).to_numpy().tolist()


def test_stale_pinnacle_odds_are_used_only_by_name(caplog):
    books = book("PS", 2, 3, 4) | book("BV", 3, 3, 3) | book("PSC", 1.5, 4, 7) | book("B365C", 1.6, 4, 6)
    table = read_matches(season(**books))
    assert quoted(table, RESULT) == [[2.5, 3, 3.5], [3, 3, 3]]
    assert quoted(table, RESULT.closing) == [[1.5, 4, 7], [1.6, 4, 6]]
    assert "out of date" not in caplog.text
    assert quoted(read_matches(season(**books), odds="pinnacle"), RESULT) == [[2, 3, 4]] * 2
    assert "index 1: football-data.co.uk says that Pinnacle's odds are out of date" in caplog.text


def test_each_row_takes_the_first_book_that_it_has():
    table = read_matches(season(**book("AvgC", [2, 0], 3, 4), **book("B365C", 1.6, 4, 6)))
    assert quoted(table, RESULT.closing) == [[2, 3, 4], [1.6, 4, 6]]


def test_a_bookmaker_is_found_under_its_old_and_new_prefix():
    matches = season(**book("VC", [2, None], 3, 4), **book("BV", [None, 3], 3, 3), **book("BFE", 2.1, 3, 4))
    assert quoted(read_matches(matches, odds="BetVictor"), RESULT) == [[2, 3, 4], [3, 3, 3]]
    assert quoted(read_matches(matches, odds="betfair"), RESULT) == [[2.1, 3, 4]] * 2


def test_totals_and_handicaps_keep_their_own_lines():
    totals = {"Avg>2.5": 1.8, "Avg<2.5": 2.0, "AvgC>2.5": 1.7, "AvgC<2.5": 2.1}
    recent = {"AHh": [-0.5, None], "AvgAHH": 1.9, "AvgAHA": 2, "AHCh": -0.75, "AvgCAHH": 2.1, "AvgCAHA": 1.8}
    old = {"GBAH": -0.25, "GBAHH": 1.85, "GBAHA": 1.95}
    table = read_matches(season(**totals, **recent, **old, **book("AvgC", 2, 3, 4)))
    assert quoted(table, TOTAL) == [[1.8, 2, 2.5]] * 2
    assert quoted(table, TOTAL.closing) == [[1.7, 2.1, 2.5]] * 2
    assert quoted(table, HANDICAP) == [[1.9, 2, -0.5], [1.85, 1.95, -0.25]]
    assert quoted(table, HANDICAP.closing) == [[2.1, 1.8, -0.75]] * 2
    assert_frame_equal(read_matches(table), table)
    assert quoted(read_matches(table, odds="closing"), HANDICAP) == [[2.1, 1.8, -0.75]] * 2


def test_an_impossible_book_gives_way_to_the_next():
    table = read_matches(season(**book("Avg", [2, 4], [3, 4], [4, 5]), **book("B365", 1.6, 4, 6)))
    assert quoted(table, RESULT) == [[2, 3, 4], [1.6, 4, 6]]
    assert "index 1: AvgH '4', AvgD '4', AvgA '5'" in Meaning.of(table).odds_notes[0]


def test_american_and_fractional_odds():
    odds = {
        "odds_home": ["-150", "4/6", "-110"],
        "odds_draw": ["+300", "3/1", "3"],
        "odds_away": ["400", "4/1", "3"],
    }
    table = read_matches(pd.DataFrame({"home": "A", "away": "B"} | odds))
    np.testing.assert_allclose(quoted(table, RESULT), [[5 / 3, 4, 5], [5 / 3, 4, 5], [0, 0, 0]])


def test_a_handicap_must_not_contradict_the_result_s_odds():
    def with_lines(*lines):
        odds = {"odds_home": 1.4, "odds_draw": 5, "odds_away": 8, "handicap_line": lines}
        return pd.DataFrame(
            {"home": "A", "away": "B", "odds_handicap_home": 1.9, "odds_handicap_away": 2} | odds
        )

    assert read_matches(with_lines(-1.25, 1.25, -1.25))["odds_handicap_home"].isna().tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="handicap_line has the wrong sign"):
        read_matches(with_lines(1.25, 1.25, 1.25))


def test_an_exchange_charges_its_commission_in_every_season():
    matches = season(**book("BF", [1.9, None], 3, 4), **book("BFE", 2, 4, 4))
    exchange, sportsbook = (
        Offer.in_table(read_matches(matches, odds=name), RESULT) for name in ("betfair", "betfair sportsbook")
    )
    np.testing.assert_allclose(exchange.profits(np.array([1, 0])), [[0.95, -1, -1], [-1, 2.85, -1]])
    assert sportsbook.profits(np.array([1, 0]))[0, 0] == pytest.approx(0.9)
