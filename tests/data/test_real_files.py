"""Published files against independent counts, and the data sets against their tidy tables."""

import csv
import subprocess
import sys
from collections import Counter
from datetime import datetime

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayesbt import datasets
from bayesbt.data import inspect_matches, is_played, read_matches
from bayesbt.errors import InputError


def plain_rows(path):
    with path.open(encoding="latin-1", newline="") as stream:
        return list(csv.DictReader(stream))


def plain_match(row):
    names = ("HomeTeam", "AwayTeam", "FTHG", "FTAG") if "FTHG" in row else ("Home", "Away", "HG", "AG")
    home, away, scored, conceded = (row[name] for name in names)
    if scored:
        day = datetime.strptime(row["Date"], "%d/%m/%y" if len(row["Date"]) == 8 else "%d/%m/%Y")
        home, away = (name.strip().replace("Ham-Kam", "HamKam") for name in (home, away))
        return day, home, away, int(scored), int(conceded)


def test_every_football_data_file_is_read_whole(raw_dir):
    paths = sorted((raw_dir / "football-data").glob("*.csv"))
    assert len(paths) >= 70
    for path in paths:
        if path.name == "F2_9394.csv":
            with pytest.raises(InputError, match=r"F2_9394\.csv is a web page"):
                read_matches(path)
            continue
        table = read_matches(path)
        played = table.loc[is_played(table), ["date", "home", "away", "home_goals", "away_goals"]]
        assert list(played.itertuples(index=False)) == list(
            filter(None, map(plain_match, plain_rows(path)))
        ), path
        assert_frame_equal(read_matches(table), table)


@pytest.mark.parametrize(
    ("name", "matches", "goals"), [("D1/2002", 306, 821), ("E0/1993", 462, 1195), ("I2/2003", 552, 1287)]
)
def test_known_totals(raw_dir, name, matches, goals):
    account = inspect_matches(f"football-data/{name}").to_dict()
    assert (account["matches"], account["goals"]) == (matches, goals)


@pytest.mark.parametrize(
    ("name", "odds", "column"),
    [
        ("D1_1516", "average", "BbAvA"),
        ("D1_1516", "closing", "PSCA"),
        ("D1_2425", "average", "AvgA"),
        ("D1_2425", "closing", "AvgCA"),
        ("D1_2425", "pinnacle", "PSA"),
        ("NOR", "average", "AvgCA"),
    ],
)
def test_odds_columns(raw_dir, name, odds, column):
    path = raw_dir / "football-data" / f"{name}.csv"
    assert read_matches(path, odds=odds)["odds_away"].tolist() == [
        float(row[column]) for row in plain_rows(path)
    ]


def test_ranges_of_seasons(raw_dir):
    table = datasets.load("football-data/D1/2011-2018")
    assert table.groupby(["league", "season"]).size().to_dict() == {
        ("D1", year): 306 for year in range(2011, 2019)
    }
    seasons = Counter(row["Season"] for row in plain_rows(raw_dir / "football-data/NOR.csv"))
    assert len(datasets.load("football-data/NOR/2015-2016")) == seasons["2015"] + seasons["2016"]


def test_tennis(raw_dir):
    path = raw_dir / "other/atp_matches_2023.csv"
    table, rows = read_matches(path), plain_rows(path)
    assert table["away"].tolist() == [row["loser_name"] for row in rows]
    assert table["date"].dt.strftime("%Y%m%d").tolist() == [row["tourney_date"] for row in rows]
    table = datasets.load("atp-2016")
    sheet = pd.read_excel(raw_dir / "other/tennis-data_atp_2016.xlsx", engine="openpyxl")
    assert (table["outcome"] == 1).all() and "odds_draw" not in table
    for ours, theirs in {
        "odds_home": "AvgW",
        "odds_away": "AvgL",
        "away_rank": "LRank",
        "date": "Date",
    }.items():
        assert table[ours].drop(2165).equals(sheet[theirs].drop(2165))
    assert 1 / sheet.loc[2165, "AvgW"] + 1 / sheet.loc[2165, "AvgL"] < 0.97  # so the bookmakers stand in


def test_votes_and_internationals(raw_dir):
    rows = plain_rows(raw_dir / "other/crowd-comparisons.csv")
    table = datasets.load("llm-votes")
    assert table["outcome"].tolist() == [["left", "tie", "right"].index(row["winner"]) + 1 for row in rows]
    assert table["subject"].nunique() == len({row["worker"] for row in rows})
    rows = plain_rows(raw_dir / "international/results.csv")
    table = datasets.load("internationals")
    assert table["neutral"].tolist() == [row["neutral"] == "TRUE" for row in rows]
    assert table["away_goals"].tolist() == [int(row["away_score"]) for row in rows]


TIDY = {f"bundesliga-20{year}": f"bundesliga_{year}{year + 1}" for year in range(14, 18)}
TIDY |= {name: name.replace("-", "_") for name in ("euro-2004-2008", "euro-teams", "gles", "gles-small")}


@pytest.mark.parametrize(("name", "tidy"), [*TIDY.items(), ("euro", "euro_2004_2016")])
def test_loaders_rebuild_the_tidy_tables(tidy_dir, name, tidy):
    expected = pd.read_csv(tidy_dir / f"{tidy}.csv")
    expected.columns = expected.columns.str.replace(r"^first", "home", regex=True).str.replace(
        r"^second(?!_teammates)", "away", regex=True
    )
    built, kept = datasets.load(name), datasets.load(name)
    assert_frame_equal(kept, built)
    as_text = built.astype({column: str for column in ("date", "home", "away") if column in built})
    assert_frame_equal(as_text, expected, check_dtype=False, rtol=0, atol=1e-9)


def test_the_euro_side_table_gives_the_euro_covariates(raw_dir):
    euro = datasets.load("euro")
    joined = read_matches(euro[["year", "home", "away"]], teams="euro-teams")
    assert joined.shape == (144, 25)
    assert_frame_equal(joined, euro[joined.columns])


def test_pins_match_the_published_sources(raw_dir):
    with (raw_dir / "sources.tsv").open(encoding="utf-8") as stream:
        sources = {row["file"]: row for row in csv.DictReader(stream, delimiter="\t")}
    pinned = {file for name in datasets.names() for file in datasets.describe(name).files if file.sha256}
    assert len(pinned) == 16
    for file in pinned:
        row = sources[file.name]
        assert (file.location, file.sha256) == ("{github_repo}/{commit}/{path}".format(**row), row["sha256"])


def test_a_second_load_imports_nothing_heavy(raw_dir):
    datasets.load("bundesliga-2015")
    program = "import sys, bayesbt.data as d; d.read_matches('bundesliga-2015'); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"xarray", "rdata", "pooch", "numba", "pytensor"} & set(modules.split())
