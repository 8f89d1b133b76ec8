"""Tables for reading: aligned text for a terminal, and HTML for a notebook."""

from collections.abc import Collection, Iterable, Mapping
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from bayesbt.display.wording import interval_name

_SECTION_DIGITS = 4


def aligned(columns: Iterable[tuple[str, list[str]]], left: Collection[str]) -> str:
    """Texts under their headings, aligned on the right but for the columns in `left`."""
    padded = []
    for heading, cells in columns:
        pad, width = str.ljust if heading in left else str.rjust, max(map(len, [heading, *cells]))
        padded.append([pad(text, width) for text in (heading, *cells)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def as_text(table: pd.DataFrame, digits: int = 3, own_digits: Mapping[str, int] | None = None) -> str:
    """Aligned columns, never cut to a terminal's width. Some may have `own_digits`."""

    def cell(value: Any, digits: int) -> str:
        if value is None or value is pd.NA or value != value:
            return ""
        if isinstance(value, float):
            return f"{value:z.{digits}f}" if value else "0"
        return value.strftime("%Y-%m-%d") if hasattr(value, "strftime") else str(value)

    columns = [
        (str(name), [cell(value, (own_digits or {}).get(str(name), digits)) for value in values.tolist()])
        for name, values in table.items()
    ]
    return aligned(
        columns, left={str(name) for name, dtype in table.dtypes.items() if dtype.kind not in "fiu"}
    )


def print_table(table: pd.DataFrame, title: str = "", digits: int = 3) -> None:
    """A table under its title, and a blank line."""
    print(*([title] if title else []), as_text(table, digits), "", sep="\n")


def without_maths(html: str) -> str:
    """HTML that MathJax leaves alone, since names may hold dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def text_as_html(text: str) -> str:
    """What a terminal would show, for a notebook."""
    return without_maths(f"<pre>{escape(text)}</pre>")


class ShownAsTable:
    """A result that a notebook shows as its heading and its `summary()`."""

    def _heading(self) -> str:
        return repr(self)

    def _repr_html_(self: Any) -> str:
        summary, heading = self.summary(), self._heading()
        if "lower" in summary and "level" in summary.attrs:
            heading += f", with {interval_name(summary.attrs['level'])}"
        table = summary.to_html(index=False, max_rows=60, float_format="{:.3f}".format, na_rep="")
        return without_maths(f"<p>{escape(heading)}</p>{table}")


class Section(NamedTuple):
    """A table under its title."""

    title: str
    table: pd.DataFrame


def sections_as_text(sections: Iterable[Section], remarks: Iterable[str]) -> str:
    """Aligned tables, then a line for each remark."""
    blocks = [f"{title}\n{as_text(table, _SECTION_DIGITS)}\n" for title, table in sections]
    return "\n".join([*blocks, *remarks]).rstrip()


def sections_as_html(sections: Iterable[Section], remarks: Iterable[str]) -> str:
    """The same as HTML, in which users' names stay text."""
    number = f"{{:z.{_SECTION_DIGITS}f}}".format
    blocks = [
        f"<p>{escape(title)}</p>{table.to_html(index=False, float_format=number, na_rep='')}"
        for title, table in sections
    ]
    blocks += [f"<p>{escape(line)}</p>" for line in remarks]
    return without_maths("".join(blocks))
