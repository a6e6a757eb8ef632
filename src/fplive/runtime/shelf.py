"""Keeps objects out of memory while a long job runs, where its workers can fetch them."""

import os
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from fplive.errors import SetupError
from fplive.limits import SHELF_MEMORY_BYTES

Place: TypeAlias = tuple[int, int]  # a start and a length


class Shelf:
    """In memory while it is small; then in a private file that vanishes even after a kill."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(SHELF_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0

    def put(self, content: bytes) -> Place:
        try:
            self._file.seek(self.size)
            self._file.write(content)
            self._file.flush()
        except OSError as error:
            raise no_room(error.strerror) from error
        self.size += len(content)
        return self.size - len(content), len(content)

    def get(self, place: Place) -> bytes:
        with self._lock:
            self._file.seek(place[0])
            return self._file.read(place[1])

    def for_processes(self) -> Callable[[Place], bytes]:
        """A `get` that can be handed to worker processes as they start."""
        self._file.rollover()
        self._file.flush()
        if sys.platform == "win32":
            return partial(_get_by_name, self._file.name)
        return _Descriptor(self._file.fileno()).get

    def close(self) -> None:
        self._file.close()


class _Descriptor:
    def __init__(self, number: Any) -> None:
        self._number = number if isinstance(number, int) else number.detach()

    def __reduce__(self) -> tuple[Any, ...]:
        from multiprocessing.reduction import DupFd

        return _Descriptor, (DupFd(self._number),)

    def get(self, place: Place) -> bytes:
        return os.pread(self._number, place[1], place[0])


def _get_by_name(name: str, place: Place) -> bytes:
    # Windows lets a file that will vanish be opened only by those who also ask for that.
    flags = getattr(os, "O_TEMPORARY", 0)
    with open(name, "rb", 0, opener=lambda path, mode: os.open(path, mode | flags)) as file:
        file.seek(place[0])
        return file.read(place[1])


def packed(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def no_room(problem: object) -> SetupError:
    return SetupError(
        f"cannot keep the templates in the temporary folder ({problem}); "
        "set TMPDIR to a folder with room"
    )
