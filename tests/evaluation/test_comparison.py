import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesbt as bt
from bayesbt import InputError
from bayesbt.cli import main

P = ["p_home", "p_draw", "p_away"]
ODDS = ["odds_home", "odds_draw", "odds_away"]


def test_the_table_follows_from_the_forecasts(seasons, plain):
    five = bt.Model(name="five", categories=5, home=bt.Term(), ability=plain.ability)
    comparison = bt.compare([five, "goals"], seasons, start="2021-07-01")
    scored = seasons.iloc[30:]
    happened = np.eye(3)[1 - np.sign(scored["home_goals"] - scored["away_goals"]).astype(int)]
    implied = 1 / scored[ODDS].to_numpy()

    def rps(chances):
        return ((chances - happened).cumsum(axis=1) ** 2).sum(axis=1) / 2

    of_odds = rps(implied / implied.sum(axis=1, keepdims=True))
    assert comparison.table["name"].tolist() == ["five", "goals", "odds"]
    for row in comparison.table.itertuples():
        chances = comparison.forecasts.query("name == @row.name")[P].to_numpy()
        given, gap = (chances * happened).sum(axis=1), rps(chances) - of_odds
        assert (row.rps, row.log_score, row.brier, row.mean_probability) == pytest.approx(
            (rps(chances).mean(), -np.log(given).mean(), ((chances - happened) ** 2).sum() / 60, given.mean())
        )
        weekly = gap.reshape(20, 3).mean(axis=1)
        assert (row.rps_minus_odds, row.se) == pytest.approx((gap.mean(), stats.sem(weekly)))
        by_season = comparison.by_season.query("name == @row.name")
        np.testing.assert_allclose(by_season["rps"], rps(chances).reshape(2, 30).mean(axis=1))
        np.testing.assert_allclose(by_season["se"], stats.sem(weekly.reshape(2, 10), axis=1), atol=1e-15)
    assert comparison.calibration().groupby("name")["count"].sum().tolist() == [180] * 3
    draws = comparison.calibration(1, by_outcome=True).query("outcome == 'draw'")
    np.testing.assert_allclose(draws["observed"], happened[:, 1].mean())
    assert comparison.added_value["name"].tolist() == ["five", "goals"]


def test_everyone_is_scored_on_the_same_matches_and_the_rest_is_counted(league, plain, learner):
    league.loc[0, ["home_goals", "away_goals"]] = np.nan
    league.loc[[1, 2], "home_running"] = np.nan
    league.loc[[3, 4, 5], "odds_home"] = [0.5, -110, np.nan]
    league.loc[6, ODDS] = [1.02, 15, 101]
    models = [plain, learner.recipe("map", lam=1)]
    comparison = bt.compare(models, league, scheme="matchday", margin="additive")
    assert comparison.matches == 49 and list(comparison.left_out.values()) == [1, 2, 3, 1]
    assert "additive" in list(comparison.left_out)[-1]
    counts = comparison.forecasts.groupby("name", sort=False)["rps"].agg(["size", "count"])
    assert counts.to_numpy().tolist() == [[53, 49], [53, 49], [49, 49]]
    regardless = bt.compare(models, league, scheme="matchday", odds=False)
    assert regardless.matches == 53
    pd.testing.assert_frame_equal(regardless.forecasts[P], comparison.forecasts[P].iloc[:106])


def test_without_odds_models_are_set_against_the_best(league, plain):
    comparison = bt.compare([plain, "goals"], league.drop(columns=ODDS), scheme="k-fold")
    rows = comparison.to_dict()["rows"]
    assert [(row["rps_minus_odds"], row["se"]) for row in rows] == [(None, None)] * 2
    best = min(row["rps"] for row in rows)
    assert [row["rps_minus_best"] for row in rows] == pytest.approx([row["rps"] - best for row in rows])
    assert "odds" not in repr(comparison) and comparison.added_value.empty


def test_two_way_odds(league, plain):
    no_draw = 1 - 1 / league["odds_draw"]
    league = league.assign(odds_home=league["odds_home"] * no_draw, odds_away=league["odds_away"] * no_draw)
    decided = league[league["home_goals"] != league["away_goals"]]
    wins = decided[["home", "away", "matchday", "odds_home", "odds_away"]].assign(
        outcome=1 + (decided["home_goals"] < decided["away_goals"])
    )
    with_draws = bt.compare("goals", league.drop(columns="odds_draw"), scheme="matchday")
    assert sum(with_draws.left_out.values()) == 56 - len(decided) > 0
    chance = wins["odds_away"] / (wins["odds_home"] + wins["odds_away"])
    for comparison in (bt.compare(plain, wins, scheme="matchday"), with_draws):
        assert comparison.matches == len(decided) and (comparison.forecasts["p_draw"] == 0).all()
        assert comparison.table["rps"].iloc[-1] == pytest.approx(
            ((chance - (wins["outcome"] == 1)) ** 2).mean()
        )


