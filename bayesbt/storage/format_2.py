"""The layouts of earlier formats, rewritten as today's. A migrated fit forecasts exactly as it did."""

from collections.abc import Callable
from typing import Any

from bayesbt.storage.format_1 import history_from_format_1

type Json = dict[str, Any]


def migrated(layout: Json, saved_format: int) -> Json:
    """A decoded layout in the newest format."""
    for step in _STEPS[saved_format - 1 :]:
        layout = step(layout)
    return layout


def _from_format_1(layout: Json) -> Json:
    blocks = [_block_from_format_1(block, layout) for block in layout["blocks"]]
    if layout["history"]:
        layout = layout | {"history": history_from_format_1(layout["history"], layout["spec"])}
    # The last day was kept only for decay.
    return layout | {"blocks": blocks, "last_day": layout["last_day"] if layout["decay"] else None}


def _block_from_format_1(block: Json, layout: Json) -> Json:
    index: Json = {}
    if block["term"].get("by") == "team":
        index = {"by": ["team"], "levels": [layout["teams"]]}
    if block["walk"]:
        # Every step had one size, and the walk stopped with its last period.
        index["walk"] = block["walk"] | {"gaps": [1.0] * block["periods"]}
    zero_sums = None
    if block["sums_to_zero"]:
        by_group = block["kind"] == "ability" and block["term"].get("penalty", "none") == "none"
        zero_sums = layout["groups"] if by_group else [0] * len(block["labels"])
    kept = {key: block[key] for key in ("name", "term", "start", "mean")}
    return kept | {"index": index, "regressor": _regressor_from_format_1(block), "zero_sums": zero_sums}


def _regressor_from_format_1(block: Json) -> Json:
    match block["kind"]:
        case "intercept":
            return {"type": "Constant"}
        case "home":
            return {"type": "AtHome"}
        case "feature":
            return {"type": "Feature", "name": block["name"]}
        case "covariate":
            # A factor's first level was its reference.
            scaling = block["scaling"] | {"dummies": block["scaling"]["levels"][1:]}
            labelled = bool(scaling["levels"]) and block["term"].get("by") != "team"
            shared = {key: block[key] for key in ("columns", "opponent")} | {"scaling": scaling}
            if block["spline"]:
                return {"type": "Curve", "spline": block["spline"], **shared}
            return {"type": "Covariate", "labelled": labelled, **shared}
        case strength:
            return {"type": "Strength", "strength": strength}


_STEPS: tuple[Callable[[Json], Json], ...] = (_from_format_1,)
FORMAT = len(_STEPS) + 1
