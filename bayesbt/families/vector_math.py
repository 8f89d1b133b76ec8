"""exp, log and their relatives as plain arithmetic, so that a loop over them uses vector instructions.

The C library's versions are calls, which take one number at a time. These reduce the argument by a power of
two and sum a Taylor series (Cody and Waite, 1980). They are within a few units of the last place,
and docs/figures.md has what they gain.
"""

import math
from typing import Any

import numpy as np
from numba import njit

# Sums must keep their order here, since their rounding is what splits an argument.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_scalar = njit(forceinline=True, **_OPTIONS)

# log 2 in two parts. The first has so few digits that its multiples are exact.
_LOG_2_HIGH = 0.693145751953125
_LOG_2_LOW = 1.4286068203094173e-06
_FRACTION_BITS = 52
_EXPONENT_BIAS = 1023
# Adding this rounds a float to a whole number, which then stands in the float's lowest bits.
_ROUNDER = 1.5 * 2.0**_FRACTION_BITS
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_ONE_BITS = _EXPONENT_BIAS << _FRACTION_BITS
_SMALLEST_NORMAL = 2.0**-1022
# exp saturates beyond these arguments: to zero just short of the subnormal numbers, and to infinity.
_LOWEST, _HIGHEST = -708.0, 709.0
# (exp(r) − 1 − r) / r², and (atanh(s) / s − 1) / s² in powers of s².
_EXP_SERIES = tuple(1 / math.factorial(power + 2) for power in range(12))
_ATANH_SERIES = tuple(1 / (2 * power + 3) for power in range(9))


@_scalar
def _exp_parts(x: float) -> tuple[float, float]:
    """2^n and exp(r) − 1, where x = n log 2 + r."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    n = shifted - _ROUNDER
    r = x - n * _LOG_2_HIGH - n * _LOG_2_LOW
    power = np.int64((np.float64(shifted).view(np.int64) << _FRACTION_BITS) + _ONE_BITS).view(np.float64)
    # Estrin's scheme: its parts don't wait for each other, as those of Horner's do.
    c, r2 = _EXP_SERIES, r * r
    r4 = r2 * r2
    low = c[0] + c[1] * r + (c[2] + c[3] * r) * r2
    middle = c[4] + c[5] * r + (c[6] + c[7] * r) * r2
    high = c[8] + c[9] * r + (c[10] + c[11] * r) * r2
    return power, r + r2 * (low + (middle + high * r4) * r4)


@_scalar
def exp(x: float) -> float:
    power, rest = _exp_parts(x)
    result = 0.0 if x < _LOWEST else power + power * rest
    return np.inf if x > _HIGHEST else result


@_scalar
def expm1(x: float) -> float:
    power, rest = _exp_parts(x)
    result = -1.0 if x < _LOWEST else power - 1.0 + power * rest
    return np.inf if x > _HIGHEST else result


@_scalar
def tanh(x: float) -> float:
    less_one = expm1(-2.0 * abs(x))
    return math.copysign(less_one / (2.0 + less_one), x)


@_scalar
def _log(x: float, x_less_one: float) -> float:
    """log x = n log 2 + 2 atanh(f / (2 + f)), where x = 2^n (1 + f). Subnormal numbers count as zero."""
    bits = np.float64(x).view(np.int64)
    biased = np.int64(np.uint64(bits - _ROOT_HALF_BITS + _ONE_BITS) >> np.uint64(_FRACTION_BITS))
    n = np.int64(biased + _ROUNDER_BITS).view(np.float64) - (_ROUNDER + _EXPONENT_BIAS)
    reduced = np.int64(bits + _ONE_BITS - (biased << _FRACTION_BITS)).view(np.float64)
    f = x_less_one if n == 0.0 else reduced - 1.0
    s = f / (2.0 + f)
    c, s2 = _ATANH_SERIES, s * s
    s4 = s2 * s2
    s8 = s4 * s4
    low = c[0] + c[1] * s2 + (c[2] + c[3] * s2) * s4
    high = c[4] + c[5] * s2 + (c[6] + c[7] * s2) * s4
    result: float = n * math.log(2) + (s + s) * (1.0 + s2 * (low + (high + c[8] * s8) * s8))
    result = result if x < np.inf else x
    return (np.nan if x < 0.0 else -np.inf) if x < _SMALLEST_NORMAL else result


@_scalar
def log(x: float) -> float:
    return _log(x, x - 1.0)


@_scalar
def log1p(x: float) -> float:
    return _log(1.0 + x, x)
