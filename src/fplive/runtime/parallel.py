"""Batch work: in order, in bounded memory, on threads unless joblib is told otherwise."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from typing import TypeAlias, TypeVar

from fplive.runtime.blas import single_threaded_blas

WINDOW = 4096  # results that may wait behind one slow item
SLOW_READ = 0.005  # seconds; an item that took longer to come is not kept waiting for company
FIRST_PATIENCE = 1.0  # seconds for which a new stream is taken to be slow
JOBLIB_BATCHES = 8  # for each worker, in one round

Item = TypeVar("Item")
Result = TypeVar("Result")
Batch: TypeAlias = tuple[list[Item], float | None]


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    batch: int = 1,
    *,
    stream: bool = False,
) -> Iterator[Result]:
    """Like `map`, on `jobs` workers (every core by default) that take `batch` items at a time.

    Only the caller's thread reads `items`. Those of a `stream` may be slow to come.
    """
    jobs, on_threads = _workers(jobs)
    if on_threads and jobs == 1:
        limited = single_threaded_blas()
        for item in items:
            with limited():
                result = work(item)
            yield result
    elif on_threads:
        limited = single_threaded_blas()
        pool = ThreadPoolExecutor(jobs)
        given = batches_of(items, batch, stream)
        with closing(_in_order(pool, partial(_each, work), given, jobs, batch)) as batches:
            while True:
                with limited():  # only while the caller waits, so that no setting outlives a call
                    results = next(batches, None)
                if results is None:
                    return
                yield from results
    else:
        from joblib import Parallel, delayed

        for some, _ in batches_of(items, jobs * batch * JOBLIB_BATCHES, stream):
            yield from Parallel(jobs, batch_size=batch)([delayed(work)(item) for item in some])


def _in_order(
    pool: Executor,
    run: Callable[[list[Item]], list[Result]],
    batches: Iterable[Batch[Item]],
    jobs: int,
    batch: int,
) -> Generator[list[Result]]:
    """Feeds batches to the pool, and shuts it down when the results end or are dropped."""
    pending: deque[Future[list[Result]]] = deque()
    running: set[Future[list[Result]]] = set()
    try:
        for some, patience in batches:
            pending.append(pool.submit(run, some))
            running.add(pending[-1])
            running = wait(running, patience).not_done
            if len(running) >= 2 * jobs:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            while pending and (pending[0].done() or len(pending) * batch >= WINDOW):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise
    pool.shutdown()


def batches_of(items: Iterable[Item], size: int, stream: bool) -> Iterator[Batch[Item]]:
    """Each batch, and the seconds that its results are worth waiting for before the next read.

    A stream's next read may block, so it is served an item at a time: at first, and after each slow
    read for as long as that read took. A quick stream soon gets whole batches.
    """
    some: list[Item] = []
    patient_until, asked = None, time.monotonic()
    try:
        for item in items:
            some.append(item)
            now = time.monotonic()
            if patient_until is None:
                patient_until = now + FIRST_PATIENCE
            if now - asked > SLOW_READ:
                patient_until = max(patient_until, now + (now - asked))
            patience = max(0, patient_until - now) if stream else 0
            if patience or len(some) == size:
                yield some, patience
                some = []
            asked = time.monotonic()
    except Exception:
        yield some, None  # what was read before the source failed is still answered
        raise
    if some:
        yield some, 0


def _each(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [work(item) for item in items]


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
    """Shows a bar while `items` are read, but only on a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, unit="", leave=False)
