"""What the sides bring to a match beside their ratings, as far as it is known beforehand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbt.ratings.calendar import Calendar, Moments
from bayesbt.ratings.stakes import Standings
from bayesbt.ratings.state_space import sign_of
from bayesbt.spec import Ratings


@dataclass(frozen=True)
class Circumstances:
    """The stakes and the practice of both sides of some matches, whose `moments` are (matches, 2)."""

    calendar: Calendar
    standings: Standings | None
    moments: Moments

    def effect(self, settings: Ratings) -> np.ndarray | float:
        """The part of each match's signal that is due to them, and so says nothing of the ratings."""
        if not (settings.stakes or settings.practice):
            return 0.0
        by_side = self.from_practice(settings)
        for stake in settings.stakes:
            by_side = by_side + stake.worth * self.at_stake[stake.place]
        return by_side @ np.array([1.0, sign_of(settings)])

    def from_practice(self, settings: Ratings) -> np.ndarray:
        """What each side gains from playing often."""
        if not settings.practice:
            return np.zeros(self.moments.day.shape)
        return settings.practice * self._log_practice

    @cached_property
    def at_stake(self) -> dict[int, np.ndarray]:
        """By place in the table, how much each side has to play for. Nothing, if they are of two leagues."""
        if self.standings is None:
            return {}
        moments = self.moments
        if len(self.calendar.leagues) > 1:
            moments = self.standings.calendar.moments(moments.team, moments.league, moments.day)
        in_one_league = moments.league[:, :1] == moments.league[:, 1:]
        stakes = self.standings.at_stake(moments)
        return {place: stakes[..., k] * in_one_league for k, place in enumerate(self.standings.places)}

    @cached_property
    def _log_practice(self) -> np.ndarray:
        return np.log1p(self.calendar.practice(self.moments))
