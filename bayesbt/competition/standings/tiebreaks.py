"""Tables from scores, ordered by a list of rules, for many runs of a tournament at once.

A table starts as one run of level teams. Each rule in turn sorts the teams within every such run, and cuts it
where their values differ. A head-to-head rule takes its values from a mini-table of the matches within the
run. Lots order what is still level at the end.
"""

from collections.abc import Sequence

import numpy as np

from bayesbt._runtime.compiling import entry, inlined, inner
from bayesbt.data.league_table import TOTAL_COUNT, TOTALS, UNPLAYED, credit

# What put a team below the one above it, if not one of the rules, which count from 0.
LEVEL, BY_ORDER, TOP, BY_SPLIT, BY_DECIDER = -1, -2, -3, -4, -5

_HEAD_TO_HEAD = len(TOTALS)
_AGAIN = 2 * len(TOTALS)


def rule_codes(rules: Sequence[str]) -> np.ndarray:
    """Each rule's index in TOTALS, plus the number of totals if it counts only matches among level teams."""
    names = [*TOTALS, *(f"head_to_head_{total}" for total in TOTALS), "head_to_head_again"]
    return np.array([names.index(rule) for rule in rules], np.int64)


@inlined
def _sort_level(order: np.ndarray, reason: np.ndarray, start: int, stop: int, key: np.ndarray) -> None:
    """Insertion sort, highest key first, that moves no team out of its run of level teams."""
    for place in range(start + 1, stop):
        team, target = order[place], place
        while reason[target] == LEVEL and key[order[target - 1]] < key[team]:
            order[target] = order[target - 1]
            target -= 1
        order[target] = team


@inlined
def _separate(order: np.ndarray, reason: np.ndarray, start: int, stop: int, key: np.ndarray, why: int) -> int:
    """Sort level teams by `key`, and record `why` where it tells neighbours apart. Returns how often."""
    _sort_level(order, reason, start, stop, key)
    separated = 0
    for place in range(start + 1, stop):
        if reason[place] == LEVEL and key[order[place]] != key[order[place - 1]]:
            reason[place] = why
            separated += 1
    return separated


@entry
def rank(
    totals: np.ndarray,
    goals: np.ndarray,
    home: np.ndarray,
    away: np.ndarray,
    points: np.ndarray,
    group_starts: np.ndarray,
    match_starts: np.ndarray,
    rules: np.ndarray,
    section: np.ndarray,
    priority: np.ndarray,
    lots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The team in each place of each group, and what separates it from the team above; both (runs, teams).

    Args:
        totals: From `tally`, which also takes `goals`, `home`, `away` and `points`.
        group_starts: Where each group's teams start, and where the last ends.
        match_starts: The same for the matches within each group.
        rules: From `rule_codes`. Consecutive head-to-head rules read one mini-table, of the teams that were
            level before the first of them.
        section: (runs, teams): the part of a split league, from 0. No team passes one of a higher part.
        priority: (runs, teams). Teams with a positive one take the places that they drew by lot in the order
            of their priorities, which leaves the others' chances as they were.
        lots: (runs, teams). They order the teams that are level on every rule, highest first.
    """
    runs, teams = lots.shape
    orders, reasons = np.empty((runs, teams), np.int64), np.empty((runs, teams), np.int64)
    level_run = np.empty(teams, np.int64)  # by team, the first place of its run of level teams
    mini_table, key = np.empty((teams, TOTAL_COUNT), np.int64), np.empty(teams)
    for run in range(runs):
        order, reason = orders[run], reasons[run]
        for group in range(len(group_starts) - 1):
            start, stop = group_starts[group], group_starts[group + 1]
            for team in range(start, stop):
                order[team], reason[team], key[team] = team, LEVEL, -section[run, team]
            reason[start] = TOP
            level_pairs = stop - start - 1 - _separate(order, reason, start, stop, key, BY_SPLIT)
            step, mini_table_step, level_before_mini_table = 0, 0, 0
            while level_pairs and step < len(rules):
                rule = rules[step]
                if rule == _AGAIN:
                    step = mini_table_step if level_pairs < level_before_mini_table else step + 1
                    continue
                follows_head_to_head = step > 0 and _HEAD_TO_HEAD <= rules[step - 1] < _AGAIN
                if rule >= _HEAD_TO_HEAD and not follows_head_to_head:
                    mini_table_step, level_before_mini_table = step, level_pairs
                    for place in range(start, stop):
                        is_level = reason[place] == LEVEL
                        level_run[order[place]] = level_run[order[place - 1]] if is_level else place
                    mini_table[start:stop] = 0
                    for match in range(match_starts[group], match_starts[group + 1]):
                        home_goals, away_goals = goals[run, match, 0], goals[run, match, 1]
                        if level_run[home[match]] == level_run[away[match]] and home_goals != UNPLAYED:
                            credit(mini_table, home[match], away[match], home_goals, away_goals, points, 1)
                for team in range(start, stop):
                    is_overall = rule < _HEAD_TO_HEAD
                    key[team] = (
                        totals[run, team, rule] if is_overall else mini_table[team, rule - _HEAD_TO_HEAD]
                    )
                level_pairs -= _separate(order, reason, start, stop, key, step)
                step += 1
            if level_pairs:
                _sort_level(order, reason, start, stop, lots[run])
                _apply_priority(order, reason, start, stop, priority[run])
    return orders, reasons


@inner
def _apply_priority(
    order: np.ndarray, reason: np.ndarray, start: int, stop: int, priority: np.ndarray
) -> None:
    for upper in range(start, stop):
        for lower in range(upper + 1, stop):
            if reason[lower] != LEVEL:
                break
            if 0 < priority[order[upper]] < priority[order[lower]]:
                order[upper], order[lower] = order[lower], order[upper]
    for place in range(start + 1, stop):
        if reason[place] == LEVEL and priority[order[place]] and priority[order[place - 1]]:
            reason[place] = BY_ORDER
