"""Where bayesbt keeps its caches, and how it writes a file without risking the old one."""

import os
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from bayesbt.errors import InputError

type PathLike = str | os.PathLike[str]


def cache_directory() -> Path:
    """The folder for compiled code and downloads: `BAYESBT_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("BAYESBT_CACHE") or platformdirs.user_cache_dir("bayesbt")).expanduser()


def shipped_models() -> Path:
    """The folder of named models: inside an installed package, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


@contextmanager
def _removed_at_the_end(scratch: Path) -> Iterator[None]:
    """Remove a file when the block ends, or when SIGTERM ends the process, which runs no `finally`."""

    def terminate(number: int, _: object) -> None:
        scratch.unlink(missing_ok=True)
        signal.signal(number, earlier)
        signal.raise_signal(number)

    earlier = signal.getsignal(signal.SIGTERM)
    is_ours = earlier is signal.SIG_DFL and threading.current_thread() is threading.main_thread()
    if is_ours:
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        with suppress(OSError):  # it may never have been made
            scratch.unlink()
        if is_ours:
            signal.signal(signal.SIGTERM, earlier)


@contextmanager
def _scratch_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(path).expanduser().resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Can't write {path}: it is not a writable file.")
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        with _removed_at_the_end(scratch):
            scratch.touch()
            yield scratch, target
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error


def require_writable(path: PathLike | None) -> None:
    """Find out before the long work starts that its result can be written."""
    if path is not None:
        with _scratch_beside(path):
            pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only once it is written whole."""
    with _scratch_beside(path) as (scratch, target):
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
