"""One course of a tournament as tables: the real one so far, or a forecast one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbt._runtime.notes import keeps_notes, note
from bayesbt.competition.formats.competition import Competition
from bayesbt.competition.formats.loading import TournamentLike
from bayesbt.competition.formats.participants import BYE, NOBODY, SPARE
from bayesbt.competition.formats.rounds import Round
from bayesbt.competition.standings.draws import known_ties
from bayesbt.competition.standings.inputs import Inputs, Matches, read_inputs
from bayesbt.competition.standings.knockout import Ties
from bayesbt.competition.standings.played import apply_deciders, needs_decider
from bayesbt.competition.standings.tables import Tables, rank_groups
from bayesbt.competition.standings.tiebreaks import BY_DECIDER, BY_ORDER, BY_SPLIT, LEVEL, TOP
from bayesbt.data.league_table import TOTALS, UNPLAYED
from bayesbt.display.tables import as_text
from bayesbt.errors import listing

_REASONS = {TOP: "", BY_ORDER: "tie_order", BY_SPLIT: "split", BY_DECIDER: "decider"}


@dataclass(frozen=True, repr=False)
class Course:
    """The results and tables of one course of a tournament. What isn't known yet is missing.

    Attributes:
        scores: The group matches.
        tables: The groups or the league. `behind_on` is the rule that puts a team below the one above.
        best: The ranking across groups, for the `best` slots.
        bracket: A row for each tie. Over two legs the goals are the aggregate, and in a series the games won.
        notes: All that a reader must know about it.
    """

    title: str
    scores: pd.DataFrame
    tables: pd.DataFrame
    best: pd.DataFrame
    bracket: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def winner(self) -> str | None:
        """Who won the final, or the finished league."""
        if len(self.bracket):
            winner = self.bracket["winner"].iloc[-1]
            return None if pd.isna(winner) else winner
        finished = self.scores["home_goals"].notna().all() and self.tables["group"].nunique() == 1
        return self.tables["team"].iloc[0] if finished else None

    def to_dict(self) -> dict[str, Any]:
        """The course as plain data, as the command line's `--json` prints it."""
        parts = {name: getattr(self, name).astype(object) for name in ("scores", "tables", "best", "bracket")}
        rows = {name: part.where(part.notna(), None).to_dict("records") for name, part in parts.items()}
        return {"tournament": self.title, "winner": self.winner, **rows, "notes": list(self.notes)}

    def __repr__(self) -> str:
        parts = [as_text(part) for part in (self.tables, self.best, self.bracket) if len(part)]
        return "\n\n".join([self.title, *parts, *self.notes])


