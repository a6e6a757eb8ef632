"""Image files, told by their content. Pillow is slow to import, so it waits until one needs it."""

import re
import struct
import zlib
from pathlib import Path

from fplive.arrays import Grey
from fplive.images import finger_record, jpeg2000, wsq
from fplive.images.pixels import check_size, from_opencv, opencv_pixels, unreadable

SUFFIXES = frozenset(
    {".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".pgm", ".ppm", ".wsq"}
    | {".jp2", ".j2k", ".j2c", ".jpc"}
    | {".fir", ".iso", ".iso19794", ".ansi", ".ansi381"}
)
# Classic TIFF and BigTIFF in both byte orders, and two faulty headers that Pillow forgives.
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\0*", b"MM*\0")
PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
TEMPLATE_MAGIC = b"\x89FPT"
PNG_END = b"\0\0\0\0IEND\xaeB`\x82"

# What fingerprint kits give besides images, told apart so that a refusal can say what to do.
HEAD_LENGTH = 1000
ADVICE = {
    TEMPLATE_MAGIC: "it is a stored template, which holds no image; give the finger's image",
    rb"FMR\0": (
        "it is a minutiae template (ISO/IEC 19794-2 or ANSI 378), which holds no image; "
        "export the finger's image instead"
    ),
    rb"(FAC|IIR)\0": "it is the record of a face or an iris; give a finger's (ISO/IEC 19794-4)",
    rb"1\.0+1:\d|.*<(\w+:)?NISTBiometricInformationExchangePackage": (
        "it is an ANSI/NIST-ITL transaction; extract each finger's image to a file of its own"
    ),
}
BASE64_ADVICE = "it is base64 text; decode it, after any data: prefix, and give the bytes"
BASE64 = re.compile(rb'\s*"?(data:[^,]*;base64,|[\w+/-]{60}[\w+/=\r\n-]*"?\s*\Z)')
UNICODE_PADDING = b"\0\xff\xfe\xef\xbb\xbf"  # UTF-16's zeros, and byte order marks

# Starts that no text file has. "BM" and "P5" alone could begin a path.
BINARY_MAGIC = (PNG_MAGIC, *TIFF_MAGIC, *jpeg2000.MAGIC, wsq.MAGIC, finger_record.MAGIC)
OTHER_STARTS = re.compile(rb"(?s)\xff\xd8\xff|BM.{,16}\0|P[1-6]\s+(#|\d+\s+\d+\s)")
ALSO_OF_TEXT = {".iso", ".ansi"}  # a list may be named after its encoding


def is_print_file(path: Path) -> bool:
    """Whether it is an image or a stored template, and so no list. A damaged image counts."""
    if not path.is_file():
        return False
    if path.suffix.lower() in SUFFIXES - ALSO_OF_TEXT:
        return True
    with path.open("rb") as file:
        head = file.read(HEAD_LENGTH)
    return head.startswith((*BINARY_MAGIC, TEMPLATE_MAGIC)) or bool(OTHER_STARTS.match(head))


def decode(data: bytes) -> Grey:
    if not data:
        raise unreadable("the file is empty")
    if data.startswith(finger_record.MAGIC):
        return finger_record.decode(data, _decode_image)
    return _decode_image(data)


def _decode_image(data: bytes) -> Grey:
    if data.startswith(PNG_MAGIC):
        return _png(data)
    if data.startswith(jpeg2000.MAGIC):
        return jpeg2000.decode(data)
    if data.startswith(wsq.MAGIC):
        return wsq.decode(data)
    if data.startswith(TIFF_MAGIC):
        from fplive.images import tiff

        return tiff.decode(data)
    return _by_pillow(data)


def _by_pillow(data: bytes) -> Grey:
    from fplive.images import pillow

    if not data.startswith(pillow.MAGIC):
        raise unreadable(_mistaken_for_image(data))
    return pillow.decode(data)


def _png(data: bytes) -> Grey:
    """By OpenCV, which notices missing rows where Pillow does not."""
    chunks = _pixel_chunks(data)
    if len(chunks) < 2 or not chunks[0].startswith(b"IHDR", 4):
        raise unreadable("the PNG header is damaged")
    check_size(*struct.unpack_from(">II", chunks[0], 8))
    bare = b"".join([PNG_MAGIC, *chunks, PNG_END])
    pixels = opencv_pixels(bare, "the PNG data is truncated or damaged")
    if pixels.ndim == 2 and any(chunk.startswith(b"tRNS", 4) for chunk in chunks):
        return _by_pillow(bare)  # OpenCV ignores a transparent grey
    return from_opencv(pixels)


def _pixel_chunks(data: bytes) -> list[bytes]:
    """Without metadata or damage, of which libpng would complain on standard error."""
    chunks, start = [], len(PNG_MAGIC)
    while (kind := data[start + 4 : start + 8]).isalpha() and kind != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        chunk, start = data[start:end], end
        if end > len(data):
            raise unreadable("the file is truncated")
        if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"):
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                raise unreadable(f"the PNG {'data' if kind == b'IDAT' else 'header'} is damaged")
            chunks.append(chunk)
        elif kind[:1].isupper():
            raise unreadable(f"the PNG has an unknown critical chunk, {kind.decode()}")
    return chunks


def _mistaken_for_image(data: bytes) -> str:
    """What to say of a file in no format that is read."""
    head = data[:HEAD_LENGTH]
    for pattern, advice in ADVICE.items():
        if re.match(pattern, head, re.DOTALL):
            return advice
    if BASE64.match(head.translate(None, UNICODE_PADDING)):
        return BASE64_ADVICE
    return "it is not PNG, BMP, TIFF, JPEG, JPEG 2000, PGM, WSQ or ISO/IEC 19794-4"
