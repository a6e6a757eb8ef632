"""Lets one run at a time look at a folder's files and then write there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fplive.errors import SetupError

LOCK_NAME = ".fplive.lock"
WAIT_SECONDS = 120


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold it only to check and save, not to work: others then hardly wait, and a run that is
    killed in mid-work leaves no lock file.
    """
    path = folder / LOCK_NAME
    try:
        held = FileLock(path, timeout=WAIT_SECONDS).acquire()
    except Timeout:
        raise SetupError(f"another run is still writing in {folder}; try again after it") from None
    with held:
        try:
            yield
        finally:
            # Safe while it is held: a waiter that wins a removed file starts again.
            with suppress(OSError):  # on Windows, filelock removes it on release
                path.unlink()
