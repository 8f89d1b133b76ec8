"""What a saved fit answers, in the form in which `tests/saved/` keeps each release's answers."""

import io

import numpy as np
import pandas as pd

import bayesbt as bt


def answers(fit, fixtures_csv):
    """Tables by name, each as lists by column. A question that the fit refuses has no table."""
    fixtures = pd.read_csv(io.StringIO(fixtures_csv))
    questions = {
        "forecasts": lambda: fit.predict(fixtures, unseen="population"),
        "board": lambda: fit.ranking().table,
        "summary": lambda: fit.summary(data_units=True),
        "markets": lambda: fit.markets(fixtures[:1], totals=(), handicaps=-1, unseen="population"),
        "worlds": lambda: pd.DataFrame(fit.scenarios(fixtures, 3, unseen="population")[0][..., 0]),
        "strengths": lambda: fit.strengths().groupby("team", observed=True).tail(1),
        "settings": fit.settings,
    }
    for term, clusters in getattr(fit, "all_clusters", {}).items():
        questions[f"ties of {term}"] = lambda clusters=clusters: pd.DataFrame(clusters.together)
    tables = {}
    for name, ask in questions.items():
        try:
            table = ask()
        except bt.InputError:
            continue
        if len(table):
            tables[name] = {str(column): _plain(table[column]) for column in table}
    return tables


def _plain(column):
    if pd.api.types.is_numeric_dtype(column):
        return [float(f"{value:.12g}") for value in np.asarray(column, float)]
    return [str(value) for value in column]
