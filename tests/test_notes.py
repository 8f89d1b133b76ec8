"""A note stays with the table, the fit, the saved file, the board and every command's JSON."""

import json

import pandas as pd
import pytest

import bayesbt as bt
from bayesbt.cli import main


@pytest.fixture
def table(tmp_path):
    """Two leagues that never meet, in a file with a round pasted twice."""
    one = bt.simulated_league(teams=4)[["date", "home", "away", "home_goals", "away_goals"]]
    other = one.assign(**{side: one[side].astype(str) + " B" for side in ("home", "away")})
    pd.concat([one, one.tail(2), other]).to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


def says_both(notes):
    text = " ".join(notes)
    return "results.csv, rows 14, 15: left out" in text and "never meet" in text and "/" not in text


@pytest.mark.parametrize("engine", ["fit", "sample"])
def test_through_a_saved_fit(table, tmp_path, engine):
    getattr(bt.load_model("goals"), engine)(table).save(tmp_path / "fit.nc")
    fit = bt.load_fit(tmp_path / "fit.nc")
    fixtures = pd.DataFrame({"home": ["Top 1"], "away": ["Low 1"]})
    assert says_both(fit.notes) and says_both(fit.ranking().notes)
    assert says_both(fit.predict(fixtures).attrs["notes"])
    assert says_both(bt.make_report([fit]).to_dict()["notes"])
    assert str(fit.layout.rows).startswith("Rows: 24 counted, 0 fixtures, 2 left out")


def test_in_every_command_s_json(table, tmp_path, capsys):
    fit, fixtures = tmp_path / "fit.nc", tmp_path / "fixtures.csv"
    fixtures.write_text("home,away\nTop 1,Low 1\n")
    for command in (
        f"fit {table} -m goals --out {fit}",
        f"sample {table} -m goals",
        f"rank {fit}",
        f"predict {fit} {fixtures}",
        f"simulate {fit} --fixtures {fixtures} --runs 100",
        f"compare {table} -m goals --jobs 1",
    ):
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), "--json"])
        assert says_both(json.loads(capsys.readouterr().out)["notes"]), command


def test_a_margin_fit_of_nothing_but_ties_opens_again(tmp_path):
    ties = bt.simulated_league(teams=4).assign(home_goals=1, away_goals=1)
    fit = bt.Model(family="margin", ability=bt.TeamTerm()).fit(ties)
    fit.save(tmp_path / "fit.nc")
    assert bt.load_fit(tmp_path / "fit.nc").predict(ties).equals(fit.predict(ties))
