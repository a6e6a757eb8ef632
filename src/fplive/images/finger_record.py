"""Finger image records: ISO/IEC 19794-4 of 2005 and 2011, and ANSI INCITS 381-2004.

A general header is followed by a block for each view of each finger. Numbers are big-endian.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array, Grey
from fplive.images.pixels import check_size, to_grey, unreadable

MAGIC = b"FIR\0"
VERSION_2005, VERSION_2011 = b"010\0", b"020\0"
HEADER_LENGTHS_2005 = (32, 36)  # ISO's and ANSI's, which has a product identifier too
HEADER_END_2005 = struct.Struct(">B9xBB2x")  # fingers, pixel depth, compression
VIEW_2005 = struct.Struct(">4xB4xHHx")  # finger position, width, height
HEADER_2011 = struct.Struct(">14x?B")  # whether views list certificates, fingers
QUALITIES_AT, QUALITY_LENGTH, CERTIFICATE_LENGTH = 18, 5, 3  # each list follows its count
# After those lists: finger position, pixel depth, compression, width, height, the image's length
VIEW_2011 = struct.Struct(">B10xBBxHHI")
UNPACKED, BIT_PACKED = 0, 1
COMPRESSED = range(2, 7)  # the versions number them differently, so the content tells which
UNKNOWN_FINGER = 0
MOST_VIEWS = 255 * 255


class View(NamedTuple):
    position: int
    depth: int
    compression: int
    width: int
    height: int
    data: bytes


def decode(data: bytes, decode_image: Callable[[bytes], Grey]) -> Grey:
    """The first view of the record's only finger. `decode_image` takes a compressed one."""
    fingers, views = 0, list[View]()
    with suppress(struct.error, IndexError):  # a header that does not fit in its block
        if data[4:8] == VERSION_2005:
            fingers, views = _read_2005(_record(data, data[8:14]))
        elif data[4:8] == VERSION_2011:
            fingers, views = _read_2011(_record(data, data[8:12]))
    if not views:
        raise unreadable(
            "the ISO/IEC 19794-4 record is damaged, or of neither the 2005 nor the 2011 version"
        )
    positions = {view.position for view in views}
    if len(positions) > 1 or (positions == {UNKNOWN_FINGER} and min(fingers, len(views)) > 1):
        # One finger's score must not vouch for the others.
        raise unreadable(
            "the ISO/IEC 19794-4 record holds several fingers; export each to its own file"
        )
    view = views[0]
    if view.compression in COMPRESSED:
        return decode_image(view.data)
    if view.compression not in (UNPACKED, BIT_PACKED) or not 1 <= view.depth <= 16:
        raise unreadable(
            f"the ISO/IEC 19794-4 record states compression {view.compression} and {view.depth} "
            "bits a pixel, which the standard does not define"
        )
    stored_bits = view.depth if view.compression == BIT_PACKED else 8 * ceil(view.depth / 8)
    return to_grey(_pixels(view, stored_bits), view.depth)


def _record(data: bytes, length_field: bytes) -> bytes:
    length = int.from_bytes(length_field)
    if length > len(data):
        raise unreadable("the ISO/IEC 19794-4 record is truncated")
    return data[:length]


def _read_2005(record: bytes) -> tuple[int, list[View]]:
    """The number of fingers that the header states, and the views."""
    for start in HEADER_LENGTHS_2005:
        if blocks := _blocks(record, start):
            break
    fingers, depth, compression = HEADER_END_2005.unpack_from(record, start - HEADER_END_2005.size)
    views = []
    for block in blocks:
        position, width, height = VIEW_2005.unpack_from(block)
        views.append(View(position, depth, compression, width, height, block[VIEW_2005.size :]))
    return fingers, views


def _read_2011(record: bytes) -> tuple[int, list[View]]:
    certified, fingers = HEADER_2011.unpack_from(record)
    views = []
    for block in _blocks(record, HEADER_2011.size):
        start = QUALITIES_AT + 1 + QUALITY_LENGTH * block[QUALITIES_AT]
        if certified:
            start += 1 + CERTIFICATE_LENGTH * block[start]
        position, depth, compression, width, height, length = VIEW_2011.unpack_from(block, start)
        image = block[start + VIEW_2011.size :][:length]  # extended data may follow it
        views.append(View(position, depth, compression, width, height, image))
    return fingers, views


def _blocks(record: bytes, start: int) -> list[bytes]:
    """Each starts with its length. Empty unless the lengths add up to the record's."""
    blocks: list[bytes] = []
    while len(blocks) < MOST_VIEWS and (length := int.from_bytes(record[start : start + 4])):
        blocks.append(record[start : start + length])
        start += length
    return blocks if start == len(record) else []


def _pixels(view: View, bits: int) -> Array:
    """Packed rows may run on or each start a byte; the length of the data tells which."""
    width, height, data = view.width, view.height, view.data
    check_size(width, height)
    padded = len(data) == height * ceil(width * bits / 8)
    if not padded and len(data) != ceil(height * width * bits / 8):
        raise unreadable(
            f"the ISO/IEC 19794-4 record has {len(data):,} bytes for {width} x {height} pixels "
            f"of {bits} bits"
        )
    if bits % 8 == 0:
        return np.frombuffer(data, f">u{bits // 8}").reshape(height, width)
    runs = np.frombuffer(data, np.uint8).reshape(height if padded else 1, -1)
    digits = np.unpackbits(runs, axis=1, count=height * width * bits // len(runs))
    pixels = np.zeros((height, width), np.uint16)
    for digit in np.moveaxis(digits.reshape(height, width, bits), 2, 0):
        pixels <<= 1
        pixels |= digit
    return pixels
