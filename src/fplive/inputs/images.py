"""Decodes an image file or array to 8-bit grey, the same however the pixels were stored."""

import hashlib
import os
import stat
from typing import IO, TypeAlias

import cv2
import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from fplive import limits
from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError, Cause
from fplive.inputs import wsq

Source: TypeAlias = str | os.PathLike[str] | Array

SUFFIXES = frozenset({".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".pgm", ".ppm", ".wsq"})
_FORMATS = [
    str(plugin.format)
    for plugin in (
        PngImagePlugin.PngImageFile,
        BmpImagePlugin.BmpImageFile,
        TiffImagePlugin.TiffImageFile,
        JpegImagePlugin.JpegImageFile,
        PpmImagePlugin.PpmImageFile,
    )
]
_WHITE_IS_ZERO = 0


def load_grey(source: Source) -> Grey:
    """Raises `CannotJudgeError` for whatever is not an image within the limits."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, str | os.PathLike):
        return _from_file(os.fspath(source))
    raise CannotJudgeError(Cause.UNREADABLE, f"a {type(source).__name__} is no path or array")


def require_many(images: object) -> None:
    """One path or one grey image can be iterated too, into letters or rows."""
    if isinstance(images, str) or (isinstance(images, np.ndarray) and images.ndim == 2):
        raise TypeError("this takes many images; put a single one in a list")


def pixel_digest(image: Grey) -> str:
    """Equal for equal pixels, whatever file they came from."""
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()[:16]


def _from_file(path: str) -> Grey:
    try:
        _check_file(os.stat(path))
        with open(path, "rb", buffering=limits.MEBIBYTE) as file:
            return _decode(file)
    except CannotJudgeError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise CannotJudgeError(Cause.MISSING, "there is no such file") from None
    except Image.DecompressionBombError:
        raise CannotJudgeError(Cause.TOO_LARGE, f"over {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise CannotJudgeError(Cause.UNREADABLE, "not PNG, BMP, TIFF, JPEG, PGM or WSQ") from None
    except Exception as error:  # Pillow's decoders reject bad bytes with many kinds of error
        detail = getattr(error, "strerror", None) or str(error) or "damaged data"
        raise CannotJudgeError(Cause.UNREADABLE, " ".join(detail.split())) from error


def _check_file(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):  # opening a named pipe would wait for ever
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise CannotJudgeError(Cause.UNREADABLE, f"it is {kind}")
    if not status.st_size:
        raise CannotJudgeError(Cause.UNREADABLE, "the file is empty")
    if status.st_size > limits.MAX_IMAGE_BYTES:
        most = limits.MAX_IMAGE_BYTES // limits.MEBIBYTE
        raise CannotJudgeError(Cause.TOO_LARGE, f"the file is over {most} MiB")


def _check_size(width: int, height: int) -> None:
    size = f"{width} x {height} pixels"
    if width * height > limits.MAX_PIXELS or max(width, height) > limits.MAX_SIDE:
        most = f"{limits.MAX_PIXELS:,} pixels, and {limits.MAX_SIDE:,} a side"
        raise CannotJudgeError(Cause.TOO_LARGE, f"{size}; the limit is {most}")
    if min(width, height) < limits.MIN_SIDE:
        raise CannotJudgeError(Cause.TOO_SMALL, f"{size}; each side needs {limits.MIN_SIDE}")


def _decode(file: IO[bytes]) -> Grey:
    if file.read(len(wsq.MAGIC)) == wsq.MAGIC:
        data = wsq.MAGIC + file.read()
        _check_size(*wsq.declared_size(data))
        return wsq.decode(data)
    with Image.open(file, formats=_FORMATS) as image:
        _check_size(*image.size)
        if image.mode == "RGB" and ";16" in str(image.tile) and image.format != "BMP":
            return _deep_colour(image, file)
        return _grey(image)


def _deep_colour(image: Image.Image, file: IO[bytes]) -> Grey:
    """Pillow keeps only the high bytes, but is stricter than OpenCV about damage."""
    image.load()
    file.seek(0)
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    return _from_array(np.asarray(pixels)[..., 2::-1])


def _grey(image: Image.Image) -> Grey:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        return _deep_grey(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("L"))


def _deep_grey(image: Image.Image) -> Grey:
    pixels = np.asarray(image)
    grey = _eight_bits(pixels)
    if "transparency" in image.info:
        grey[pixels == image.info["transparency"]] = 255
    tags = getattr(image, "tag_v2", {})  # Pillow applies this tag up to 8 bits only
    inverted = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    return 255 - grey if inverted else grey


def _eight_bits(pixels: Array) -> Array:
    """Takes the narrowest usual range that holds the values: 0 to 1, or 8, 12 or 16 bits."""
    if pixels.dtype.kind not in "buif" or not 0 <= pixels.min() <= pixels.max() < 1 << 16:
        raise CannotJudgeError(Cause.UNREADABLE, "its values are not grey levels")
    brightest = pixels.max()
    if pixels.dtype.kind in "bf":
        pixels = np.rint(pixels * (255.0 if brightest <= 1 else 1.0))
    spare_bits = 0 if brightest < 256 else 4 if brightest < 4096 else 8
    return (pixels // (1 << spare_bits) if spare_bits else pixels).clip(0, 255).astype(np.uint8)


def _from_array(pixels: Array) -> Grey:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim != 2 and (pixels.ndim != 3 or pixels.shape[2] not in (2, 3, 4)):
        raise CannotJudgeError(Cause.UNREADABLE, f"an array of shape {pixels.shape} is no image")
    _check_size(pixels.shape[1], pixels.shape[0])
    return _grey(Image.fromarray(_eight_bits(pixels)))
