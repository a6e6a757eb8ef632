"""What a caller may hand over as an image, and how its bytes are taken, within the limits."""

import io
import os
import re
import stat
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeGuard, Union, runtime_checkable

import numpy as np

from fplive import limits
from fplive.arrays import Array
from fplive.errors import CannotJudgeError, Cause
from fplive.images.pixels import unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

BASE64_ADVICE = "it is base64 text; decode it, after any data: prefix, and give the bytes"
BASE64_TAIL = 1000  # characters: more than any real path has without a dot or a space


@runtime_checkable
class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Refused:
    """Stands for an image that could not be taken, so that it fails in its own turn."""

    cause: Cause
    detail: str


Buffer: TypeAlias = bytes | bytearray | memoryview
Source: TypeAlias = Union[str, os.PathLike[str], Array, Buffer, BinaryFile, "Image", Refused]


def is_pillow_image(source: object) -> TypeGuard["Image"]:
    """Whoever holds one has imported Pillow, so nobody else need wait for that."""
    return isinstance(source, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def require_one(source: object) -> None:
    if isinstance(source, str | os.PathLike | np.ndarray | Buffer | Refused):
        return
    if is_pillow_image(source):
        return
    if not isinstance(source, BinaryFile) or _reads_text(source):
        kind = "a file in text mode" if isinstance(source, BinaryFile) else type(source).__name__
        raise TypeError(
            f"an image is a path, an array, bytes, a binary file or a Pillow image, not {kind}"
        )


def require_many(images: object) -> None:
    """One image can often be iterated too, into letters, bytes, lines or rows."""
    if isinstance(images, np.ndarray):
        single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)
    else:  # a camera may have a `read` method too, and yield frames
        is_file = isinstance(images, BinaryFile) and hasattr(images, "tell")
        single = (
            is_file or is_pillow_image(images) or isinstance(images, str | os.PathLike | Buffer)
        )
    if single:
        raise TypeError("this takes many images; put a single one in a list")


def require_names(names: object) -> None:
    if isinstance(names, str | bytes):
        raise TypeError("this takes a name for each image, not one string; put them in a list")


def read_path(path: str | os.PathLike[str]) -> bytes:
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:  # Windows calls too long a name a ValueError
        if _ends_in_base64(os.fsdecode(path)):
            raise unreadable(BASE64_ADVICE) from None
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            raise CannotJudgeError(Cause.MISSING, "there is no such file") from None
        raise
    if not stat.S_ISREG(status.st_mode):  # opening a named pipe would wait for ever
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise unreadable(f"it is {kind}")
    _check_length(status.st_size)
    with open(path, "rb") as file:
        return file.read(status.st_size)


def read_buffer(buffer: Buffer) -> bytes:
    _check_length(memoryview(buffer).nbytes)
    return bytes(buffer)


def read_file(file: BinaryFile) -> bytes:
    """From where it stands; or from its start if it stands at its end, as one just written does."""
    data = _read_rest(file)
    if not data and hasattr(file, "seek") and getattr(file, "seekable", lambda: True)():
        file.seek(0)
        return _read_rest(file)
    return data


def _read_rest(file: BinaryFile) -> bytes:
    data = bytearray()
    while block := file.read(limits.MEBIBYTE):  # a pipe gives less than is asked for
        data += block
        _check_length(len(data))
    return bytes(data)


def _ends_in_base64(path: str) -> bool:
    """Its start tells nothing, since a folder may have been put before it."""
    tail = path[-BASE64_TAIL:]
    return len(tail) == BASE64_TAIL and bool(re.fullmatch(r'[\w+/\\=\r\n-]+"?', tail, re.ASCII))


def _reads_text(file: BinaryFile) -> bool:
    return isinstance(file, io.TextIOBase) or isinstance(getattr(file, "encoding", None), str)


def _check_length(length: int) -> None:
    if length > limits.MAX_IMAGE_BYTES:
        most = limits.MAX_IMAGE_BYTES // limits.MEBIBYTE
        raise CannotJudgeError(Cause.TOO_LARGE, f"the file is over {most} MiB")


def from_anywhere(path: str) -> str:
    """For a worker in another folder. `abspath` would misread a `..` that follows a link."""
    return path if not path or os.path.isabs(path) else os.path.join(os.getcwd(), path)
