"""The names of variables and dimensions, which PyMC, xarray and NetCDF all accept whatever the terms are."""

import re
from collections.abc import Sequence
from typing import Any

from bayesbt.design import Block, Layout
from bayesbt.families.base import SCORE

RESULT = "outcome"
_TAKEN = ("chain", "draw", "sample", "team", "match", "side", "threshold", "thresholds", "gaps")


class Names:
    """Hands out each wanted name, with an underscore more wherever it is taken. Terms choose first."""

    def __init__(self, layout: Layout) -> None:
        self._teams = layout.teams
        self._given = {(name, "fixed"): name for name in (*_TAKEN, RESULT, SCORE)}
        for block in layout.blocks:
            self.of(block)

    def __getitem__(self, key: tuple[str, str]) -> str:
        """The name for a wanted name and a purpose."""
        if key not in self._given:
            # A slash separates NetCDF's groups, and two colons PyMC's nested models.
            name = re.sub(r"[/:]", "_", key[0])
            while name in self._given.values():
                name += "_"
            self._given[key] = name
        return self._given[key]

    def of(self, block: Block, suffix: str = "") -> str:
        """The variable of a term's values, or of something that belongs to the term."""
        return self[f"{block.name}_{suffix}" if suffix else block.name, suffix]

    def coords(self, block: Block) -> dict[str, Sequence[Any]]:
        """The dimensions of a term's values, with their labels."""
        coords: dict[str, Sequence[Any]] = {}
        if block.by_team:
            coords["team"] = self._teams
        elif block.indexed:
            coords[self.of(block, "level")] = block.index.cell_labels
        elif block.labels:
            coords[self.of(block, "column")] = block.labels
        if block.walk:
            coords[self.of(block, "period")] = range(1, block.index.periods + 1)
        return coords
