import pandas as pd
import pytest

import bayesbt as bt
from bayesbt.data.simulated import simulated_league


@pytest.fixture(scope="session")
def names():
    """Names that HTML, mathtext, a spreadsheet or a legend would like to interpret."""
    return ["<b>x</b>", "$a$", "=1+1", "_x", "Köln", r"$\bad{$"]


@pytest.fixture(scope="session")
def league(names):
    table = simulated_league(teams=6, seasons=4)
    renamed = dict(zip(["Top 1", "Top 2", "Middle 1", "Middle 2", "Low 1", "Low 2"], names, strict=True))
    return bt.read_matches(table.replace({"home": renamed, "away": renamed}))


@pytest.fixture(scope="session")
def model():
    covariates = bt.Covariates(
        names=("running", "fouls"), timing="post-match", by="team", penalty="fused+lasso"
    )
    return bt.Model(
        name="<i>m</i>", home=bt.Term(), ability=bt.TeamTerm(penalty="fused"), covariates=(covariates,)
    )


@pytest.fixture(scope="session")
def report(model, league):
    return bt.make_report(model, league, select="aic", jobs=1)


@pytest.fixture(scope="session")
def mode(report):
    return report.study.analyses[0].mode


@pytest.fixture(scope="session")
def posterior(report):
    return report.study.analyses[0].posterior


@pytest.fixture(scope="session")
def duel():
    return pd.DataFrame({"winner": ["A"] * 7 + ["B"] * 3, "loser": ["B"] * 7 + ["A"] * 3})
