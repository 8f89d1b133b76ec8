"""A tournament's format checked as a whole, and turned into arrays of team numbers."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesbt import limits
from bayesbt.competition.formats.bracket import Bracket
from bayesbt.competition.formats.participants import Participants
from bayesbt.competition.formats.rounds import Round, make_round
from bayesbt.competition.formats.tournament import WINNER, Tournament
from bayesbt.data.names import TeamNames
from bayesbt.errors import listing

_COLUMNS_BESIDE_ZONES = (
    "team",
    "date",
    "run",
    "place",
    "played",
    "points",
    "expected_points",
    "lower",
    "upper",
)


class Zone(NamedTuple):
    """Places that earn the same thing: whether each place is one, and whether the knockout's winner is."""

    has_place: np.ndarray
    has_winner: bool


class Competition(Participants):
    """The teams and all the rules of a tournament, but none of its results.

    Attributes:
        deductions: The points taken off each team.
        hosted: Group matches (home, away) that have a set home side at a neutral tournament.
        deciders: For a place, from 0, the tie that decides it if its team and the next are level on points.
        places: The number of places in the largest table.
        stages: What a simulation gives chances of: the places, then the zones, the rounds and the winner.
    """

    def __init__(self, tournament: Tournament, preferred: Sequence[TeamNames] = ()) -> None:
        super().__init__(tournament, preferred)
        self.tie_order = self.numbers(tournament.tie_order, "tie_order")
        self.settled_ties = self.numbers(tournament.settled_ties, "settled_ties")
        self.deductions = np.zeros(len(self.teams), np.int64)
        np.add.at(
            self.deductions,
            self.numbers(tournament.deductions, "deductions"),
            [*tournament.deductions.values()],
        )
        self.places = int(self.group_sizes.max(initial=0))
        self._check_tiebreaks()
        self._check_schedule()
        self.hosted = self._read_hosted()
        self.bracket = Bracket(self)
        self.rounds = self.bracket.rounds
        # Keys of tables that a knockout alone has are refused when it is played, not when it is read.
        self.deciders = self._read_deciders() if self.group_names else {}
        self.zones = self._read_zones() if self.group_names else {}
        self.stages = self._name_stages()

    def _check_tiebreaks(self) -> None:
        for before, rule in pairwise(("", *self.tournament.tiebreaks)):
            if rule == "head_to_head_again" and (before == rule or not before.startswith("head_to_head")):
                raise self.error("in tiebreaks, head_to_head_again must follow a head-to-head rule.")

    def _check_schedule(self) -> None:
        tournament = self.tournament
        if tournament.dates and tournament.dates[0] > tournament.dates[1]:
            raise self.error("`dates` ends before it starts.")
        if not self.group_names or tournament.schedule == "listed":
            return
        if tournament.venue == "home" and tournament.legs == 1:
            raise self.error(
                'venue = "home" needs an even number of legs, or at least 3. For single matches that have a '
                'home side, give their list, with schedule = "listed".'
            )
        pairs = (self.group_sizes * (self.group_sizes - 1) // 2).sum()
        limits.require_at_most(pairs * tournament.legs, limits.TOURNAMENT_MATCHES, "matches in a tournament")
        if tournament.split and (len(self.group_names) > 1 or sum(tournament.split) != len(self.teams)):
            raise self.error(
                f"`split` needs one league, and sizes that add up to its {len(self.teams)} teams."
            )

    def _read_hosted(self) -> set[tuple[int, ...]]:
        hosted = {tuple(self.numbers(pair, "hosted")) for pair in self.tournament.hosted}
        for home, away in hosted:
            if home == away or not self.group_names or self.group_of[home] != self.group_of[away]:
                raise self.error(f"in hosted: {self.teams[home]} and {self.teams[away]} have no group match.")
        return hosted

    def _read_deciders(self) -> dict[int, Round]:
        deciders = {int(place): rules for place, rules in self.tournament.deciders.items()}
        if deciders and (len(self.group_names) > 1 or self.rounds or self.tournament.split):
            raise self.error("`deciders` are for one league, without a bracket or a split.")
        if beyond := [place for place in deciders if not 1 <= place < self.places]:
            raise self.error(f"in deciders: no place follows place {beyond[0]}.")
        return {
            place - 1: make_round(self, f"decider for place {place}", deciders[place], ties=1)
            for place in sorted(deciders)
        }

    def _read_zones(self) -> dict[str, Zone]:
        zones = {}
        for name, members in self.tournament.zones.items():
            if name in _COLUMNS_BESIDE_ZONES:
                raise self.error(
                    f"a zone can't be called {name!r}, which is a column of the table. Rename it."
                )
            has_place = np.zeros(self.places, bool)
            for place in (member for member in members if isinstance(member, int)):
                if not 1 <= abs(place) <= self.places:
                    raise self.error(f"the zone {name!r} has place {place}, in a table of {self.places}.")
                if place < 0 and len(set(self.group_sizes)) > 1:
                    raise self.error(f"the zone {name!r} counts from the bottom of groups of unequal sizes.")
                has_place[place - 1 if place > 0 else place] = True
            if WINNER in members and not self.rounds:
                raise self.error(f'the zone {name!r} has the "{WINNER}" of a bracket, and there is none.')
            zones[name] = Zone(has_place, WINNER in members)
        return zones

    def _name_stages(self) -> list[str]:
        is_league = len(self.group_names) == 1 and (self.zones or not self.rounds)
        places = [f"{'place' if is_league else 'group place'} {place + 1}" for place in range(self.places)]
        knockout = [*(round_.name for round_ in self.rounds), WINNER] if self.rounds else []
        stages = [*places, *self.zones, *knockout]
        if repeated := [name for name, count in Counter(stages).items() if count > 1]:
            raise self.error(f"two zones or rounds have one name: {listing(repeated)}.")
        return stages
