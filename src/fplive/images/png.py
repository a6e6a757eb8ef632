"""The usual PNG, quickly: 8 bits a sample, not interlaced, and without a transparent colour.

ISA-L inflates it, in two thirds of zlib's time. OpenCV then unfilters a bare copy whose checksums
have held, so libpng has nothing to complain of on standard error. Grey that is stored as RGB is cut
to one colour first. Other kinds go to another decoder, as a bare copy too.
"""

import struct
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from isal import isal_zlib

from fplive.arrays import Array, Grey
from fplive.images.pixels import check_size, from_opencv, luma, unreadable

MAGIC = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBB3s")
GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6
SAMPLES = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGB_ALPHA: 4}
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")  # in the order that a file has them
PLAIN = bytes(3)
MOST_BYTES_A_PIXEL = 9  # four samples of 16 bits, and a share of the rows' filter bytes


class Header(NamedTuple):
    width: int
    height: int
    bits: int
    colour: int
    methods: bytes  # of compression, filtering and interlacing


def decode(data: bytes, decode_unusual: Callable[[bytes], Grey]) -> Grey:
    chunks = _chunks(data)
    header = (
        Header(*HEADER.unpack(chunks[b"IHDR"])) if len(chunks[b"IHDR"]) == HEADER.size else None
    )
    if header is None or header.colour not in SAMPLES:
        raise unreadable("the PNG header is damaged")
    check_size(header.width, header.height)
    compressed, palette = chunks[b"IDAT"], np.frombuffer(chunks[b"PLTE"], np.uint8)
    rows = _inflate(header, compressed)
    if (
        (header.bits, header.methods) != (8, PLAIN)
        or chunks[b"tRNS"]
        or (header.colour == PALETTE and len(palette) != 3 * 256)
    ):
        return decode_unusual(_file(chunks))
    if header.colour == RGB:
        return _from_rgb(header, rows)
    if header.colour == PALETTE:
        indices = _by_opencv(header._replace(colour=GREY), rows)
        return cv2.LUT(indices, luma(palette.reshape(1, 256, 3)))
    return from_opencv(_by_opencv(header, rows))


def _from_rgb(header: Header, rows: Array) -> Grey:
    """Filters treat each colour apart, so colours that are equal stay equal under them."""
    colours = rows[:, 1:].reshape(header.height, header.width, 3)
    red = cv2.extractChannel(colours, 0)
    if not cv2.norm(colours, cv2.cvtColor(red, cv2.COLOR_GRAY2RGB), cv2.NORM_INF):
        header, rows = header._replace(colour=GREY), np.hstack([rows[:, :1], red])
    return from_opencv(_by_opencv(header, rows))


def _chunks(data: bytes) -> dict[bytes, bytearray]:
    """The content of each kind of chunk that makes the pixels. The rest may be damaged."""
    chunks = {kind: bytearray() for kind in PIXEL_CHUNKS}
    view, start = memoryview(data), len(MAGIC)
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        end = start + 8 + length
        if kind == b"IEND" or (chunks[b"IDAT"] and not kind.isalpha()):
            break
        if end > len(data):
            raise unreadable("the file is truncated")
        if not kind.isalpha():
            raise unreadable("the PNG header is damaged")
        if kind not in chunks:
            if kind[:1].isupper():
                raise unreadable(f"the PNG has an unknown critical chunk, {kind.decode()}")
        elif kind == b"IDAT":  # the pixels have a second checksum, which inflating tests
            chunks[kind] += view[start + 8 : end]
        elif not chunks[b"IDAT"]:
            if isal_zlib.crc32(view[start + 4 : end]) != int.from_bytes(view[end : end + 4]):
                raise unreadable("the PNG header is damaged")
            chunks[kind] += view[start + 8 : end]
        start = end + 4
    return chunks


def _file(chunks: Mapping[bytes, bytes | bytearray]) -> bytes:
    parts: list[bytes | bytearray] = [MAGIC]
    for kind, content in {**chunks, b"IEND": b""}.items():
        if content or kind == b"IEND":
            checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
            parts += [len(content).to_bytes(4), kind, content, checksum.to_bytes(4)]
    return b"".join(parts)


def _inflate(header: Header, compressed: bytearray) -> Array:
    """The filtered rows, each after its filter's number, unless the image is interlaced."""
    width, height, bits, colour, _ = header
    length = height * (1 + (width * SAMPLES[colour] * bits + 7) // 8)
    inflater = isal_zlib.decompressobj()
    try:
        filtered = inflater.decompress(compressed, width * height * MOST_BYTES_A_PIXEL)
    except isal_zlib.error:  # type: ignore[misc]  # its stub calls the class an instance
        raise unreadable("the PNG data is damaged") from None
    if not inflater.eof or len(filtered) < length:
        raise unreadable("the PNG data is truncated or damaged")
    return np.frombuffer(filtered, np.uint8, length).reshape(height, -1)


def _by_opencv(header: Header, rows: Array) -> Array:
    bare = _file({b"IHDR": HEADER.pack(*header), b"IDAT": zlib.compress(rows.data, level=0)})
    pixels = cv2.imdecode(np.frombuffer(bare, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise unreadable("the PNG data is damaged")
    return pixels
