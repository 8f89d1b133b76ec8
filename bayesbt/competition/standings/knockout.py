"""Knockout ties: their results so far, who leads them, and the way through a bracket.

One tie is a match, two legs or a series. Its sides are `first` and `second`, and a game's venue is 1 if the
first is at home, -1 if the second is, and 0 if neither.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbt.competition.formats.bracket import seeded_order
from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.participants import BYE, NOBODY, SPARE
from bayesbt.competition.formats.rounds import Round
from bayesbt.competition.formats.tournament import THIRD_PLACE
from bayesbt.data.league_table import UNPLAYED
from bayesbt.errors import InputError

# The (runs, ties) winners of a round between these first and second sides, or NOBODY where unknown.
type Decide = Callable[[Round, np.ndarray, np.ndarray], np.ndarray]


class Ties(NamedTuple):
    """One round in every run. Each array is (runs, ties)."""

    round: Round
    first: np.ndarray
    second: np.ndarray
    winners: np.ndarray

    @property
    def losers(self) -> np.ndarray:
        """NOBODY where the winner isn't known."""
        beaten = np.where(self.winners == self.first, self.second, self.first)
        return np.where(self.winners == NOBODY, NOBODY, beaten)


def walk_bracket(
    rounds: list[Round], entrants: np.ndarray, seeds: np.ndarray, decide: Decide
) -> Iterator[Ties]:
    """Each round in turn, from the (runs, slots) entrants. A team that faces a bye goes through."""
    losers = entrants
    for round_ in rounds:
        sides = losers if round_.name == THIRD_PLACE else entrants
        if round_.rules.reseed:
            sides = _reseeded(sides, seeds, min(round_.rules.reseed, sides.shape[1]))
        first, second = sides[:, ::2], sides[:, 1::2]
        winners = decide(round_, first, second)
        ties = Ties(round_, first, second, np.select([first == BYE, second == BYE], [second, first], winners))
        yield ties
        if round_.name != THIRD_PLACE:
            entrants, losers = ties.winners, ties.losers


def _reseeded(sides: np.ndarray, seeds: np.ndarray, size: int) -> np.ndarray:
    blocks = sides.reshape(len(sides), -1, size)
    by_seed = np.take_along_axis(seeds, sides, axis=1).reshape(blocks.shape).argsort(axis=2)
    paired = np.take_along_axis(blocks, by_seed[..., seeded_order(size)], axis=2)
    return np.where((blocks == NOBODY).any(axis=2, keepdims=True), NOBODY, paired).reshape(sides.shape)


def is_better_seed(seeds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(runs, ties): whether the first side is seeded above the second."""
    return np.take_along_axis(seeds, first, axis=1) < np.take_along_axis(seeds, second, axis=1)


def aggregate_lead(goals: np.ndarray, venue: np.ndarray, away_goals: bool) -> np.ndarray:
    """Positive where the first side leads, given (..., legs, 2) goals and (..., legs) venues."""
    lead = (goals[..., 0] - goals[..., 1]).sum(axis=-1)
    if not away_goals:
        return lead
    lead_in_away_goals = (goals[..., 0] * (venue < 0) - goals[..., 1] * (venue > 0)).sum(axis=-1)
    return np.where(lead == 0, lead_in_away_goals, lead)


class KnockoutResults:
    """What is known of the ties, by pair of teams. Two teams meet in one tie at most.

    Args:
        competition: The tournament.
        rows: The rows of `numbered_rows` that are no group matches.

    Attributes:
        paired: [first, second]: whether the two have met, or have a fixture.
        goals: [first, second, game]: both sides' goals, or UNPLAYED.
        opening_venue: [first, second]: the venue of their first game, or 0 if it isn't known.
        advanced: [first, second]: who went through although the scores were level, or NOBODY.
    """

    def __init__(self, competition: Competition, rows: pd.DataFrame) -> None:
        rounds = [*competition.rounds, *competition.deciders.values()]
        most_games, size = max((round_.games for round_ in rounds), default=0), len(competition.teams) + SPARE
        self.paired = np.zeros((size, size), bool)
        self.goals = np.full((size, size, most_games, 2), UNPLAYED)
        self.opening_venue = np.zeros((size, size), np.int64)
        self.advanced = np.full((size, size), NOBODY)
        for home, away, home_goals, away_goals, advanced, _, neutral in rows.itertuples(index=False):
            if not self.paired[home, away] and not neutral:
                self.opening_venue[home, away], self.opening_venue[away, home] = 1, -1
            self.paired[home, away] = self.paired[away, home] = True
            if home_goals == UNPLAYED:
                continue
            if (game := self.games_played(home, away)) == most_games:
                raise too_often(competition, home, away)
            self.goals[home, away, game] = home_goals, away_goals
            self.goals[away, home, game] = away_goals, home_goals
            self.advanced[home, away] = self.advanced[away, home] = advanced

    def games_played(self, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
        """How many games each pair has played."""
        return (self.goals[first, second, :, 0] != UNPLAYED).sum(axis=-1)

    def score(self, round_: Round, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Both sides' (..., 2) goals on aggregate so far or, in a series, their games won."""
        goals = np.maximum(self.goals[first, second], 0)
        return (goals > goals[..., ::-1] if round_.is_series else goals).sum(axis=-2)

    def lead_when_over(
        self, round_: Round, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each tie is over, and the first side's lead in it."""
        if round_.is_series:
            wins = self.score(round_, first, second)
            return wins.max(axis=-1) > round_.games // 2, wins[..., 0] - wins[..., 1]
        goals = np.maximum(self.goals[first, second, : round_.games], 0)
        venue = self.opening_venue[first, second][..., None] * np.array([1, -1])[: round_.games]
        is_over = self.games_played(first, second) == round_.games
        return is_over, aggregate_lead(goals, venue, round_.rules.away_goals)

    def winners(self, round_: Round, first: np.ndarray, second: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """The (runs, ties) winners that the results settle, and NOBODY elsewhere."""
        if not self.paired.any():
            return np.full(first.shape, NOBODY)
        is_over, lead = self.lead_when_over(round_, first, second)
        if_level = self.advanced[first, second]
        if round_.rules.level == "seed":
            if_level = np.where(is_better_seed(seeds, first, second), first, second)
        return np.select([~is_over, lead > 0, lead < 0], [NOBODY, first, second], if_level)


def too_often(competition: Competition, home: int, away: int, rows: str = "") -> InputError:
    """The error for a result that the format has no room for. `rows` names the pairing's rows."""
    return competition.error(
        f"the played matches hold {competition.pairing(home, away)} more often than the format does"
        f"{rows and f': {rows}'}. Take out the row that is repeated or of another competition, give the "
        "results of this tournament alone, or set its `dates`."
    )
