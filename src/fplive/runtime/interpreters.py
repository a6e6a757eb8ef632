"""Threads that hand their work to further Python interpreters, for the library's long lists.

A user's program can be neither forked, since it may have threads, nor imported again, as
`multiprocessing` would. So each worker is a plain new interpreter. It only saves time: until it is
ready, and after any trouble with it, its thread does the work itself.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import IO, Any

from fplive import __version__
from fplive.runtime.parallel import Item, Map, Result, each, own_workers, pooled, threads

IMAGES_PER_WORKER = 64  # at least, to repay its start
# It loads the detector before its greeting, so that no batch waits for that.
PROGRAM = "from fplive import Detector; from fplive.runtime.interpreters import serve; serve()"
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
