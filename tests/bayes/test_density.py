"""The sampled density is the PyMC model's, and with λ fixed that is the penalised objective."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime

import bayesbt as bt
from bayesbt.bayes import recipe
from bayesbt.bayes.sampler.density import penalties_of
from bayesbt.bayes.sampler.nuts import OneChain
from bayesbt.bayes.sampler.side_by_side import SideBySide
from bayesbt.bayes.sampler.target import Expansion, Target, merged_likelihood
from bayesbt.bayes.trace import variables_of
from bayesbt.design import prepare
from bayesbt.solver import pilot


def covariate(*names, **settings):
    return bt.Covariates(names=names, timing="pre-match", **settings)


FUSED = bt.Model(
    categories=5,
    home=bt.Term(by="team", penalty="fused"),
    ability=bt.TeamTerm(penalty="fused"),
    covariates=(
        covariate("running", by="team", penalty="fused+lasso"),
        covariate("rain", by="team", penalty="fused+lasso"),
        covariate("fouls", "kit", penalty="lasso"),
    ),
    priors=bt.Priors(weak_sd=2.0, scale_sd=0.7),
)
STAND_INS = bt.Model(
    home=bt.Term(by="team", penalty="fused+lasso", prior="horseshoe"),
    ability=bt.TeamTerm(penalty="fused", prior="normal"),
    covariates=(
        covariate("fouls", "kit", penalty="lasso", prior="horseshoe"),
        covariate("running", by="team", penalty="lasso"),
    ),
)
GOALS = bt.Model(
    family="dixon-coles",
    decay=0.004,
    home=bt.Term(),
    attack=bt.TeamTerm(penalty="random", walk="season"),
    defence=bt.TeamTerm(),
    covariates=(covariate("running", spline=5), covariate("fouls", penalty="random", sd=0.2)),
    ratings=(bt.Ratings(),),
    priors=bt.Priors(ratings_sd=0.3),
)


def effects(penalty):
    return bt.Model(
        ability=bt.TeamTerm(),
        effects=(
            bt.Effect(by="referee", penalty=penalty),
            bt.Effect(by=("referee", "team"), penalty=penalty),
        ),
    )


def target_of(layout, prior, contests):
    likelihood = merged_likelihood(layout, contests)
    return Target.around(Expansion.rough(layout, contests, likelihood), layout, prior, likelihood)


def pymc_point(model, layout, prior, target, position):
    """The untransformed values of the model's free variables at the sampler's position."""

    def named(name):
        return target.named(name, position[None])[0]

    x = target.coefficients(position[None])[0]
    values = {name: named(name) for name in target.entries} | {
        v.name: x[v.span] for v in variables_of(layout)
    }
    for part in prior.parts:
        spread = named(part.scale) if isinstance(part.scale, str) else part.scale
        if part.local:
            spread = ((spread * named(part.local)) ** -2 + prior.weak_sd**-2) ** -0.5
        values[part.name] = named(part.name) / spread
    shapes = {
        rv.name: [len(model.coords[d]) for d in model.named_vars_to_dims.get(rv.name, ())]
        for rv in model.free_RVs
    }
    return {name: values[name].reshape(shape) for name, shape in shapes.items()}, x


def untransformed_logp(model):
    from pymc.model.transform.conditioning import remove_value_transforms

    return remove_value_transforms(model).compile_logp(mode="FAST_COMPILE")


@pytest.mark.parametrize(
    ("model", "lam"),
    [
        *((FUSED, None), (FUSED, 0.8), (FUSED, 0), (STAND_INS, None), (STAND_INS, 2.0), (GOALS, None)),
        *((effects(penalty), None) for penalty in ("none", "random", "lasso", "fused", "fused+lasso")),
        (effects("fused+lasso"), 1.5),
        (bt.Model(family="davidson", home=bt.Term(), ability=bt.TeamTerm()), None),
        (bt.Model(family="margin", ability=bt.TeamTerm(penalty="random", walk="week")), None),
    ],
)
def test_the_sampler_sees_the_pymc_model(league, model, lam):
    table = league.assign(
        weight=np.resize([1, 2, 0.5], len(league)), referee=np.resize([*"aabbbcc"], len(league))
    )
    contests, layout = prepare(model.spec, bt.read_matches(table))
    prior = recipe(model.spec, lam=lam).prior(layout, contests)
    target, plain = target_of(layout, prior, contests), model.to_pymc(table, lam=lam)
    logp, rng, gaps = untransformed_logp(plain), np.random.default_rng(0), []

    def flat(position):
        return np.concatenate(
            [v.ravel() for v in pymc_point(plain, layout, prior, target, position)[0].values()]
        )

    log_density, positions = OneChain(target), target.start + rng.normal(0, 0.7, (5, len(target.start)))
    together = SideBySide(target)
    for position, *side_by_side, quick_slope in zip(
        positions, *together(positions), together(positions, with_value=False)[1], strict=True
    ):
        value, slope = log_density(position)
        assert side_by_side[0] == pytest.approx(value, rel=1e-12)
        assert side_by_side[1] == pytest.approx(slope, abs=1e-9) == quick_slope
        assert slope == pytest.approx(approx_fprime(position, lambda u: log_density(u)[0], 1e-7), abs=1e-3)
        volume = np.log(np.linalg.svd(approx_fprime(position, flat, 1e-6), compute_uv=False)).sum()
        gaps.append(value - volume - logp(pymc_point(plain, layout, prior, target, position)[0]))
    assert np.ptp(gaps) < 1e-4


@pytest.mark.parametrize("adaptive", [False, True])
def test_with_lambda_fixed_the_density_is_minus_the_objective(league, adaptive):
    model = bt.Model(
        categories=5, adaptive=adaptive, home=FUSED.home, ability=bt.TeamTerm(), covariates=FUSED.covariates
    )
    contests, layout = prepare(model.spec, bt.read_matches(league))
    prior, lam = recipe(model.spec, lam=1.7).prior(layout, contests), 1.7
    target, plain, first = (
        target_of(layout, prior, contests),
        model.to_pymc(league, lam=lam),
        pilot(layout, contests),
    )
    logp, (r, s), gaps = untransformed_logp(plain), np.triu_indices(6, 1), []

    def penalised(x, name, pairs, zeros):
        def sizes(values):
            return np.abs(np.r_[(values[r] - values[s]) if pairs else [], values if zeros else []])

        span = layout[name].span
        return (sizes(x[span]) / (sizes(first[span]) if adaptive else 1)).sum()

    def objective(x):
        eta = layout.design(contests).predictors(x[None], 1)[0]
        chances = layout.family.probabilities(eta, x[:2])[np.arange(len(contests)), contests.outcome]
        kit = layout["kit"].span
        total = (
            penalised(x, "home", True, False) / 2.5
            + (penalised(x, "running", True, True) + penalised(x, "rain", True, True)) / 3.5
            + penalised(x, "fouls", False, True)
            + 2**0.5 * np.linalg.norm(x[kit]) / (np.linalg.norm(first[kit]) if adaptive else 1)
        )
        return lam * total - np.log(chances).sum()

    for position in target.start + np.random.default_rng(1).normal(size=(5, len(target.start))):
        point, x = pymc_point(plain, layout, prior, target, position)
        weak = np.r_[np.diff(x[:2], append=0), x[layout["ability"].span], x[layout["home"].span].mean()]
        gaps.append(logp(point) + objective(x) - stats.norm(0, 2.5).logpdf(weak).sum())
    assert np.ptp(gaps) < 1e-8


def test_a_large_fused_term_has_its_penalty():
    z = np.random.default_rng(0).normal(size=(3, 300)).round(2)
    expected = 0.3 * np.abs(z[:, :, None] - z[:, None]).sum(axis=(1, 2)) / 2
    assert penalties_of(z, np.r_[0.3, 0, np.zeros(300)], False) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pymc_samples_its_model_to_the_same_posterior(league, tiers):
    import pymc as pm

    with bt.load_model("tiers").to_pymc(league):
        idata = pm.sample(
            2000, chains=2, cores=1, random_seed=0, progressbar=False, compute_convergence_checks=False
        )
        uncompiled = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}
        pm.compute_log_likelihood(idata, **uncompiled)
        pm.sample_posterior_predictive(idata, extend_inferencedata=True, random_seed=0, **uncompiled)
    for group, name in (
        *(("posterior", name) for name in ("thresholds", "home", "ability", "ability_scale")),
        ("log_likelihood", "outcome"),
        ("posterior_predictive", "outcome"),
    ):
        theirs, ours = (tree[group][name].mean(["chain", "draw"]).values for tree in (idata, tiers.idata))
        assert theirs == pytest.approx(ours, abs=0.07)


def test_the_pymc_model_refuses_other_results_rather_than_ignore_them(league):
    import pymc as pm

    plain = bt.load_model("ranking").to_pymc(league)
    other = pm.observe(plain, {"outcome": np.zeros(len(league), int)})
    with pytest.raises(ValueError, match="its own results"):
        other.compile_logp(mode="FAST_COMPILE")(plain.initial_point())
