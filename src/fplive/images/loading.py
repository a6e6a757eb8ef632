"""From what a caller hands over as an image to 8-bit grey, within the limits."""

import hashlib
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from operator import length_hint
from pathlib import PurePath
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeGuard, Union, runtime_checkable

import numpy as np

from fplive import limits
from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError, Cause
from fplive.images.formats import BASE64_ADVICE, decode
from fplive.images.pixels import check_array, check_size, to_grey, unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

BASE64_TAIL = 1000  # characters: more than any real path has without a dot or a space

OUR_FORMATS = {"PNG", "BMP", "TIFF", "JPEG", "JPEG2000", "PPM", "WSQ"}  # as Pillow names them
OF_THIS_PROCESS = ("/dev/fd/", "/dev/stdin", "/proc/self/")  # paths that a worker cannot follow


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


def load_grey(source: Source) -> Grey:
    """Raises `CannotJudgeError` for a bad image, and `TypeError` for what is no `Source`."""
    require_one(source)
    with _refusing():
        content = _content(source)
        return decode(content) if isinstance(content, bytes) else to_grey(content)


def snapshot(source: Source) -> Source:
    """A picklable source that keeps today's content, whatever the caller does with theirs.

    Paths are left alone. A bad image raises nothing until the snapshot is given to `load_grey`.
    """
    require_one(source)
    if isinstance(source, str | PurePath):
        return source
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    return taken(source)


def is_stream(images: Iterable[object]) -> bool:
    """Whether the images may be made only as they are asked for, as by a camera."""
    return not isinstance(images, Sized)


def count_of(images: Iterable[object]) -> int | None:
    """None for a stream, and 0 if unknown: a progress bar has a length that may fail."""
    return None if is_stream(images) else length_hint(images)


def queued(source: Source, from_stream: bool) -> Source:
    """A snapshot for a worker, which may have another working directory.

    A stream may write its next image to the same file, so that is read now.
    """
    if not isinstance(source, str | os.PathLike):
        return snapshot(source)
    path = os.fsdecode(source)
    if from_stream or path.startswith(OF_THIS_PROCESS):
        return taken(source)
    return from_anywhere(path)


def queued_each(images: Iterable[Source]) -> Iterator[Source]:
    require_many(images)
    stream = is_stream(images)
    return (queued(image, stream) for image in images)


def taken(source: Source) -> Source:
    """Its bytes or its pixels, as they are now. A bad image raises nothing yet."""
    require_one(source)
    try:
        with _refusing():
            return _content(source)
    except CannotJudgeError as error:
        return Refused(error.cause, error.detail)


def pixel_digest(image: Grey) -> str:
    """Equal for equal pixels, whatever file they came from."""
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:16]


def _content(source: Source) -> bytes | Array:
    """A file's bytes, or pixels. Neither shares memory that the caller can change."""
    if isinstance(source, str | os.PathLike):
        return read_path(source)
    if isinstance(source, Refused):
        raise CannotJudgeError(source.cause, source.detail)
    if isinstance(source, np.ndarray) or (isinstance(source, memoryview) and source.ndim > 1):
        pixels = np.asarray(source)
        check_array(pixels)
        return pixels.copy()
    if isinstance(source, Buffer):
        return read_buffer(source)
    if isinstance(source, BinaryFile):
        return read_file(source)
    return _pillow_content(source)


def _pillow_content(image: "Image") -> bytes | Array:
    """Its file while that is still unread, so that the two score alike."""
    from PIL.ImageFile import ImageFile

    from fplive.images import pillow

    check_size(*image.size)
    if isinstance(image, ImageFile) and image.tile:
        if image.fp is None:
            raise unreadable("the Pillow image was closed before it was loaded")
        if image.format in OUR_FORMATS and image.tell() == 0:
            image.fp.seek(0)
            return read_file(image.fp)
        pillow.load(image)
    return pillow.grey(image)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CannotJudgeError:
        raise
    except Exception as error:  # decoders reject bad bytes with many kinds of error
        detail = getattr(error, "strerror", None) or str(error) or "damaged data"
        raise unreadable(" ".join(detail.split())) from error
