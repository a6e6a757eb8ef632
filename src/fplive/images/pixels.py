"""From pixels of any depth, with colour or transparency, to 8-bit grey."""

from collections.abc import Iterator

import cv2
import numpy as np

from fplive import limits
from fplive.arrays import Array, Grey, Mask
from fplive.errors import CannotJudgeError, Cause

USUAL_DEPTHS = (8, 10, 12, 14, 16)  # bits
FEWEST_LEVELS = 17  # whose spacing tells a depth; a mask or a 4-bit image has fewer
OVERSHOOT = 0.25  # of the range: how far a filter may have pushed floats past black or white
# ITU-R 601's weights of red, green and blue in 65536ths, as Pillow has them. OpenCV rounds them
# otherwise, which would change the pixels that existing bundles were trained on.
LUMA = (19595, 38470, 7471)


def unreadable(detail: str) -> CannotJudgeError:
    return CannotJudgeError(Cause.UNREADABLE, detail)


def check_size(width: int, height: int) -> None:
    size = f"{width} x {height} pixels"
    if width * height > limits.MAX_PIXELS or max(width, height) > limits.MAX_SIDE:
        most = f"{limits.MAX_PIXELS:,} pixels, and {limits.MAX_SIDE:,} a side"
        raise CannotJudgeError(Cause.TOO_LARGE, f"{size}; the limit is {most}")
    if min(width, height) < limits.MIN_SIDE:
        raise CannotJudgeError(
            Cause.TOO_SMALL, f"{size}; each side needs at least {limits.MIN_SIDE}"
        )


def check_array(pixels: Array) -> None:
    if pixels.ndim != 2 and (pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4):
        raise unreadable(f"an array of shape {pixels.shape} is not an image")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.dtype.kind not in "buif":
        raise unreadable("its values are not grey levels")


def to_grey(pixels: Array, depth: int | None = None, *, premultiplied: bool = False) -> Grey:
    """Takes (height, width), or (height, width, channels) of grey or RGB, with or without alpha.

    `depth` is the number of bits in use, where the file states it. Transparency lies on white.
    """
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] % 2:
        return luma(_eight_bits(pixels, depth))
    colour, alpha = _eight_bits(pixels[..., :-1], depth), _eight_bits(pixels[..., -1:], depth)
    unused = are_few(alpha > 0)  # many programs leave the fourth byte of a pixel at zero
    if unused or alpha.min() == 255:
        return luma(colour)
    ink = colour if premultiplied else (colour.astype(np.uint16) * alpha + 127) // 255
    return luma((np.minimum(ink, alpha) + (255 - alpha)).astype(np.uint8))


def opencv_pixels(data: bytes, damaged: str = "the data is truncated or damaged") -> Array:
    """A file's samples in their own depth. Check its size first."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError(damaged)
    return pixels


def from_opencv(pixels: Array, depth: int | None = None) -> Grey:
    """OpenCV's decoders put blue first."""
    if pixels.ndim == 3 and pixels.shape[2] > 2:
        order = cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        pixels = cv2.cvtColor(pixels, order)
    return to_grey(pixels, depth)


def luma(colour: Array) -> Grey:
    """Of (height, width, 1 or 3) bytes."""
    if colour.shape[2] == 1:
        return np.ascontiguousarray(colour[..., 0])
    red, green, blue = planes = cv2.split(colour)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red
    weighted = sum(plane * np.uint32(weight) for plane, weight in zip(planes, LUMA, strict=True))
    return np.asarray((weighted + (1 << 15)) >> 16, np.uint8)


def are_few(marked: Mask) -> bool:
    """No more than a faulty row and column of the sensor would give."""
    height, width, channels = marked.shape
    return bool(np.count_nonzero(marked) <= (height + width) * channels)


def _eight_bits(pixels: Array, depth: int | None) -> Array:
    if pixels.dtype == np.uint8 and depth in (None, 8):
        return pixels
    if pixels.dtype.kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32)
    white = _white(values, depth, floats=pixels.dtype.kind == "f")
    levels = np.nan_to_num(values.clip(0, white), copy=False, nan=white)
    if white < 255:
        levels = np.rint(levels * (255 / white))
    else:
        levels = np.rint(levels) * (256 / (white + 1))  # the cast below drops the spare bits
    return _mend(levels.astype(np.uint8), ~((values >= 0) & (values <= white)))


def _white(values: Array, stated: int | None, *, floats: bool) -> int:
    """The top of the first likely range that holds all but a few values."""
    for depth in _likely_depths(values, stated, floats=floats):
        white = (1 << depth) - 1
        slack = OVERSHOOT * white if floats else 1
        if are_few(values > white + slack):
            if are_few(np.isnan(values) | (values < -slack)):
                return white
            break
    raise unreadable("its values are not grey levels")


def _likely_depths(values: Array, stated: int | None, *, floats: bool) -> Iterator[int]:
    if stated is not None and stated < 16:  # 16 bits often hold fewer
        yield stated
    yield from (1, 8) if floats else (8,)
    # Brightness alone cannot tell a dim print from one of fewer bits. But 8 bits that were
    # widened by n have levels 2**n apart.
    levels = np.flatnonzero(np.bincount(values[(values >= 0) & (values < 1 << 16)].astype(np.intp)))
    if len(levels) >= FEWEST_LEVELS:
        yield min(8 + int(np.log2(np.median(np.diff(levels)))), 16)
    yield from USUAL_DEPTHS


def _mend(levels: Array, strays: Mask) -> Array:
    """A few values out of range are faults, and take their neighbours'. Many are saturation."""
    if strays.any() and are_few(strays):
        levels[strays] = np.atleast_3d(cv2.medianBlur(levels, 3))[strays]
    return levels
