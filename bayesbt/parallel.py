"""The one path for many refits: in this process, on threads, in joblib's workers or on a Dask cluster."""

import atexit
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from bayesbt._runtime.progress import log, track
from bayesbt.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Generator

    from distributed import Client

# A job is `short` with fewer refits of a posterior than this, whose chains have threads of their own,
FEW_POSTERIORS = 20
# or with fewer matches than this over all its refits of a mode.
FEW_MATCHES_OF_MODES = 1_000_000
_CONNECT_SECONDS = 10
_SECONDS_FOR_THREADS_TO_STOP = 10
_BATCHES_PER_WORKER = 16

_registries: dict[str, dict[str, Any]] = {}
# The cores that the refit in hand may use for work of its own. None outside any refit.
_allowance: ContextVar[int | None] = ContextVar("allowance", default=None)
# On a pool's thread: set once an error or Ctrl-C has ended the job.
_job_ended: ContextVar[threading.Event | None] = ContextVar("job_ended", default=None)


def registry(name: str) -> dict[str, Any]:
    """The dictionary of this name, whose entries from outside the package are sent along to workers.

    A worker imports the package afresh, so it would not know of a class that a user's script has registered.
    """
    return _registries.setdefault(name, {})


class _UsersEntries:
    """Unpickling this adds the users' entries to the registries. It must come before whatever needs them."""

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        pickles = []
        for name, entries in _registries.items():
            for key, value in entries.items():
                # One that can't travel must not hold up the work that doesn't use it.
                if not value.__module__.startswith("bayesbt."):
                    with suppress(Exception):
                        pickles.append((name, key, cloudpickle.dumps(value)))
        return _register, (pickles,)


def _register(pickles: list[tuple[str, str, bytes]]) -> None:
    for name, key, pickled in pickles:
        with suppress(Exception):
            registry(name)[key] = pickle.loads(pickled)


def _with_users_entries[T, R](_: _UsersEntries, function: Callable[[T], R], item: T) -> R:
    """`function(item)`. The first argument has done its work by being unpickled."""
    return function(item)


def available_cores(jobs: int | None = None) -> int:
    """How many cores to use here: `jobs` or all, but within a refit no more than that refit's share."""
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs must be a whole number from 1, not {jobs!r}. Leave it out to use every core.")
    if share := _allowance.get():
        return min(jobs or share, share)
    if jobs:
        return jobs
    from joblib import cpu_count  # It knows a container's quota.

    return cpu_count()


def stop_if_job_ended() -> None:
    """End a refit on a thread if its result is no longer wanted. Long loops call this between their steps."""
    if (ended := _job_ended.get()) and ended.is_set():
        raise CancelledError


def refits[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    description: str = "",
    threads: bool = False,
    short: bool = False,
) -> list[R]:
    """`function(item)` for each item, in order, on several cores.

    BLAS has one thread throughout, so results are the same to the bit for any number of workers.

    Args:
        function: Depends on its item alone, which carries any seed. It may run twice if a worker dies.
        items: Folds, resamples, weeks.
        jobs: The most cores to use; by default all.
        scheduler: The address of a Dask scheduler, which then gets all of the work.
        description: The label of the progress bar.
        threads: Whether `function` releases the GIL, so that threads do as well as processes.
        short: Whether the whole job takes less than the few seconds that new processes need to start. It
            then stays in this one.

    Returns:
        The results, in the order of the items.

    Examples:
        >>> refits(abs, [-2, 1], short=True)
        [2, 1]
    """
    work, cores, nested = list(items), available_cores(jobs), _allowance.get() is not None
    if not work:
        return []
    if scheduler and not nested:
        results = _on_cluster(function, work, scheduler)
    elif threads and min(cores, len(work)) > 1:
        results = _on_threads(function, work, cores)
    elif short or min(cores, len(work) - 1) < 2:
        results = _here(function, work, cores)
    else:
        results = _first_here_then_in_processes(function, work, cores)
    if nested:
        return list(results)
    with closing(results), one_blas_thread():
        tracked = track(results, description or "Refitting", len(work))
        first = next(tracked)
        # Once more, since the first item may have loaded another BLAS.
        with one_blas_thread():
            return [first, *tracked]


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """The search takes milliseconds, so it is repeated only after an import, which may bring another BLAS."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """A context in which BLAS has one thread, so that its sums don't depend on the cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def _with_cores[T, R](cores: int, function: Callable[[T], R], item: T) -> R:
    token = _allowance.set(cores)
    try:
        return function(item)
    finally:
        _allowance.reset(token)


