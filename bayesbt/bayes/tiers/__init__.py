"""Whether teams fall into tiers, and which: a posterior over partitions, weighed against a continuum."""

from bayesbt.bayes.tiers.clusters import Clusters
from bayesbt.bayes.tiers.posterior import cluster_posterior
from bayesbt.bayes.tiers.sensitivity import partition_sensitivity

__all__ = ["Clusters", "cluster_posterior", "partition_sensitivity"]
