"""A tournament as plain data: the keys of its TOML file. docs/tournaments.md explains each key."""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from bayesbt.data.league_table import USUAL_POINTS

BEST = "best"
WINNER = "winner"
THIRD_PLACE = "third place"

Total = Literal[
    "points",
    "goal_difference",
    "goals",
    "wins",
    "away_goals",
    "away_wins",
    "opponents_points",
    "opponents_goal_difference",
    "opponents_goals",
]
Rule = Literal[
    Total,
    "head_to_head_points",
    "head_to_head_goal_difference",
    "head_to_head_goals",
    "head_to_head_wins",
    "head_to_head_away_goals",
    "head_to_head_again",
]
Points = Annotated[int, Meta(ge=-10_000, le=10_000)]
Minutes = Annotated[float, Meta(ge=0, le=90)]
Number = Annotated[str, Meta(pattern=r"^\d{1,4}$")]  # the keys of a TOML table are text
Positive = Annotated[int, Meta(ge=1)]


def is_bye(slot: str) -> bool:
    """Whether a slot of a bracket is empty."""
    return slot.casefold() == "bye"


class TieRules(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How the ties of a knockout round are decided.

    Attributes:
        name: The round's name in the output, in place of one such as "round of 16".
        legs: 2 for a match at each ground, decided on aggregate.
        away_goals: Whether away goals decide two legs that are level on aggregate.
        best_of: The most games of a series, an odd number.
        host: Who is at home in a single match, in a second leg, or in the `home_games` of a series: the
            better `seed`, the `upper` side of the bracket, a side `drawn` by lot, or neither (`neutral`).
            By default a single match is neutral, and otherwise the better seed is the host.
        home_games: The host's games in a series, counted from 1. By default the odd ones.
        extra_time: Minutes, in place of the tournament's.
        level: What decides a tie that is still level: `penalties`, or the better `seed`.
        reseed: Pair the best seed left with the worst, within each run of this many teams of the bracket.
    """

    name: str | None = None
    legs: Literal[1, 2] = 1
    away_goals: bool = False
    best_of: Annotated[int, Meta(ge=1, le=35)] = 1
    host: Literal["neutral", "seed", "upper", "drawn"] | None = None
    home_games: tuple[Positive, ...] | None = None
    extra_time: Minutes | None = None
    level: Literal["penalties", "seed"] = "penalties"
    reseed: Annotated[int, Meta(ge=4)] | None = None


class Tournament(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Groups or a league, a knockout, or one after the other. `load_tournament` gives a checked one."""

    extends: str | None = None
    title: str = "Tournament"
    leagues: tuple[str, ...] = ()
    country: str | None = None
    season: int | None = None
    until: dict[Number, dict[str, Any]] = {}

    groups: dict[str, tuple[str, ...]] = {}
    teams: tuple[str, ...] = ()
    group_size: Annotated[int, Meta(ge=2)] | None = None
    schedule: Literal["round-robin", "listed"] = "round-robin"
    matches_each: Positive | None = None
    legs: Annotated[int, Meta(ge=1, le=100)] = 1
    split: tuple[Positive, ...] = ()
    points: tuple[Points, Points, Points] = USUAL_POINTS
    deductions: dict[str, Points] = {}
    tiebreaks: tuple[Rule, ...] = ("points", "goal_difference", "goals")
    deciders: dict[Number, TieRules] = {}
    tie_order: tuple[str, ...] = ()
    settled_ties: tuple[str, ...] = ()
    zones: dict[str, tuple[int | Literal["winner"], ...]] = {}

    bracket: tuple[tuple[str, str], ...] = ()
    seeds: tuple[str, ...] = ()
    pots: tuple[tuple[str, ...], ...] = ()
    knockout: TieRules = field(default_factory=TieRules)
    rounds: dict[str, TieRules] = {}
    third_place: bool = False
    extra_time: Minutes = 30
    best_place: Positive = 3
    best_tiebreaks: tuple[Total, ...] = ("points", "goal_difference", "goals")
    best_against: tuple[str, ...] = ()
    best_slots: tuple[str | tuple[str, ...], ...] = ()

    venue: Literal["neutral", "home"] = "neutral"
    hosts: tuple[str, ...] = ()
    hosted: tuple[tuple[str, str], ...] = ()
    venues: dict[str, tuple[str, ...]] = {}

    dates: tuple[date, date] | None = None
    columns: dict[str, int | float | str] = {}
    spellings: tuple[tuple[str, ...], ...] = ()
    newcomers: tuple[str, ...] = ()

    @property
    def slots(self) -> tuple[str, ...]:
        """The places or teams that enter the knockout."""
        return tuple(slot for tie in self.bracket for slot in tie if not is_bye(slot)) or self.seeds

    @property
    def has_tables(self) -> bool:
        """Whether there are groups or a league, as against a knockout alone."""
        is_shape = self.group_size is not None or self.schedule == "listed"
        is_league = self.venue == "home" and all(slot.isdecimal() for slot in self.slots)
        return bool(self.groups or self.teams or is_shape or is_league or not self.slots)

    @property
    def entrants(self) -> tuple[str, ...]:
        """The teams that take part; none for a shape without a draw."""
        if self.groups:
            return tuple(team for group in self.groups.values() for team in group)
        return self.teams if self.has_tables else self.slots