def _on_threads[T, R](function: Callable[[T], R], work: list[T], cores: int) -> "Generator[R]":
    # joblib's own pool, without its import and its polling, which together outlast a cross-validation.
    # Its threads are daemons, so Ctrl-C doesn't wait for them.
    from multiprocessing.pool import ThreadPool

    workers, ended = min(cores, len(work)), threading.Event()
    pool = ThreadPool(workers, _job_ended.set, (ended,))
    try:
        with pool:
            yield from pool.imap(partial(_with_cores, cores // workers, function), work)
    except BaseException:
        # A process crashes if it exits while a thread is in BLAS, so the exit waits for the step in hand.
        ended.set()
        waiting = threading.Thread(target=pool.join, daemon=True)
        waiting.start()
        atexit.register(waiting.join, _SECONDS_FOR_THREADS_TO_STOP)
        raise


def _here[T, R](function: Callable[[T], R], work: list[T], cores: int) -> "Generator[R]":
    for item in work:
        yield _with_cores(cores, function, item)


def _first_here_then_in_processes[T, R](
    function: Callable[[T], R], work: list[T], cores: int
) -> "Generator[R]":
    """The first item fills the cache of compiled code, which every worker would otherwise compile itself."""
    yield _with_cores(cores, function, work[0])
    workers = min(cores, len(work) - 1)
    yield from _in_processes(partial(_with_cores, cores // workers, function), work[1:], workers)


def _in_processes[T, R](function: Callable[[T], R], work: list[T], workers: int) -> Iterator[R]:
    from joblib import Parallel, delayed, parallel_config
    from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError

    # No memory maps: they are read-only, for which Numba would compile everything again.
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        pool = Parallel(workers, return_as="generator")
    done = 0
    try:
        _check_pickles(function)
        for result in pool(delayed(_with_users_entries)(_UsersEntries(), function, item) for item in work):
            yield result
            done += 1
    except TerminatedWorkerError as error:
        raise InputError("A worker process died, perhaps for lack of memory. Try fewer jobs.") from error
    except (pickle.PicklingError, BrokenProcessPool):
        # Failing here would make the outcome depend on `jobs`.
        log.warning("The work can't be pickled and unpickled for other processes, so it stays in this one.")
        yield from map(function, work[done:])


def _check_pickles(function: Callable[..., Any]) -> None:
    """Fail before the pool does: a failure in its own feeder can kill the thread that manages it."""
    import cloudpickle

    try:
        cloudpickle.dumps(function)
    except TypeError as error:
        raise pickle.PicklingError(error) from error


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs Dask: install "bayesbt[dask]".') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Can't reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


def _run_batch[T, R](function: Callable[[T], R], batch: list[T]) -> list[R]:
    with one_blas_thread():
        return [_with_cores(1, function, item) for item in batch]


def _on_cluster[T, R](function: Callable[[T], R], work: list[T], address: str) -> "Generator[R]":
    # Not joblib's Dask backend: that waits for ever on a task that the scheduler has given up.
    with _connected(address) as client:
        from distributed import KilledWorker

        if not (slots := sum(client.nthreads().values())):
            log.warning("The scheduler at %s has no workers yet. Waiting for one.", address)
        size = max(1, len(work) // (_BATCHES_PER_WORKER * max(slots, 1)))
        task = partial(_with_users_entries, _UsersEntries(), function)
        # The data travel once, as a task: unlike scattered data, that outlives the worker that holds it.
        shared = client.submit(lambda: task, pure=False)
        batches = [partial(_run_batch, batch=work[at : at + size]) for at in range(0, len(work), size)]
        try:
            for future in [client.submit(batch, shared, pure=False) for batch in batches]:
                yield from future.result()
        except KilledWorker as error:
            raise InputError(
                f"One refit ended several workers at {address}. They may lack memory, or this bayesbt."
            ) from error
