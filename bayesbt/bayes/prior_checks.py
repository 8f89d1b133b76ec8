"""What the prior says on its own, and how much it matters."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesbt import limits
from bayesbt.bayes import predictive
from bayesbt.bayes.matches import merged
from bayesbt.bayes.options import SamplingOptions
from bayesbt.bayes.runs import run_sampler
from bayesbt.bayes.summary import labelled_draws
from bayesbt.bayes.trace import values_of
from bayesbt.design import Contests, Layout
from bayesbt.results.coefficients import Coefficients

# ArviZ's own threshold and powers.
_SENSITIVE = 0.05
_POWERS = (0.99, 1.01)


def prior_predictive(options: SamplingOptions, layout: Layout, contests: Contests) -> xr.DataTree:
    """Draws from the prior, and results from them. They come from the sampler, given no matches."""
    numbers = options.chains * options.first_draws * len(contests)
    limits.require_at_most(numbers, limits.POINTWISE_NUMBERS, "draws × matches", "Ask for fewer draws.")
    no_matches = contests.take(np.arange(0))
    trace = run_sampler(options, layout, options.prior(layout, contests), no_matches, quiet=True).trace
    values = values_of(layout, trace.children["posterior"])
    return xr.DataTree.from_dict(
        {
            "prior": trace["posterior"].to_dataset(),
            "prior_predictive": predictive.replications(values, contests, options.chains, options.seed),
            "observed_data": predictive.observed(contests),
        }
    )


def sensitivity(values: Coefficients, trace: xr.DataTree, contests: Contests) -> pd.DataFrame:
    """ArviZ's power-scaling sensitivity of each number, with the likelihood weighted as it was in the fit."""
    from arviz_stats.base import array_stats
    from scipy.special import softmax

    distinct, _, weight = merged(values.layout, contests)
    log_prior = trace["log_prior"].to_dataset().to_dataarray().values.sum(axis=0)
    parts = predictive.log_likelihoods(values, distinct, "Summing log-likelihoods")
    log_likelihood = sum(weight[rows] @ part for rows, part in parts)
    names, draws = labelled_draws(values, trace.children["posterior"])
    table = pd.DataFrame(names, columns=["term", "label"])
    for name, log_density in (("prior", log_prior), ("likelihood", log_likelihood)):
        scaled = (array_stats.power_scale_lw(np.ravel(log_density), power) for power in _POWERS)
        lower, upper = (np.broadcast_to(softmax(each), draws.T.shape) for each in scaled)
        table[name] = array_stats.power_scale_sense(draws.T, lower, upper, *_POWERS, chain_axis=None)
    cause = np.where(table["likelihood"] >= _SENSITIVE, "prior and data may conflict", "the prior dominates")
    return table.assign(diagnosis=np.where(table["prior"] >= _SENSITIVE, cause, ""))
