"""A random walk: its periods, and the time that passes between them.

Each step is normal, with a variance in proportion to the periods that it spans, as in the dynamic
paired-comparison models of Fahrmeir and Tutz (1994) and Glickman (1999).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesbt.data.seasons import YEAR, mondays, season_codes
from bayesbt.spec.contests import SEASON, Contests

_DAYS = {"week": 7.0, "season": YEAR}
# A fixture this many days before the anniversary of a season's first match opens the next season.
_EARLY_START = 45
# By then a walk has spread over anything that a forecast can tell apart.
_MOST_PERIODS_AHEAD = 1_000


@dataclass(frozen=True)
class Walk:
    """The seasons or weeks that have training matches. A step's variance grows with the time that it spans.

    Attributes:
        starts: The day of each period's first match.
        gaps: The weeks or seasons that the step into each period spans. The first step spans 1.
        played: For each cell and period, whether it played.
        every: `week` or `season`. None for a walk that stops with its last period.
        seasons: Each period's label in the table's column `season`, if it has one.
    """

    starts: np.ndarray
    gaps: np.ndarray
    played: np.ndarray
    every: str | None = None
    seasons: tuple[str, ...] = ()

    @classmethod
    def learn(cls, every: str, contests: Contests, cell: np.ndarray, cells: int) -> Self:
        """The periods of the training matches. `cell` holds the position of each side's cell."""
        day, given = contests.dated, contests.columns.get(SEASON)
        if given is not None and (every == "week" or np.isnan(given.values).any()):
            given = None
        numbers = mondays(day) if every == "week" else season_codes(day, contests.sides, given)[0]
        distinct, period = np.unique(numbers, return_inverse=True)
        starts = np.full(len(distinct), np.inf)
        np.minimum.at(starts, period, day)
        in_time = np.argsort(starts, kind="stable")
        played = np.zeros((cells, len(distinct)), bool)
        played[cell, period[:, None]] = True
        starts = starts[in_time]
        elapsed = np.diff(mondays(starts) if every == "week" else starts) / _DAYS[every]
        seasons = () if given is None else tuple(given.levels[int(code)] for code in distinct[in_time])
        gaps = np.append(1.0, np.maximum(np.rint(elapsed), 1))
        return cls(starts, gaps, played[:, in_time], every, seasons)

    @property
    def dates(self) -> np.ndarray:
        return self.starts.astype("datetime64[D]")

    def period_of(self, contests: Contests) -> tuple[np.ndarray, np.ndarray]:
        """Each match's period, and how many periods it lies beyond the last. Undated, it is in the last."""
        day, last = contests.dated, self.starts[-1]
        period = np.maximum(np.searchsorted(self.starts, day, side="right") - 1, 0)
        if self.every is None:
            return period, np.zeros(len(day), int)
        last_opens = mondays(last) if self.every == "week" else last - _EARLY_START
        days_since = np.where(np.isfinite(day), day, last) - last_opens
        ahead = np.clip(days_since // _DAYS[self.every], 0, _MOST_PERIODS_AHEAD).astype(int)
        if self.seasons and (given := contests.columns.get(SEASON)):
            own = [self.seasons.index(label) if label in self.seasons else -1 for label in given.levels]
            has_label = ~np.isnan(given.values[:, 0])
            labelled = np.array([*own, -1])[np.where(has_label, given.values[:, 0], -1).astype(int)]
            later = has_label & (day >= last)
            ahead = np.where(labelled >= 0, 0, np.maximum(ahead, later))
            period = np.where(labelled >= 0, labelled, period)
        return period, ahead

    def differences(self) -> tuple[np.ndarray, np.ndarray]:
        """For one cell, what multiplies each value and the one before it to give steps of equal variance."""
        scale = self.gaps**-0.5
        return scale, np.append(0.0, -scale[1:])
