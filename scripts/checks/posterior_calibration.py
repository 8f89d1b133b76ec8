"""Simulation-based calibration of both samplers (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).

    python scripts/checks/posterior_calibration.py [--leagues N] [--only WORDS]

Truths and results are drawn here in NumPy, apart from the package's code. If the sampler is right, each
truth's rank among its posterior draws is uniform. Each quantity gets a chi-squared test over ten bins; a
model passes if none rejects at 1% after Bonferroni's correction. Split HMC's leagues play each pairing ten
times, as it is meant for many matches.
"""

import argparse
import logging
import sys
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import bayesbt as bt
from bayesbt._runtime.progress import track
from bayesbt.design import prepare

TEAMS, PANELS, DRAWS, KEPT = 8, 6, 200, 99
# The default priors would often give a side hundreds of goals.
GOAL_PRIORS = bt.Priors(weak_sd=0.5, scale_sd=0.4)
MARGIN_WEAK_SD, MARGIN_SCALE_SD = 5.0, 6.0
RANDOM = bt.TeamTerm(penalty="random")

League = tuple[bt.Model, dict[str, np.ndarray], pd.DataFrame]


def round_robins(teams: int, rounds: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    home, away = np.tile(np.nonzero(1 - np.eye(teams)), rounds)
    return (
        home,
        away,
        pd.DataFrame({"home": [f"T{team}" for team in home], "away": [f"T{team}" for team in away]}),
    )


def fused(rng: np.random.Generator, count: float) -> np.ndarray:
    """Centred values with a density ∝ exp(−Σ|differences| / count). Their sorted gaps are exponential."""
    below = np.arange(1, TEAMS)
    values = np.append(0, rng.exponential(count / (below * (TEAMS - below))).cumsum())
    return rng.permutation(values - values.mean())


def ordinal_fused(rng: np.random.Generator, rounds: int) -> League:
    model = bt.Model(
        categories=5, home=bt.Term(by="team", penalty="fused"), ability=bt.TeamTerm(penalty="fused")
    )
    first, second, fixtures = round_robins(TEAMS, rounds)
    thresholds, scales = -np.abs(rng.normal(0, 2.5, 2)).cumsum()[::-1], np.abs(rng.normal(0, [0.25, 1]))
    home = rng.normal(0, 2.5) + scales[0] * fused(rng, (TEAMS - 1) / 2)
    ability = scales[1] * fused(rng, TEAMS / 2)
    lead = home[first] + ability[first] - ability[second]
    below = expit(lead[:, None] + np.r_[thresholds, -thresholds[::-1]])
    outcome = 1 + (rng.random((len(lead), 1)) > below).sum(axis=1)
    if outcome.max() <= 3 or outcome.min() >= 3:
        # The package refuses a table in which one side never wins. Selecting on results keeps ranks uniform.
        return ordinal_fused(rng, rounds)
    truth = {"thresholds": thresholds, "home": home, "ability": ability}
    return (
        model,
        truth | {"home_scale": scales[:1], "ability_scale": scales[1:]},
        fixtures.assign(outcome=outcome),
    )


def poisson_mixed(rng: np.random.Generator, rounds: int) -> League:
    model = bt.Model(family="poisson", home=bt.Term(), attack=RANDOM, defence=RANDOM, priors=GOAL_PRIORS)
    first, second, fixtures = round_robins(TEAMS, rounds)
    intercept, home = rng.normal(0, GOAL_PRIORS.weak_sd, (2, 1))
    sds = np.abs(rng.normal(0, GOAL_PRIORS.scale_sd, (2, 1)))
    attack, defence = sds * rng.normal(size=(2, TEAMS))
    log_means = intercept + np.array(
        [home + attack[first] - defence[second], attack[second] - defence[first]]
    )
    goals = rng.poisson(np.exp(log_means))
    truth = {"intercept": intercept, "home": home, "attack": attack, "defence": defence}
    truth |= {"attack_sd": sds[0], "defence_sd": sds[1]}
    return model, truth, fixtures.assign(home_goals=goals[0], away_goals=goals[1])


def grouped_effect(rng: np.random.Generator, rounds: int) -> League:
    """Each panel of judges has its own random liking for each of four items."""
    model = bt.Model(ability=bt.TeamTerm(), effects=(bt.Effect(by=("panel", "team")),))
    first, second, fixtures = round_robins(4, rounds * PANELS)
    panel = np.arange(len(first)) * PANELS // len(first)
    ability, sd = rng.normal(0, 2.5, 4), np.abs(rng.normal(size=1))
    ability, liking = ability - ability.mean(), sd * rng.normal(size=(PANELS, 4))
    lead = ability[first] - ability[second] + liking[panel, first] - liking[panel, second]
    matches = fixtures.assign(
        outcome=1 + (rng.logistic(size=len(lead)) > lead), panel=[f"P{k}" for k in panel]
    )
    return model, {"ability": ability, "panel_team": liking.ravel(), "panel_team_sd": sd}, matches


def margin(rng: np.random.Generator, rounds: int) -> League:
    first, second, fixtures = round_robins(TEAMS, rounds)
    log_sd, home = rng.normal(1.5, 2, 1), rng.normal(0, MARGIN_WEAK_SD, 1)
    sd = np.abs(rng.normal(0, MARGIN_SCALE_SD, 1))
    ability = sd * rng.normal(size=TEAMS)
    margins = np.rint(rng.normal(home + ability[first] - ability[second], np.exp(log_sd)))
    design = np.column_stack([np.ones(len(first)), np.eye(TEAMS)[first] - np.eye(TEAMS)[second]])
    residuals = margins - design @ np.linalg.lstsq(design, margins)[0]
    if not 4 < residuals.std() < 60:
        # Below, whole points are far from normal. Above, scores pass their limit.
        return margin(rng, rounds)
    matches = fixtures.assign(home_goals=np.maximum(margins, 0), away_goals=np.maximum(-margins, 0))
    model = bt.Model(family="margin", home=bt.Term(), ability=RANDOM)
    # The family scales its priors by the spread of the margins. Undo that: the truth had fixed ones.
    unit = prepare(model.spec, bt.read_matches(matches))[1].family.unit
    priors = bt.Priors(weak_sd=MARGIN_WEAK_SD / unit, scale_sd=MARGIN_SCALE_SD / unit)
    return (
        model.replace(priors=priors),
        {"log_sd": log_sd, "home": home, "ability": ability, "ability_sd": sd},
        matches,
    )


def ranks(simulate: Callable[..., League], sampler: str, seed: int) -> dict[str, float]:
    """The ranks of each term's first and last value, and of its spread. Also whether the run diverged."""
    logging.getLogger("bayesbt").setLevel(logging.ERROR)
    model, truth, matches = simulate(np.random.default_rng(seed), 1 if sampler == "nuts" else 10)
    posterior = model.sample(matches, seed=seed, sampler=sampler, draws=DRAWS, retries=0)
    drawn = posterior._trace["posterior"]
    found: dict[str, float] = {"diverged": posterior._mixing.divergences > 0}
    for term, values in truth.items():
        draws = drawn[term].to_numpy().reshape(-1, len(values))
        both = np.vstack([values, draws[:: len(draws) // KEPT][:KEPT]])
        quantities = {term: both[:, 0]}
        if len(values) > 1:
            quantities |= {f"{term}, last": both[:, -1], f"{term}, spread": both.std(axis=1)}
        found |= {label: (each[1:] < each[0]).sum() for label, each in quantities.items()}
    return found


def main(leagues: int = 100, only: str = "") -> bool:
    passed, seeds = True, range(leagues)
    for simulate, sampler in product(
        (grouped_effect, margin, ordinal_fused, poisson_mixed), ("nuts", "split-hmc")
    ):
        name = f"{simulate.__name__} by {sampler}"
        if only not in name:
            continue
        table = pd.DataFrame(ranks(simulate, sampler, seed) for seed in track(seeds, name, leagues))
        diverged = table.pop("diverged").sum()
        chances = table.apply(lambda each: stats.chisquare(np.bincount(each // 10, minlength=10)).pvalue)
        worst = f"smallest p {chances.min():.3f} ({chances.idxmin()})"
        print(
            f"{name}: {len(chances)} quantities, {worst}; {diverged} of {leagues} runs diverged", flush=True
        )
        passed &= chances.min() > 0.01 / len(chances)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--leagues", type=int, default=100)
    parser.add_argument("--only", default="", help="such as 'margin' or 'by nuts'")
    sys.exit(not main(**vars(parser.parse_args())))
