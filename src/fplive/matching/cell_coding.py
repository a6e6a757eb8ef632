"""Compresses a pattern's cells, without loss."""

import zlib

import numpy as np

from fplive.matching.cells import Cells


def encode_cells(cells: Cells) -> bytes:
    return zlib.compress(np.stack([cells.quality, cells.normal, cells.phase]).tobytes())


def decode_cells(data: bytes, shape: tuple[int, int]) -> Cells:
    """Raises `ValueError` or `zlib.error` for bytes that hold no such cells."""
    planes = zlib.decompressobj().decompress(data, 3 * shape[0] * shape[1] + 1)
    return Cells(*np.frombuffer(planes, np.uint8).reshape(3, *shape))
