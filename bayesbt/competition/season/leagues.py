"""Leagues by the names that data give them."""

from functools import cache

from bayesbt.competition.formats.loading import load_tournament, tournament_names
from bayesbt.competition.formats.tournament import Tournament
from bayesbt.data import header_key
from bayesbt.data.competitions import league_key


def shipped_rules(league: str | None, country: str | None = None) -> Tournament | None:
    """The shipped format that knows this name, if any does."""
    for rules in _shipped_leagues():
        # Russia has a Premier League too, Brazil a Serie A, and Austria a Bundesliga.
        countries = {header_key(each) for each in (country, rules.country) if each}
        if league_key(league) in map(league_key, rules.leagues) and len(countries) < 2:
            return rules
    return None


@cache
def _shipped_leagues() -> list[Tournament]:
    return [rules for rules in map(load_tournament, tournament_names()) if rules.leagues]
