"""A map on the workers of a Dask cluster, whose scheduler repeats the work of any that dies."""

import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any

from fplive import __version__
from fplive.errors import SetupError
from fplive.runtime.blas import one_blas_thread
from fplive.runtime.parallel import Item, Map, Result, each, in_batches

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
