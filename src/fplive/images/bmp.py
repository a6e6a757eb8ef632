"""Picks out the usual BMP for OpenCV: whole, uncompressed, and of 8 or 24 bits a pixel."""

import struct

from fplive.images.pixels import check_size

MAGIC = b"BM"
# The pixels' offset, the header's length, width, height, bits, compression, colours in the palette
HEADER = struct.Struct("<10xIIIi2xHI12xI")
WINDOWS_HEADER_LENGTHS = (40, 108, 124)


def is_usual(data: bytes) -> bool:
    """From the header, since OpenCV has no limit of size and prints its complaints."""
    if not data.startswith(MAGIC) or len(data) < HEADER.size:
        return False
    offset, header_length, width, height, bits, compression, colours = HEADER.unpack_from(data)
    if header_length not in WINDOWS_HEADER_LENGTHS or compression or bits not in (8, 24):
        return False
    check_size(width, abs(height))
    headers_end = 14 + header_length + (4 * 256 if bits == 8 else 0)
    row_length = (width * bits + 31) // 32 * 4
    return colours in (0, 256) and bool(
        headers_end <= offset <= len(data) - row_length * abs(height)
    )
