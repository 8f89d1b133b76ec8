"""A knockout's bracket, checked: which place or team fills each slot of the first round."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from bayesbt import limits
from bayesbt.competition.formats.participants import BYE, NOBODY, SPARE, Participants
from bayesbt.competition.formats.rounds import read_rounds
from bayesbt.competition.formats.tournament import BEST, is_bye
from bayesbt.errors import listing, unknown

# A set of groups is held as the bits of one integer.
_MOST_GROUPS_WITH_BEST = 62


def seeded_order(size: int) -> np.ndarray:
    """The seeds, from 0, from the top of a bracket to its bottom, such that the best meet last.

    Examples:
        >>> (seeded_order(8) + 1).tolist()
        [1, 8, 4, 5, 2, 7, 3, 6]
    """
    order = np.zeros(1, np.int64)
    while len(order) < size:
        opponents = 2 * len(order) - 1 - order
        order = np.column_stack([order, opponents]).ravel()
    return order


class Bracket:
    """The first round from top to bottom. Slots 0 and 1 meet, then their winner and that of 2 and 3.

    Attributes:
        slots: Each slot's position in the tables laid end to end or, without tables, its team. It is BYE for
            an empty slot, and NOBODY for a `best` one.
        pots: The slots whose teams change places by lot, an array for each pot.
        seeds: Without tables, each team's seed, from 0.
        best_slots: The slots that the best teams of one group place fill.
        best_keys: Sorted. Each set of groups that may supply those teams, as the bits of an integer.
        best_groups: For each of `best_keys`, the group that fills each of `best_slots`.
    """

    def __init__(self, roster: Participants) -> None:
        self._roster, self._tournament = roster, roster.tournament
        self._names = self._slot_names()
        self.slots = np.array([self._slot(name) for name in self._names], np.int64)
        if roster.group_names:
            self._check_places()
        self.pots = self._read_pots()
        self.seeds = self._read_seeds()
        self._read_best_slots()
        self.rounds = read_rounds(roster, len(self.slots))

    def _slot_names(self) -> list[str]:
        tournament, error = self._tournament, self._roster.error
        names = [slot for tie in tournament.bracket for slot in tie]
        if not names and (seeds := tournament.seeds):
            size = 1 << (len(seeds) - 1).bit_length()
            names = [seeds[seed] if seed < len(seeds) else "bye" for seed in seeded_order(size)]
        if len(names).bit_count() > 1:
            raise error(
                f"the bracket has {len(names) // 2} matches and needs 1, 2, 4, 8, 16, ... Fill its empty "
                "slots "
                'with "bye", or list any number of entrants in `seeds`.'
            )
        limits.require_at_most(len(names), 4 * limits.TOURNAMENT_TEAMS, "slots in a bracket")
        if names and len(tournament.slots) < 2:
            raise error("a knockout needs at least 2 entrants.")
        if tournament.third_place and len(tournament.slots) < 4:
            raise error("third_place needs a bracket with semi-finals.")
        return names

    def _slot(self, name: str) -> int:
        roster = self._roster
        if is_bye(name):
            return BYE
        if not roster.group_names:
            return roster.numbers([name], "bracket")[0]
        if name == BEST:
            return NOBODY
        parts = re.fullmatch(r"(?P<place>[1-9]\d{0,3}) ?(?P<group>.*)", name)
        if not parts:
            raise roster.error(
                f'the bracket slot {name!r} is neither a place and a group ("1A") nor "{BEST}".'
            )
        if parts["group"] not in roster.group_names:
            raise roster.error(
                f"the bracket slot {name!r} needs a group {parts['group']!r}, which is not given."
            )
        group = roster.group_names.index(parts["group"])
        if int(parts["place"]) > roster.group_sizes[group]:
            raise roster.error(f"the bracket slot {name!r} is beyond the last place of its group.")
        return roster.group_starts[group] + int(parts["place"]) - 1

    def _check_places(self) -> None:
        """No place enters twice, and none is skipped. A league's play-offs may start below its top."""
        roster, best_place = self._roster, self._tournament.best_place
        counts = Counter(self.slots[self.slots >= 0])
        if repeated := [name for name, slot in zip(self._names, self.slots, strict=True) if counts[slot] > 1]:
            raise roster.error(f"the bracket has {listing(dict.fromkeys(repeated))} more than once.")
        positions = np.array(list(counts), np.int64)
        for group, name in enumerate(roster.group_names if self._names else ()):
            places = set(roster.place_of_position[positions[roster.group_of[positions] == group]] + 1)
            if BEST in self._names and best_place in places:
                raise roster.error(f"{best_place}{name} has a slot of its own and may be `best`.")
            first = min(places, default=1) if len(roster.group_names) == 1 else 1
            if missing := set(range(first, max(places, default=1) + 1)) - places:
                raise roster.error(f"the bracket has no slot {min(missing)}{name} for group {name}.")

    def _read_pots(self) -> list[np.ndarray]:
        pots = self._tournament.pots if self._names else ()
        names = [name for pot in pots for name in pot]
        for name, count in Counter(names).items():
            if name not in self._tournament.slots or name == BEST:
                raise self._roster.error(f"in pots: {unknown('slot', name, self._tournament.slots)}")
            if count > 1:
                raise self._roster.error(f"the pots have {name} more than once.")
        return [np.array([self._names.index(name) for name in pot], np.int64) for pot in pots]

    def _read_seeds(self) -> np.ndarray:
        """Teams that `seeds` leaves out follow those in it, in the order of the bracket."""
        roster = self._roster
        seeds = np.full(len(roster.teams) + SPARE, len(roster.teams))
        if not roster.group_names:
            named = roster.numbers(self._tournament.seeds, "seeds")
            best_first = list(dict.fromkeys([*named, *self.slots[self.slots >= 0]]))
            seeds[best_first] = np.arange(len(best_first))
        return seeds

    def _read_best_slots(self) -> None:
        tournament, roster = self._tournament, self._roster
        # A slot's opponent is its neighbour within the pair: 0 and 1, 2 and 3.
        slot_facing = {self._names[slot ^ 1]: slot for slot in np.flatnonzero(self.slots == NOBODY)}
        self.best_slots = np.empty(0, np.int64)
        if not slot_facing:
            return
        if BEST in slot_facing or sorted(slot_facing) != sorted(tournament.best_against):
            raise roster.error(
                f"best_against must list the group places that face `best`: {listing(slot_facing)}."
            )
        if len(set(roster.group_sizes)) > 1 or roster.group_sizes[0] < tournament.best_place:
            raise roster.error(f"`best` needs groups of one size, with a place {tournament.best_place}.")
        limits.require_at_most(len(roster.group_names), _MOST_GROUPS_WITH_BEST, "groups with `best` slots")
        self.best_slots = np.array([slot_facing[name] for name in tournament.best_against])
        groups = np.array(self._slot_table(len(slot_facing)))
        keys = (1 << groups).sum(axis=1)
        self.best_groups, self.best_keys = groups[keys.argsort()], np.sort(keys)

    def _slot_table(self, qualifiers: int) -> list[list[int]]:
        """The rows of `best_slots` as numbers of groups, checked to hold each case once."""
        names, error = self._roster.group_names, self._roster.error
        rows: dict[frozenset[str], list[int]] = {}
        for row in self._tournament.best_slots:
            groups = frozenset(row)
            if not len(row) == len(groups) == qualifiers or not groups <= set(names):
                raise error(f"the row {row!r} of best_slots must name {qualifiers} different groups.")
            if groups in rows:
                raise error(f"best_slots has two rows for the groups {', '.join(sorted(groups))}.")
            rows[groups] = [names.index(group) for group in row]
        for case in combinations(names, qualifiers):
            if frozenset(case) not in rows:
                raise error(f"best_slots has no row for the groups {', '.join(case)}.")
        return list(rows.values())
