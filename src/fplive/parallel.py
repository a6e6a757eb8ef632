"""Batch work through joblib: in order, in bounded memory, on threads unless joblib is told else."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

WINDOW = 4096  # results that may wait behind one slow item, or for a slow reader

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Like `map`, on `jobs` workers (every core by default)."""
    numbered = enumerate(items)
    waiting: dict[int, Result] = {}
    given = 0

    def window() -> Iterator[tuple[int, Item]]:
        # The window slides as results leave, so workers wait only when it is really full.
        for pair in numbered:
            yield pair
            if pair[0] - given + 1 >= WINDOW:
                return

    task = delayed(_numbered)
    # BLAS threads would fight ours, and would make sums depend on the number of cores.
    with threadpool_limits(1):
        for first in numbered:
            pool = Parallel(n_jobs=jobs or -1, prefer="threads", return_as="generator_unordered")
            with closing(pool(task(work, *pair) for pair in chain([first], window()))) as results:
                for index, result in results:
                    waiting[index] = result
                    while given in waiting:
                        yield waiting.pop(given)
                        given += 1


def _numbered(work: Callable[[Item], Result], index: int, item: Item) -> tuple[int, Result]:
    return index, work(item)


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Shows a bar while `items` are read, but only on a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, unit="", leave=False, delay=0.3)
