"""Checks that every named model samples cleanly by default on its real data, over five seeds.

python scripts/checks/posterior_named_models.py [MODEL…]
"""

import sys
import time

import pandas as pd

import bayesbt as bt
from bayesbt._runtime.files import shipped_models

SEEDS = range(5)
# By the start of a model's name. The rest get the Bundesliga of 2015/16.
DATA = {
    "euro": "euro-2004-2008",
    "ranking": "llm-votes",
    "forecast": "football-data/D1/2013-2015",
    "dixon-coles": "football-data/D1/2013-2015",
}


def check(name: str) -> bool:
    data = next((data for start, data in DATA.items() if name.startswith(start)), "bundesliga-2015")
    model, matches, start = bt.load_model(name), bt.datasets.load(data), time.process_time()
    runs = pd.DataFrame(model.sample(matches, seed=seed).diagnostics.to_dict() for seed in SEEDS)
    print(
        f"| `{name}` | `{data}` | {runs['converged'].sum()} | {(runs['attempts'] > 1).sum()} | "
        f"{runs['max_rhat'].max():.4f} | {runs['min_ess_bulk'].min():,.0f} | {runs['divergences'].sum()} | "
        f"{runs['max_pareto_k'].max():.2f} | {(time.process_time() - start) / len(SEEDS):.1f} |",
        flush=True,
    )
    return bool(runs["converged"].all())


if __name__ == "__main__":
    print("| Model | Data | Clean | Retried | R-hat ≤ | ESS ≥ | Divergences | Pareto k ≤ | CPU s a run |")
    print("|---" * 9 + "|")
    names = sys.argv[1:] or sorted(file.stem for file in shipped_models().glob("*.toml"))
    clean = [check(name) for name in names]
    sys.exit(not all(clean))
