"""The command's long lists run in processes, since threads share the interpreter's lock.

Each worker has a pipe of its own. The standard pools share one, and wait for ever if a worker is
killed while it writes to it.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

from fplive.errors import SetupError
from fplive.runtime.parallel import WINDOW, cores, ordered_map

FORKS = sys.platform == "linux"  # elsewhere a worker starts afresh, and loads the libraries again
# The batches that repay the workers' start. One is at most about a twentieth of a second's work.
LONG_LIST = 8 if FORKS else 64
MOST_WORKERS = 60 if sys.platform == "win32" else 256  # for the system's limits on open pipes

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_workers(count: int, jobs: int | None, batch: int) -> int:
    """The processes that `count` items deserve: none for a short list, or for one job."""
    batches = count // batch
    workers = min(jobs or cores(), batches, MOST_WORKERS)
    return workers if workers > 1 and batches >= LONG_LIST else 0


def on_every_core(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    count: int,
    jobs: int | None,
    batch: int,
    workers_follow: bool = False,
) -> Iterator[Result]:
    """Like `map`, for `count` items.

    Where `workers_follow`, even a short list keeps off threads. A thread that has been joined may
    still hold a lock of OpenCV's as it ends, and a worker forked then waits for it for ever.
    """
    workers = count_workers(count, jobs, batch)
    if not workers:
        jobs = jobs or cores()
        batch = max(1, min(batch, count // jobs))
        if not (workers_follow and FORKS):
            yield from ordered_map(work, items, jobs, batch)
            return
        workers = min(jobs, count, MOST_WORKERS)
    remaining = iter(items)
    with _started(work, workers) as pipes:
        yield from _in_order(pipes, iter(lambda: list(islice(remaining, batch)), []), batch)


def _in_order(pipes: list[Any], batches: Iterator[list[Any]], batch: int) -> Iterator[Any]:
    from multiprocessing.connection import wait

    idle, most_ahead = list(pipes), max(WINDOW // batch, 2 * len(pipes))
    busy: dict[Any, int] = {}
    finished: dict[int, list[Any]] = {}
    sent = given = 0
    while True:
        while idle and sent - given < most_ahead and (some := next(batches, None)):
            with _talking():
                idle[-1].send(some)
            busy[idle.pop()] = sent
            sent += 1
        if given in finished:
            yield from finished.pop(given)
            given += 1
        elif busy:
            for pipe in wait(list(busy)):
                finished[busy.pop(pipe)] = _answer(pipe)
                idle.append(pipe)
        else:
            return


def _answer(pipe: Any) -> list[Any]:
    with _talking():
        answer: list[Any] | Exception = pipe.recv()
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise SetupError(
            "a worker process crashed or was killed, so nothing was written; "
            "if memory is short, run again with fewer --jobs"
        ) from None


@contextmanager
def _started(work: Callable[[Item], Result], count: int) -> Iterator[list[Any]]:
    import multiprocessing

    context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
    pipes, workers = [], []
    try:
        with _interrupts_held():
            for _ in range(count):
                ours, theirs = context.Pipe()
                worker = context.Process(target=_serve, args=(theirs, work if FORKS else None))
                worker.daemon = True
                worker.start()
                theirs.close()
                pipes.append(ours)
                workers.append(worker)
        if not FORKS:  # only now, so that they start side by side
            for pipe, worker in zip(pipes, workers, strict=True):
                _hand_over(work, pipe, worker)
        yield pipes
    finally:
        for worker in workers:
            worker.kill()
        for worker, pipe in zip(workers, pipes, strict=False):
            worker.join()
            pipe.close()


def _hand_over(work: Callable[[Item], Result], pipe: Any, worker: Any) -> None:
    """On Windows, a pipe does not break if its worker dies before it has taken up its end."""
    from multiprocessing.connection import wait

    with _talking():
        if pipe not in wait([pipe, worker.sentinel]):
            raise EOFError
        pipe.recv()
        pipe.send(work)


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


def _serve(pipe: Any, inherited: Callable[[Item], Result] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # the parent has gone
        if inherited is None:
            pipe.send("ready")
        work = inherited or pipe.recv()
        while True:
            pipe.send(_attempt(work, pipe.recv()))


def _attempt(work: Callable[[Item], Result], items: list[Item]) -> list[Result] | Exception:
    try:
        return [work(item) for item in items]
    except Exception as error:
        import traceback

        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return error


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
