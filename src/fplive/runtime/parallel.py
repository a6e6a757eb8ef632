"""Batch work: in order, in bounded memory, on threads unless joblib is told otherwise."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from fplive.runtime.blas import single_threaded_blas
from fplive.runtime.heartbeat import heartbeat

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
