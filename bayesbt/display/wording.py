"""Chances, numbers and lists in words: the same in a terminal, a figure and a page."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

from bayesbt.errors import listing


def chance(
    probability: float, form: Literal["sentence", "table", "cell"] = "sentence", *, settled: bool = False
) -> str:
    """A probability in per cent. Draws prove nothing certain, so only a `settled` one reads as 0% or 100%.

    Args:
        probability: From 0 to 1. NaN gives an empty text.
        form: A `table` shows tenths at both ends. A `cell` of a grid has no sign, and is blank near 0.
        settled: Whether nothing can change it any more.

    Examples:
        >>> [chance(0.996, form) for form in ("sentence", "table", "cell")], chance(1, settled=True)
        (['over 99%', '99.6%', '>99'], '100%')
    """
    if math.isnan(probability) or (form == "cell" and probability <= 0.005):
        return ""
    if form == "cell":
        return f"{100 * probability:.0f}" if settled or probability < 0.995 else ">99"
    if settled or 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    if form == "sentence":
        return "under 1%" if probability < 0.01 else "over 99%"
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "<0.1%" if probability < 0.001 else ">99.9%"


def series(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """`a, b and c`, or the first few and a count of the rest."""
    names = list(map(str, items))
    if len(names) > most + 1:
        return listing(names, most)
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: float, one: str, many: str = "") -> str:
    """`1 tier`, `3 tiers`."""
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


def number(value: float, digits: int = 2) -> str:
    """A number with a true minus sign."""
    return f"{value:z,.{digits}f}".replace("-", "−")


def with_interval(value: float, lower: float, upper: float, level: float) -> str:
    """A value, and its interval if it has one."""
    if math.isnan(lower):
        return number(value)
    return f"{number(value)} ({level:.0%} interval {number(lower)} to {number(upper)})"


def interval_name(level: float) -> str:
    """How a table's title names its intervals, such as `95% intervals`."""
    return f"{100 * level:g}% intervals"


def allowing_for(counts: Mapping[str, int], selection: bool = False) -> str:
    """A clause for the title of a table of intervals, on what they allow for. It may be empty."""
    allowed = [f"{column} ({count:,} levels)" for column, count in counts.items()]
    if selection:
        allowed.append("the selection")
    return f", allowing for {' and '.join(allowed)}" if allowed else ""
