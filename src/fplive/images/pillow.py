"""Whatever Pillow decodes for us, as strictly with its `LOAD_TRUNCATED_IMAGES` set as without."""

import io
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from fplive.arrays import Grey
from fplive.images.pixels import check_size, to_grey, unreadable

OPENERS: dict[bytes, Callable[[io.BytesIO], ImageFile.ImageFile]] = {
    b"\x89PNG": PngImageFile,
    b"BM": BmpImageFile,
    b"\xff\xd8\xff": JpegImageFile,
    **dict.fromkeys((b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"), PpmImageFile),
}
MAGIC = tuple(OPENERS)
JPEG_END = b"\xff\xd9"
# Zeros for more than a block, after each of the restart markers that a decoder may be waiting for.
JPEG_FILLER = bytes(512).join([b"", *(bytes([0xFF, 0xD0 + n]) for n in range(8)), b""])


def decode(data: bytes) -> Grey:
    opener = next(opener for magic, opener in OPENERS.items() if data.startswith(magic))
    image = opener(io.BytesIO(data))
    check_size(*image.size)
    if image.format == "JPEG":
        return _jpeg(image, data)
    if image.format == "PPM" and (deep := _deep_netpbm(image, data)) is not None:
        return deep
    load(image)
    return grey(image)


def _jpeg(image: ImageFile.ImageFile, data: bytes) -> Grey:
    def decoded(stream: bytes) -> Image.Image:  # unlike `load`, this never hides an error
        return Image.frombytes(image.mode, image.size, stream, "jpeg", image.tile[0].args)

    # Where the end marker comes too soon, the decoder fills in the rest and says nothing. Only
    # then does it read bytes that are put before the marker.
    before, marker, after = data.rpartition(JPEG_END)
    with suppress(ValueError):
        whole = decoded(data)
        if not marker or whole == decoded(before + JPEG_FILLER + marker + after):
            return grey(whole)
    raise unreadable("the JPEG data is truncated or damaged")


def _deep_netpbm(image: ImageFile.ImageFile, data: bytes) -> Grey | None:
    """Samples of 9 to 16 bits as they are stored, which Pillow would scale and round."""
    codec, _, offset, args = image.tile[0]
    if not isinstance(args, tuple) or image.mode not in ("I", "RGB"):
        return None
    white = args[-1]
    if white < 256 or white & (white + 1):
        return None
    count = image.width * image.height * len(image.getbands())
    if codec == "ppm_plain":
        samples = np.array(re.sub(rb"#.*", b"", data[offset:]).split(None, count)[:count], np.int32)
    else:
        samples = np.frombuffer(data, ">u2", min(count, (len(data) - offset) // 2), offset)
    if len(samples) < count:
        raise unreadable("the file is truncated")
    return to_grey(samples.reshape(image.height, image.width, -1), white.bit_length())


def load(image: ImageFile.ImageFile) -> None:
    """Raises at the end of the data, before Pillow can decide to forgive it."""
    assert image.fp is not None
    read = getattr(image, "load_read", image.fp.read)

    def read_or_refuse(size: int) -> bytes:
        if block := read(size):
            return bytes(block)
        raise unreadable("the file is truncated")

    vars(image)["load_read"] = read_or_refuse  # the hook through which Pillow feeds a decoder
    try:
        image.load()
    finally:
        del vars(image)["load_read"]


def grey(image: Image.Image) -> Grey:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        pixels = np.asarray(image)
        if "transparency" in image.info:
            return np.where(pixels == image.info["transparency"], 255, to_grey(pixels))
        return to_grey(pixels)
    return to_grey(np.asarray(image.convert("RGBA" if image.has_transparency_data else "L")))
