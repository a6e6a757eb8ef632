"""BLAS threads would fight ours, and would make sums depend on the number of cores."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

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
