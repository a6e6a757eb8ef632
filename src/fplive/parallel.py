"""The one ordered map, in bounded memory, over any `concurrent.futures` executor.

Short lists run on threads. Long ones run in processes, since threads share the interpreter's lock:
the standard pool for a command, loky's for a caller's program, or a Dask cluster's.
"""

import hashlib
import io
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias, TypeVar

from fplive.errors import SetupError

WINDOW = 4096  # results that may wait behind one slow item
FORKS = sys.platform == "linux"  # elsewhere a worker starts afresh, and loads the libraries again
# Lists from these lengths on repay the start of processes:
LONG_LIST, LONG_PYTHON_LIST = 64 if FORKS else 512, 500
MOST_THREADS = 8  # for a command's short list; more gain nothing
LINES_PER_WORKER, IMAGES_PER_WORKER = 8, 64  # at least; a command's worker, and a new interpreter
MOST_WORKERS = 60 if sys.platform == "win32" else 256  # for the system's limits on open pipes
FIRST_SECONDS, LATER_SECONDS = 10, 30  # before a line of progress

Item = TypeVar("Item")
Result = TypeVar("Result")
# A map takes the work, the items and the size of a batch.
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any], int], Iterator[Any]]

_works: dict[bytes, Callable[[Any], Any]] = {}  # in a worker: the latest, by their digests
_blas_holder = threading.Lock()  # the setting is process-wide, so one thread at a time changes it


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    batch: int = 1,
    *,
    stream: bool = False,
) -> Iterator[Result]:
    """Like `map`, on `jobs` threads (every core by default), unless joblib is told otherwise.

    Only the caller's thread reads `items`. The next read of a `stream` may block, so each of its
    items is answered first, unless the caller has asked for workers.
    """
    jobs, backend = (1, None) if stream and not asks_for_workers(jobs) else _settings(jobs)
    if backend and not getattr(backend, "uses_threads", False):
        from joblib import Parallel, delayed

        # In rounds, since joblib's own generator runs without bound ahead of one slow item.
        for some in batches(items, 8 * jobs * batch):
            yield from Parallel(jobs, batch_size=batch)([delayed(work)(item) for item in some])
    elif jobs == 1:
        yield from _singly([work(item)] for item in items)
    else:
        yield from _singly(_in_order(partial(_each, work), items, jobs, batch))


def threads(jobs: int | None, *, stream: bool = False) -> Map:
    return lambda work, items, batch: ordered_map(work, items, jobs, batch, stream=stream)


