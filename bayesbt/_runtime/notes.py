"""Notes: the sentences that a reader must know about a result.

Any layer may make one. It is logged as a warning, and stays with every result that is being made at the time.
A note is for what the user must judge. It never stands in for a right result.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any

from bayesbt._runtime.progress import log

# The notes of the results under way, the outermost first.
_under_way: ContextVar[tuple[list[str], ...]] = ContextVar("notes", default=())


def note(*texts: str) -> None:
    """Tell the user, once for each outermost result, and keep the sentences."""
    for text in texts:
        if not any(text in notes for notes in _under_way.get()):
            log.warning(text)
        carry([text])


def carry(texts: Iterable[str]) -> None:
    """Keep what an input brings along, such as a fit's notes. The user was told when it was made."""
    for text in texts:
        for notes in _under_way.get():
            if text not in notes:
                notes.append(text)


def notes_so_far() -> list[str]:
    """Those of the outermost result under way, such as a whole command's."""
    return list(next(iter(_under_way.get()), ()))


@contextmanager
def collecting(*, apart: bool = False) -> Iterator[list[str]]:
    """A list that gets the notes made within. If `apart`, the results under way don't get them too."""
    notes: list[str] = []
    token = _under_way.set((notes,) if apart else (*_under_way.get(), notes))
    try:
        yield notes
    finally:
        _under_way.reset(token)


def keeps_notes[**P, R](make: Callable[P, R]) -> Callable[P, R]:
    """Give a function's notes to its result: a dataclass with `notes`, or a DataFrame, in its `attrs`."""

    @wraps(make)
    def make_with_notes(*args: P.args, **kwargs: P.kwargs) -> R:
        with collecting() as notes:
            result: Any = make(*args, **kwargs)
        if hasattr(result, "attrs"):
            result.attrs = {"notes": tuple(notes)} if notes else {}
            return result
        return replace(result, notes=tuple(dict.fromkeys([*notes, *result.notes])))

    return make_with_notes
