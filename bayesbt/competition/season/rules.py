"""A season's rules and teams, found from the data. What the data can't show is asked for, never guessed."""

import pandas as pd

from bayesbt._runtime.progress import log
from bayesbt.competition.formats.loading import load_tournament
from bayesbt.competition.formats.tournament import Tournament
from bayesbt.competition.season.leagues import shipped_rules
from bayesbt.competition.season.selection import SeasonRows
from bayesbt.competition.standings.league_teams import may_lack_teams
from bayesbt.competition.standings.rows import SIDES, days, matches_by_team, teams_in
from bayesbt.data import is_played
from bayesbt.errors import InputError, listing

# A round robin may lack a few results, such as those of awarded matches.
_NEARLY_ALL = 0.97
# A team with under this share of the usual number of matches is a guest from another division, in a play-off.
_GUEST_SHARE = 0.25
# A season with under this share of the last one's matches is taken to lack some.
_SHORT_SEASON = 0.9
_PLAIN_FORMATS = ("double-round-robin", "fixture-list")
_A_SEASON = pd.Timedelta(weeks=40)


def rules_and_rows(
    season: SeasonRows, given: Tournament | None, entrants: set[str]
) -> tuple[Tournament, pd.DataFrame]:
    """The season's format with its teams, and the rows that it has a place for."""
    rows = season.rows
    rules = given or shipped_rules(season.league, season.country)
    if rules is None:
        rules, rows = _round_robin_rules(season), _without_guests(rows)
    rules = load_tournament(rules, season=season.first_day.year)
    if not rules.has_tables:
        raise InputError(f"{rules.title} has no table, so it has no season. Play it with `bayesbt simulate`.")
    if rules.schedule == "listed" and not rules.matches_each:
        _check_listed(season)
    changes: dict[str, object] = {"title": _title(season, rules)}
    if not rules.zones and not rules.groups:
        changes["zones"] = {"title": ["winner" if rules.slots else 1]}
    if rows.empty and not rules.dates:
        changes["dates"] = season.first_day.date(), (season.first_day + _A_SEASON).date()
    if not rules.entrants:
        changes["teams"] = _teams(season, rows, rules, entrants)
    # The names come from the data themselves, so those that the fit lacks are promoted teams.
    changes["newcomers"] = [*rules.newcomers, *teams_in(rows)]
    return load_tournament(rules, **changes), rows


def _title(season: SeasonRows, rules: Tournament) -> str:
    """With the season. A format that fits any league takes the name that the data give."""
    if rules.dates:
        return rules.title
    is_plain = rules.title in (load_tournament(name).title for name in _PLAIN_FORMATS)
    return f"{season.league if is_plain and season.league else rules.title} {season.label}"


def _check_listed(season: SeasonRows) -> None:
    """A list of matches that is much shorter than last season's lacks its fixtures."""
    if not season.earlier:
        return
    listed, usual = (matches_by_team(rows).median() for rows in (season.rows, season.earlier[-1]))
    if not listed < _SHORT_SEASON * usual:
        return
    lack = f"The season's rows hold {listed:.0f} matches a team, and last season's held {usual:.0f}."
    if is_played(season.rows).all():
        raise InputError(
            f"{lack} Give all the remaining matches with --fixtures or, if it is over, its rows alone."
        )
    log.warning(f"{lack} Only these are played: give any others with --fixtures.")


def _round_robin_rules(season: SeasonRows) -> Tournament:
    """Plain rules, if the last season or this one's own rows are a round robin and neither holds more."""
    recent = [_without_guests(rows) for rows in (*season.earlier[-1:], season.rows) if len(rows)]
    times = [rows.groupby(SIDES, observed=True).size() for rows in recent]
    hostings = max(each.max() for each in times)
    shares = [len(rows) / (hostings * len(teams_in(rows)) * (len(teams_in(rows)) - 1)) for rows in recent]
    name = season.league or "this league"
    if max(shares) < _NEARLY_ALL:
        raise InputError(
            f"The rules of {name} are unknown, and the data don't show that it is a round robin. Give them "
            "with --tournament: `double-round-robin` if each pair meets once at each ground, `fixture-list` "
            "to play just the fixtures in the data or in --fixtures, or a file of your own."
        )
    log.warning(
        f"The rules of {name} are unknown. It is played as the round robin that the data show, with 3 points "
        "for a win, and ties broken by goal difference. For other rules or for zones, give --tournament."
    )
    return load_tournament("double-round-robin", title=season.league or "Season", legs=2 * int(hostings))


def _without_guests(rows: pd.DataFrame) -> pd.DataFrame:
    counts = matches_by_team(rows)
    guests = counts.index[counts < _GUEST_SHARE * counts.median()]
    ends = days(rows).max() - _A_SEASON / 4
    is_play_off = rows[SIDES].isin(list(guests)).any(axis=1)
    return rows[~is_play_off] if (days(rows)[is_play_off] > ends).all() and counts.median() > 16 else rows


def _teams(season: SeasonRows, rows: pd.DataFrame, rules: Tournament, entrants: set[str]) -> list[str]:
    teams = teams_in(rows) | entrants
    last_season = teams_in(_without_guests(season.earlier[-1])) if season.earlier else set()
    is_early = rows.empty or may_lack_teams(rows)
    size = rules.group_size or (len(last_season) if is_early and not entrants else 0)
    title = _title(season, rules)
    if len(teams) < size:
        raise InputError(
            f"{title}: the data show only {len(teams)} of its {size} teams. Give its fixtures with "
            "--fixtures, or name each missing team with --entrant."
        )
    new, gone = sorted(teams - last_season), sorted(last_season - teams)
    is_too_many = rules.group_size is not None and len(teams) > size
    is_respelt = season.only_in_fixtures and len(gone) > _most_that_leave(rules, len(last_season), len(teams))
    if is_too_many or is_respelt:
        rarest = list(matches_by_team(rows).index[size:])
        suspects = sorted(season.only_in_fixtures & set(new)) or rarest or sorted(entrants - teams_in(rows))
        fault = f"has {size} teams, not {len(teams)}" if is_too_many else f"would lose {listing(gone, 12)}"
        raise InputError(
            f"{title} {fault}. Check the spelling of {listing(suspects, 12)}, and join a team's names with "
            "--aliases. If the league has changed, give its rules with --tournament."
        )
    return sorted(teams)


def _most_that_leave(rules: Tournament, size_before: int, size: int) -> int:
    """How many of last season's teams may be gone."""
    if rules.schedule == "listed":
        return size_before
    leaving = [places for name, places in rules.zones.items() if name.startswith(("relegation", "promotion"))]
    return (sum(map(len, leaving)) or size // 3) + max(0, size_before - size)
