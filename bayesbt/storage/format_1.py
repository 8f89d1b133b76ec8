"""The history in a fit of format 1, as today's: leagues rated apart, by ratings that have no error."""

from typing import Any

import numpy as np

from bayesbt.ratings.calendar import Calendar

type Json = dict[str, Any]

# Any long rest was a break, as if the next one had come long ago.
_LONG_AGO = -1e9


def history_from_format_1(history: Json, spec: Json) -> Json:
    """A decoded history that forecasts exactly as it did."""
    fields = history["calendar"] | {
        "separate": True,
        "next_break": [_LONG_AGO] * len(history["calendar"]["leagues"]),
    }
    calendar = Calendar(**fields | {key: np.array(fields[key]) for key in ("dates", "appearances")})
    settings = [track["settings"] for track in history["tracks"]]
    return history | {
        "calendar": fields,
        "has_home": spec.get("home") is not None,
        "tuning": {"ratings": settings, "units": {each.get("name", "rating"): 1.0 for each in settings}},
        "tracks": [_track_from_format_1(track, calendar) for track in history["tracks"]],
        "standings": history["standings"] and history["standings"] | {"calendar": fields},
    }


def _track_from_format_1(track: Json, calendar: Calendar) -> Json:
    teams = np.column_stack([track["lasting"], track["form"]])[calendar.appearance_order]
    leagues = np.column_stack([track["common"], np.zeros(len(track["entry"])), track["entry"]])[
        calendar.date_order
    ]
    belief: Json = {key: [] for key in ("mean", "covariance", "block_sizes", "team_state", "league_state")}
    run: Json = {"belief": belief, "forecasts": []}
    run |= {name: [[], after.tolist(), [], []] for name, after in (("teams", teams), ("leagues", leagues))}
    return {"settings": track["settings"], "levels": [], "expected": [], "apart": run}
