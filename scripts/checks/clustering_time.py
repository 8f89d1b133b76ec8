"""Time clustering beside the sampling that it follows, both on a second run.

python scripts/checks/clustering_time.py [MODEL DATA]...
"""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import bayesbt as bt
from bayesbt.bayes.tiers import cluster_posterior

CASES = [(model, "bundesliga-2015") for model in ("tiers", "goals", "bundesliga-2")]
CASES += [("ranking-tiers", "llm-votes"), ("ranking", "atp-2016")]


def timed(work: Callable[[], Any]) -> tuple[Any, np.ndarray]:
    """The result of a second call, and its wall and CPU seconds."""
    work()
    start = np.array([time.perf_counter(), time.process_time()])
    return work(), [time.perf_counter(), time.process_time()] - start


def print_times(model: str, data: str) -> None:
    matches = bt.read_matches(data)
    posterior, sampling = timed(lambda: bt.load_model(model).sample(matches))
    found, clustering = timed(lambda: cluster_posterior(posterior.values, posterior.contests))
    wall, cpu = (f"{c:.2f} s on {s:.2f} s ({c / s:.0%})" for c, s in zip(clustering, sampling, strict=True))
    converged = all(clusters.converged for clusters in found.values())
    print(f"{model} on {data}: wall {wall}, CPU {cpu}, converged: {converged}", flush=True)


if __name__ == "__main__":
    logging.getLogger("bayesbt").setLevel(logging.ERROR)
    cases = list(zip(sys.argv[1::2], sys.argv[2::2], strict=True)) or CASES
    for case in cases:
        print_times(*case)
