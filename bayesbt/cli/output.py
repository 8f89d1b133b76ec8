"""Results on standard output as JSON."""

from typing import Any

import msgspec

from bayesbt._runtime.notes import notes_so_far


def print_json(result: dict[str, Any]) -> None:
    """One JSON object, with all the command's notes. NaN becomes null, and dates are ISO."""
    notes = list(dict.fromkeys([*result.get("notes", ()), *notes_so_far()]))
    print(msgspec.json.encode(result | {"notes": notes}, enc_hook=_plain).decode())


def _plain(value: Any) -> Any:
    """A pandas date or a NumPy value, as JSON can hold it."""
    if hasattr(value, "strftime"):
        is_missing = value != value  # NaT, without importing pandas
        return None if is_missing else value.strftime("%Y-%m-%d")
    return value.tolist()
