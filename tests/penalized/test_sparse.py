import numpy as np
import pandas as pd
import pytest
from leagues import random_league, random_model, results
from scipy import sparse
from scipy.linalg import null_space

import bayesbt as bt
from bayesbt.design.likelihood import curvature, likelihood_of
from bayesbt.solver import problem
from bayesbt.solver.cholesky import Cholesky, analyse, ordering


@pytest.fixture
def all_sparse(monkeypatch):
    """Call it to send even the smallest problem through the sparse algebra, with few dense columns."""

    def switch():
        monkeypatch.setattr(problem, "_MOST_SMOOTH_FOR_DENSE", -1)
        monkeypatch.setattr(ordering, "_ALWAYS_DENSE", 2)
        monkeypatch.setattr(ordering, "_DENSE_SHARE", 0.8)
        monkeypatch.setattr(ordering, "_COST_OF_A_LINK", 0)

    return switch


@pytest.mark.parametrize("last", [0, 7])
@pytest.mark.parametrize("seed", range(3))
def test_the_factor_agrees_with_dense_algebra(seed, last, all_sparse):
    all_sparse()
    rng, size = np.random.default_rng(seed), 120
    design = sparse.random_array((150, size), density=0.02, rng=rng, format="csr")
    matrix = (design.T @ design + sparse.eye_array(size) / 10).tocsr()
    structure, dense = analyse(matrix, last), matrix.toarray()
    factor, right, kept = Cholesky(matrix, structure), rng.normal(size=(size, 3)), size - last
    assert structure.sparse_columns > size / 2
    assert structure.order[kept:].tolist() == list(range(kept, size))
    assert factor.solve(right) == pytest.approx(np.linalg.solve(dense, right))
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(dense)[1])
    inverse, leading = np.linalg.inv(dense), np.pad(np.linalg.inv(dense[:kept, :kept]), (0, last))
    for without_last, exact in ((False, inverse), (True, leading)):
        leverages = factor.inverse(without_last).forms(design, design)
        assert leverages == pytest.approx(np.diag(design @ exact @ design.T))
    assert factor.last_block @ factor.last_block.T == pytest.approx(np.linalg.inv(inverse[kept:, kept:]))
    with pytest.raises(np.linalg.LinAlgError):
        Cholesky((matrix - sparse.eye_array(size)).tocsr(), structure)


def assert_same_fit(sparse_fit, dense_fit):
    assert sparse_fit.values.draws == pytest.approx(dense_fit.values.draws, abs=2e-4)
    assert sparse_fit.sds == pytest.approx(dense_fit.sds, abs=2e-4)
    assert sparse_fit.df == pytest.approx(dense_fit.df, rel=2e-4)
    limits = [fit.path.solutions.sd_limits(0, 0.9) for fit in (sparse_fit, dense_fit)]
    np.testing.assert_allclose(*limits, atol=2e-3)


@pytest.mark.parametrize("family", ["ordinal", "poisson", "dixon-coles"])
@pytest.mark.parametrize("seed", range(6))
def test_sparse_and_dense_algebra_agree_under_every_penalty(seed, family, all_sparse):
    table, model = random_league(seed, teams=8, matches=240), random_model(seed, family, sd=None)
    dense = model.fit(table, lam=2)
    all_sparse()
    assert_same_fit(model.fit(table, lam=2), dense)


def drifting_league(teams=6, weeks=30):
    rng = np.random.default_rng(0)
    attack = rng.normal(0, 0.5, teams) + rng.normal(0, 0.15, (weeks, teams)).cumsum(axis=0)
    sides = np.concatenate([rng.permutation(teams) for _ in range(weeks)]).reshape(-1, 2)
    week = np.repeat(np.arange(weeks), teams // 2)
    table = pd.DataFrame(sides, columns=["home", "away"]).map("T{}".format)
    table[["home_goals", "away_goals"]] = rng.poisson(np.exp(0.5 + attack[week[:, None], sides]))
    return table.assign(date=np.datetime64("2020-08-01") + 7 * week)


@pytest.mark.parametrize("variance", ["laplace", "reml", "quasi"])
def test_sparse_and_dense_algebra_agree_on_a_walk(variance, all_sparse):
    walking, table = bt.TeamTerm(penalty="random", walk="week"), drifting_league()
    model = bt.Model(
        family="poisson", home=bt.Term(), attack=walking, defence=bt.TeamTerm(), variance=variance
    )
    dense = model.fit(table)
    assert dense.sds["attack_walk"] > 0.05
    all_sparse()
    assert_same_fit(model.fit(table), dense)


@pytest.mark.parametrize("seed", range(4))
def test_the_gaussian_is_the_curvature_within_the_ties_and_zero_sums(seed, all_sparse):
    mode = random_model(seed).fit(random_league(seed, matches=300), lam=1.5)
    layout, x = mode.layout, mode.values.draws[0]
    precision, unit, constraints = curvature(likelihood_of(layout, mode.contests), x)[2], np.eye(len(x)), []
    for block in layout.blocks:
        own = range(block.span.start, block.span.stop)
        if block.term.random:
            precision[block.span, block.span] += np.eye(block.size) / mode.sds[block.name] ** 2
        constraints += [unit[block.span].sum(axis=0)] * block.sums_to_zero
        constraints += [unit[j] for j in own if block.term.lasso and x[j] == 0]
        constraints += [unit[i] - unit[j] for i in own for j in own if block.term.fused and x[i] == x[j]]
    free = null_space(np.array(constraints))
    exact = free @ np.linalg.inv(free.T @ precision @ free) @ free.T

    all_sparse()
    gaussian = mode.path.gaussian(mode.row, mode.contests)
    assert gaussian.covariance() == pytest.approx(exact, abs=1e-7)
    assert gaussian.solve(unit) == pytest.approx(exact, abs=1e-7)
    assert gaussian.variances() == pytest.approx(exact.diagonal(), abs=1e-7)
    draws = gaussian.draw(np.random.default_rng(0), 20_000)
    assert np.abs((draws - x) @ np.transpose(constraints)).max() < 1e-12
    assert np.cov(draws.T) == pytest.approx(exact, abs=0.05 * exact.max())


def test_hundreds_of_free_abilities_by_category_equal_a_fit_of_each():
    table = random_league(0, teams=140, matches=18_000, categories=2).assign(surface=[0, 1, 2] * 6_000)
    crossed = bt.Model(ability=bt.TeamTerm(by=("surface", "team"))).fit(table)
    for _, own in table.groupby("surface"):
        alone = bt.Model(ability=bt.TeamTerm()).fit(own).predict(own)["p_home"].to_numpy()
        assert crossed.predict(own)["p_home"].to_numpy() == pytest.approx(alone, abs=1e-5)


def test_teams_without_a_goal_are_found_by_counting_with_the_same_fit(monkeypatch):
    extremes = results(("Blunt", "T0", 0, 2), ("T1", "Blunt", 1, 0), ("T2", "Tight", 0, 1))
    table = pd.concat([random_league(0)[list(extremes)], extremes])
    model = bt.Model(family="poisson", home=bt.Term(), attack=bt.TeamTerm(), defence=bt.TeamTerm())
    by_steps = model.fit(table)
    monkeypatch.setattr("bayesbt.solver.problem._MOST_SMOOTH_FOR_DENSE", 0)
    by_counting = model.fit(table)
    assert "the attack of Blunt; the defence of Tight." in by_counting.notes[0]
    assert by_counting.values.draws == pytest.approx(by_steps.values.draws, abs=1e-5)
