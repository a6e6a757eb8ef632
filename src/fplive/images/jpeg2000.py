"""JPEG 2000, as a JP2 file or a bare codestream (ISO/IEC 15444-1, annexes A and I).

OpenCV decodes it, since Pillow holds the interpreter's lock meanwhile and cuts colour to 8 bits.
"""

import struct
from math import ceil

from fplive.arrays import Grey
from fplive.images.pixels import check_size, from_opencv, opencv_pixels, unreadable

SIGNATURE = b"\0\0\0\x0cjP  \r\n\x87\n"
START_OF_CODESTREAM = b"\xff\x4f\xff\x51"
END_OF_CODESTREAM = b"\xff\xd9"
MAGIC = (SIGNATURE, START_OF_CODESTREAM)
# The grid's size, the image's offset on it, a tile's size, the components, the first one's depth
SIZES = struct.Struct(">8x6I8xHB")
SRGB, GREYSCALE = 16, 17
MOST_TILES = 4096  # the decoder sets memory aside for each before it reads any


def decode(data: bytes) -> Grey:
    bare = data.startswith(START_OF_CODESTREAM)
    stream = (data if bare else _codestream(data)).rstrip(b"\0")
    if len(stream) < SIZES.size or not stream.endswith(END_OF_CODESTREAM):
        raise unreadable("the JPEG 2000 data is truncated")
    width, height, left, top, tile_width, tile_height, components, bits = SIZES.unpack_from(stream)
    check_size(width - left, height - top)
    depth = bits + 1  # over 128 if the samples are signed
    tiles = ceil(width / max(tile_width, 1)) * ceil(height / max(tile_height, 1))
    if left or top or components not in (1, 3, 4) or not 8 <= depth <= 16 or tiles > MOST_TILES:
        raise unreadable(
            "JPEG 2000 is decoded only as grey, RGB or RGBA of 8 to 16 unsigned bits, with no "
            f"offset and at most {MOST_TILES:,} tiles; save it as PNG"
        )
    if bare:
        data = _boxed(stream, width, height, components, depth)
    damaged = "the JPEG 2000 data is damaged, or of a kind that cannot be decoded"
    return from_opencv(opencv_pixels(data, damaged), depth)


def _codestream(data: bytes) -> bytes:
    """Empty where the file has no whole one."""
    start = 0
    while start + 16 <= len(data):
        length, kind, long_length = struct.unpack_from(">I4sQ", data, start)
        header, length = (16, long_length) if length == 1 else (8, length or len(data) - start)
        if length < header or start + length > len(data):
            break
        if kind == b"jp2c":
            return data[start + header : start + length]
        start += length
    return b""


def _boxed(stream: bytes, width: int, height: int, components: int, depth: int) -> bytes:
    """A codestream names no colour space, and OpenCV would print a warning for each."""
    header = _box(b"ihdr", struct.pack(">IIHBB2x", height, width, components, depth - 1, 7))
    header += _box(b"colr", struct.pack(">B2xI", 1, SRGB if components > 2 else GREYSCALE))
    kind = _box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
    return SIGNATURE + kind + _box(b"jp2h", header) + _box(b"jp2c", stream)


def _box(kind: bytes, content: bytes) -> bytes:
    return (8 + len(content)).to_bytes(4) + kind + content
