"""Results on standard output as JSON."""

from typing import Any

import msgspec


def print_json(result: Any) -> None:
    """One JSON object. NaN becomes null, and dates are ISO."""
    print(msgspec.json.encode(result, enc_hook=_plain).decode())


def _plain(value: Any) -> Any:
    """A pandas date or a NumPy value, as JSON can hold it."""
    if hasattr(value, "strftime"):
        is_missing = value != value  # NaT, without importing pandas
        return None if is_missing else value.strftime("%Y-%m-%d")
    return value.tolist()
