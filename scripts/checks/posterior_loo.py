"""Checks PSIS-LOO against 306 exact refits of `bundesliga-2`. The three-way RPS must agree within 0.002.

    python scripts/checks/posterior_loo.py

The refits are short, 2 × 200 draws: their Monte Carlo errors are independent, and average out over matches.
"""

import logging
import sys
from functools import partial

import numpy as np

import bayesbt as bt
from bayesbt.design import Contests
from bayesbt.parallel import refits
from bayesbt.scoring import rps

MODEL = bt.load_model("bundesliga-2")


def forecast_without(contests: Contests, match: int) -> np.ndarray:
    logging.getLogger("bayesbt").setLevel(logging.ERROR)  # Each short run would warn that it is short.
    recipe = MODEL.recipe("bayes", chains=2, tune=150, draws=200, seed=match, retries=0)
    left_out = np.arange(len(contests)) == match
    return recipe(contests.take(~left_out)).values.probabilities(contests.take(left_out), "error")[0]


def main() -> bool:
    posterior = MODEL.sample(bt.datasets.load("bundesliga-2015"))
    contests, three_way = posterior.contests, posterior.layout.family.to_three_way
    outcome = three_way.argmax(axis=1)[contests.outcome]
    smoothed = rps(posterior.loo_probabilities() @ three_way, outcome)
    print(posterior.diagnostics, f"PSIS-LOO RPS {smoothed.mean():.4f}", sep="\n", flush=True)
    forecasts = refits(partial(forecast_without, contests), range(len(contests)))
    gap = smoothed - (exact := rps(np.array(forecasts) @ three_way, outcome))
    print(f"Exact RPS {exact.mean():.4f}, difference {gap.mean():.4f} ± {gap.std() / len(gap) ** 0.5:.4f}")
    return abs(gap.mean()) <= 0.002


if __name__ == "__main__":
    sys.exit(not main())
