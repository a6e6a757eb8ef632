"""Filter banks as matrix products over cells.

The 16 pixels of a cell share one patch, and a row of the cell reads a run of that patch, so one
product gives every filter's response at all of them. With whole-number filters it is exact in
float32, in any order of addition.
"""

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey, Ints, Mask
from fplive.ridges.region import CELL


def row_matrix(filters: Array) -> Floats:
    """(n, side, side) filters as a matrix of n * 4 rows: by filter, then by column of the cell."""
    count, side, _ = filters.shape
    matrix = np.zeros((count, CELL, side, side + CELL - 1), np.float32)
    for column in range(CELL):
        matrix[:, column, :, column : column + side] = filters
    return matrix.reshape(count * CELL, -1)


def cell_patches(padded: Grey, side: int) -> Array:
    """The flat patch of each cell, (down, across, n), of an image padded by `side // 2`."""
    return flat_windows(padded, side + CELL - 1, CELL)


def row_runs(patches: Array, side: int) -> Floats:
    """(cells, n) patches as what each row of a cell reads: (4, side * span, cells)."""
    # With the cells last, BLAS can read the runs where they lie.
    pixels, span = cv2.transpose(patches).astype(np.float32), side + CELL - 1
    line, item = pixels.strides
    # A view, in which result[row] is pixels[row * span : (row + side) * span].
    shape = CELL, side * span, len(patches)
    return np.ndarray(shape, np.float32, pixels, 0, (span * line, line, item))


def flat_windows(image: Grey, side: int, step: int = 1) -> Array:
    """A view of every `step`th square window, (down, across, side * side)."""
    height, width = image.shape
    down, across = (max(0, (n - side) // step + 1) for n in image.shape)
    if not down or not across:
        return np.empty((down, across, side * side), np.uint8)
    # Strips one window wide make each window a single run of memory, which is quick to gather:
    # strips[j] is image[:, j * step :][:, :side], and window [i, j] starts at its row i * step.
    strips = np.ndarray(
        (across, height), f"V{side}", np.ascontiguousarray(image), 0, (step, width)
    ).copy()
    return np.ndarray(
        (down, across, side * side), np.uint8, strips, 0, (step * side, height * side, 1)
    )


def gathered(windows: Array, rows: Ints, columns: Ints) -> Array:
    """`windows[rows, columns]`, but with one copy a window instead of a loop over its pixels."""
    length = windows.shape[2]
    return windows.view(f"V{length}")[..., 0][rows, columns].view(np.uint8).reshape(-1, length)


def packed(bits: Array) -> Array:
    """Boolean planes (n, ...) as n-bit codes, the first plane the most significant."""
    planes = bits.view(np.uint8)
    if len(planes) > 8:  # bytes are far quicker to add up than wider numbers
        high: Array = packed(planes[:-8]).astype(np.uint16 if len(planes) <= 16 else np.uint32)
        return np.asarray(high << 8 | packed(planes[-8:]))
    weights: Array = np.array([128, 64, 32, 16, 8, 4, 2, 1][-len(planes) :], np.uint8)
    return np.asarray(np.einsum("i,i...->...", weights, planes))


def count_codes(codes: Array, bins: int, mask: Mask | None = None) -> Ints:
    """How often each 8- or 16-bit code of a 2-D array occurs."""
    if not codes.size:
        return np.zeros(bins, int)
    where = None if mask is None else mask.view(np.uint8)
    return cv2.calcHist([codes], [0], where, [bins], [0, bins]).ravel().astype(int)
