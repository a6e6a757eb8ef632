"""A template as bytes, without loss. docs/development.md describes the format."""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from fplive import limits
from fplive.arrays import Array
from fplive.errors import SetupError
from fplive.images.formats import TEMPLATE_MAGIC
from fplive.matching.cells import PHASE_STEP, QUALITY_STEP, Cells
from fplive.matching.exact import HALF_PHASORS, STEPS
from fplive.matching.local_descriptors import describe
from fplive.matching.minutiae import DIRECTIONS, MAX_MINUTIAE, PIXEL_CORNER, Minutiae
from fplive.matching.normalised import MAX_SIDE, MIN_SIDE, PERIOD
from fplive.matching.pattern import MIN_MINUTIAE, Pattern
from fplive.matching.wave import wraps
from fplive.ridges.quality import Advice

MAGIC, FORMAT = TEMPLATE_MAGIC, 1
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
    minutiae = pattern.minutiae
    records = np.empty(len(minutiae), MINUTIA)
    records["column"], records["row"] = minutiae.points.real, minutiae.points.imag
    turned = np.rint(np.angle(1j * minutiae.directions) * STEPS / np.pi)
    records["direction"] = turned % len(DIRECTIONS)
    records["quality"] = np.rint(255 * minutiae.quality)
    scale = pattern.origin.real, pattern.origin.imag, pattern.pitch, pattern.period
    head = FINGER.pack(*scale, pattern.density, *pattern.cells.quality.shape, len(minutiae))
    return head + records.tobytes() + encode_cells(pattern.cells)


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
    records = np.frombuffer(data, MINUTIA, count, FINGER.size)
    _require(records["column"].max() < 2 * columns and records["row"].max() < 2 * rows)
    _require(records["direction"].max() < len(DIRECTIONS) and records["quality"].min() > 0)
    minutiae = Minutiae(
        records["column"].astype(float) + 1j * records["row"].astype(float) + PIXEL_CORNER,
        DIRECTIONS.take(records["direction"]),
        records["quality"] / 255,
    )
    cells = decode_cells(data[FINGER.size + records.nbytes :], (rows, columns))
    descriptors = describe(minutiae, cells)
    return Pattern(minutiae, descriptors, cells, complex(left, top), pitch, period, density)


# For each normal, the steps of phase that a wave gains in one pixel to the right:
GAINS = np.rint(HALF_PHASORS.real * STEPS / PERIOD).astype(np.int16)


def encode_cells(cells: Cells) -> bytes:
    """Deflates what neighbours do not predict. Predictions are sums, so decoding has no loop."""
    rows, columns = cells.quality.shape
    quality = cells.quality.reshape(rows // 2, 2, columns // 2, 2).max(axis=(1, 3))
    ridged = cells.quality > 0
    sides, gains = _carrier(cells.normal[ridged])
    planes = (
        np.diff(quality.ravel() // QUALITY_STEP, prepend=0),
        np.diff(cells.normal[::2, ::2][quality > 0], prepend=0),
        np.diff(sides * cells.phase[ridged], prepend=0) - gains,
    )
    # Residuals hardly repeat, but for runs. Each plane gets a Huffman code of its own.
    deflate = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    blocks = [
        deflate.compress(plane.astype(np.uint8).tobytes()) + deflate.flush(zlib.Z_BLOCK)
        for plane in planes
    ]
    return b"".join(blocks) + deflate.flush()


def decode_cells(data: bytes, shape: tuple[int, int]) -> Cells:
    """Raises `ValueError` or `zlib.error` for bytes that hold no such cells."""
    inflate = zlib.decompressobj(-zlib.MAX_WBITS)
    planes = np.frombuffer(inflate.decompress(data, 2 * shape[0] * shape[1]), np.uint8)
    if not inflate.eof or inflate.unused_data:
        raise ValueError("the stream does not end with the cells")

    rows, columns = shape[0] // 2, shape[1] // 2
    slopes, rest = np.split(planes, [rows * columns])
    quality = slopes.cumsum(dtype=np.uint8).reshape(rows, columns) * QUALITY_STEP

    bends, slips = np.split(rest, [np.count_nonzero(quality)])
    normal = np.zeros_like(quality)
    normal[quality > 0] = bends.cumsum(dtype=np.uint8)
    cells = Cells.of_blocks(quality, normal)

    ridged = cells.quality > 0
    if cells.phase.shape != shape or not 0 < len(slips) == np.count_nonzero(ridged):
        raise ValueError("the planes do not fit the cells")
    sides, gains = _carrier(cells.normal[ridged])
    cells.phase[ridged] = sides * (slips + gains).cumsum(dtype=np.uint8)
    return cells


def _carrier(normals: Array) -> tuple[Array, Array]:
    """Along rows of cells: signs that undo the normal's wraps, and the phase each should gain."""
    sides = np.ones(len(normals), np.int8)
    sides[1:][np.logical_xor.accumulate(wraps(normals[1:], normals[:-1]))] = -1
    gains = sides * GAINS.take(normals)
    gains[1:] += gains[:-1]
    return sides, (gains + PHASE_STEP // 2) & -PHASE_STEP
