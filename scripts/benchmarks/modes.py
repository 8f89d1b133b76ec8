"""Race the penalised mode against BTLLasso, glmmLasso, lme4 and evalica, each where it is installed.

Both sides solve the same model at the same λ, from a table in memory, and may use two cores.

    python scripts/benchmarks/modes.py
"""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from measure import best_of, command, race, votes

import bayesbt as bt

sys.path.insert(0, str(Path(__file__).parents[1]))
import r_peers

VOTERS = ("Age", "Gender", "EastWest", "PersEcon", "Abitur", "Unemployment", "Church", "Migration")
ELECTION = bt.Model(
    categories=5,
    ability=bt.TeamTerm(),
    covariates=(bt.Covariates(names=VOTERS, timing="pre-match", by="team", penalty="fused"),),
)
ON_FIELD = bt.load_model("bundesliga-2").covariates[0].names
LEAGUE = bt.Model(
    family="poisson",
    adaptive=False,
    home=bt.Term(),
    attack=bt.TeamTerm(penalty="random"),
    covariates=tuple(
        bt.Covariates(names=ON_FIELD, timing="post-match", side=side, penalty="lasso")
        for side in ("own", "opponent")
    ),
)


def against_btllasso() -> Iterator[dict]:
    season, model = bt.datasets.load("bundesliga-2015"), bt.load_model("bundesliga-2")
    voters = bt.datasets.load("gles").dropna(subset=["outcome", *VOTERS])
    for work, own, matches in (
        ("bundesliga-2, path", model, season),
        ("Election study, path", ELECTION, voters),
    ):
        fit = partial(own.fit, matches, select="aic")
        mode = fit()
        yield race(work, best_of(fit), r_peers.btllasso(mode, mode.path.lams).seconds, "BTLLasso")
    mode = model.fit(season)
    peer = r_peers.btllasso(mode, mode.path.lams, folds=10)
    yield race(
        "bundesliga-2, path and 10 folds", best_of(partial(model.fit, season)), peer.seconds, "BTLLasso"
    )
    with TemporaryDirectory() as folder:
        season.to_csv(path := Path(folder) / "season.csv", index=False)
        runs = [command("fit", path, "--model", "bundesliga-2") for _ in range(3)]
    seconds, peak = min(runs[1:])
    yield race("The same as a whole process", seconds, peer.process, "BTLLasso") | {"peak_mib": peak}


def against_glmmlasso() -> Iterator[dict]:
    euro, model = bt.datasets.load("euro-2004-2008"), bt.load_model("euro-lasso")
    season = bt.datasets.load("bundesliga-2015")
    for work, own, matches in (("euro-lasso, path", model, euro), ("Bundesliga goals, path", LEAGUE, season)):
        fit = partial(own.fit, matches, select="bic")
        mode = fit()
        peer = min(r_peers.glmmlasso(mode, mode.path.lams).seconds for _ in range(3))
        yield race(work, best_of(fit), peer, "glmmLasso")
    fit = partial(model.fit, euro, select="loo", score="deviance")
    mode = fit()
    peer = r_peers.glmmlasso(mode, mode.path.lams, leave_one_out=True).seconds
    yield race("euro-lasso, leave-one-out tuning", best_of(fit), peer, "glmmLasso")


def against_lme4() -> Iterator[dict]:
    for work, name in (
        ("one season", "football-data/E0/2018"),
        ("ten seasons", "football-data/E0/2009-2018"),
    ):
        matches = bt.datasets.load(name)
        peer = min(r_peers.lme4_with_referees(matches)["seconds"] for _ in range(3))
        ours = best_of(partial(r_peers.WITH_REFEREES.fit, matches))
        yield race(f"Random attack, defence and referee, {work}", ours, peer, "lme4")


def against_evalica() -> Iterator[dict]:
    import evalica

    for players in (500, 5000):
        table = votes(1_000_000, players)
        peer = partial(
            evalica.bradley_terry, table["winner"], table["loser"], [evalica.Winner.X] * len(table)
        )
        ours = partial(bt.load_model("ranking").fit, table)
        yield race(f"A million votes, {players:,} players", best_of(ours, 3), best_of(peer, 3), "evalica")


def against_no_penalty() -> Iterator[dict]:
    table = bt.read_matches(votes(30_000, 300))
    models = bt.load_model("ranking-tiers"), bt.Model(ability=bt.TeamTerm())
    fused, plain = (partial(model.fit, table, select="bic") for model in models)
    yield race("Fused path, 300 teams", best_of(fused), best_of(plain), "bayesbt, unpenalised")


def run() -> list[dict]:
    races = (
        (against_btllasso, r_peers.installed("BTLLasso")),
        (against_glmmlasso, r_peers.installed("glmmLasso")),
        (against_lme4, r_peers.installed("lme4")),
        (against_evalica, find_spec("evalica")),
        (against_no_penalty, True),
    )
    return [row for rows, available in races if available for row in rows()]


if __name__ == "__main__":
    logging.getLogger("bayesbt").setLevel(logging.ERROR)
    print(pd.DataFrame(run()).to_string(index=False, na_rep=""))