@contextmanager
def workers_for(lines: int, jobs: int | None) -> Iterator[Map]:
    """A command's map.

    Enter it before any thread has run: even one that was joined may still hold a lock of
    OpenCV's, for which a forked worker would wait for ever.
    """
    if not jobs and lines >= LONG_LIST and sys.platform == "linux":
        jobs, _ = _settings(None)  # only here does a container's quota repay importing joblib
    jobs = jobs or min(os.cpu_count() or 1, MOST_THREADS if lines < LONG_LIST else MOST_WORKERS)
    count = min(jobs, lines // LINES_PER_WORKER, MOST_WORKERS)
    if count < 2 or lines < LONG_LIST:
        yield threads(jobs)
        return
    import multiprocessing

    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    others = set(context.active_children())
    pool = futures.ProcessPoolExecutor(count, context, _start_worker)
    crashed = SetupError(
        "a worker process crashed or was killed, so nothing was written; "
        "if memory is short, run again with fewer --jobs"
    )

    def submit(*task: Any) -> futures.Future[Any]:
        try:
            return pool.submit(*task)
        except (futures.BrokenExecutor, OSError) as error:  # the second while a worker starts
            raise crashed from error

    def call(*task: Any) -> Any:
        future = submit(*task)
        # The pool itself waits for ever for a worker that was killed while it answered.
        while not futures.wait([future], 1).done:
            if not all(each.is_alive() for each in workers):
                raise crashed
        if isinstance(future.exception(), futures.BrokenExecutor):
            raise crashed
        return future.result()

    try:
        with _interrupts_held():
            for _ in range(count):  # starts them all
                submit(int)
        workers = set(context.active_children()) - others
        yield remote_map(call, count)
    finally:
        for each in set(context.active_children()) - others:
            with suppress(OSError):  # Windows refuses if it is already ending
                each.kill()
            each.join()
        pool.shutdown(wait=False)


@contextmanager
def interpreters_for(images: int | None, jobs: int | None) -> Iterator[Map]:
    """A Python call's map, for so many images, or None for a stream.

    The caller's program can be neither forked, since it may have threads, nor imported again, as
    `multiprocessing` would. loky does neither.
    """
    count, backend = _settings(jobs) if images and images >= LONG_PYTHON_LIST else (1, None)
    count = min(count, (images or 0) // IMAGES_PER_WORKER, MOST_WORKERS)
    # Where Python is embedded or frozen, its executable is the user's own program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if count < 2 or backend or not is_python or getattr(sys, "frozen", False):
        yield threads(jobs, stream=images is None)
        return
    from joblib.externals.loky import ProcessPoolExecutor

    settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
    pool = ProcessPoolExecutor(count, initializer=_start_worker, env=settings)

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return pool.submit(function, *arguments).result()
        except (futures.BrokenExecutor, OSError, AssertionError):  # the last in a daemon process
            return function(*arguments)  # processes only save time

    def run(work: Callable[[Any], Any], items: Iterable[Any], batch: int) -> Iterator[Any]:
        return (remote_map(call, count) if _is_our_code(work) else threads(jobs))(
            work, items, batch
        )

    try:
        yield run
    finally:
        pool.shutdown(kill_workers=True)


def map_over(
    images: int | None,
    work: Callable[[Item], Result],
    tasks: Iterable[Item],
    jobs: int | None,
    batch: int = 1,
) -> Iterator[Result]:
    """One map, with a task for each image. The workers end when the results do, or are dropped."""
    with interpreters_for(images, jobs) as run:
        yield from run(work, tasks, batch)


def remote_map(call: Callable[..., Any], workers: int) -> Map:
    """`call` runs a function in a worker. The work may hold a model, so it goes only on demand."""

    def run(work: Callable[[Any], Any], items: Iterable[Any], batch: int) -> Iterator[Any]:
        pickled = pickle.dumps(work)
        digest = hashlib.blake2b(pickled).digest()

        def do(some: list[Any]) -> list[Any]:
            return list(call(_answer, digest, None, some) or call(_answer, digest, pickled, some))

        return _singly(_in_order(do, items, 2 * workers, batch))

    return run


def _answer(digest: bytes, pickled: bytes | None, items: list[Any]) -> list[Any] | None:
    """In a worker. None asks for the work."""
    if (work := _works.get(digest)) is None:
        if pickled is None:
            return None
        for older in list(_works)[:-1]:  # pairs take turns at reading and comparing
            _works.pop(older, None)
        work = _works[digest] = pickle.loads(pickled)
    with one_blas_thread():
        return _each(work, items)


def _each(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [work(item) for item in items]


def _in_order(
    run: Callable[[list[Item]], list[Result]], items: Iterable[Item], jobs: int, batch: int
) -> Generator[list[Result], None, None]:
    """Each batch's results. The threads end when the results do, or are dropped."""
    pool, source = futures.ThreadPoolExecutor(jobs), batches(items, batch)
    pending: deque[futures.Future[list[Result]]] = deque()
    running: set[futures.Future[list[Result]]] = set()
    failure, interrupted = None, False
    try:
        while True:
            try:
                some = next(source, None)
            except Exception as error:  # what was read before it is still answered
                some, failure = None, error
            if some is None:
                break
            pending.append(pool.submit(run, some))
            running.add(pending[-1])
            if len(running) >= 2 * jobs:
                running = futures.wait(running, return_when=futures.FIRST_COMPLETED).not_done
            while pending and (pending[0].done() or len(pending) * batch >= WINDOW):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def _singly(results: Generator[list[Result], None, None]) -> Iterator[Result]:
    limited = single_threaded_blas()
    with closing(results):
        while True:
            with limited():  # only while the caller waits, so that no setting outlives a call
                done = next(results, None)
            if done is None:
                return
            yield from done


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """If `items` raises, those read before it still come first."""
    some: list[Item] = []
    try:
        for item in items:
            some.append(item)
            if len(some) == size:
                yield some
                some = []
    except Exception:
        if some:
            yield some
        raise
    if some:
        yield some


def asks_for_workers(jobs: int | None) -> bool:
    """By `jobs`, or by joblib's settings."""
    if jobs is not None or "joblib" not in sys.modules:
        return jobs not in (None, 1)
    from joblib.parallel import get_active_backend

    backend = _settings(None)[1]
    return bool(
        get_active_backend()[1] or (backend and not getattr(backend, "uses_threads", False))
    )


def _settings(jobs: int | None) -> tuple[int, Any]:
    """How many workers, within a container's quota, and joblib's backend if one was chosen."""
    if jobs and jobs > 0 and "joblib" not in sys.modules:
        return jobs, None
    from joblib.parallel import get_active_backend

    (usual, configured), (backend, _) = get_active_backend(), get_active_backend(prefer="threads")
    chosen = backend if type(backend) is type(usual) else None
    return backend.effective_n_jobs(jobs or configured or -1), chosen


def _is_our_code(work: object) -> bool:
    """Imported afresh, a plug-in would lack whatever this program has changed in its module."""

    class Checker(pickle.Pickler):
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, type | FunctionType):
                package = value.__module__.partition(".")[0]
                if package not in ("fplive", "numpy", *sys.stdlib_module_names):
                    raise pickle.PicklingError(package)
            return NotImplemented

    with suppress(pickle.PicklingError, AttributeError, TypeError):
        Checker(io.BytesIO()).dump(work)
        return True
    return False


def _start_worker() -> None:
    """Ctrl-C is for the parent, and the worker ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from multiprocessing import parent_process

    import cv2

    def end_with_parent(parent: Any = parent_process()) -> None:  # noqa: B008
        if parent.sentinel is not None:
            parent.join()
        while parent.sentinel is None and os.getppid() == parent.pid:  # loky gives none
            time.sleep(1)
        os._exit(1)

    cv2.setNumThreads(1)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C reaches the workers too, and must not find one that does not yet ignore it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def single_threaded_blas() -> Callable[[], AbstractContextManager[None]]:
    """Makes blocks in which BLAS has one thread. Never yield from inside one.

    Its threads would fight ours, and would make sums depend on the number of cores.
    """
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return nullcontext
    from threadpoolctl import ThreadpoolController

    return partial(_limited, ThreadpoolController())


_first_blocks = cache(single_threaded_blas)


def one_blas_thread() -> AbstractContextManager[None]:
    """One such block, for a call on one image. The libraries are looked up only once."""
    return _first_blocks()()


@contextmanager
def _limited(libraries: Any) -> Iterator[None]:
    if not _blas_holder.acquire(blocking=False):
        yield
        return
    try:
        with libraries.limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_holder.release()


@cache
def keep_working_memory() -> None:
    """glibc keeps twice the largest block that was freed: see M_MMAP_THRESHOLD in mallopt(3).

    Twice this one holds the work on a 500 x 500 print. It is never written to, so it costs nothing.
    """
    import numpy as np

    np.empty(12 << 20, np.uint8)


class Heartbeat:
    """An occasional line for a log. One clock serves the whole run, since short stages add up."""

    def __init__(self) -> None:
        self._due = math.inf  # only the command starts it, so a library call stays silent

    def start(self) -> None:
        self._due = time.monotonic() + FIRST_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def say(self, state: str) -> None:
        self._due = time.monotonic() + LATER_SECONDS
        if sys.stderr:
            print(f"Progress: {state}", file=sys.stderr, flush=True)


heartbeat = Heartbeat()


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Shows a bar while `items` are read on a terminal, and elsewhere feeds the `heartbeat`."""
    if sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, total=total, desc=label, unit="", leave=False)
        return
    for done, item in enumerate(items, 1):
        if heartbeat.is_due():
            heartbeat.say(f"{label}, {done} of {total}")
        yield item
