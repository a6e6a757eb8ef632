"""WSQ, the FBI's format. Its decoder can crash, so each image gets a process of its own."""

import importlib.util
import os
import struct
import subprocess
import sys

import numpy as np

from fplive.arrays import Grey
from fplive.images.pixels import check_size, unreadable
from fplive.limits import WSQ_SECONDS

MAGIC = b"\xff\xa0"
START_OF_FRAME = 0xFFA2
END_OF_IMAGE = b"\xff\xa1"

# Loading the C module alone, with no site packages, keeps a worker's start to a few milliseconds.
WORKER = """
import sys
sys.path.append(sys.argv[1])
import _wsq
pixels = bytes(_wsq.decompress(sys.stdin.buffer.read())[0])
sys.stdout.buffer.write(pixels)
"""


def declared_size(data: bytes) -> tuple[int, int]:
    """Width and height, from the frame header."""
    position = len(MAGIC)
    while position + 10 <= len(data):
        marker, length, height, width = struct.unpack_from(">HH2xHH", data, position)
        if marker == START_OF_FRAME:
            return width, height
        if marker >> 8 != 0xFF:
            break
        position += 2 + length
    raise unreadable("the WSQ header is damaged")


def decode(data: bytes) -> Grey:
    width, height = declared_size(data)
    check_size(width, height)
    decoder = importlib.util.find_spec("_wsq")
    if decoder is None or decoder.origin is None:
        raise unreadable('WSQ needs the Python package with its extra: pip install ".[wsq]"')
    if END_OF_IMAGE not in data:  # the decoder would read on past the end
        raise unreadable("the WSQ file is truncated")
    command = [sys.executable, "-I", "-S", "-c", WORKER, os.path.dirname(decoder.origin)]
    try:
        run = subprocess.run(
            command, input=data, capture_output=True, timeout=WSQ_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise unreadable("the WSQ data is damaged") from None
    if len(run.stdout) != width * height:
        raise unreadable("the WSQ data is damaged")
    return np.frombuffer(run.stdout, np.uint8).reshape(height, width)
