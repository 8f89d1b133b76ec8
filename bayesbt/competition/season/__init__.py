"""The forecast of a league's season, from its data alone: the rules, the fit, the simulation and the page."""

from bayesbt.competition.season.forecast import season
from bayesbt.competition.season.result import Season

__all__ = ["Season", "season"]
