"""Simulation-based calibration of both samplers (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).

    python scripts/checks/posterior_calibration.py [--leagues N] [--only WORDS]

Truths and results are drawn here in NumPy, apart from the package's code. If the sampler is right, each
truth's rank among its posterior draws is uniform. Each quantity gets a chi-squared test over ten bins. That
is nearly blind to a wrong width, so each term, and all together, also get a t test of their ranks' mean
squared normal score. A model passes if no test rejects at 1% after Bonferroni's correction, and if the same
draws fail once their sd is made 20% too small. Split HMC's leagues play each pairing ten times, as it is
meant for many matches.
"""

import argparse
import logging
import sys
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import bayesbt as bt
from bayesbt.design import prepare

TEAMS, PANELS, DRAWS, KEPT = 8, 6, 200, 99
# The default priors would often give a side hundreds of goals.
GOAL_PRIORS = bt.Priors(weak_sd=0.5, scale_sd=0.4)
MARGIN_WEAK_SD, MARGIN_SCALE_SD = 5.0, 6.0
RANDOM = bt.TeamTerm(penalty="random")
TOO_NARROW = 0.8
SQUARED_SCORES = stats.norm.ppf((np.arange(KEPT + 1) + 0.5) / (KEPT + 1)) ** 2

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
    below = stats.logistic.cdf(lead[:, None] + np.r_[thresholds, -thresholds[::-1]])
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


def heavy_tails(rng: np.random.Generator, rounds: int) -> League:
    first, second, fixtures = round_robins(TEAMS, rounds)
    sd = np.abs(rng.normal(0, 2, 1))
    ability = sd * rng.standard_t(3, TEAMS) / np.sqrt(3)
    ability -= ability.mean()
    outcome = 1 + (rng.logistic(size=len(first)) > ability[first] - ability[second])
    return bt.load_model("ranking"), {"ability": ability, "ability_sd": sd}, fixtures.assign(outcome=outcome)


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


def truths_and_draws(
    simulate: Callable[..., League], sampler: str, seed: int
) -> tuple[dict[str, np.ndarray], bool]:
    """For each term, its true values and then its draws, as rows. Also whether the run diverged."""
    logging.getLogger("bayesbt").setLevel(logging.ERROR)
    model, truth, matches = simulate(np.random.default_rng(seed), 1 if sampler == "nuts" else 10)
    posterior = model.sample(matches, seed=seed, sampler=sampler, draws=DRAWS, retries=0, jobs=1)
    found = {}
    for term, values in truth.items():
        draws = posterior._trace["posterior"][term].to_numpy().reshape(-1, len(values))
        found[term] = np.vstack([values, draws[:: len(draws) // KEPT][:KEPT]])
    return found, posterior._mixing.divergences > 0


def p_values(leagues: list[dict[str, np.ndarray]], narrowing: float = 1.0) -> pd.Series:
    """Every test, with the draws' sd multiplied by `narrowing`."""

    def rank(rows: np.ndarray) -> np.ndarray:
        mean = rows[:, 1:].mean(axis=1, keepdims=True)
        return (mean + narrowing * (rows[:, 1:] - mean) < rows[:, :1]).sum(axis=1)

    found, squares = {}, {}
    for term in leagues[0]:
        values = np.array([league[term] for league in leagues])
        quantities = {term: values[..., 0]}
        if values.shape[2] > 1:
            quantities |= {f"{term}, last": values[..., -1], f"{term}, spread": values.std(axis=2)}
        for label, each in quantities.items():
            found[label] = stats.chisquare(np.bincount(rank(each) // 10, minlength=10)).pvalue
        squares[term] = SQUARED_SCORES[rank(values)]
    squares["all"] = np.hstack([*squares.values()])
    for term, each in squares.items():
        found[f"width of {term}"] = stats.ttest_1samp(each.mean(axis=1), SQUARED_SCORES.mean()).pvalue
    return pd.Series(found)


def main(leagues: int = 100, only: str = "") -> bool:
    passed = True
    for simulate, sampler in product(
        (grouped_effect, heavy_tails, margin, ordinal_fused, poisson_mixed), ("nuts", "split-hmc")
    ):
        name = f"{simulate.__name__} by {sampler}"
        if only not in name:
            continue
        runs = Parallel(n_jobs=-1)(delayed(truths_and_draws)(simulate, sampler, n) for n in range(leagues))
        found, diverged = map(list, zip(*runs, strict=True))
        chances, if_narrow = p_values(found), p_values(found, TOO_NARROW).min()
        print(
            f"{name}: {len(chances)} tests, smallest p {chances.min():.3f} ({chances.idxmin()}), and "
            f"{if_narrow:.0e} if too narrow; {sum(diverged)} of {leagues} runs diverged",
            flush=True,
        )
        passed &= if_narrow < 0.01 / len(chances) < chances.min()
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--leagues", type=int, default=100)
    parser.add_argument("--only", default="", help="such as 'margin' or 'by nuts'")
    sys.exit(not main(**vars(parser.parse_args())))
