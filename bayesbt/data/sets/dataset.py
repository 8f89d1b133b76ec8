"""A named data set: its files, its terms, and the way from those files to sheets."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbt._runtime.files import cache_directory, replacing
from bayesbt.data.meaning import Meaning
from bayesbt.data.sets.download import RemoteFile, checksum, fetch
from bayesbt.data.sheet import Sheet
from bayesbt.errors import InputError

type Opener = Callable[[list[Path]], list[Sheet]]


@dataclass(frozen=True)
class DataSet:
    """What a data set holds, where it comes from, and on what terms. Printing it shows all three."""

    name: str
    summary: str
    files: tuple[RemoteFile, ...]
    opener: Opener
    is_side_table: bool = False

    def open(self, refresh: bool = False) -> list[Sheet]:
        """The data set's sheets, downloading what the cache lacks."""
        sheets = self.opener([fetch(file, refresh) for file in self.files])
        # Users know the set by its name, not by its place in the cache.
        for sheet in sheets:
            if sheet.name != self.name:
                sheet.rename(self.name if len(sheets) == 1 else f"{self.name} ({Path(sheet.name).name})")
        return sheets

    def to_dict(self) -> dict[str, Any]:
        """The description as plain values, ready for JSON."""
        sources = [
            {"source": file.credit, "terms": file.terms, "url": file.url, "sha256": file.sha256}
            for file in self.files
        ]
        return {"name": self.name, "summary": self.summary, "sources": sources}

    def __str__(self) -> str:
        credits = dict.fromkeys(f"  Source: {file.credit}. Terms: {file.terms}." for file in self.files)
        return "\n".join([f"{self.name}: {self.summary}", *credits])


def built(name: str, build: Callable[..., pd.DataFrame]) -> Opener:
    """An opener that builds a table from the files and keeps it, until they or the building code change."""

    def opener(paths: list[Path]) -> list[Sheet]:
        inputs = "".join(map(checksum, [*paths, Path(inspect.getfile(build))]))
        kept = (
            cache_directory()
            / "tables"
            / f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.parquet"
        )
        try:
            table = pd.read_parquet(kept)
        except (OSError, ValueError):
            table = build(*paths)
            with suppress(OSError, InputError):  # a read-only cache only costs time
                kept.parent.mkdir(parents=True, exist_ok=True)
                with replacing(kept) as scratch:
                    table.to_parquet(scratch)
        return [Sheet(table, name, meaning=Meaning.detach(table))]

    return opener
