import numpy as np
import pandas as pd
import pytest

import bayesbt as bt
from bayesbt.data.seasons import mondays
from bayesbt.evaluation import matchdays as calendar


def test_weeks_start_on_monday():
    dates = pd.Series(pd.date_range("1969-12-20 23:30", periods=40))
    found = mondays(calendar.days(pd.DataFrame({"date": dates})))
    expected = dates.dt.to_period("W-SUN").dt.start_time.dt.strftime("%Y-%m-%d")
    assert [calendar.iso(day) for day in found] == expected.tolist()


@pytest.mark.parametrize(
    "name",
    [
        f"football-data/{name}"
        for name in ("D1/1993-2024", "E0/2017-2021", "NOR", "E0/2019", "D1/1994", "D1/2019-2020")
    ],
)
def test_seasons_are_found_in_the_dates(raw_dir, name):
    """With winter breaks, the pause of 2020, and a league that plays by calendar year."""
    matches = bt.read_matches(name)
    found = pd.Series(calendar.seasons(matches.drop(columns="season"))).astype(str)
    assert found.str[:4].tolist() == matches["season"].astype(str).str[:4].tolist()
    assert found.str.contains("/").all() == ("NOR" not in name)


def test_play_all_year_goes_by_calendar_year():
    dates = pd.date_range("2019-03-01", "2021-10-01")
    assert list(calendar.seasons(pd.DataFrame({"date": dates, "home": "A", "away": "B"}))) == list(
        dates.year.astype(str)
    )


def test_rounds_from_dates_are_the_real_matchdays(tidy_dir):
    matches = bt.read_matches(tidy_dir / "bundesliga_1516.csv").sample(frac=1, random_state=0)
    np.testing.assert_array_equal(
        calendar.matchdays(matches.drop(columns="matchday")), matches["matchday"] - 1
    )


def test_a_matchday_belongs_to_its_season(seasons):
    matches = bt.read_matches(seasons.assign(matchday=(seasons["matchday"] - 1) % 10 + 1))
    np.testing.assert_array_equal(calendar.matchdays(matches), seasons["matchday"] - 1)
