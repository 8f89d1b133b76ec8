"""A loaded mode is refitted and resampled on its own matches, and on no others."""

from pathlib import Path

import pytest
from leagues import league_seasons, random_league, random_model

import bayesbt as bt

TABLE = random_league(0)
CHANGES = {
    "another league": lambda table: random_league(1),
    "a row less": lambda table: table[1:],
    "a result": lambda table: table.assign(
        home_goals=table["home_goals"].mask(table.index == 3, 9),
        away_goals=table["away_goals"].mask(table.index == 3, 10),
    ),
    "two teams swapped": lambda table: table.replace({"T0": "T1", "T1": "T0"}),
    "a renamed team": lambda table: table.replace({"T0": "X"}),
    "a covariate": lambda table: table.assign(home_z=table["home_z"].to_numpy()[::-1]),
    "the weights": lambda table: table.assign(weight=2),
}


def loaded(mode, folder):
    mode.save(folder / "fit.nc")
    return bt.load_fit(folder / "fit.nc")


@pytest.mark.parametrize("change", CHANGES)
def test_other_matches_are_refused_even_where_the_lasso_hides_them(change, tmp_path):
    covariate = bt.Covariates(names=("z",), timing="pre-match", penalty="lasso")
    model = bt.Model(family="poisson", attack=bt.TeamTerm(penalty="fused"), covariates=(covariate,))
    mode, other = loaded(model.fit(TABLE, lam=1e6), tmp_path), CHANGES[change](TABLE)
    assert not mode.values["attack"].any() and not mode.values["z"].any()
    for refit in (mode.unpenalized, lambda matches: mode.bootstrap(2, matches=matches)):
        with pytest.raises(bt.InputError, match="not the matches that the mode was fitted to"):
            refit(other)


@pytest.mark.parametrize("seed", range(8))
def test_its_own_are_taken_in_any_order_and_from_a_file(seed, tmp_path):
    family = ("ordinal", "poisson", "dixon-coles")[seed % 3]
    mode = random_model(seed, family, sd=None).fit(TABLE, select="bic", path_length=4)
    TABLE.sample(frac=1, random_state=seed).to_csv(file := tmp_path / "matches.csv", index=False)
    refit = loaded(mode, tmp_path).unpenalized(file)
    assert refit.loglik == pytest.approx(mode.unpenalized().loglik)
    assert loaded(refit, tmp_path).bootstrap(2, matches=TABLE).draws.shape[0] == 2


@pytest.mark.parametrize("name", ["forecast", "dixon-coles"])
def test_so_are_those_of_a_model_that_follows_time(name, tmp_path):
    table = league_seasons(2, teams=6)
    mode = loaded(bt.load_model(name).fit(table), tmp_path)
    assert mode.unpenalized(table[::-1]).loglik == pytest.approx(mode.loglik)
    with pytest.raises(bt.InputError, match="not the matches"):
        mode.unpenalized(table[:-1])


def test_a_fit_of_format_2_knows_its_matches_too():
    mode = bt.load_fit(Path(__file__).parents[1] / "saved/format_2/davidson.nc")
    own = bt.simulated_league(teams=6, seasons=2)
    assert mode.unpenalized(own).loglik == pytest.approx(mode.loglik)
    with pytest.raises(bt.InputError, match="not the matches"):
        mode.unpenalized(bt.simulated_league(teams=6, seasons=2, seed=1))
