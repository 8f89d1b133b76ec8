import numpy as np
import pandas as pd
import pytest
import r_peers

import bayesbt as bt
from bayesbt.solver import problem


@pytest.fixture(autouse=True)
def needs_lme4(r_package):
    r_package("lme4")


@pytest.mark.parametrize("most_for_dense", [400, 0])
def test_random_attack_defence_and_referee(raw_dir, most_for_dense, monkeypatch):
    monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", most_for_dense)
    # The scores themselves show no referee's hand, so the cards stand in for goals.
    cards = pd.read_csv(raw_dir / "football-data" / "E0_1819.csv")
    columns = {"HomeTeam": "home", "AwayTeam": "away", "HY": "home_goals", "AY": "away_goals"}
    matches = cards[[*columns, "Referee"]].rename(columns=columns)
    mode, theirs = r_peers.WITH_REFEREES.fit(matches), r_peers.lme4_with_referees(matches)
    ours = mode.layout.by_term(mode.values.draws[0])
    assert min(mode.sds.values()) > 0.05
    assert [ours["intercept"], ours["home"]] == pytest.approx(list(theirs["fixed"].values()), abs=2e-3)
    for term, name, sign in (("attack", "attack", 1), ("defence", "against", -1), ("Referee", "Referee", 1)):
        assert mode.sds[term] == pytest.approx(theirs["sds"][name], abs=2e-3)
        effects = {level: sign * value for level, value in theirs["effects"][name].items()}
        assert ours[term] == pytest.approx(effects, abs=2e-3)


@pytest.mark.parametrize("most_for_dense", [400, 0])
@pytest.mark.parametrize("variance", ["laplace", "reml"])
def test_a_residual_sd_beside_random_effects(variance, most_for_dense, monkeypatch):
    monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", most_for_dense)
    rng = np.random.default_rng(0)
    court, crew = rng.integers(30, size=120), rng.integers(8, size=120)
    margin = np.rint(3 + rng.normal(0, 6, 30)[court] + rng.normal(0, 4, 8)[crew] + rng.normal(0, 9, 120))
    rows = pd.DataFrame({"margin": margin, "court": court, "crew": crew}).astype({"court": str, "crew": str})
    matches = rows.assign(home="A", away="B", home_goals=100 + margin, away_goals=100).drop(columns="margin")
    effects = (bt.Effect(by="court"), bt.Effect(by="crew"))
    mode = bt.Model(family="margin", home=bt.Term(), effects=effects, variance=variance).fit(matches)
    theirs = r_peers.lme4("margin ~ (1 | court) + (1 | crew)", rows, poisson=False, reml=variance == "reml")
    summary = mode.summary().set_index("term")
    assert mode.sds == pytest.approx(theirs["sds"], abs=2e-3)
    assert np.exp(summary.loc["log_sd", "estimate"]) == pytest.approx(theirs["sigma"], abs=2e-3)
    assert summary.loc["home", "estimate"] == pytest.approx(theirs["fixed"]["(Intercept)"], abs=2e-3)
    assert summary.loc["home", "se"] == pytest.approx(*theirs["errors"].values(), abs=2e-3)