@keeps_notes
def standings(tournament: TournamentLike, played: Matches, *, seed: int = 0) -> Course:
    """The real tables as they stand and, once the groups are over, the bracket as far as it is known.

    Args:
        tournament: A shipped name, a TOML file, or the result of `load_tournament`.
        played: The results so far.
        seed: Fixes the lots between teams that are level on every rule.

    Returns:
        The scores, tables and bracket.

    Examples:
        >>> sides = pd.DataFrame({"home": ["A", "B"], "away": ["B", "A"]})
        >>> results = sides.assign(home_goals=[2, 1], away_goals=[0, 1])
        >>> standings("double-round-robin", results).tables["points"].tolist()
        [4, 1]
    """
    inputs = read_inputs(tournament, played)
    competition, schedule, results = inputs.competition, inputs.played.schedule, inputs.played.knockout
    rng, brackets = np.random.default_rng(seed), inputs.played.brackets
    if brackets is None:
        tables = rank_groups(competition, schedule, schedule.goals[None], rng)
        tables.entrants[tables.entrants != BYE] = NOBODY
        rounds = known_ties(competition, results, tables)
    else:
        chosen = rng.integers(len(brackets.order), size=1)
        tables = brackets.take(chosen)

        def decide(round_: Round, runs: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
            return results.winners(round_, upper, lower, tables.seeds[runs])

        apply_deciders(competition, tables, decide)
        same_tables = (brackets.order == tables.order).all(axis=1)
        same_tables &= (brackets.best_order == tables.best_order).all(axis=1)
        draws = brackets.take(np.flatnonzero(same_tables)) if competition.rounds else tables
        rounds = [_common_ties(competition, ties) for ties in known_ties(competition, results, draws)]
    scores = [real_scores(inputs, ties) for ties in rounds]
    course = make_course(inputs, schedule.goals, tables, rounds, scores, "lots")
    if brackets is not None:
        _say_what_is_undecided(competition, tables, course)
    return course


def real_scores(inputs: Inputs, ties: Ties) -> np.ndarray:
    """The (ties, 2) real scores so far of a round's first run, or UNPLAYED."""
    results, first, second = inputs.played.knockout, ties.first[0], ties.second[0]
    has_begun = results.games_played(first, second) > 0
    return np.where(has_begun[:, None], results.score(ties.round, first, second), UNPLAYED)


def make_course(
    inputs: Inputs,
    goals: np.ndarray,
    tables: Tables,
    rounds: list[Ties],
    scores: list[np.ndarray],
    last_resort: str,
) -> Course:
    """The first run of these arrays with names. `scores` has the (ties, 2) scores of each round."""
    competition, schedule = inputs.competition, inputs.played.schedule
    tournament = competition.tournament
    names = np.array([*competition.teams, "bye", None], object)  # BYE and NOBODY index the last two
    group_name = np.array(competition.group_names, object)[competition.group_of]

    def matches(home: np.ndarray, away: np.ndarray, score: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(score, columns=["home_goals", "away_goals"], dtype="Int64")
        return pd.DataFrame({"home": names[home], "away": names[away]}).join(table.mask(score == UNPLAYED))

    def ranking(
        order: np.ndarray, reason: np.ndarray, place: np.ndarray, rules: tuple[str, ...]
    ) -> pd.DataFrame:
        total = dict(zip(TOTALS, tables.totals[0, order].T, strict=True))
        labels = dict(enumerate(rules)) | _REASONS | {LEVEL: last_resort}
        return pd.DataFrame(
            {
                "group": group_name[order],
                "place": place + 1,
                "team": names[order],
                **{name: total[name] for name in ("played", "wins", "draws")},
                "losses": total["played"] - total["wins"] - total["draws"],
                "goals": total["goals"],
                "conceded": total["goals"] - total["goal_difference"],
                "points": total["points"],
                "behind_on": [labels[code] for code in reason],
            }
        )

    group_matches = matches(schedule.home, schedule.away, goals)
    group_matches.insert(0, "group", group_name[schedule.home])
    place, positions = competition.place_of_position, slice(len(group_name))
    in_groups = ranking(tables.order[0, positions], tables.reason[0, positions], place, tournament.tiebreaks)
    best_place = np.arange(tables.best_order.shape[1])
    best = ranking(tables.best_order[0], tables.best_reason[0], best_place, tournament.best_tiebreaks)

    sides = [np.column_stack([ties.first[0], ties.second[0], ties.winners[0]]) for ties in rounds]
    first, second, winners = np.concatenate([np.empty((0, 3), np.int64), *sides]).T
    bracket = matches(first, second, np.concatenate([np.empty((0, 2), np.int64), *scores]))
    bracket.insert(0, "round", [ties.round.name for ties in rounds for _ in ties.first[0]])
    group_matches = group_matches[~schedule.contingent].reset_index(drop=True)
    return Course(tournament.title, group_matches, in_groups, best, bracket.assign(winner=names[winners]))


def _common_ties(competition: Competition, ties: Ties) -> Ties:
    """The ties of the first bracket, less those that another draw from the pots would not have."""
    size = len(competition.teams) + SPARE
    pair = np.minimum(ties.first, ties.second) * size + np.maximum(ties.first, ties.second)
    is_common = (pair[:, :, None] == pair[0]).any(axis=1).all(axis=0)
    return Ties(ties.round, *(np.where(is_common, side[:1], NOBODY) for side in ties[1:]))


def _say_what_is_undecided(competition: Competition, tables: Tables, course: Course) -> None:
    for table in (course.tables, course.best):
        below = np.flatnonzero(table["behind_on"] == "lots")
        if pairs := [f"{table['team'].iloc[row - 1]} and {table['team'].iloc[row]}" for row in below]:
            note(f"Level on every rule, so lots decided: {listing(pairs)}. `tie_order` sets an order.")
    for place in competition.deciders:
        if needs_decider(tables, place)[0] and tables.reason[0, place + 1] != BY_DECIDER:
            pairing = competition.pairing(*tables.order[0, place : place + 2])
            note(f"Place {place + 1} goes to the winner of {pairing}, whose result is not given.")