def test_a_survey_keeps_its_categories_and_its_judges_together():
    rng = np.random.default_rng(0)
    pairs = np.tile([["a", "b"], ["b", "c"], ["c", "a"]], (40, 1))
    votes = pd.DataFrame(pairs, columns=["first", "second"])
    votes = votes.assign(outcome=rng.integers(1, 6, 120), subject=np.arange(120) // 3)
    comparison = bt.compare("ranking", votes)
    assert comparison.outcomes == list("12345")
    assert (comparison.held_out.groupby(votes["subject"])["fold"].nunique() == 1).all()
    np.testing.assert_allclose(
        comparison.forecasts[["p_1", "p_2"]].sum(axis=1), comparison.forecasts["p_home"]
    )
    assert not {"home", "goals"} & set(repr(comparison).split())
    alone = bt.compare(["ranking", bt.Model(ability=bt.TeamTerm(penalty="random"))], votes.assign(subject=1))
    assert alone.held_out["fold"].nunique() == 10 and alone.table["se_best"].max() > 0


def test_a_weight_of_two_is_the_row_twice(league, plain):
    repeats = 1 + league.index % 2
    weighted = bt.compare(plain, league.assign(weight=repeats), scheme="matchday")
    repeated = bt.compare(plain, league.loc[league.index.repeat(repeats)], scheme="matchday")
    pd.testing.assert_frame_equal(weighted.table, repeated.table, atol=1e-7)
    pd.testing.assert_frame_equal(weighted.added_value, repeated.added_value, atol=1e-5)


def test_a_table_of_counts_loses_one_contest_at_a_time():
    counts = pd.DataFrame({"first": "a", "second": "b", "outcome": [1, 2], "weight": [70, 30]})
    for scheme, expected in (("loo", [69 / 99, 70 / 99]), ("k-fold", [0.7, 0.7])):
        forecasts = bt.compare(bt.Model(ability=bt.TeamTerm()), counts, scheme=scheme).forecasts
        np.testing.assert_allclose(forecasts["p_home"], expected, atol=1e-6)


def test_names_are_distinct_and_stay_text(league, plain):
    comparison = bt.compare({"<b>x</b>": plain, "odds": plain}, league, scheme="k-fold", folds=2)
    assert comparison.table["name"].tolist() == ["<b>x</b>", "odds (2)", "odds"]
    assert "<b>" not in comparison._repr_html_() and "&lt;b&gt;x" in comparison._repr_html_()
    twins = bt.compare([plain, plain], league, scheme="k-fold", folds=2)
    assert twins.table["name"].tolist() == ["plain", "plain (2)", "odds"]
    with pytest.raises(InputError, match="Can't compare a DataFrame"):
        bt.compare(league, plain)


def test_the_papers_odds(tidy_dir):
    comparison = bt.compare("bundesliga-1", tidy_dir / "bundesliga_1516.csv")
    assert comparison.scheme == "matchday" and comparison.matches == 306
    assert comparison.table["mean_probability"].round(3).tolist() == [0.420, 0.419]


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["compare", *map(str, arguments)])
    return stop.value.code


def test_the_command(seasons, tmp_path, capsys):
    data, out = tmp_path / "league.csv", tmp_path / "forecasts.csv"
    seasons.replace("Top 1", "=1+1").to_csv(data, index=False)
    arguments = [data, "--model", "goals", "--model", "tiers", "--lam", 2, "--from", "2021-07-01"]
    assert run(*arguments, "--forecasts", out, "--json") == 0
    result, written = json.loads(capsys.readouterr().out), pd.read_csv(out)
    assert result["matches"] == 60 and [row["name"] for row in result["rows"]] == ["goals", "tiers", "odds"]
    assert {"method", "timing", "rps", "log_score", "mean_probability", "rps_minus_odds", "se"} < set(
        result["rows"][0]
    )
    assert list(written)[:7] == ["date", "home", "away", "name", *P] and len(written) == 180
    assert written["date"][0] == "2021-08-07" and "'=1+1" in set(written["home"])

    assert run(*arguments) == 0
    printed = capsys.readouterr().out
    assert (
        f"{result['rows'][0]['rps']:.4f}" in printed and "By season" in printed and "Calibration" in printed
    )
    assert run(*arguments, "--forecasts", tmp_path / "no" / "folder.csv") == 2
    assert "Can't write" in capsys.readouterr().err
