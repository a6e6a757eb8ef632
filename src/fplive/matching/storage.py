"""A template as bytes, without loss. docs/development.md describes the format."""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from fplive import limits
from fplive.errors import SetupError
from fplive.matching.cell_coding import decode_cells, encode_cells
from fplive.matching.exact import STEPS
from fplive.matching.local_descriptors import describe
from fplive.matching.minutiae import DIRECTIONS, MAX_MINUTIAE, PIXEL_CORNER, Minutiae
from fplive.matching.normalised import MAX_SIDE, MIN_SIDE
from fplive.matching.pattern import Pattern
from fplive.matching.screening import MIN_MINUTIAE
from fplive.ridges.quality import Advice

MAGIC, FORMAT = b"\x89FPT", 1
MAX_FINGERS = 64
MAX_TEMPLATE_BYTES = 5 * limits.MEBIBYTE  # more than that many fingers take, even uncompressed
SCALES = (0.25, 256)  # past any pitch or period, in pixels

HEADER = struct.Struct("<4sH3B")  # the magic, format, quality, advice and number of fingers
NO_QUALITY = 255
# By their stored numbers:
ADVICE = (
    None,
    Advice.PRESS_HARDER,
    Advice.DRY_THE_FINGER,
    Advice.HOLD_STILL,
    Advice.COVER_MORE,
    Advice.CLEAN_THE_GLASS,
)
LENGTH = CHECKSUM = struct.Struct("<I")
# The origin's column and row, pitch, period, density; the cells' rows and columns; the minutiae:
FINGER = struct.Struct("<5d3B")
MINUTIA = np.dtype([("column", "<u2"), ("row", "<u2"), ("direction", "<u2"), ("quality", "u1")])


class Stored(NamedTuple):
    patterns: tuple[Pattern | None, ...]
    quality: int | None
    advice: Advice | None


def encode(stored: Stored) -> bytes:
    fingers = [_encode_finger(pattern) if pattern else b"" for pattern in stored.patterns]
    body = b"".join(LENGTH.pack(len(finger)) + finger for finger in fingers)
    if len(fingers) > MAX_FINGERS:
        raise SetupError("the template has too many fingers to store; crop the image to one hand")
    quality = NO_QUALITY if stored.quality is None else stored.quality
    data = HEADER.pack(MAGIC, FORMAT, quality, ADVICE.index(stored.advice), len(fingers)) + body
    return data + CHECKSUM.pack(zlib.crc32(data))


def decode(data: bytes) -> Stored:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise _refusal(f"it is {type(data).__name__}, not bytes")
    if len(data) > MAX_TEMPLATE_BYTES:
        raise _refusal(f"it is larger than {MAX_TEMPLATE_BYTES // limits.MEBIBYTE} MiB")
    data = bytes(data)
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise _refusal("it is not an fplive template")
    if len(data) < HEADER.size + CHECKSUM.size:
        raise _refusal("it is cut short")
    _, version, quality, advice, count = HEADER.unpack_from(data)
    if version > FORMAT:
        raise SetupError(f"the template has format {version}, newer than {FORMAT}; upgrade fplive")
    if CHECKSUM.pack(zlib.crc32(data[: -CHECKSUM.size])) != data[-CHECKSUM.size :]:
        raise _refusal("it is damaged or cut short, as its checksum shows")
    try:
        _require(version == FORMAT and count <= MAX_FINGERS)
        _require((quality <= 100 or quality == NO_QUALITY) and advice < len(ADVICE))
        patterns = _decode_fingers(data[HEADER.size : -CHECKSUM.size], count)
    except (ValueError, struct.error, zlib.error) as error:
        raise _refusal("it is damaged, or another program wrote it") from error
    return Stored(patterns, None if quality == NO_QUALITY else quality, ADVICE[advice])


def _refusal(cause: str) -> SetupError:
    return SetupError(f"cannot read the template: {cause}; give the bytes of Template.to_bytes")


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("no template holds such a value")


def _encode_finger(pattern: Pattern) -> bytes:
    spirals = pattern.spirals
    minutiae = np.empty(len(spirals), MINUTIA)
    minutiae["column"], minutiae["row"] = spirals.points.real, spirals.points.imag
    turned = np.rint(np.angle(1j * spirals.directions) * STEPS / np.pi)
    minutiae["direction"] = turned % len(DIRECTIONS)
    minutiae["quality"] = np.rint(255 * spirals.quality)
    scale = pattern.origin.real, pattern.origin.imag, pattern.pitch, pattern.period
    head = FINGER.pack(*scale, pattern.density, *pattern.cells.quality.shape, len(spirals))
    return head + minutiae.tobytes() + encode_cells(pattern.cells)


def _decode_fingers(body: bytes, count: int) -> tuple[Pattern | None, ...]:
    patterns, end = [], 0
    for _ in range(count):
        [length] = LENGTH.unpack_from(body, end)
        start, end = end + LENGTH.size, end + LENGTH.size + length
        patterns.append(_decode_finger(body[start:end]) if length else None)
    _require(end == len(body) and any(patterns))
    return tuple(patterns)


def _decode_finger(data: bytes) -> Pattern:
    left, top, pitch, period, density, rows, columns, count = FINGER.unpack_from(data)
    _require(math.isfinite(density) and MIN_MINUTIAE <= count <= MAX_MINUTIAE)
    _require(all(abs(offset) <= limits.MAX_SIDE for offset in (left, top)))
    _require(all(SCALES[0] <= scale <= SCALES[1] for scale in (pitch, period)))
    _require(all(MIN_SIDE <= 2 * side <= MAX_SIDE for side in (rows, columns)))
    minutiae = np.frombuffer(data, MINUTIA, count, FINGER.size)
    _require(minutiae["column"].max() < 2 * columns and minutiae["row"].max() < 2 * rows)
    _require(minutiae["direction"].max() < len(DIRECTIONS) and minutiae["quality"].min() > 0)
    spirals = Minutiae(
        minutiae["column"].astype(float) + 1j * minutiae["row"].astype(float) + PIXEL_CORNER,
        DIRECTIONS.take(minutiae["direction"]),
        minutiae["quality"] / 255,
    )
    cells = decode_cells(data[FINGER.size + minutiae.nbytes :], (rows, columns))
    descriptors = describe(spirals, cells)
    return Pattern(spirals, descriptors, cells, complex(left, top), pitch, period, density)
