"""The usual BMP, quickly: uncompressed, with 24 bits a pixel or a palette of 256 colours."""

import struct

import cv2
import numpy as np

from fplive.arrays import Grey
from fplive.io.pixels import check_size, from_opencv

MAGIC = b"BM"
FILE_HEADER_LENGTH = 14
# The pixels' offset, the header's length, width, height, bits, compression, colours in the palette
HEADER = struct.Struct("<10xIIIi2xHI12xI")
WINDOWS_HEADER_LENGTHS = (40, 108, 124)
PALETTE_LENGTH = 4 * 256


def decode_usual(data: bytes) -> Grey | None:
    """None for another kind of BMP, or a damaged one."""
    if len(data) < HEADER.size:
        return None
    offset, header_length, width, height, bits, compression, colours = HEADER.unpack_from(data)
    if header_length not in WINDOWS_HEADER_LENGTHS or compression or bits not in (8, 24):
        return None
    check_size(width, abs(height))
    palette_at = FILE_HEADER_LENGTH + header_length
    headers_end = palette_at + PALETTE_LENGTH if bits == 8 else palette_at
    row_length = width * bits // 8
    stride = row_length + -row_length % 4
    if colours not in (0, 256) or not headers_end <= offset <= len(data) - stride * abs(height):
        return None
    rows = np.frombuffer(data, np.uint8, stride * abs(height), offset).reshape(-1, stride)
    rows = rows[::-1, :row_length] if height > 0 else rows[:, :row_length]
    if bits == 24:
        return from_opencv(rows.reshape(-1, width, 3))
    palette = np.frombuffer(data, np.uint8, PALETTE_LENGTH, palette_at).reshape(1, 256, 4)
    return cv2.LUT(rows, from_opencv(palette[..., :3]))
