"""The public names: few, typed, declared once, and the same for both engines."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from leagues import league_seasons

import bayesbt as bt
from bayesbt.cli import app
from bayesbt.data import ReadOptions

ROOT = Path(__file__).parents[1]
LEAGUE = bt.simulated_league(teams=6, seasons=4)


@pytest.fixture(scope="module")
def fits():
    tiers = bt.load_model("tiers")
    return tiers.fit(LEAGUE, lam=3), tiers.sample(LEAGUE, draws=100, retries=0)


def test_the_manual_shows_every_public_attribute_of_a_fit(fits):
    listed = " ".join(re.findall(r"members: \[(.*?)\]", (ROOT / "docs/api.md").read_text("utf-8")))
    for fit in fits:
        described = f"{listed} {' '.join(re.findall(r'^ +(\w+): ', type(fit).__doc__, re.M))}"
        assert {name for name in dir(fit) if name[0] != "_"} <= set(re.findall(r"\w+", described))


@pytest.mark.parametrize("name", ["tiers", "goals", "forecast"])
def test_both_engines_summarise_with_the_same_columns(name):
    model, matches = bt.load_model(name), league_seasons(2, teams=6)
    for fit in (model.fit(matches, lam=1), model.sample(matches, draws=100, retries=0)):
        table = fit.summary()[["term", "label", "estimate", "lower", "upper"]]
        assert table["estimate"].between(table["lower"], table["upper"]).all()
        assert table["estimate"][: fit.layout.size].to_numpy() == pytest.approx(fit.values.draws.mean(axis=0))


def test_after_a_lasso_the_summary_has_the_boards_intervals(fits, tmp_path):
    mode = fits[0]
    assert len(mode.clusters("ability").partition) < len(mode.teams)
    mode.save(tmp_path / "fit.nc")
    board = mode.ranking().table.set_index("team")
    for fit in (mode, bt.load_fit(tmp_path / "fit.nc")):
        summary = fit.summary().query("term == 'ability'").set_index("label").loc[board.index]
        # The board takes quantiles of 4,000 draws, whose error is 0.04 sds, and an sd here is 0.3.
        np.testing.assert_allclose(summary[["lower", "upper"]], board[["lower", "upper"]], atol=0.04)


@pytest.mark.parametrize("command", ["fit", "sample"])
def test_help_describes_each_option_and_the_command_has_its_default(command):
    method = getattr(bt.load_model("tiers"), command)
    options = {
        name: each
        for name, each in inspect.signature(method).parameters.items()
        if each.kind == each.KEYWORD_ONLY
    }
    assert len(options) > 10 and all(f"{name}: " in method.__doc__ for name in options)
    for parameter in typer.main.get_command(app).commands[command].params:
        if parameter.name in options:
            assert parameter.default == options[parameter.name].default, parameter.name


def test_the_readers_share_their_options():
    options = list(inspect.signature(bt.read_matches).parameters)
    assert list(inspect.signature(bt.inspect_matches).parameters) == options
    assert set(ReadOptions.__annotations__) == set(options[1:])


def test_the_engines_take_a_description_too():
    from bayesbt.penalized import fit

    model = bt.load_model("tiers")
    assert fit(model.spec, bt.read_matches(LEAGUE), lam=2).to_dict() == model.fit(LEAGUE, lam=2).to_dict()


@pytest.mark.slow
def test_a_users_type_checker_sees_the_names(tmp_path):
    (tmp_path / "user.py").write_text(
        "import bayesbt as bt\n"
        "reveal_type(bt.load_model('goals').sample('D1.csv'))\n"
        "bt.Model(home=bt.Term()).fit('D1.csv', folds='ten')\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", ROOT / ".mypy_cache", tmp_path / "user.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "bayesbt.bayes.posterior.Posterior" in printed
    assert re.search(r'Argument "folds".*incompatible type "str"', printed)
