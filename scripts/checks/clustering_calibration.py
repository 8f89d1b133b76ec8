"""Are pairs tied as often as their tie probabilities say, over leagues drawn from the prior of tiers?

A league is one double round robin of 18 teams. Exits with 1 if a fifth of [0, 1] is off by more than 0.07.

    python scripts/checks/clustering_calibration.py [LEAGUES] [ability|x|attack]...
"""

import sys

import numpy as np
import pandas as pd
from msgspec.structs import replace
from planted import MODELS, clusters_of, league
from planted import PLAIN_PRIOR as PRIOR

from bayesbt.results.intervals import INTERVAL

SEED = 1
# The default scales, at about 1.4 goals a side, and the sd of the model's other team term.
SCALES = {"ability": (1.0, 0.0), "x": (1.0, 0.6), "attack": (0.34, 0.2)}


def from_prior(term: str, teams: int, rng: np.random.Generator) -> np.ndarray:
    """Each team's value. At a balance of 1, clusters are a shuffled row of teams cut at random places."""
    while (count := rng.geometric(1 / PRIOR.clusters)) > teams:
        pass
    cuts = np.sort(rng.choice(np.arange(1, teams), count - 1, replace=False))
    labels = np.searchsorted(cuts, rng.permutation(teams), side="right")
    values = rng.normal(0, SCALES[term][0] * np.exp(rng.normal(0, PRIOR.scale_spread)), count)
    if term != "x":
        return values[labels] - values[labels].mean()
    if rng.random() < PRIOR.zero:
        values[rng.integers(count)] = 0
    return values[labels]


def claims(term: str, leagues: int, teams: int = 18) -> pd.DataFrame:
    """Each `stated` probability of a `kind`, and whether it came `true`."""
    model, parts = replace(MODELS[term], partitions=PRIOR), []
    for index in range(leagues):
        rng = np.random.default_rng([SEED, list(MODELS).index(term), index])
        truth = from_prior(term, teams, rng)
        found = clusters_of(model, league(term, truth, 1, rng, SCALES[term][1]), index)[term]
        pairs, names = np.triu_indices(teams, 1), np.array(found.teams)
        in_ball = found.distance([names[truth == value] for value in set(truth)]) <= found.ball().radius
        table = found.summary()
        means = table["teams"].map(lambda own, truth=truth, names=names: truth[np.isin(names, own)].mean())
        kinds = {
            "tie": (found.together[pairs], (truth[:, None] == truth)[pairs]),
            "credible ball": (0.95, [in_ball]),
            "interval": (INTERVAL, means.between(table["lower"] - 1e-6, table["upper"] + 1e-6)),
            "converged": (1.0, [found.converged]),
        } | ({"inclusion": (found.inclusion.to_numpy(), truth != 0)} if found.has_zero else {})
        parts += (
            pd.DataFrame({"kind": k, "league": index, "stated": p, "true": t}) for k, (p, t) in kinds.items()
        )
    return pd.concat(parts, ignore_index=True)


def by_fifth(table: pd.DataFrame) -> pd.DataFrame:
    """Stated against true shares, with standard errors that treat leagues as the independent units."""
    table = table.assign(fifth=(table["stated"] * 5).astype(int).clip(upper=4) + 1)
    table["gap"] = table["true"] - table["stated"]
    fifths = table.groupby(["kind", "fifth"])
    result = fifths[["stated", "true", "gap"]].mean().assign(claims=fifths.size())
    residual = (table["gap"] - fifths["gap"].transform("mean")).groupby(
        [table[k] for k in ("kind", "fifth", "league")]
    )
    return result.assign(se=(residual.sum() ** 2).groupby(level=[0, 1]).sum() ** 0.5 / result["claims"])


def main(leagues: str = "1000", *terms: str) -> int:
    worst = 0.0
    for term in terms or MODELS:
        table = by_fifth(claims(term, int(leagues)))
        print(f"{term}, {leagues} leagues\n{table.round(3)}\n", flush=True)
        worst = max(worst, table.loc["tie", "gap"].abs().max())
    return int(worst > 0.07)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
