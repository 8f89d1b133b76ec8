"""Ratings take a season's break from the one rule for seasons."""

import numpy as np
import pandas as pd
import pytest
from leagues import league_seasons

import bayesbt as bt
from bayesbt.data.seasons import seasons

MODEL = bt.Model(ratings=(bt.Ratings(learn=False, break_keep=0.5, stakes=(bt.Stake(place=1, worth=0.3),)),))


def days_after_a_break(table):
    calendar = MODEL.fit(table).layout.history.calendar
    return pd.to_datetime(calendar.appearance_day[calendar.own_moments.breaks], unit="D")


def test_a_long_winter_is_no_break_and_a_short_summer_is_one():
    table = league_seasons(2, teams=8)
    is_first = table["date"] < "2011-08-01"
    # The first season pauses for 130 days, and so ends five weeks before the second starts.
    table.loc[is_first & (table["date"] > "2010-12-01"), "date"] += pd.Timedelta(days=130)
    assert (pd.Series(seasons(table).codes) == ~is_first).all()
    after_a_break = days_after_a_break(table)
    assert len(after_a_break) == 7 and (after_a_break - table["date"][~is_first].min()).days.max() <= 1


def test_a_tables_own_seasons_count():
    table = league_seasons(2, teams=8)
    assert len(days_after_a_break(table)) == 7
    assert len(days_after_a_break(table.assign(season="one"))) == 0


def test_the_stakes_read_the_table_that_standings_gives():
    table = league_seasons(2, teams=8)[:-12]
    fit = MODEL.fit(table)
    history = fit.layout.history
    _, points, played = history.standings.record[history.calendar.last_appearance[:-1]].T
    rules = bt.load_tournament("double-round-robin", legs=4)
    official = bt.standings(rules, table[table["date"] > "2011-08-01"]).tables.set_index("team")
    own = pd.DataFrame(np.column_stack([points, played]), fit.teams).loc[official.index]
    assert own.to_numpy() == pytest.approx(official[["points", "played"]].to_numpy())
