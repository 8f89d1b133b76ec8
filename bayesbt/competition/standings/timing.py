"""Whether a fit's matches end where the forecast begins."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from bayesbt.competition.formats.tournament import Tournament
from bayesbt.competition.standings.rows import days, teams_in
from bayesbt.data import is_played

if TYPE_CHECKING:
    from bayesbt.results.fit import Fit

_STALE_AFTER = pd.Timedelta(days=60)


def timing_warning(tournament: Tournament, matches: pd.DataFrame | None, fit: Fit) -> str | None:
    """What to say of a fit that has seen the matches to be forecast, or that is far behind the results."""
    if fit.last_date is None:
        return None
    # Later matches of other teams, as in another league, tell nothing.
    entrants = map(fit.layout.team_names.spelt, [*tournament.entrants, *teams_in(matches)])
    of_entrants = fit.last_played[fit.last_played.index.isin(list(entrants))]
    last_fitted = of_entrants.max() if len(of_entrants) else fit.last_date
    last_result = pd.NaT if matches is None else days(matches)[is_played(matches)].max()
    if pd.notna(last_result):
        if last_result - last_fitted > _STALE_AFTER:
            return (
                f"The fit ends on {last_fitted:%Y-%m-%d}, {(last_result - last_fitted).days} days before the "
                "last result given. Results fix the table but not the strengths: fit again with them."
            )
        first_unknown = last_result + pd.Timedelta(days=1)
    elif tournament.dates:
        first_unknown = pd.Timestamp(tournament.dates[0])
    else:
        first_unknown = pd.NaT if matches is None else days(matches).min()
    if pd.isna(first_unknown) or last_fitted < first_unknown:
        return None
    return (
        f"The fit has seen these teams' matches up to {last_fitted:%Y-%m-%d}, so playing {tournament.title} "
        f"from {first_unknown:%Y-%m-%d} is no forecast. For one, fit with --before {first_unknown:%Y-%m-%d}."
    )
