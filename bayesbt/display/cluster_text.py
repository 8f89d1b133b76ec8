"""The parts of a term's clusters as text for a terminal."""

import pandas as pd

from bayesbt.display.wording import chance
from bayesbt.errors import listing

_MOST_ROWS = 30
_MOST_NAMES = 20


def table_lines(summary: pd.DataFrame) -> list[str]:
    """A partition's summary, with each cluster's teams at the end of its row."""
    shown = summary.drop(columns=["all_tied", "exact"]).head(_MOST_ROWS)
    names = ["teams", *(listing(teams, _MOST_NAMES) for teams in shown.pop("teams"))]
    rows = shown.to_string(index=False, float_format="{:z.2f}".format, na_rep="").splitlines()
    lines = [f"{row}  {teams}" for row, teams in zip(rows, names, strict=True)]
    if len(summary) > len(shown):
        lines.append(f"… and {len(summary) - len(shown)} more, which summary() and --json list.")
    return lines


def count_line(count: pd.Series) -> str:
    """The likeliest numbers of clusters."""
    likeliest = count[count > 0.005].nlargest(5).sort_index()
    counts = ", ".join(f"{number} ({chance(probability)})" for number, probability in likeliest.items())
    return f"Likeliest numbers of clusters: {counts}."
