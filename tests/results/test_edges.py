import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import bayesbt as bt
from bayesbt.cli import app

FIXTURES = pd.DataFrame(
    {
        "home": ["Top 1", "Low 2", "Low 1"],
        "away": ["Low 1", "Middle 1", "Top 2"],
        "odds_home": [1.4, np.nan, np.nan],
        "odds_draw": [4.5, np.nan, np.nan],
        "odds_away": [8.0, np.nan, np.nan],
        "total_line": [2.5, 3, np.nan],
        "odds_over": [1.7, 2.3, np.nan],
        "odds_under": [2.1, 1.6, np.nan],
        "handicap_line": [-1.25, np.nan, np.nan],
        "odds_handicap_home": [1.9, np.nan, np.nan],
        "odds_handicap_away": [2.0, np.nan, np.nan],
    },
    index=[7, 7, 3],
)


@pytest.fixture(scope="module")
def fit():
    # With its sds given, a mode forecasts exactly Poisson goals.
    known = bt.TeamTerm(penalty="random", sd=0.25)
    return bt.load_model("goals").replace(attack=known, defence=known).fit(bt.simulated_league())


def test_edges_are_expected_profits(fit):
    table = fit.by_match(FIXTURES, totals=[2.5, 3], handicaps=-1, scores=2)
    home, away = table["expected_home_goals"].to_numpy(), table["expected_away_goals"].to_numpy()
    total, margin = stats.poisson(home + away), stats.skellam(home[0], away[0])
    first, second, unpriced = (table.iloc[row] for row in range(3))
    assert table.index.tolist() == [7, 7, 3] and unpriced.filter(like="edge").isna().all()
    assert first["edge_draw"] == pytest.approx(4.5 * margin.pmf(0) - 1, abs=1e-5)
    assert second["edge_under"] == pytest.approx(0.6 * total.cdf(2)[1] - total.sf(3)[1], abs=1e-5)
    assert first["edge_handicap_away"] == pytest.approx(
        margin.cdf(0) + margin.pmf(1) / 2 - margin.sf(1), abs=1e-5
    )
    np.testing.assert_allclose(table["p_over_2.5"], total.sf(2), atol=1e-5)
    np.testing.assert_allclose(table["p_under_3"], total.cdf(2) / (1 - total.pmf(3)), atol=1e-5)
    np.testing.assert_allclose(table["p_home_-1"] + table["p_away_+1"], 1)
    np.testing.assert_allclose(table["p_both_score"], np.expm1(-home) * np.expm1(-away), atol=1e-5)
    assert (table["p_score_1"] >= table["p_score_2"]).all() and first["handicap_line"] == -1.25

    edges = fit.edges(FIXTURES)
    assert edges["selection"].tolist() == [
        "home",
        "draw",
        "away",
        "over",
        "under",
        "home",
        "away",
        "over",
        "under",
    ]
    assert edges["line"].tolist()[3:] == [2.5, 2.5, -1.25, 1.25, 3, 3]
    np.testing.assert_allclose(edges["edge"], edges["p_win"] * (edges["odds"] - edges["fair_odds"]))


def test_a_model_prices_what_it_can(fit, caplog):
    ranking = bt.load_model("ranking").fit(bt.simulated_league())
    assert set(ranking.edges(FIXTURES)["market"]) == {"result"} and "total odds" in caplog.text
    no_draw = ranking.by_match(FIXTURES.drop(columns="odds_draw").assign(odds_home=1.1)).iloc[0]
    assert no_draw["edge_away"] == pytest.approx(7 * no_draw["p_away"] - no_draw["p_home"])
    margin = bt.Model(family="margin", ability=bt.TeamTerm()).fit(bt.simulated_league())
    assert {"p_home_+0.5", "edge_handicap_home"} < set(margin.by_match(FIXTURES, handicaps=0.5))
    assert (
        fit.edges(FIXTURES[["home", "away"]]).empty and len(ranking.by_match(FIXTURES[["home", "away"]])) == 3
    )


def test_the_command(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    FIXTURES.to_csv(tmp_path / "fixtures.csv", index=False)

    def run(*options):
        result = CliRunner().invoke(
            app, ["predict", *(str(tmp_path / n) for n in ("fit.nc", "fixtures.csv")), *options]
        )
        assert result.exit_code == 0
        return result.stdout

    assert [row["edge"] for row in json.loads(run("--json"))["edges"]] == pytest.approx(
        fit.edges(FIXTURES)["edge"].tolist()
    )
    assert run().count("total ") == 2 and "holds only if" in run()
    run("--wide", "--markets", "--out", str(tmp_path / "wide.csv"))
    written = pd.read_csv(tmp_path / "wide.csv")
    assert len(written) == 3 and {"p_home", "p_over_2.5", "edge_over", "edge_home"} < set(written)
