"""The `level` of an interval, as both engines take it."""

from numbers import Real
from statistics import NormalDist

from bayesbt.errors import InputError

# The default level of every interval.
INTERVAL = 0.95


def tails(level: float) -> tuple[float, float]:
    """The shares of a distribution below the two limits of its central interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not at {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def normal_quantile(level: float) -> float:
    """Half the width of a standard normal's central interval: 1.96 for 0.95."""
    return NormalDist().inv_cdf(tails(level)[1])
