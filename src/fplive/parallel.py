"""Batch work: in order, in bounded memory, on threads, processes or a cluster."""

import io
import logging
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from types import FunctionType
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np

from fplive import __version__
from fplive.errors import SetupError

_HOLDER = threading.Lock()  # the setting is process-wide, so one thread at a time may change it


def single_threaded_blas() -> Callable[[], AbstractContextManager[None]]:
    """Makes blocks in which BLAS has one thread. Never yield from inside one."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return nullcontext
    from threadpoolctl import ThreadpoolController

    return partial(_limited, ThreadpoolController())


def one_blas_thread() -> AbstractContextManager[None]:
    """One such block, for a call on one image. The libraries are looked up only once."""
    return _first_blocks()()


_first_blocks = cache(single_threaded_blas)


@contextmanager
def _limited(libraries: Any) -> Iterator[None]:
    if not _HOLDER.acquire(blocking=False):
        yield
        return
    try:
        with libraries.limit(limits=1, user_api="blas"):
            yield
    finally:
        _HOLDER.release()


BLOCK = 12 << 20  # bytes; twice this holds the work on a 500 x 500 print


@cache
def keep_working_memory() -> None:
    """glibc keeps twice the largest block that was freed: see M_MMAP_THRESHOLD in mallopt(3).

    The block is never written to, so it costs nothing under other allocators.
    """
    np.empty(BLOCK, np.uint8)


FIRST_SECONDS = 10
LATER_SECONDS = 30


class Heartbeat:
    """One clock for the whole run, since many short stages also make a long wait."""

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


WINDOW = 4096  # results that may wait behind one slow item
JOBLIB_BATCHES = 8  # for each worker, in one round

Item = TypeVar("Item")
Result = TypeVar("Result")
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any], int], Iterator[Any]]
Worker: TypeAlias = Callable[[Callable[[Any], Any], list[Any]], list[Any]]  # does a batch


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    batch: int = 1,
    *,
    stream: bool = False,
) -> Iterator[Result]:
    """Like `map`, on `jobs` workers (every core by default) that take `batch` items at a time.

    Only the caller's thread reads `items`. The next read of a `stream` may block, so each of its
    items is answered first, unless the caller has asked for workers.
    """
    jobs, on_threads = (1, True) if stream and not asks_for_workers(jobs) else _workers(jobs)
    if not on_threads:
        from joblib import Parallel, delayed

        # In rounds, since joblib's own generator runs without bound ahead of one slow item.
        for some in batches(items, jobs * batch * JOBLIB_BATCHES):
            yield from Parallel(jobs, batch_size=batch)([delayed(work)(item) for item in some])
        return
    if jobs == 1:
        yield from _singly([work(item)] for item in items)
    else:
        yield from in_batches(partial(each, work), items, jobs, batch)


def threads(jobs: int | None, *, stream: bool = False) -> Map:
    """A map takes the work, the items and the size of a batch."""
    return lambda work, items, batch: ordered_map(work, items, jobs, batch, stream=stream)


def pooled(workers: Sequence[Worker]) -> Map:
    """A map that gives each batch to a worker that is idle."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        worker = idle.get()
        try:
            return worker(work, items)
        finally:
            idle.put(worker)

    return lambda work, items, batch: in_batches(partial(run, work), items, len(workers), batch)


def in_batches(
    run: Callable[[list[Item]], list[Result]], items: Iterable[Item], jobs: int, batch: int
) -> Iterator[Result]:
    """Each item's result, where `run` does a batch, or hands it to a worker and waits for it."""
    return _singly(_on_threads_in_order(run, items, jobs, batch))


def _singly(results: Generator[list[Result], None, None]) -> Iterator[Result]:
    limited = single_threaded_blas()
    with closing(results):
        while True:
            with limited():  # only while the caller waits, so that no setting outlives a call
                done = next(results, None)
            if done is None:
                return
            yield from done


def _on_threads_in_order(
    run: Callable[[list[Item]], list[Result]], items: Iterable[Item], jobs: int, batch: int
) -> Generator[list[Result], None, None]:
    """Each batch's results. The threads end when the results do, or are dropped."""
    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[list[Result]]] = deque()
    running: set[Future[list[Result]]] = set()
    failure, interrupted = None, False
    source = batches(items, batch)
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
                running = wait(running, return_when=FIRST_COMPLETED).not_done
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


