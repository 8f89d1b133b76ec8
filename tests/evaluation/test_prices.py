"""Totals, handicaps and flat stakes, against bets that are settled one by one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesbt as bt
from bayesbt.cli import main
from bayesbt.scoring.offers import Distribution, Offer

# With its sds given, a mode forecasts exactly Poisson goals.
KNOWN = bt.TeamTerm(penalty="random", sd=0.25)
GOALS = bt.load_model("goals").replace(attack=KNOWN, defence=KNOWN)
RESULT = ["odds_home", "odds_draw", "odds_away"]
START = "2021-07-01"


def profit(lead, odds):
    """As a bookmaker settles it: a quarter line is two half stakes."""
    halves = (lead - 0.25, lead + 0.25) if lead % 0.5 else (lead, lead)
    return sum(odds - 1 if half > 0 else -1 if half < 0 else 0 for half in halves) / 2


@pytest.fixture(scope="module")
def priced():
    table = bt.simulated_league(teams=10, seasons=2, seed=3)
    rng, count = np.random.default_rng(0), len(table)
    table = table.assign(
        total_line=rng.choice([2.25, 2.5, 3], count), handicap_line=rng.choice([-1, -0.75, 0, 0.5], count)
    )
    table["handicap_line"] = table["handicap_line"].abs() * np.sign(table["odds_home"] - table["odds_away"])
    for name in ("odds_over", "odds_under", "odds_handicap_home", "odds_handicap_away"):
        table[name] = rng.uniform(1.8, 2.0, count)
    return table.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def comparison(priced):
    return bt.compare([GOALS, "ranking"], priced, start=START)


def test_a_market_is_forecast_by_the_weeks_fit_at_each_matchs_line(priced, comparison):
    week = priced[priced["date"] == priced["date"].max()]
    means = GOALS.fit(priced.drop(week.index)).predict(week)
    home, away = means["expected_home_goals"], means["expected_away_goals"]
    for market, chances, values in (
        ("total", stats.poisson(home + away), np.arange(30)[:, None]),
        ("handicap", stats.skellam(home, away), np.arange(-20, 21)[:, None]),
    ):
        line = week[f"{market}_line"].to_numpy() * (-1 if market == "total" else 1)
        at_evens = np.vectorize(profit, [float])(values + line, 2.0) * chances.pmf(values)
        expected = at_evens.clip(min=0).sum(axis=0) / np.abs(at_evens).sum(axis=0)
        found = comparison.priced.query("market == @market").loc[week.index, "p_model"]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_scores_of_markets_count_the_settled_share(priced, comparison):
    table = comparison.markets.set_index(["market", "name"])
    assert list(table.index) == [
        (market, name) for market in ("total", "handicap") for name in ("goals", "odds")
    ]
    rows = priced[priced["date"] >= START]
    leads = rows["home_goals"] + rows["away_goals"] - rows["total_line"]
    won = np.array([profit(lead, 2.0) for lead in leads])
    over = rows["odds_under"] / (rows["odds_over"] + rows["odds_under"])
    odds = table.loc["total", "odds"]
    assert odds["matches"] == np.count_nonzero(won) < len(rows)
    assert odds["log_score"] == pytest.approx(
        np.average(-np.log(np.where(won > 0, over, 1 - over)), weights=abs(won))
    )
    model = table.loc["total", "goals"]
    assert model["rps_minus_odds"] == pytest.approx(model["rps"] - odds["rps"]) and model["se"] > 0


def test_flat_stakes_are_settled_as_a_bookmaker_would(priced, comparison):
    for (market, name), bets in comparison.priced.query("staked").groupby(["market", "name"]):
        profits = []
        for bet, match in zip(bets.itertuples(), priced.loc[bets.index].itertuples(), strict=True):
            margin, total = match.home_goals - match.away_goals, match.home_goals + match.away_goals
            if market == "result":
                lead = 1 if bet.selection == ["draw", "home", "away"][int(np.sign(margin))] else -1
            else:
                lead = total - match.total_line if market == "total" else margin + match.handicap_line
                lead *= 1 if bet.selection in ("over", "home") else -1
            odds = getattr(match, f"odds_{'handicap_' * (market == 'handicap')}{bet.selection}")
            profits.append(profit(lead, odds))
        row = comparison.bets.set_index(["market", "name"]).loc[market, name]
        weekly = (pd.Series(profits) - np.mean(profits)).groupby(bets["date"].to_numpy()).sum()
        se = np.sqrt((weekly**2).sum() * len(weekly) / (len(weekly) - 1)) / len(bets)
        assert (row["bets"], row["return"], row["return_se"]) == pytest.approx(
            (len(bets), np.mean(profits), se)
        )


def test_closing_value_is_the_profit_that_the_closing_odds_expect(priced):
    rng = np.random.default_rng(1)
    moved = {f"closing_{name}": priced[name] * rng.uniform(0.95, 1.05, len(priced)) for name in RESULT}
    table = priced.assign(**moved, closing_total_line=2.5, closing_odds_over=1.7, closing_odds_under=2.1)
    bets = bt.compare("goals", table, start=START, min_edge=0.02).priced.query("staked")
    assert bets["edge"].min() > 0.02
    on_home = bets.query("market == 'result' and selection == 'home'")
    implied = 1 / table.loc[on_home.index, list(moved)]
    np.testing.assert_allclose(
        on_home["closing_value"], on_home["odds"] * implied.iloc[:, 0] / implied.sum(axis=1) - 1
    )
    on_over = bets.query("market == 'total' and selection == 'over' and line == 2.5")
    assert len(on_over) and np.allclose(on_over["closing_value"], on_over["odds"] * 2.1 / 3.8 - 1)
    assert bets.query("market == 'handicap'")["closing_value"].isna().all()


def test_closing_odds_carry_over_to_another_line():
    """Tilting one Poisson gives another, so the wrong mean in the shape does no harm."""
    goals, market = np.arange(30), stats.poisson(3.1)
    closing = Offer("total", ("over", "under"), np.array([[2.0, 2.0]]), np.array([3.5]))
    shape = Distribution(goals, stats.poisson(2.2).pmf(goals)[None])
    implied = closing.implied(np.array([[market.sf(3), market.cdf(3)]]), shape)
    np.testing.assert_allclose(implied.chances[0], market.pmf(goals), atol=1e-9)


def test_the_verdict_tells_an_edge_from_none():
    league = bt.simulated_league(teams=14, seasons=3, seed=5)
    sharp = {f"closing_{name}": league[name] for name in RESULT}
    against_truth = bt.compare("goals", league.assign(**sharp), start=START)
    assert against_truth.bets["verdict"].item() == "no edge" and "\nNo edge: " in repr(against_truth)
    # Closing odds that only repeat the others say nothing.
    assert against_truth.bets["closing_value"].isna().all()

    blind = dict(zip(RESULT, (2.2, 3.8, 3.1), strict=True))
    against_blind = bt.compare("goals", league.assign(**sharp, **blind), start=START)
    assert against_blind.bets["verdict"].item() == "edge"
    assert against_blind.to_dict()["verdict"].startswith("An edge: goals (result)")
    assert bt.compare("goals", league.assign(**blind), start=START).bets["verdict"].item() == "unconfirmed"
    few = bt.compare("goals", league.assign(**blind), start=str(league["date"].max()))
    assert few.bets["verdict"].item() == "too few bets" and "No edge is shown" in repr(few)


def test_only_a_walk_places_bets_and_no_odds_means_no_markets(priced):
    folded = bt.compare("goals", priced, scheme="k-fold", folds=2)
    assert folded.bets.empty and len(folded.markets) == 4 and not {"staked", "profit"} & set(folded.priced)
    without = bt.compare("goals", priced, start=START, odds=False)
    assert without.bets.empty and without.markets.empty and without.priced.empty
    with pytest.raises(bt.InputError, match="min_edge"):
        bt.compare("goals", priced, min_edge=5)


def test_the_command(priced, tmp_path, capsys):
    priced.to_csv(data := tmp_path / "league.csv", index=False)
    arguments = ["compare", data, "-m", "goals", "--from", START, "--priced", tmp_path / "bets.csv", "--json"]
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    result, expected = (
        json.loads(capsys.readouterr().out),
        bt.compare("goals", priced, start=START).bets.query("name == 'goals'"),
    )
    assert stop.value.code == 0 and len(result["markets"]) == 4
    assert [row["return"] for row in result["bets"]] == pytest.approx(expected["return"].tolist())
    assert pd.read_csv(tmp_path / "bets.csv")["staked"].sum() == expected["bets"].sum()
