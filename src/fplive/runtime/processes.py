"""The command's long lists run in processes, since threads share the interpreter's lock.

Each worker has a pipe of its own, on which a thread waits. `ProcessPoolExecutor` and loky share
one pipe, and wait for ever if a worker is killed while it writes to it.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from fplive.errors import SetupError
from fplive.runtime.parallel import Item, Map, Result, cores, each, pooled, threads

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
        from fplive.runtime.cluster import on_cluster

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
