"""Writes one image in every format that is read, some of them by hand from their standards."""

import io
import struct
import zlib

import cv2
import numpy as np
import tifffile
import wsq  # noqa: F401  (lets Pillow write WSQ)
from PIL import Image


def saved(pixels, kind, mode=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def png(width, height, bits, colour, compressed, interlaced=False, **chunks):
    header = struct.pack(">IIBBxx?", width, height, bits, colour, interlaced)
    chunks = {"IHDR": header, **chunks, "IDAT": compressed, "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks, chunks.values()))


def chunk(kind, body):
    named = kind.encode() + body
    return len(body).to_bytes(4) + named + zlib.crc32(named).to_bytes(4)


def netpbm(pixels, white):
    header = f"P{5 if pixels.ndim == 2 else 6} {pixels.shape[1]} {len(pixels)}\n{white}\n"
    return header.encode() + pixels.astype(">u2").tobytes()


def packed_tiff(pixels, depth, photometric=1, orientation=1):
    strip = b"".join(bit_packed(row, depth) for row in pixels)
    height, width = pixels.shape
    tags = {256: width, 257: height, 258: depth, 259: 1, 262: photometric, 273: 8}
    tags |= {274: orientation, 277: 1, 278: height, 279: len(strip)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = b"II*\0" + struct.pack("<I", 8 + len(strip))
    return header + strip + struct.pack("<H", len(tags)) + entries + bytes(4)


def unfiltered(pixels):
    return b"".join(b"\0" + row.tobytes() for row in pixels)


def finger_record(views, shape, depth=8, compression=0, positions=None, ansi=False):
    positions = positions or [2] * len(views)
    blocks = b""
    for number, (view, position) in enumerate(zip(views, positions, strict=True), 1):
        header = 14 + len(view), position, len(views), number, 80, 0, shape[1], shape[0], 0
        blocks += struct.pack(">IBBBBBHHB", *header) + view
    rest = b"\0\x33\0\1" if ansi else b""
    fingers, resolutions = len(set(positions)), [500] * 4
    rest += struct.pack(">HHBB4HBBH", 0, 31, fingers, 1, *resolutions, depth, compression, 0)
    return b"FIR\x00010\x00" + (14 + len(rest) + len(blocks)).to_bytes(6) + rest + blocks


def finger_record_2011(
    views, shape, depth=8, compression=0, positions=None, qualities=1, certificates=None, extra=b""
):
    positions = positions or [2] * len(views)
    blocks = b""
    for number, (view, position) in enumerate(zip(views, positions, strict=True)):
        block = bytes(14) + bytes([qualities]) + b"\x50\0\x0f\0\x0f" * qualities
        if certificates is not None:
            block += bytes([certificates]) + b"\0\x40\2" * certificates
        header = position, number, 1, *[500] * 4, depth, compression, 0, *shape[::-1], len(view)
        block += struct.pack(">3B4H3BHHI", *header) + view + extra
        blocks += (4 + len(block)).to_bytes(4) + block
    header = 16 + len(blocks), len(views), certificates is not None, len(set(positions))
    return b"FIR\x00020\x00" + struct.pack(">IH?B", *header) + blocks


def bit_packed(pixels, depth):
    digits = "".join(f"{value:0{depth}b}" for value in pixels.ravel().tolist())
    digits += "0" * (-len(digits) % 8)
    return int(digits, 2).to_bytes(len(digits) // 8)


def every_format(grey):
    """Makers of files by name: one for each way through the decoders."""
    deep = np.dstack([grey.astype(np.uint16) * 257] * 3)
    return {
        "png": lambda: saved(grey, "PNG"),
        "rgb png": lambda: saved(grey, "PNG", "RGB"),
        "palette png": lambda: saved(grey, "PNG", "P"),
        "keyed png": lambda: saved(grey, "PNG", transparency=255),
        "deep png": lambda: cv2.imencode(".png", deep)[1].tobytes(),
        "bmp": lambda: saved(grey, "BMP"),
        "32-bit bmp": lambda: saved(grey, "BMP", "RGBA"),
        "tiff": lambda: saved(grey, "TIFF", "RGB"),
        "lzw tiff": lambda: saved(grey, "TIFF", compression="tiff_lzw"),
        "deep tiff": lambda: tiff(deep),
        "deep zipped tiff": lambda: tiff(deep, compression="zlib"),
        "planar tiff": lambda: tiff(
            np.moveaxis(deep, 2, 0), photometric="rgb", planarconfig="separate", compression="zlib"
        ),
        "jpeg": lambda: saved(grey, "JPEG"),
        "progressive jpeg": lambda: saved(grey, "JPEG", "RGB", progressive=True),
        "jp2": lambda: saved(grey, "JPEG2000"),
        "tiled codestream": lambda: saved(grey, "JPEG2000", no_jp2=True, tile_size=(64, 64)),
        "pgm": lambda: saved(grey, "PPM"),
        "deep pgm": lambda: netpbm(deep[..., 0] >> 6, 1023),
        "2011 record": lambda: finger_record_2011([grey.tobytes()], grey.shape, certificates=1),
        "wsq": lambda: saved(grey, "WSQ"),
        "record": lambda: finger_record([grey.tobytes()], grey.shape),
        "packed record": lambda: finger_record([bit_packed(grey >> 1, 7)], grey.shape, 7, 1),
        "jp2 record": lambda: finger_record([saved(grey, "JPEG2000")], grey.shape, 8, 4),
    }
