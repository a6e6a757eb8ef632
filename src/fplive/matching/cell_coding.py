"""Compresses coarsened cells without loss: what their neighbours do not predict is deflated.

Each prediction is a running sum, so decoding needs no loop over the cells.
"""

import zlib

import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import PHASE_STEP, QUALITY_STEP, Cells
from fplive.matching.exact import HALF_PHASORS, STEPS
from fplive.matching.normalised import PERIOD
from fplive.matching.wave import wraps

# For each normal, the steps of phase that a wave gains in one pixel to the right:
GAINS = np.rint(HALF_PHASORS.real * STEPS / PERIOD).astype(np.int16)


def encode_cells(cells: Cells) -> bytes:
    rows, columns = cells.quality.shape
    quality = cells.quality.reshape(rows // 2, 2, columns // 2, 2).max(axis=(1, 3))
    ridged = cells.quality > 0
    sides, gains = _carrier(cells.normal[ridged])
    planes = (
        np.diff(quality.ravel() // QUALITY_STEP, prepend=0),
        np.diff(cells.normal[::2, ::2][quality > 0], prepend=0),
        np.diff(sides * cells.phase[ridged], prepend=0) - gains,
    )
    # Residuals hardly repeat, but for runs. Each plane gets a Huffman code of its own.
    deflate = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    blocks = [
        deflate.compress(plane.astype(np.uint8).tobytes()) + deflate.flush(zlib.Z_BLOCK)
        for plane in planes
    ]
    return b"".join(blocks) + deflate.flush()


def decode_cells(data: bytes, shape: tuple[int, int]) -> Cells:
    """Raises `ValueError` or `zlib.error` for bytes that hold no such cells."""
    inflate = zlib.decompressobj(-zlib.MAX_WBITS)
    planes = np.frombuffer(inflate.decompress(data, 2 * shape[0] * shape[1]), np.uint8)
    if not inflate.eof or inflate.unused_data:
        raise ValueError("the stream does not end with the cells")

    rows, columns = shape[0] // 2, shape[1] // 2
    slopes, rest = np.split(planes, [rows * columns])
    quality = slopes.cumsum(dtype=np.uint8).reshape(rows, columns) * QUALITY_STEP

    bends, slips = np.split(rest, [np.count_nonzero(quality)])
    normal = np.zeros_like(quality)
    normal[quality > 0] = bends.cumsum(dtype=np.uint8)
    cells = Cells.of_blocks(quality, normal)

    ridged = cells.quality > 0
    if cells.phase.shape != shape or not 0 < len(slips) == np.count_nonzero(ridged):
        raise ValueError("the planes do not fit the cells")
    sides, gains = _carrier(cells.normal[ridged])
    cells.phase[ridged] = sides * (slips + gains).cumsum(dtype=np.uint8)
    return cells


def _carrier(normals: Array) -> tuple[Array, Array]:
    """Along rows of cells: signs that undo the normal's wraps, and the phase each should gain."""
    sides = np.ones(len(normals), np.int8)
    sides[1:][np.logical_xor.accumulate(wraps(normals[1:], normals[:-1]))] = -1
    gains = sides * GAINS.take(normals)
    gains[1:] += gains[:-1]
    return sides, (gains + PHASE_STEP // 2) & -PHASE_STEP
