"""Which stages a team is sure of, and which it can no longer reach, whatever the remaining results.

No number of runs can show that. While matches remain, a team is surely above another only if its fewest
possible points beat the other's most. So a place that is settled only by the tie-breaks, or because rivals
must take points from each other, counts as open.
"""

import numpy as np

from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.participants import NOBODY, SPARE
from bayesbt.competition.formats.rounds import Round
from bayesbt.competition.formats.tournament import THIRD_PLACE
from bayesbt.competition.standings.draws import known_ties
from bayesbt.competition.standings.knockout import walk_bracket
from bayesbt.competition.standings.played import Played, apply_deciders
from bayesbt.competition.standings.tables import Tables, rank_groups, sections_at_split
from bayesbt.data.league_table import POINTS


def settled_stages(competition: Competition, played: Played) -> np.ndarray:
    """(teams, stages): whether the team is either certain of the stage, or certain to miss it."""
    places = _possible_places(competition, played)
    if played.brackets:
        certain, impossible = _by_the_knockout(competition, played, played.brackets)
    else:
        certain, impossible = _by_the_places(competition, places)
    zones = []
    for zone in competition.zones.values():
        is_in, is_out = ~(places & ~zone.has_place).any(axis=1), ~(places & zone.has_place).any(axis=1)
        if zone.has_winner:
            is_in, is_out = is_in | certain[:, -1], is_out & impossible[:, -1]
        zones.append(is_in | is_out)
    has_one_place = places.sum(axis=1, keepdims=True) == 1
    return np.column_stack([~places | has_one_place, *zones, certain | impossible])


def current_tables(competition: Competition, played: Played) -> Tables:
    """The tables of the real results, as one run."""
    return rank_groups(competition, played.schedule, played.schedule.goals[None], np.random.default_rng(0))


def _possible_places(competition: Competition, played: Played) -> np.ndarray:
    """(teams, places): whether the team may finish there."""
    possible = np.zeros((len(competition.teams), competition.places), bool)
    if not competition.group_names:
        return possible
    if played.brackets:
        for upset in (False, True):
            possible[
                _final_orders(competition, played, played.brackets, upset), competition.place_of_position
            ] = True
        return possible
    schedule, tournament = played.schedule, competition.tournament
    fixed = schedule.open & ~schedule.contingent
    left = np.bincount(np.concatenate([schedule.home[fixed], schedule.away[fixed]]), minlength=len(possible))
    after_split = max(tournament.split) - 1 if schedule.contingent.any() else 0
    points = current_tables(competition, played).totals[0, :, POINTS]
    fewest = points + left * min(tournament.points) + after_split * min(0, *tournament.points)
    most = points + left * max(tournament.points) + after_split * max(0, *tournament.points)
    is_above = fewest[:, None] > most
    if tournament.split and not after_split:
        section = sections_at_split(competition, schedule)
        is_above = np.where(section[:, None] == section, is_above, section[:, None] < section)
    is_above &= competition.group_of[:, None] == competition.group_of
    best = is_above.sum(axis=0)
    worst = competition.group_sizes[competition.group_of] - 1 - is_above.sum(axis=1)
    place = np.arange(competition.places)
    return (best[:, None] <= place) & (place <= worst[:, None])


def _final_orders(competition: Competition, played: Played, brackets: Tables, upset: bool) -> np.ndarray:
    """The finished tables' orders if every open decider goes to the lower team, or to the upper."""
    tables = brackets.take(np.arange(len(brackets.order)))

    def decide(round_: Round, runs: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
        winners = played.knockout.winners(round_, upper, lower, tables.seeds[runs])
        return np.where(winners == NOBODY, lower if upset else upper, winners)

    apply_deciders(competition, tables, decide)
    return tables.order


def _by_the_knockout(
    competition: Competition, played: Played, brackets: Tables
) -> tuple[np.ndarray, np.ndarray]:
    """(teams, knockout stages) certain and impossible, once the groups are over."""
    teams, count = len(competition.teams), len(brackets.order)

    def always_among(*sides: np.ndarray) -> np.ndarray:
        return np.bincount(np.hstack(sides).ravel() + SPARE, minlength=teams + SPARE)[SPARE:] == count

    certain: list[np.ndarray] = []
    impossible: list[np.ndarray] = []
    is_out = ~np.isin(np.arange(teams), brackets.entrants)
    rounds = known_ties(competition, played.knockout, brackets)
    for number, ties in enumerate(rounds):
        if ties.round.name == THIRD_PLACE:
            certain.append(always_among(ties.winners))
            impossible.append(impossible[-1] | always_among(rounds[number - 1].winners, ties.losers))
        else:
            certain.append(always_among(ties.first, ties.second))
            impossible.append(is_out)
            is_out = is_out | always_among(ties.losers)
    if rounds:
        certain.append(always_among(rounds[-1].winners))
        impossible.append(is_out)
    return np.array(certain, bool).reshape(-1, teams).T, np.array(impossible, bool).reshape(-1, teams).T


def _nobody_wins(round_: Round, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.full(first.shape, NOBODY)


def _by_the_places(competition: Competition, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(teams, knockout stages) certain and impossible, from the places that each team may finish in."""
    bracket, teams = competition.bracket, len(competition.teams)
    stages = len(competition.rounds) + bool(competition.rounds)
    place, group = competition.place_of_position, competition.group_of
    may_take = places[:, place] & (group[:, None] == group)  # by team and position

    # Walk the bracket with positions for teams, and with nobody winning except by a bye.
    assures = np.zeros((teams + SPARE, stages), bool)
    no_seeds = np.zeros((1, teams + SPARE), np.int64)
    for stage, ties in enumerate(
        walk_bracket(competition.rounds, bracket.slots[None], no_seeds, _nobody_wins)
    ):
        assures[np.hstack([ties.first, ties.second]), stage] = ties.round.name != THIRD_PLACE
    for pot in bracket.pots:
        assures[bracket.slots[pot]] = assures[bracket.slots[pot]].all(axis=0)

    may_enter = np.isin(np.arange(teams), bracket.slots)
    if len(bracket.best_slots):
        may_enter |= place == competition.tournament.best_place - 1
    certain = ~(may_take[..., None] & ~assures[:teams]).any(axis=1)
    return certain, np.repeat(~(may_take & may_enter).any(axis=1, keepdims=True), stages, axis=1)
