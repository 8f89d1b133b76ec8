"""Progress and the time left, on standard error, for the jobs that take long.

A terminal or a notebook gets a bar, and a pipe a line now and then. Short jobs show nothing.
"""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, Self

log = logging.getLogger("bayesbt")

_SECONDS_BEFORE_A_BAR = 1.0
_SECONDS_BEFORE_A_LINE = 4.0
_SECONDS_BETWEEN_LINES = 10.0
_FEW_STEPS = 5
_BAR_FORMAT = "{desc}: {percentage:3.0f}% |{bar}| {remaining} left"

# Held by the outermost running job, which alone shows its progress.
_display = threading.Lock()


class Progress:
    """A context in which a job reports how much of it is done.

    Args:
        description: What the job does, such as "Sampling".
        total: The amount of work, in any unit.
        shown: False hides the progress, and True draws a bar even into a pipe.

    Examples:
        >>> with Progress("Adding", total=3) as progress:
        ...     for _ in range(3):
        ...         progress.advance()
    """

    def __init__(self, description: str, total: float, shown: bool | None = None) -> None:
        self.description, self.total, self.done = description, total, 0.0
        self._shown = shown
        self._has_display = False
        self._bar: Any = None

    def __enter__(self) -> Self:
        self._paced_from = monotonic(), 0.0
        self._next_line = self._paced_from[0] + _SECONDS_BEFORE_A_LINE
        # A job of one step has nothing to report, and leaves the display to the jobs within it.
        wanted = self._shown is not False and self.total > 1 and not _is_silenced()
        self._has_display = wanted and _display.acquire(blocking=False)
        if self._has_display and (self._shown or sys.stderr.isatty() or "ipykernel" in sys.modules):
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self.description,
                total=self.total,
                bar_format=_BAR_FORMAT,
                delay=_SECONDS_BEFORE_A_BAR,
                leave=False,
            )
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_display:
            self._has_display = False
            _display.release()
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        """Count this much more work as done."""
        is_first, self.done = not self.done, self.done + amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._has_display and 0 < self.done < self.total:
            now = monotonic()
            if is_first and self.done < self.total / _FEW_STEPS:
                # The first step also imports and compiles, so it says little about the others.
                self._paced_from = now, self.done
            elif now >= self._next_line and self.done > self._paced_from[1]:
                self._next_line = now + _SECONDS_BETWEEN_LINES
                pace = (now - self._paced_from[0]) / (self.done - self._paced_from[1])
                left = _duration(pace * (self.total - self.done))
                _write_line(f"{self.description}: {self.done / self.total:.0%} done, about {left} left.")


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """The items, with the `Progress` of a loop over `total` of them."""
    with Progress(description, total) as progress:
        for item in items:
            yield item
            progress.advance()


def announce(message: str) -> None:
    """Say why a long wait begins. It also shows where logging isn't set up."""
    log.log(logging.INFO if log.isEnabledFor(logging.INFO) else logging.WARNING, message)


@contextmanager
def silenced() -> Iterator[None]:
    """Hold back warnings and progress, while a job repeats work whose warnings were already given."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _is_silenced() -> bool:
    """Whether the user has turned the package's messages down, or this is a worker process."""
    multiprocessing = sys.modules.get("multiprocessing")
    return log.level > logging.INFO or bool(multiprocessing and multiprocessing.parent_process())


def _write_line(line: str) -> None:
    if log.isEnabledFor(logging.INFO):
        log.info(line)
    else:
        print(line, file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
