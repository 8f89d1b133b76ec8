"""Paths as a page shows them. A page may be published, so it names no folder outside the working one."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


def shown_paths(paths: Iterable[str]) -> dict[str, str]:
    """What stands for each path: itself if it is typed from the working folder down, or else the file's name.

    A further file of the same name goes into a numbered folder. The names of models and data sets stay.

    Examples:
        >>> shown_paths(["data/a.csv", "/home/ann/b.csv", "../b.csv"])
        {'data/a.csv': 'data/a.csv', '/home/ann/b.csv': 'b.csv', '../b.csv': 'folder-2/b.csv'}
    """
    shown = {path: path for path in paths}
    uses = Counter(path for path in shown if not _leaves_working_folder(path))
    for path in filter(_leaves_working_folder, shown):
        name = PurePath(path).name
        uses[name] += 1
        shown[path] = name if uses[name] == 1 else f"folder-{uses[name]}/{name}"
    return shown


def _leaves_working_folder(path: str) -> bool:
    expanded = PurePath(os.path.expanduser(path))
    return bool(expanded.anchor) or os.pardir in expanded.parts
