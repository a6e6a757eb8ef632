"""Decodes an image to 8-bit grey, the same however the pixels were stored or handed over."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from operator import length_hint
from pathlib import PurePath

import numpy as np

from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError
from fplive.images import sources
from fplive.images.formats import SUFFIXES, decode
from fplive.images.pixels import check_array, to_grey, unreadable
from fplive.images.sources import Refused, Source, from_anywhere, require_many

__all__ = [
    "SUFFIXES",
    "Source",
    "count_of",
    "is_stream",
    "load_grey",
    "pixel_digest",
    "queued",
    "queued_each",
    "require_many",
    "snapshot",
    "taken",
]

OF_THIS_PROCESS = ("/dev/fd/", "/dev/stdin", "/proc/self/")  # paths that a worker cannot follow


def load_grey(source: Source) -> Grey:
    """Raises `CannotJudgeError` for a bad image, and `TypeError` for what is no `Source`."""
    sources.require_one(source)
    with _refusing():
        content = _content(source)
        return decode(content) if isinstance(content, bytes) else to_grey(content)


def snapshot(source: Source) -> Source:
    """A picklable source that keeps today's content, whatever the caller does with theirs.

    Paths are left alone. A bad image raises nothing until the snapshot is given to `load_grey`.
    """
    sources.require_one(source)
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
    sources.require_one(source)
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
        return sources.read_path(source)
    if isinstance(source, Refused):
        raise CannotJudgeError(source.cause, source.detail)
    if isinstance(source, np.ndarray) or (isinstance(source, memoryview) and source.ndim > 1):
        pixels = np.asarray(source)
        check_array(pixels)
        return pixels.copy()
    if isinstance(source, sources.Buffer):
        return sources.read_buffer(source)
    if isinstance(source, sources.BinaryFile):
        return sources.read_file(source)
    from fplive.images import pillow

    return pillow.content(source)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CannotJudgeError:
        raise
    except Exception as error:  # decoders reject bad bytes with many kinds of error
        detail = getattr(error, "strerror", None) or str(error) or "damaged data"
        raise unreadable(" ".join(detail.split())) from error
