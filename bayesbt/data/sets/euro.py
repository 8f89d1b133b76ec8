"""The EURO finals of 2004 to 2016 and their teams' covariates, rebuilt from public files."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayesbt.data.columns import HOME_AWAY, ODDS
from bayesbt.data.sets import pinned

TEAM_FILES = (pinned.EURO_COVARIATES, pinned.FIFA_RANKING, pinned.POPULATION, pinned.EURO_SQUADS)
MATCH_FILES = (pinned.INTERNATIONALS, pinned.GOALSCORERS, pinned.SHOOTOUTS, pinned.EURO_ODDS, *TEAM_FILES)

_OPENING_DAYS = {2004: "2004-06-12", 2008: "2008-06-07", 2012: "2012-06-08", 2016: "2016-06-10"}
_HOSTS = {2004: ["Portugal"], 2008: ["Austria", "Switzerland"], 2012: ["Poland", "Ukraine"], 2016: ["France"]}
_SPELLINGS = {
    "Republic of Ireland": "Ireland",
    "Czechia": "Czech Republic",
    "Türkiye": "Turkey",
    "Turkiye": "Turkey",
    "Russian Federation": "Russia",
    "Slovak Republic": "Slovakia",
}
_COUNTRIES = dict.fromkeys(["England", "Wales", "Northern Ireland"], "United Kingdom")
_KNOCKOUT = ["round of 16"] * 8 + ["quarter-final"] * 4 + ["semi-final"] * 2 + ["final"]
_MATCH = ["date", "home", "away"]


def _read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, low_memory=False).replace(_SPELLINGS)
    return table.rename(columns={"home_team": "home", "away_team": "away"})


def _levels(differences: pd.DataFrame) -> pd.DataFrame:
    """Each team's level around the year's mean, by least squares on team-minus-opponent differences."""
    contrasts = pd.get_dummies(differences["Team"], dtype=float) - pd.get_dummies(
        differences["Opponent"], dtype=float
    )
    observed = differences[["GDP", "MarketValue", "UefaPoints", "CLPlayers"]].to_numpy()
    gdp, log_value, uefa, players = np.linalg.lstsq(contrasts.to_numpy(), observed)[0].T  # shortest: mean 0
    value = np.exp(log_value)
    return pd.DataFrame(
        {"gdp": gdp, "market_value": value / value.mean(), "uefa_points": uefa / 1000, "cl_players": players},
        index=pd.Index(contrasts.columns, name="team"),
    )


def _squads(players: pd.DataFrame, opening_day: str) -> pd.DataFrame:
    born = pd.to_datetime(players["date_of_birth_age"].str[1:11])
    clubs = players.groupby("squad")["club"].value_counts().groupby("squad")
    abroad = players["club_country_harm"].notna() & (players["club_country_harm"] != players["nat_team"])
    # Ages are in Julian years, which is part of the data set's definition.
    return pd.DataFrame(
        {
            "age": ((pd.Timestamp(opening_day) - born).dt.days / 365.25).groupby(players["squad"]).mean(),
            "max_teammates": clubs.max(),
            "second_teammates": clubs.agg(lambda sizes: sizes.nlargest(2).iloc[-1]),
            "players_abroad": abroad.groupby(players["squad"]).sum(),
        }
    )


def teams(*paths: Path) -> pd.DataFrame:
    """A row for each year and team."""
    differences, ranking, population, players = map(_read, paths)
    years = {}
    for year, opening_day in _OPENING_DAYS.items():
        table = _levels(differences[differences["Year"] == year])
        earlier = ranking[ranking["date"] < opening_day]
        points = (
            earlier[earlier["date"] == earlier["date"].max()]
            .set_index("team")["total_points"]
            .loc[table.index]
        )
        table["fifa_points"] = (points - points.mean()) / points.std()
        people = population[population["Year"] == year].set_index("Country Name")["Value"]
        table["log_population"] = np.log([people[_COUNTRIES.get(team, team)] for team in table.index])
        table = table.join(_squads(players[players["year"] == year], opening_day))
        table["host"] = table.index.isin(_HOSTS[year]).astype(int)
        years[year] = table
    return (pd.concat(years, names=["year"]).round(4) + 0).reset_index()  # adding 0 turns -0.0 into 0.0


def _odds(path: Path) -> pd.DataFrame:
    """Each match's odds twice, once for either order of its sides, on which the sources differ."""
    table = _read(path).query("league == 'Europe: Euro'")
    table["date"] = pd.to_datetime(table["match_date"], format="%m/%d/%Y %H:%M").dt.strftime("%Y-%m-%d")
    return pd.concat(
        table[
            ["date", f"team_{a}", f"team_{b}", f"avg_odds_win_{a}", "avg_odds_draw", f"avg_odds_win_{b}"]
        ].set_axis([*_MATCH, *ODDS], axis=1)
        for a, b in ("12", "21")
    )


def _stages(matches: int) -> list[str]:
    knockout = _KNOCKOUT if matches == 51 else _KNOCKOUT[8:]
    return ["group"] * (matches - len(knockout)) + knockout


def matches(results: Path, scorers: Path, shootouts: Path, odds: Path, *team_files: Path) -> pd.DataFrame:
    """A row for each match, with the goals after 90 minutes, on which odds are settled."""
    table = _read(results).query("tournament == 'UEFA Euro'")
    table["year"] = table["date"].str[:4].astype(int)
    table = table[table["year"].isin(list(_OPENING_DAYS))].sort_values(_MATCH)
    table["stage"] = [stage for size in table.groupby("year").size() for stage in _stages(size)]
    table = table.merge(_odds(odds), "left", _MATCH).merge(_read(shootouts), "left", _MATCH)
    goals = _read(scorers)
    late = goals[pd.to_numeric(goals["minute"], errors="coerce") > 90]
    knockout = table["stage"] != "group"
    for side in HOME_AWAY:
        counts = late[late["team"] == late[side]].groupby(_MATCH).size()
        extra = counts.reindex(pd.MultiIndex.from_frame(table[_MATCH]), fill_value=0).to_numpy()
        table[f"extra_time_{side}"] = extra * knockout
        table[f"{side}_goals"] = table[f"{side}_score"] - table[f"extra_time_{side}"]
    ahead = table["home"].where(table["home_score"] > table["away_score"], table["away"])
    table["advanced"] = table["winner"].fillna(ahead).where(knockout)
    table["neutral"] = True  # the hosts' advantage is the covariate `host`
    kept = [
        "date",
        "year",
        "stage",
        *HOME_AWAY,
        "home_goals",
        "away_goals",
        "extra_time_home",
        "extra_time_away",
    ]
    table = table[[*kept, "neutral", "advanced", *ODDS]]
    covariates = teams(*team_files).set_index(["year", "team"])
    for side in HOME_AWAY:
        table = table.join(covariates.add_prefix(f"{side}_"), on=["year", side])
    return table


def early_matches(*paths: Path) -> pd.DataFrame:
    """The finals of 2004 and 2008."""
    return matches(*paths).query("year <= 2008")
