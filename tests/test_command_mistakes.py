"""Slips on the command line end in a message that names them, and cost no file."""

import json
from pathlib import Path

import pandas as pd
import pytest

from bayesbt.cli import main
from bayesbt.data.simulated import simulated_league
from bayesbt.evaluation import schemes


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that holds league.csv and fit.nc."""

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    simulated_league(teams=9, seasons=2).to_csv("league.csv", index=False)
    assert command("fit league.csv --model goals --out fit.nc")[0] == 0
    return command


@pytest.mark.parametrize(
    "line",
    [
        "fit league.csv --model goals --out ./league.csv",
        "sample league.csv --model goals --out league.csv",
        "compare league.csv --model goals --forecasts league.csv",
        "compare league.csv --model goals --priced league.csv",
        "predict fit.nc league.csv --out league.csv",
        "predict fit.nc league.csv --out fit.nc",
        "simulate fit.nc --tournament double-round-robin --played league.csv --out league.csv",
        "report league.csv --model goals --out league.csv",
    ],
)
def test_no_command_writes_over_its_input(run, line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, said = run(line)
    assert status == 2 and "would overwrite the input" in said
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit fit.nc --model goals", "fit.nc is a saved fit"),
        ("inspect league.csv --teams fit.nc", "fit.nc is a saved fit"),
        ("compare league.csv --model fit.nc", "fit.nc is a saved fit"),
        ("predict league.csv fit.nc", "league.csv is not a saved fit"),
        ("simulate league.csv --tournament euro-2012", "league.csv is not a saved fit"),
        ("fit league.csv -m tiers --model=goals", "only one --model"),
        ("fit league.csv -m tiers goals", "only one --model"),
        ("compare league.csv -m tiers --lam 1 --lam 2", "only one --lam"),
        ("predict fit.nc league.csv --out forecasts.xlsx", "written as CSV"),
    ],
)
def test_a_misplaced_argument_is_named(run, line, cause):
    status, printed, said = run(line)
    assert (status, printed) == (2, "") and cause in said and said.count("\n") == 1


def test_several_values_may_follow_one_flag(run):
    options = "--scheme k-fold --folds 2 --jobs 1 --json"
    together = run(f"compare --model goals ranking league.csv {options}")
    assert together == run(f"compare league.csv --model goals --model ranking {options}")
    assert [row["name"] for row in json.loads(together[1])["rows"]] == ["goals", "ranking", "odds"]
    path = json.loads(run("fit league.csv --lam 2 0.5 --model tiers --select bic --json")[1])["path"]
    assert [fit["lam"] for fit in path] == [2, 0.5]


def test_a_mapping_that_misses_is_not_passed_over(run):
    assert "no column 'Dat' to read as date" in run("inspect league.csv --column date=Dat")[1]
    Path("other.csv").write_text("a,b,outcome,n\nA,B,1,2\n")
    printed = run("inspect other.csv --column home=a away=b wieght=n")[1]
    assert "Did you mean weight?" in printed and printed.count("Did you mean") == 1


def test_a_side_table_names_the_column_that_the_matches_lack(run):
    Path("teams.csv").write_text("team,budget,year\nA,1,2008\nA,2,2012\nB,3,2008\nB,4,2012\n")
    Path("next.csv").write_text("home,away\nA,B\n")
    assert "such as year," in run("inspect next.csv --teams teams.csv")[2]


def test_teams_taken_as_new_are_named(run):
    team = pd.read_csv("league.csv")["home"][0]
    Path("next.csv").write_text(f"home,away\n{team},Nowhere\n")
    status, _, said = run("predict fit.nc next.csv --unseen population")
    assert status == 0 and "Nowhere" in said and team not in said


def test_votes_without_ties_or_results(run):
    Path("votes.csv").write_text("left,right,winner\nA,B,A\nA,B,B\nB,A,A\nB,A,\n")
    assert "Rows: 3 counted, 1 fixture" in run("fit votes.csv --model ranking --out votes.nc")[1]
    _, printed, said = run("predict votes.nc votes.csv")
    assert "p_first" in printed and "draw" not in printed and not said
    assert "3 contests" in run("compare votes.csv --model ranking --jobs 1")[1]
    assert "Teams" not in run("inspect votes.csv")[1]


def test_a_data_set_goes_by_its_name(run, raw_dir, monkeypatch):
    monkeypatch.setenv("BAYESBT_DATA", str(raw_dir))
    for name in ("atp-2016", "football-data/D1/2002-2003"):
        status, printed, _ = run(f"inspect {name}")
        assert status == 0 and name in printed and str(raw_dir) not in printed


def test_only_a_walk_without_a_first_date_is_cut_short(run, monkeypatch):
    def weeks(options=""):
        line = "compare league.csv --model goals --scheme walk-forward --forecasts f.csv --jobs 1"
        said = run(f"{line} {options}")[2]
        return pd.to_datetime(pd.read_csv("f.csv")["date"]).dt.to_period("W").unique().tolist(), said

    whole, said = weeks()
    assert len(whole) > 10 and "To end soon" not in said
    monkeypatch.setitem(schemes._DEFAULT_WALK_WORK, "map", 1)
    cut, said = weeks()
    assert cut == whole[-10:] and "last 10 weeks" in said
    assert weeks(f"--from {whole[0].start_time:%Y-%m-%d}")[0] == whole
