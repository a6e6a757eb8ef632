"""The workers that a command's options ask for: this machine's cores, or a Dask cluster."""

import logging
import os
import pickle
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import Any

from fplive import __version__
from fplive.errors import SetupError
from fplive.images.loading import from_anywhere
from fplive.parallel import MOST_WORKERS, Map, remote_map, workers_for

CONNECT_SECONDS = 4


def workers(options: Namespace, lines: int, images: Iterable[Any]) -> AbstractContextManager[Map]:
    """Each of the `images` has a `path`. Enter it before any thread has run."""
    if options.scheduler is None:
        return workers_for(lines, options.jobs)
    return on_cluster(options.scheduler, (from_anywhere(image.path) for image in images))


@contextmanager
def on_cluster(address: str, files: Iterable[str]) -> Iterator[Map]:
    """Dask's scheduler repeats the work of a worker that dies. `files` are absolute paths."""
    landmark, release = next(filter(os.path.isfile, files), None), __version__

    # It travels by value, so it also checks a worker that joins late, whatever that has installed.
    def answer(task: bytes) -> bytes:
        import fplive

        if fplive.__version__ != release:  # another release may give other scores
            raise ImportError(fplive.__version__)
        if landmark and not os.path.isfile(landmark):  # or every image would pass for a missing one
            raise SetupError(
                f"a worker cannot see {landmark}; mount the images at that path on each"
            )
        return pickle.dumps(pickle.loads(task)())

    with closing(_connect(address)) as client:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        def call(function: Any, *arguments: Any) -> Any:
            try:  # as bytes, since Dask would search the items for tasks and keys of its own
                sent = client.submit(
                    answer, pickle.dumps(partial(function, *arguments)), pure=False
                )
                return pickle.loads(sent.result())
            except ImportError:
                problem = f"install fplive {release} for the scheduler and for every worker"
            except KilledWorker:
                problem = (
                    "several workers died on the same images; see their logs, and their memory"
                )
            except (CancelledError, ClosedClientError, OSError):
                problem = f"the scheduler at {address} was lost, or cancelled the work; run again"
            raise SetupError(problem)

        if not (count := sum(client.nthreads().values())):
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        yield remote_map(call, min(count + 2, MOST_WORKERS))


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
