"""The rounds of a knockout, each with the rules of its ties made explicit and checked."""

from dataclasses import dataclass

import numpy as np

from bayesbt.competition.formats.participants import Participants
from bayesbt.competition.formats.tournament import THIRD_PLACE, TieRules
from bayesbt.errors import unknown

_NAMES = {2: "final", 4: "semi-final", 8: "quarter-final"}


@dataclass(frozen=True)
class Round:
    """A knockout round, or a decider between two teams that are level in a table.

    Attributes:
        rules: As the format gives them. `host` and `extra_time` below have their defaults filled in.
        host_venue: For each game of a tie, 1 if the host is at home and -1 if it is away.
        at_home: (ties, teams): whether the team would play that tie at home, although the round is neutral.
    """

    name: str
    rules: TieRules
    host: str
    extra_time: float
    host_venue: np.ndarray
    at_home: np.ndarray

    @property
    def games(self) -> int:
        """The most games that a tie may have."""
        return len(self.host_venue)

    @property
    def is_series(self) -> bool:
        """Whether games won decide, and not goals."""
        return self.rules.best_of > 1


def read_rounds(roster: Participants, slots: int) -> list[Round]:
    """The rounds in their order of play, for a bracket with this many slots."""
    tournament = roster.tournament
    ties: dict[str, int] = {}
    while slots > 1:
        if slots == 2 and tournament.third_place:
            ties[THIRD_PLACE] = 1
        ties[_NAMES.get(slots, f"round of {slots}")] = slots // 2
        slots //= 2
    for key, names in (("rounds", tournament.rounds if ties else ()), ("venues", tournament.venues)):
        for name in names:
            if name not in ties:
                raise roster.error(f"in {key}: {unknown('round', name, ties)}")
    if tournament.knockout.name or (
        THIRD_PLACE in ties and tournament.rounds.get(THIRD_PLACE, TieRules()).name
    ):
        raise roster.error("`name` is for a single round under [rounds], other than the third place.")
    return [
        make_round(roster, name, tournament.rounds.get(name, tournament.knockout), count)
        for name, count in ties.items()
    ]


def make_round(roster: Participants, name: str, rules: TieRules, ties: int) -> Round:
    """A round of this many ties."""
    games = max(rules.legs, rules.best_of)
    host = rules.host or ("neutral" if games == 1 else "seed")
    if fault := _fault_in(rules, host):
        raise roster.error(f"in the {name}: {fault}")
    if rules.home_games is not None:
        home_games = rules.home_games
    else:
        home_games = (2,) if rules.legs == 2 else tuple(range(1, games + 1, 2))
    host_venue = np.where(np.isin(np.arange(1, games + 1), home_games), 1, -1)
    extra_time = roster.tournament.extra_time if rules.extra_time is None else rules.extra_time
    return Round(rules.name or name, rules, host, extra_time, host_venue, _at_home(roster, name, host, ties))


def _fault_in(rules: TieRules, host: str) -> str | None:
    if rules.legs > 1 and rules.best_of > 1:
        return "give either `legs` or `best_of`, not both."
    if rules.best_of % 2 == 0:
        return f"`best_of` must be odd, not {rules.best_of}."
    if rules.away_goals and (rules.legs == 1 or host == "neutral"):
        return "`away_goals` has no effect without two legs, one at each ground."
    if rules.home_games is not None and (rules.best_of == 1 or host == "neutral"):
        return "`home_games` has no effect without a series (`best_of`) that has a host."
    if max(rules.home_games or [1]) > rules.best_of:
        return f"`home_games` names a game beyond the last, which is game {rules.best_of}."
    if rules.reseed and rules.reseed.bit_count() != 1:
        return f"`reseed` must be 4, 8, 16, ..., not {rules.reseed}."
    return None


def _at_home(roster: Participants, name: str, host: str, ties: int) -> np.ndarray:
    venues = roster.tournament.venues.get(name)
    if venues is None:
        return np.tile(roster.is_host, (ties, 1))
    if host != "neutral":
        raise roster.error(f"`venues` has no effect on the {name}, whose ties have a `host`.")
    if len(venues) != ties:
        raise roster.error(f"the {name} has {ties} matches, but {len(venues)} venues.")
    at_home = np.zeros((ties, len(roster.teams)), bool)
    for tie, team in enumerate(venues):
        if team:
            at_home[tie, roster.numbers([team], "venues")] = True
    return at_home
