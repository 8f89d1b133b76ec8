"""The posterior: priors, the PyMC model, the samplers, diagnostics and leave-one-out."""

from bayesbt.bayes.pymc_api import from_pymc, set_matches, to_pymc
from bayesbt.bayes.sampling import recipe, sample, sample_prior

__all__ = ["from_pymc", "recipe", "sample", "sample_prior", "set_matches", "to_pymc"]
