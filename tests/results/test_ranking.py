"""The leaderboard, against forecasts at a neutral venue and against known truths."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import bayesbt as bt
from bayesbt.cli import main
from bayesbt.results.ordering import Ordering

ABILITIES = np.linspace(-1, 1, 6)
NAMES = np.array([f"m{team}" for team in range(6)])
RANKING = bt.Model(ability=bt.TeamTerm())


def votes(count=6000, seed=0, extra=lambda table, first, second: 0):
    """Votes in two categories, in which weak models write long answers."""
    rng = np.random.default_rng(seed)
    first = rng.integers(6, size=count)
    second = (first + rng.integers(1, 6, count)) % 6
    table = pd.DataFrame({"first": NAMES[first], "second": NAMES[second]})
    table["category"] = rng.choice(["code", "prose"], count)
    table["first_length"], table["second_length"] = rng.normal(-ABILITIES[[first, second]])
    lead = ABILITIES[first] - ABILITIES[second] + extra(table, first, second)
    return table.assign(outcome=1 + (rng.random(count) > expit(lead)))


def strengths(ranking):
    return ranking.table.set_index("team")["strength"].sort_index()


@pytest.fixture(scope="module")
def mode():
    return RANKING.fit(votes())


def test_a_plain_board_is_the_abilities_with_their_errors(mode):
    table, summary = mode.ranking().table.set_index("team"), mode.summary().set_index("label")
    assert table.index.tolist() == NAMES[::-1].tolist()
    np.testing.assert_allclose(table["strength"], summary.loc[table.index, "estimate"], atol=1e-9)
    for end in ("lower", "upper"):
        np.testing.assert_allclose(table[end], summary.loc[table.index, end], atol=0.006)
    assert (
        table["matches"].to_dict()
        == pd.concat([votes()["first"], votes()["second"]]).value_counts().to_dict()
    )
    assert table["p_best"].sum() == pytest.approx(1)
    assert (table["rank_lower"] <= table["rank"]).all() and (table["rank"] <= table["rank_upper"]).all()


def test_elo_points_give_elos_chance_of_winning(mode):
    elo = strengths(mode.ranking(scale="elo"))
    forecast = mode.predict(pd.DataFrame({"first": ["m5"], "second": ["m1"]}))["p_home"].iloc[0]
    assert 1 / (1 + 10 ** ((elo["m1"] - elo["m5"]) / 400)) == pytest.approx(forecast)
    assert elo.mean() == pytest.approx(1000)


def test_an_anchor_gives_the_contrasts_with_it(mode):
    anchored = mode.ranking(anchor={"m2": 5}, level=0.8).table.set_index("team")
    contrast = mode.ranking(level=0.8).contrast("m4", "m2")
    assert anchored.loc["m2", ["strength", "lower", "upper"]].tolist() == [5, 5, 5]
    expected = [5 + contrast[key] for key in ("difference", "lower", "upper")]
    assert anchored.loc["m4", ["strength", "lower", "upper"]].tolist() == pytest.approx(expected)


def test_the_covariance_is_that_of_the_coefficients(mode):
    span, ranking = mode.layout["ability"].span, mode.ranking()
    covariance, exact = ranking.covariance().loc[NAMES, NAMES].to_numpy(), mode.covariance()[span, span]
    np.testing.assert_allclose(covariance, exact, atol=0.06 * exact.max())
    assert ranking.contrast("m0", "m1")["sd"] ** 2 == pytest.approx(
        covariance[:2, :2].ravel() @ [1, -1, -1, 1]
    )


@pytest.mark.parametrize("side", ["own", "difference"])
def test_the_style_of_votes_is_held_equal(side):
    table = votes(20_000, extra=lambda table, *_: 0.8 * (table["first_length"] - table["second_length"]))
    length = bt.Covariates(names=("length",), timing="pre-match", side=side)
    fit = RANKING.replace(covariates=(length,)).fit(table)
    np.testing.assert_allclose(strengths(fit.ranking()), ABILITIES, atol=0.08)
    assert "Held equal for both sides: length" in str(fit.ranking())
    if side == "own":
        np.testing.assert_allclose(strengths(fit.ranking(control=[])), 0.2 * ABILITIES, atol=0.08)


@pytest.mark.parametrize("penalty", ["random", "none"])
def test_a_category_has_the_board_of_its_forecasts(penalty):
    table = votes(
        extra=lambda table, first, second: (
            (table["category"] == "code") * 2.5 * ((first == 0) * 1 - (second == 0))
        )
    )
    table = table[(table["category"] == "prose") | ((table["first"] != "m3") & (table["second"] != "m3"))]
    by = ("category", "team")
    model = (
        bt.Model(ability=bt.TeamTerm(), effects=(bt.Effect(by=by, sd=1),))
        if penalty == "random"
        else bt.Model(ability=bt.TeamTerm(by=by))
    )
    fit = model.fit(table)
    code = fit.ranking(where={"category": "code"})
    assert code.teams[0] == "m0" and fit.ranking(where={"category": "prose"}).teams[-1] == "m0"
    fixture = pd.DataFrame({"first": ["m0"], "second": ["m4"], "category": "code"})
    assert code.contrast("m0", "m4")["difference"] == pytest.approx(
        logit(fit.predict(fixture)["p_home"].iloc[0])
    )
    board = code.table.set_index("team")
    assert board["matches"].sum() == 2 * (table["category"] == "code").sum()
    if penalty == "none":
        assert "m3" not in board.index and "m3" in code.notes[-1]
    else:
        widths = board["upper"] - board["lower"]
        assert board.loc["m3", "matches"] == 0 and widths["m3"] > 2 * widths.drop("m3").max()


def test_a_judges_covariate_gives_a_board_at_its_value():
    age = np.random.default_rng(1).normal(40, 10, 6000)
    table = votes(extra=lambda _, first, second: (age - 40) / 10 * ((first == 0) * 1 - (second == 0))).assign(
        age=age
    )
    fit = RANKING.replace(covariates=(bt.Covariates(names=("age",), timing="pre-match", by="team"),)).fit(
        table
    )
    forecast = fit.predict(pd.DataFrame({"first": ["m0"], "second": ["m5"], "age": 65}))["p_home"].iloc[0]
    assert fit.ranking(where={"age": "65"}).contrast("m0", "m5")["difference"] == pytest.approx(
        logit(forecast)
    )
    np.testing.assert_allclose(strengths(fit.ranking()), fit.values["ability"][0], atol=0.01)


GOAL_MODELS = {
    "attack and defence": "",
    "a walk": 'walk = "season"\nwalk_sd = 0.1',
    "covariates": '[[covariates]]\nnames = ["value"]\ntiming = "pre-match"\nspline = 5\n'
    '[[covariates]]\nnames = ["value"]\ntiming = "pre-match"\nside = "opponent"',
}


@pytest.mark.parametrize("case", GOAL_MODELS)
def test_a_total_is_the_advantage_at_a_neutral_venue_now(case, tmp_path):
    text = (
        f'family = "poisson"\n[home]\n[attack]\npenalty = "random"\nsd = 0.3\n[defence]\n{GOAL_MODELS[case]}'
    )
    (tmp_path / "model.toml").write_text(text)
    league = bt.simulated_league(6, seasons=3)
    teams, season = sorted(set(league["home"])), np.arange(len(league)) * 3 // len(league)
    values = np.random.default_rng(0).normal(size=(3, 6))
    for side in ("home", "away"):
        league[f"{side}_value"] = values[season, [teams.index(team) for team in league[side]]]
    bt.load_model(tmp_path / "model.toml").fit(league).save(tmp_path / "fit.nc")
    fit = bt.load_fit(tmp_path / "fit.nc")
    fixtures = pd.DataFrame(
        {"home": teams[1:], "away": teams[0], "home_value": values[2, 1:], "away_value": values[2, 0]}
    )
    # The board, like a forecast, averages over a spline's smoothness.
    now = fit._contests(fit._read_fixtures(fixtures.assign(neutral=True, date=league["date"].max())), "error")
    eta = fit._forecasting.predictors(now, "error", 0, with_errors=False)[0].mean(axis=0)
    found = strengths(fit.ranking())
    np.testing.assert_allclose(found.iloc[1:] - found.iloc[0], eta[:, 0] - eta[:, 1], atol=1e-9)

    chances = fit.predict(fixtures.assign(neutral=True, date=league["date"].max()))
    log_odds = strengths(fit.ranking(scale="log-odds"))
    expected = logit(chances["p_home"] + chances["p_draw"] / 2)
    np.testing.assert_allclose(log_odds.iloc[1:] - log_odds.iloc[0], expected, rtol=0.25, atol=0.02)


def test_a_lasso_that_ties_everyone_still_has_honest_intervals():
    table = bt.Model(ability=bt.TeamTerm(penalty="fused")).fit(votes(), lam=1e9).ranking().table
    assert (table["rank"] == 1).all() and table["team"].tolist() == NAMES[::-1].tolist()
    assert table["lower"].iloc[0] == pytest.approx(0) and table["upper"].iloc[0] > 0.9
    assert table["p_best"].iloc[0] > 0.99


def test_a_posterior_has_one_chance_of_being_best():
    posterior = RANKING.sample(votes(150), draws=300)
    board = posterior.ranking().table.set_index("team").sort_index()
    assert board["p_best"].tolist() == posterior.clusters("ability").ranks[1].tolist()
    np.testing.assert_allclose(
        board["lower"], posterior.summary().query("term == 'ability'")["lower"], atol=1e-5
    )


def test_groups_that_never_meet_are_ranked_apart():
    others = (
        votes(500, 1).query("first != 'm0' and second != 'm0'").replace({name: f"x{name}" for name in NAMES})
    )
    ranking = RANKING.fit(pd.concat([others, votes(500)])).ranking()
    assert ranking.table["group"].tolist() == [1] * 6 + [2] * 5
    assert ranking.table.groupby("group")["p_best"].sum().tolist() == pytest.approx([1, 1])
    pairs = ranking.next_pairs(100)
    assert len(pairs) == 15 + 10  # every pair within a group
    assert (pairs["first"].str[0] == pairs["second"].str[0]).all()
    with pytest.raises(bt.InputError, match="No chain of matches"):
        ranking.contrast("m1", "xm1")


def test_the_next_votes_go_to_a_newcomer_and_its_near_rivals():
    newcomer = pd.DataFrame({"first": "new", "second": ["m5"] * 6, "outcome": [1, 2] * 3})
    pairs = RANKING.fit(pd.concat([votes(), newcomer])).ranking().next_pairs(3)
    assert [{*pair} - {"new"} for pair in pairs[["first", "second"]].to_numpy()] == [{"m5"}, {"m4"}, {"m3"}]
    assert pairs["bits"].is_monotonic_decreasing
    # Six even votes give the variance 1/(6 × ¼), of which a seventh takes a seventh.
    assert pairs["bits"].iloc[0] == pytest.approx(np.log2(7 / 6) / 2, rel=0.1)


def test_equal_values_share_the_ranks_evenly():
    ordering = Ordering(("a", "b", "c"), np.tile([1.0, 1.0, 0.0], (4000, 1)), np.zeros(3, int))
    np.testing.assert_allclose(ordering.best_chances, [0.5, 0.5, 0], atol=0.03)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("saved/format_1/*.nc")), ids=lambda p: p.stem
)
def test_fits_of_format_1_have_a_board(path):
    fit = bt.load_fit(path)
    covariates = [block.scaling.covariate for block in fit.layout.blocks if block.scaling]
    ranking = fit.ranking(control=covariates)
    assert sorted(ranking.teams) == sorted(fit.teams) and ranking.table["strength"].is_monotonic_decreasing
    assert json.dumps(ranking.to_dict(), allow_nan=False) and ranking.teams[0] in str(ranking)


def test_a_rating_counts_as_it_stands_after_the_last_match():
    league = bt.simulated_league(6, seasons=3)
    fit = bt.load_model("forecast").fit(league)
    ranking = fit.ranking()
    fixtures = pd.DataFrame({"home": ranking.teams[:-1], "away": ranking.teams[-1], "neutral": True})
    eta = fit.predictors(fixtures)[0].mean(axis=0)
    gaps = ranking.table["strength"][:-1] - ranking.table["strength"].iloc[-1]
    np.testing.assert_allclose(gaps, eta[:, 0] - eta[:, 1], rtol=0.15, atol=0.02)
    assert (ranking.table["upper"] - ranking.table["lower"]).min() > 0.1


def test_teams_that_have_left_can_be_left_out():
    table = votes(600).assign(date=pd.date_range("2020-01-01", periods=600))
    table = table[(table["date"] < "2020-06-01") | ((table["first"] != "m5") & (table["second"] != "m5"))]
    ranking = RANKING.fit(table).ranking(since="2021-01-01")
    assert sorted(ranking.teams) == NAMES[:5].tolist() and ranking.table["p_best"].sum() == pytest.approx(1)


def test_intervals_can_come_from_a_bootstrap(mode):
    resampled = mode.ranking(draws=mode.bootstrap(300, jobs=1).draws).table
    np.testing.assert_allclose(resampled["lower"], mode.ranking().table["lower"], atol=0.025)


@pytest.fixture
def rank(mode, tmp_path, capsys):
    mode.save(tmp_path / "fit.nc")

    def run(*options):
        with pytest.raises(SystemExit) as stop:
            main(["rank", str(tmp_path / "fit.nc"), *map(str, options)])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_gives_the_same_board_from_a_file(rank, mode, tmp_path):
    files = [
        "--out",
        tmp_path / "board.csv",
        "--covariance",
        tmp_path / "v.csv",
        "--plot",
        tmp_path / "board.png",
    ]
    status, out, _ = rank(
        "--scale", "elo", "--anchor", "m0=900", "--level", 0.9, "--json", "--pairs", 2, *files
    )
    expected = mode.ranking(scale="elo", anchor={"m0": 900}, level=0.9)
    assert status == 0 and len(json.loads(out)["next_pairs"]) == 2
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(out)["teams"]), expected.table, check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "board.csv"), expected.table, check_dtype=False)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "v.csv", index_col=0), expected.covariance(), atol=1e-9)
    assert (tmp_path / "board.png").read_bytes().startswith(b"\x89PNG")
    text = rank("--contrast", "m5", "m4", "--top", 2)[1]
    assert "95% intervals" in text and "… and 4 more" in text and "p_stronger" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--anchor", "m0"], "a name and a number"),
        (["--anchor", "m00=1"], "Did you mean 'm0'"),
        (["--anchor", "m0=nan"], "must be a number"),
        (["--anchor", "m0=1", "--anchor", "m1=2"], "can't be a second"),
        (["--level", "95"], "--level"),
        (["--where", "category=code"], 'by = ["category", "team"]'),
        (["--where", "code"], "a column and a value"),
        (["--control", "length"], "Unknown covariate"),
        (["--contrast", "m0", "m9"], "Unknown team"),
        (["--plot", "board.docx"], "ends in .png"),
    ],
)
def test_a_mistake_is_named(rank, options, message):
    status, _, error = rank(*options)
    assert status == 2 and message in error


def test_ratings_leave_out_a_team_that_is_long_gone():
    league = bt.simulated_league(6, seasons=4)
    plays = (league["home"] == "Top 1") | (league["away"] == "Top 1")
    fit = bt.load_model("forecast").fit(league[~plays | (np.arange(len(league)) < len(league) // 4)])
    assert sorted(fit.ranking().teams) == sorted(set(fit.teams) - {"Top 1"})
    assert "Top 1" in fit.ranking(since="1900-01-01").teams
