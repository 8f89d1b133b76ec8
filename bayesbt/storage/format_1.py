"""From format 1 (bayesbt 0.1.0) to format 2.

What format 1 never held stays unknown: a mode's covariance and its teams' covariates, the dates, the ratings'
errors, and the evidence for tiers.
"""

import json

import numpy as np
from xarray import DataTree

from bayesbt.storage.format_2 import DAYS_IN_A_KEY, LONG_AGO, Json

_MEANING = {
    "sides": ["home", "away"],
    "categories": None,
    "post_match": [],
    "team_covariates": [],
    **dict.fromkeys(["winner_first", "judged", "counted", "checked"], False),
    **dict.fromkeys(["stray_date", "aliases", "side_table"]),
}


def migrate(layout: Json, tree: DataTree) -> None:
    """Rewrite a decoded layout and its groups in place."""
    layout["blocks"] = [_block(block, layout) for block in layout["blocks"]]
    layout["history"] = layout["history"] and _history(layout["history"], layout["spec"])
    # The last day was kept only for decay.
    layout["last_day"] = layout["last_day"] if layout["decay"] else None
    layout |= {"last_played": None, "learnt": {}, "meaning": _MEANING, "roster": None}
    if tree.attrs["method"] == "map":
        path = tree["path"].to_dataset()
        unknown = path["variances"] * np.nan
        tree["path"] = path.assign(variance_errors=unknown, variance_df=unknown)
        return
    statistics = tree["sample_stats"].to_dataset().rename(maxdepth_reached="reached_max_treedepth")
    tree["sample_stats"], too_deep = statistics, int(statistics["reached_max_treedepth"].sum())
    for name, added in (
        ("sampling", {"sampler": "auto"}),
        ("diagnostics", {"sampler": "nuts", "reached_max_treedepth": too_deep}),
    ):
        tree.attrs[name] = json.dumps(json.loads(tree.attrs[name]) | added)


def _block(block: Json, layout: Json) -> Json:
    index: Json = {"by": [], "levels": [], "cells": None, "walk": None}
    if block["term"].get("by") == "team":
        index |= {"by": ["team"], "levels": [layout["teams"]]}
    if block["walk"]:
        # Every step had one size, and the walk stopped with its last period.
        index["walk"] = block["walk"] | {"gaps": [1.0] * block["periods"], "every": None, "seasons": []}
    zero_sums = None
    if block["sums_to_zero"]:
        by_group = block["kind"] == "ability" and block["term"].get("penalty", "none") == "none"
        zero_sums = layout["groups"] if by_group else [0] * len(block["labels"])
    kept = {key: block[key] for key in ("name", "term", "start", "mean")}
    return kept | {"index": index, "regressor": _regressor(block), "zero_sums": zero_sums}


def _regressor(block: Json) -> Json:
    match block["kind"]:
        case "intercept":
            return {"type": "Constant"}
        case "home":
            return {"type": "AtHome"}
        case "feature":
            return {"type": "Feature", "name": block["name"]}
        case "covariate":
            # A factor's first level was its reference.
            added = {"dummies": block["scaling"]["levels"][1:], "is_difference": False, "lacking": []}
            shared = {key: block[key] for key in ("columns", "opponent")} | {
                "scaling": block["scaling"] | added
            }
            if block["spline"]:
                return {"type": "Curve", "spline": block["spline"], "labelled": False, **shared}
            labelled = bool(block["scaling"]["levels"]) and block["term"].get("by") != "team"
            return {"type": "Covariate", "labelled": labelled, **shared}
        case strength:
            return {"type": "Strength", "strength": strength}


def _history(history: Json, model: Json) -> Json:
    """Leagues were rated apart, and any long rest was a break."""
    calendar = history["calendar"]
    calendar |= {"separate": True, "next_break": [LONG_AGO] * len(calendar["leagues"])}
    settings = [track["settings"] for track in history["tracks"]]
    tuning = {"ratings": settings, "units": {each.get("name", "rating"): 1.0 for each in settings}}
    return history | {
        "has_home": model.get("home") is not None,
        "tuning": tuning | {"stretch": 1.0, "sources": [], "matches": 0, "last_day": None, "checksum": 0},
        "tracks": [_track(track, calendar) for track in history["tracks"]],
        "standings": history["standings"] and history["standings"] | {"calendar": calendar},
        "checksum": 0,
    }


def _track(track: Json, calendar: Json) -> Json:
    """The means alone, put in the order of their days."""
    date_day = np.array(calendar["dates"]) % DAYS_IN_A_KEY
    means = {
        "teams": ([track["lasting"], track["form"]], date_day[calendar["appearance_date"]]),
        "leagues": ([track["common"], np.zeros(len(track["entry"])), track["entry"]], date_day),
    }
    belief: Json = {key: [] for key in ("mean", "covariance", "block_sizes", "team_state", "league_state")}
    run: Json = {"belief": belief, "forecasts": []}
    for name, (states, day) in means.items():
        run[name] = [[], np.column_stack(states)[np.argsort(day, kind="stable")], [], []]
    return {"settings": track["settings"], "levels": [], "expected": [], "apart": run, "linked": None}
