"""The brackets that are still possible once the groups are over.

Lots between level teams and the draw from the pots are not in the data, but the knockout's results show how
they fell. So every outcome of the two is followed through the bracket, and those are kept in which each known
tie has its place. They are equally likely.
"""

from dataclasses import replace
from itertools import permutations, product
from math import factorial, prod

import numpy as np

from bayesbt._runtime.notes import note
from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.participants import NOBODY
from bayesbt.competition.formats.rounds import Round
from bayesbt.competition.formats.tournament import THIRD_PLACE
from bayesbt.competition.standings.knockout import KnockoutResults, Ties, too_often, walk_bracket
from bayesbt.competition.standings.schedule import Schedule
from bayesbt.competition.standings.tables import Tables, rank_groups
from bayesbt.competition.standings.tiebreaks import LEVEL

_DRAWS_OF_LOTS = 2_000
_MOST_BRACKETS = 20_000


def draw_from_pots(competition: Competition, entrants: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The (runs, slots) entrants after a draw in each run."""
    drawn = entrants.copy()
    for slots in competition.bracket.pots:
        drawn[:, slots] = rng.permuted(entrants[:, slots], axis=1)
    return drawn


def known_ties(competition: Competition, results: KnockoutResults, tables: Tables) -> list[Ties]:
    """Each round as far as the results settle it."""

    def decide(round_: Round, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return results.winners(round_, first, second, tables.seeds)

    return list(walk_bracket(competition.rounds, tables.entrants, tables.seeds, decide))


def possible_brackets(competition: Competition, schedule: Schedule, results: KnockoutResults) -> Tables:
    """The finished tables, with a row for each outcome of lots and draw that agrees with the results.

    The winner of a level tie is read off the later rounds, and is written into `results.advanced`.
    """
    rng = np.random.default_rng(0)
    tables = _with_each_draw(competition, _with_each_lot(competition, schedule, rng), rng)
    if not results.paired.any() or not competition.rounds:
        return tables
    follower = _Follower(competition, results, tables)
    agreeing = np.flatnonzero(follower.unplaced.sum(axis=1) == 0)
    if not len(agreeing):
        raise _misplaced(competition, results, follower)
    for ties in follower.rounds:
        _record_winners(competition, results, Ties(ties.round, *(sides[agreeing[0]] for sides in ties[1:])))
    return tables.take(agreeing)


def _with_each_lot(competition: Competition, schedule: Schedule, rng: np.random.Generator) -> Tables:
    tables = rank_groups(competition, schedule, schedule.goals[None], rng)
    if not (tables.reason == LEVEL).any() and not (tables.best_reason == LEVEL).any():
        return tables
    tables = rank_groups(competition, schedule, np.tile(schedule.goals, (_DRAWS_OF_LOTS, 1, 1)), rng)
    _, distinct = np.unique(np.hstack([tables.order, tables.best_order]), axis=0, return_index=True)
    return tables.take(np.sort(distinct))


def _draw_count(competition: Competition) -> int:
    return prod(factorial(len(slots)) for slots in competition.bracket.pots)


def _with_each_draw(competition: Competition, tables: Tables, rng: np.random.Generator) -> Tables:
    """Every draw for each of the tables or, where those are too many, a random sample."""
    pots, count = competition.bracket.pots, len(tables.order)
    if not pots:
        return tables
    if count * _draw_count(competition) > _MOST_BRACKETS:
        tables = tables.take(rng.integers(count, size=_MOST_BRACKETS))
        return replace(tables, entrants=draw_from_pots(competition, tables.entrants, rng))
    draws = np.array([np.concatenate(draw) for draw in product(*map(permutations, pots))])
    tables = tables.take(np.repeat(np.arange(count), len(draws)))
    tables.entrants[:, np.concatenate(pots)] = np.take_along_axis(
        tables.entrants, np.tile(draws, (count, 1)), axis=1
    )
    return tables


class _Follower:
    """Follows the results through many brackets at once.

    Attributes:
        unplaced: (brackets, teams): how many of each team's known ties have found no place.
        rounds: Each round's ties.
    """

    def __init__(self, competition: Competition, results: KnockoutResults, tables: Tables) -> None:
        self._results, self._seeds = results, tables.seeds
        self._bracket = np.arange(len(tables.order))[:, None]
        has_third_place = any(round_.name == THIRD_PLACE for round_ in competition.rounds)
        self._before_third_place = competition.rounds[-3] if has_third_place else None
        self.unplaced = np.tile(results.paired.sum(axis=1), (len(tables.order), 1))
        self.rounds = list(walk_bracket(competition.rounds, tables.entrants, tables.seeds, self._decide))

    def _decide(self, round_: Round, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        results = self._results
        for side in (first, second):
            self.unplaced[self._bracket, side] -= results.paired[first, second]
        winners = results.winners(round_, first, second, self._seeds)
        if round_ is self._before_third_place:
            # The losers play again too, so only the next opponent tells.
            other = Ties(round_, first[:, ::-1], second[:, ::-1], winners[:, ::-1])
            first_went_on = results.paired[first, other.winners] | results.paired[second, other.losers]
            second_went_on = results.paired[second, other.winners] | results.paired[first, other.losers]
        else:
            first_went_on, second_went_on = (
                self.unplaced[self._bracket, side] > 0 for side in (first, second)
            )
        is_level = results.lead_when_over(round_, first, second)[0] & (winners == NOBODY)
        return np.select([is_level & first_went_on, is_level & second_went_on], [first, second], winners)


def _record_winners(competition: Competition, results: KnockoutResults, ties: Ties) -> None:
    """Check the played ties of one round of one bracket, and keep the winners of the level ones."""
    are_over = results.lead_when_over(ties.round, ties.first, ties.second)[0]
    for first, second, winner, is_over in zip(*ties[1:], are_over, strict=True):
        if results.games_played(first, second) > ties.round.games:
            raise too_often(competition, first, second)
        if not is_over:
            continue
        named = results.advanced[first, second]
        if named != NOBODY and (named != winner or named not in (first, second)):
            score = "{}-{}".format(*results.score(ties.round, first, second))
            raise competition.error(
                f"{competition.teams[named]} can't have advanced from {competition.pairing(first, second)}, "
                f"{score}."
            )
        if winner == NOBODY:
            note(
                f"{competition.pairing(first, second)} ended level, and its winner is taken as unknown. "
                "Name it in a column `advanced`."
            )
        results.advanced[first, second] = results.advanced[second, first] = winner


def _misplaced(competition: Competition, results: KnockoutResults, follower: _Follower) -> Exception:
    """An error that names a tie which the bracket that fits best has no place for."""
    closest = follower.unplaced.sum(axis=1).argmin()
    unplaced = results.paired.copy()
    for ties in follower.rounds:
        first, second = ties.first[closest], ties.second[closest]
        unplaced[first, second] = unplaced[second, first] = False
    if _draw_count(competition) > _MOST_BRACKETS:
        advice = "The pots allow too many draws to search: write the real one in `bracket`."
    else:
        advice = (
            "Check that no earlier result is missing or wrong. Name the winners of level matches in a column "
            "`advanced`, and the order of teams level on every rule in `tie_order`."
        )
    pairing = competition.pairing(*np.argwhere(unplaced)[0])
    return competition.error(f"the match {pairing} has no place in the bracket. {advice}")