def each(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [work(item) for item in items]


def asks_for_workers(jobs: int | None) -> bool:
    """By `jobs`, or by joblib's settings."""
    if jobs is not None or "joblib" not in sys.modules:
        return jobs not in (None, 1)
    from joblib.parallel import get_active_backend

    return bool(get_active_backend()[1]) or not _workers(jobs)[1]


def own_workers(jobs: int | None) -> int:
    """How many workers of any kind we may start: none where joblib has been given a backend."""
    count, on_threads = _workers(jobs)
    if "joblib" not in sys.modules:
        return count
    from joblib.parallel import get_active_backend

    return count if on_threads and not getattr(get_active_backend()[0], "uses_threads", 0) else 0


def _workers(jobs: int | None) -> tuple[int, bool]:
    """How many, and whether they are threads. A program that has no joblib has not set it."""
    if "joblib" not in sys.modules:
        if jobs and jobs < 0:  # as in joblib, -1 is every core and -2 all but one
            return max(1, cores() + 1 + jobs), True
        return jobs or cores(), True
    from joblib.parallel import effective_n_jobs, get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    count = effective_n_jobs(jobs or get_active_backend()[1] or -1)
    return count, getattr(backend, "uses_threads", False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Shows a bar while `items` are read on a terminal, and elsewhere feeds the `heartbeat`."""
    if not (sys.stderr and sys.stderr.isatty()):
        return _counted(items, total, label)
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, unit="", leave=False)


def _counted(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        if heartbeat.is_due():
            heartbeat.say(f"{label}, {done} of {total}")
        yield item


FORKS = sys.platform == "linux"  # elsewhere a worker starts afresh, and loads the libraries again
LONG_LIST = 64 if FORKS else 512  # lines, whose work repays the workers' start
LINES_PER_WORKER = 8  # at least
MOST_WORKERS = 60 if sys.platform == "win32" else 256  # for the system's limits on open pipes


@contextmanager
def workers_for(
    lines: int, jobs: int | None, scheduler: str | None = None, files: Iterable[str] = ()
) -> Iterator[Map]:
    """A map on processes for a long list, and on threads for a short one.

    With a `scheduler` it is on that cluster, whose workers must see the `files`.

    Enter it before any thread has run: even one that was joined may still hold a lock of
    OpenCV's, for which a forked worker would wait for ever.
    """
    if scheduler is not None:
        with on_cluster(scheduler, files) as on_workers:
            yield on_workers
        return
    count = min(jobs or cores(), lines // LINES_PER_WORKER, MOST_WORKERS)
    if count < 2 or lines < LONG_LIST:
        yield threads(jobs)
        return
    with ExitStack() as started:
        with _interrupts_held():
            workers = [started.enter_context(closing(_Worker())) for _ in range(count)]
        yield pooled([worker.run for worker in workers])


class _Worker:
    def __init__(self) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()
        self._work: object = None  # sent only when it changes, since it may hold a model

    def run(self, work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        try:
            if self._work is None:
                self._receive()  # its greeting
            self._pipe.send((None if work is self._work else work, items))
            self._work = work
            answer: list[Result] | Exception = self._receive()
        except (EOFError, OSError):
            raise SetupError(
                "a worker process crashed or was killed, so nothing was written; "
                "if memory is short, run again with fewer --jobs"
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _receive(self) -> Any:
        """On Windows, a pipe does not break if its worker dies before it has taken up its end."""
        from multiprocessing.connection import wait

        if self._pipe not in wait([self._pipe, self._process.sentinel]):
            raise EOFError
        return self._pipe.recv()

    def close(self) -> None:
        self._process.kill()
        self._process.join()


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


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work: Any = None
    with suppress(EOFError, OSError):  # the parent has gone
        pipe.send("ready")
        while True:
            message = pipe.recv_bytes()
            try:
                new_work, items = pickle.loads(message)  # which may open a gallery, and fail
                del message  # it may hold a network's weights
                work = new_work or work
                pipe.send(each(work, items))
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                pipe.send(error)


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


IMAGES_PER_WORKER = 64  # at least, to repay its start
# It loads the detector before its greeting, so that no batch waits for that.
PROGRAM = "from fplive import Detector; from fplive.parallel import serve; serve()"
GREETING = f"{__version__} {__file__!a}\n".encode()  # of this very package, and not upgraded since
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


@contextmanager
def interpreters_for(images: int | None, jobs: int | None) -> Iterator[Map]:
    """A map for work on so many images. A short list gets threads alone, as does a stream: None."""
    if images is None:
        yield threads(jobs, stream=True)
        return
    workers = own_workers(jobs)
    count = min(workers, images // IMAGES_PER_WORKER) - 1
    # Where Python is embedded or frozen, its executable is the user's own program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if count < 1 or not is_python or getattr(sys, "frozen", False):
        yield threads(jobs)
        return
    with ExitStack() as started:
        others = [started.enter_context(closing(_Interpreter())) for _ in range(count)]
        yield pooled([*(other.run for other in others), *[each] * (workers - count)])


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


class _Interpreter:
    def __init__(self) -> None:
        self._ready = False
        self._sent: dict[int, object] = {}  # each work goes once, since it may hold a model
        self._process: Any = None
        self._greeting = threading.Thread(target=self._await_greeting)
        # A relative one may by now be a folder of data, with code in it.
        folders = filter(os.path.isabs, map(str, sys.path))
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(folders)},
            )
        self._greeting.start()

    def _await_greeting(self) -> None:
        with suppress(Exception):
            self._ready = self._process.stdout.readline() == GREETING

    def run(self, work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        if self._ready:
            try:
                new = {} if id(work) in self._sent else {id(work): work}
                _send((new, id(work), items), self._process.stdin)
                self._sent |= new
                return list(pickle.load(self._process.stdout))
            except Exception:  # it has died, or the work is not all ours
                self._ready = False
        return each(work, items)

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
                self._greeting.join()


def serve() -> None:
    """A worker's whole life. It ends with an error once its pipes close."""
    sys.stdout.buffer.write(GREETING)
    sys.stdout.flush()
    works: dict[int, Any] = {}
    while True:
        new, key, items = pickle.load(sys.stdin.buffer)
        works |= new
        _send(each(works[key], items), sys.stdout.buffer)


class _OwnCodeOnly(pickle.Pickler):
    """Imported afresh, a plug-in would lack whatever this program has changed in its module."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | FunctionType):
            package = value.__module__.partition(".")[0]
            if package not in ("fplive", "numpy") and package not in sys.stdlib_module_names:
                raise pickle.PicklingError(f"{value} stays in this process")
        return NotImplemented


def _send(message: object, pipe: IO[bytes]) -> None:
    _OwnCodeOnly(whole := io.BytesIO()).dump(message)
    pipe.write(whole.getbuffer())
    pipe.flush()


CONNECT_SECONDS = 4
SPARE_BATCHES = 4  # on the cluster, beyond two for each of its threads
MOST_BATCHES = 256  # each has a thread here that waits for it


@contextmanager
def on_cluster(address: str, files: Iterable[str]) -> Iterator[Map]:
    """The work opens `files`, by their absolute paths."""
    landmark = next(filter(os.path.isfile, files), None)
    with closing(_connect(address)) as client:
        with _explained(address):
            _require_this_release(client)
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}", file=sys.stderr)

        def run(work: Any, items: list[Item]) -> Any:
            with _explained(address):
                # As bytes, since Dask would search the items for tasks and keys of its own.
                task = client.submit(_answer, work, landmark, pickle.dumps(items), pure=False)
                return pickle.loads(task.result())

        def on_workers(
            work: Callable[[Item], Result], items: Iterable[Item], batch: int
        ) -> Iterator[Result]:
            with _explained(address):
                # A task, since scattered data would be lost with the worker that holds it.
                sent = client.submit(pickle.loads, pickle.dumps(work), pure=False)
                count = min(SPARE_BATCHES + 2 * sum(client.nthreads().values()), MOST_BATCHES)
            yield from in_batches(partial(run, sent), items, count, batch)

        yield on_workers


def _connect(address: str) -> Any:
    if getattr(sys, "frozen", False):
        raise SetupError("this executable has no Dask; drop --scheduler, or use the Python package")
    try:
        from distributed import Client
    except ImportError:
        raise SetupError(
            "--scheduler needs Dask; pip install '.[dask]' in fplive's folder"
        ) from None
    # It warns of each result that it fetches again, which needs nothing from the user.
    logging.getLogger("distributed.client").setLevel(logging.ERROR)
    try:
        if not address:  # Dask would pick a scheduler by itself
            raise ValueError("it is empty")
        return Client(  # type: ignore[no-untyped-call]
            address, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SetupError(
            f"no Dask scheduler answers at {address!r} ({' '.join(str(error).split())}); give the "
            "address that `dask scheduler` prints, as tcp://HOST:8786"
        ) from None


def _require_this_release(client: Any) -> None:
    """Another release may give other scores."""
    name = "fplive:__version__"
    try:
        found = {client.run_on_scheduler(resolve_name, name)}
        found.update(client.run(resolve_name, name).values())
    except ImportError:
        found = set()
    if found != {__version__}:
        raise SetupError(f"install fplive {__version__} for the scheduler and for every worker")


@contextmanager
def _explained(address: str) -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    try:
        yield
    except KilledWorker:
        raise SetupError(
            "several workers died on the same images; see their logs, and give them more memory "
            "if it is short"
        ) from None
    except (CancelledError, ClosedClientError, OSError):
        raise SetupError(
            f"the scheduler at {address} was lost, or cancelled the work; check it, and run again"
        ) from None


def _answer(work: Callable[[Any], Any], landmark: str | None, items: bytes) -> bytes:
    if landmark and not os.path.isfile(landmark):  # or every image would pass for a missing one
        raise SetupError(f"a worker cannot see {landmark}; mount the images at that path on each")
    with one_blas_thread():
        return pickle.dumps(each(work, pickle.loads(items)))
