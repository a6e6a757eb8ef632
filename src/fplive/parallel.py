"""Batch work through joblib: in order, in bounded memory, on threads unless joblib is told else."""

import atexit
import inspect
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar
from weakref import WeakSet

from threadpoolctl import threadpool_limits

WINDOW = 4096  # results that may wait behind one slow item, or for a slow reader

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNFINISHED: WeakSet[Generator[object]] = WeakSet()


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None, batch: int = 1
) -> Iterator[Result]:
    """Like `map`, on `jobs` workers (every core by default) that take `batch` items at a time."""
    results = _map(work, iter(items), jobs, batch)
    _UNFINISHED.add(results)
    return results


def _map(
    work: Callable[[Item], Result], items: Iterator[Item], jobs: int | None, batch: int
) -> Generator[Result]:
    start = list(islice(items, 2))
    # BLAS threads would fight ours, and would make sums depend on the number of cores.
    with threadpool_limits(1):
        if len(start) < 2 and "joblib" not in sys.modules:  # its import would outlast the work
            yield from map(work, start)
        else:
            yield from _in_windows(work, chain(start, items), jobs, batch)


def _in_windows(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, batch: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    numbered = enumerate(items)
    waiting: dict[int, Result] = {}
    given, abandoned = 0, False

    def window() -> Iterator[tuple[int, Item]]:
        # The window slides as results leave, so workers wait only when it is really full.
        for pair in numbered:
            yield pair
            if abandoned or pair[0] - given + 1 >= WINDOW:
                return

    task = delayed(_numbered)
    for first in numbered:
        pool = Parallel(
            jobs or -1, prefer="threads", return_as="generator_unordered", batch_size=batch
        )
        results = pool(task(work, *pair) for pair in chain([first], window()))
        # Last in, first out: this must run before multiprocessing's own handler stops the pool.
        atexit.unregister(_finish)
        atexit.register(_finish)
        try:
            for index, result in results:
                waiting[index] = result
                while given in waiting:
                    yield waiting.pop(given)
                    given += 1
        except GeneratorExit:
            abandoned = True
            deque(results, maxlen=0)
            raise


def _finish() -> None:
    """A thread that is still inside OpenCV when Python exits would abort the process."""
    for results in list(_UNFINISHED):
        if inspect.getgeneratorstate(results) != inspect.GEN_RUNNING:
            results.close()


def _numbered(work: Callable[[Item], Result], index: int, item: Item) -> tuple[int, Result]:
    return index, work(item)


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Shows a bar while `items` are read, but only on a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, unit="", leave=False)
