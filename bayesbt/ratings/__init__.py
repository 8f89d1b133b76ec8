"""Strengths over time: a state-space model of what earlier matches say of a team on any day.

`kalman` is the filter, `state_space` and `transition` the model that it runs, and `signals` what it reads.
`learning` and `tuning` learn the model's settings. A `track` is one rating's run, from which follow a
`prediction` and its `forecast_error`. `history` joins them into the features that a design asks for.
"""

from bayesbt.ratings.current import Current
from bayesbt.ratings.history import FeatureError, History

__all__ = ["Current", "FeatureError", "History"]
