"""Filter banks as matrix products over cells.

The 16 pixels of a cell share one patch, so one product gives every filter's response at all of
them. With whole-number filters it is exact in float32, in any order of addition.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fplive.arrays import Array, Floats
from fplive.ridges.region import CELL

PIXELS = CELL * CELL


def cell_matrix(filters: Array) -> Floats:
    """(n, side, side) filters as a matrix of n * 16 rows: by filter, then by pixel of the cell."""
    count, side, _ = filters.shape
    span = side + CELL - 1
    matrix = np.zeros((count, CELL, CELL, span, span), np.float32)
    for row, column in np.ndindex(CELL, CELL):
        matrix[:, row, column, row : row + side, column : column + side] = filters
    return matrix.reshape(count * PIXELS, span * span)


def cell_patches(padded: Array, side: int) -> Array:
    """The flat patch of each cell, (down, across, n), of an image padded by `side // 2`."""
    return flat_windows(padded, side + CELL - 1, CELL)


def flat_windows(image: Array, side: int, step: int = 1) -> Array:
    """A view of every `step`th square window, (down, across, side * side)."""
    down, across = (max(0, (n - side) // step + 1) for n in image.shape)
    row, item = image.strides
    # Strips one window wide make each window a single run of memory, which is quick to gather.
    strips = as_strided(image, (across, len(image), side), (step * item, row, item)).copy()
    strip, row, item = strips.strides
    return as_strided(strips, (down, across, side * side), (step * row, strip, item))


def packed(bits: Array) -> Array:
    """Boolean planes (n, ...) as n-bit codes, the first plane the most significant."""
    planes = bits.view(np.uint8)
    weights: Array = (1 << np.arange(len(planes))[::-1]).astype(
        np.uint16 if len(planes) > 8 else np.uint8
    )
    return np.asarray(np.einsum("i,i...->...", weights, planes))
