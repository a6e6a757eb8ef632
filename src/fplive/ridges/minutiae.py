"""Ridge endings and bifurcations: enhance, binarise, thin, and count crossings."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fplive.arrays import Array, Floats, Mask
from fplive.ridges.fingers import depth_in
from fplive.ridges.orientation import ridge_directions, ridge_field
from fplive.ridges.period import ridge_band
from fplive.ridges.region import CELL, Region

PERIODS = (4.0, 20.0)  # pixels; the enhancement is tuned within these
MIN_RESPONSE = 1e-3  # of the enhanced image, below which it is flat
MIN_COHERENCE = 0.3
MIN_CONTRAST = 0.25  # of the region's strong ridges
EDGE = 1.0  # ridge periods; ridges end at the mask's edge without being minutiae
MIN_GAP = 1.0  # ridge periods

DIRECTIONS = 16  # one bit each of a uint16
CELLS_AT_ONCE = 64  # keeps the patches in the processor's cache
ACROSS, ALONG = 0.45, 0.6  # the Gabor filter's spread, in ridge periods
# The bit of each neighbour, anticlockwise from the right.
NEIGHBOUR_BITS = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)


class SkeletonPoint(NamedTuple):
    row: int
    column: int
    bifurcation: bool


def find_minutiae(region: Region) -> list[SkeletonPoint]:
    if not region.cells[0].size:
        return []
    period = float(np.clip(ridge_band(region).period, *PERIODS))
    ridges = enhance(region, period) < -MIN_RESPONSE
    crossings = crossing_numbers(thin(ridges))
    candidates = (crossings == 1) | (crossings >= 3)
    kept = _unpaired(candidates, MIN_GAP * period) & (depth_in(region.mask) > EDGE * period)
    field = ridge_field(region)
    # The enhancement draws ridges even in the noise of empty glass.
    strong = field.contrast >= MIN_CONTRAST * np.percentile(field.contrast[region.cells], 90)
    ridged = np.pad(strong & (field.coherence >= MIN_COHERENCE), (0, 1), mode="edge")
    return [
        SkeletonPoint(int(row), int(column), bool(crossings[row, column] >= 3))
        for row, column in zip(*divmod(np.flatnonzero(kept), kept.shape[1]), strict=True)
        if ridged[row // CELL, column // CELL]
    ]


def _unpaired(points: Mask, gap: float) -> Mask:
    """Spurs, bridges, holes and breaks each make a close pair. A third point is a true minutia."""
    side = int(gap) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    _, clusters = cv2.connectedComponents(cv2.dilate(points.view(np.uint8), disc))
    _, first, sizes = np.unique(clusters[points], return_index=True, return_counts=True)
    kept = np.zeros(points.shape, bool)
    kept.flat[np.flatnonzero(points)[first[np.isin(sizes, (1, 3))]]] = True
    return kept


def enhance(region: Region, period: float) -> Floats:
    """Gabor filtering along the ridges (Hong, Wan and Jain, 1998). Ridges come out negative.

    Outside the mask the result is 0.
    """
    pixels = region.image.astype(np.float32)
    detail = pixels - cv2.GaussianBlur(pixels, (0, 0), period / 2)
    detail /= cv2.GaussianBlur(np.abs(detail), (0, 0), period / 2) + 1
    turns = np.rint(region.derived(pixel_directions) * DIRECTIONS / np.pi)
    nearest = turns.astype(np.uint8) & (DIRECTIONS - 1)
    choices = np.left_shift(region.mask, nearest, dtype=np.uint16)
    kernels = np.array([_gabor(period, index) for index in range(DIRECTIONS)], np.float32)
    return _filtered(detail, kernels, choices)


def pixel_directions(region: Region) -> Floats:
    """For `Region.derived`, so that the enhancement and the descriptor share one field."""
    return ridge_directions(region.image)


def _gabor(period: float, direction: int) -> Floats:
    side = 2 * round(2 * ALONG * period) + 1
    normal = np.pi * (direction / DIRECTIONS + 0.5)
    gabor = cv2.getGaborKernel((side, side), ACROSS * period, normal, period, ACROSS / ALONG, 0)
    return np.asarray((gabor - gabor.mean()) / np.abs(gabor).sum())


def _filtered(pixels: Floats, kernels: Floats, choices: Array) -> Floats:
    """Each pixel's response to the kernel whose bit is set in `choices`, or 0 if none is.

    A kernel visits only the cells that ask for it. A cell's pixels share one patch, so one matrix
    product answers for them all.
    """
    (height, width), side = pixels.shape, len(kernels[0])
    reach, span, below, beside = side // 2, side + CELL - 1, -height % CELL, -width % CELL
    padded = cv2.copyMakeBorder(
        pixels, reach, reach + below, reach, reach + beside, cv2.BORDER_REFLECT_101
    )
    # With each row of a patch as one item, gathering copies rows and not pixels.
    runs = sliding_window_view(padded, span, axis=1).view(f"V{span * padded.itemsize}")[..., 0]
    patches = sliding_window_view(runs, span, axis=0)[::CELL, ::CELL]
    down, across, _ = patches.shape
    choices = np.pad(choices, ((0, below), (0, beside))).reshape(down, CELL, across, CELL)
    choices = choices.transpose(1, 3, 0, 2).reshape(CELL**2, -1)
    asked = np.bitwise_or.reduce(choices)
    responses = np.zeros((down * across, CELL**2), np.float32)
    # [y, x, row, column] is the kernel as the pixel at that row and column of a cell sees it.
    margins = (0, 0), (CELL - 1, CELL - 1), (CELL - 1, CELL - 1)
    shifted = sliding_window_view(np.pad(kernels, margins), (CELL, CELL), axis=(1, 2))
    for index, kernel in enumerate(shifted[..., ::-1, ::-1]):
        cells, matrix = np.flatnonzero(asked & 1 << index != 0), kernel.reshape(span**2, -1)
        rows, columns = divmod(cells, across)
        found = np.empty((len(cells), CELL**2), np.float32)
        for start in range(0, len(cells), CELLS_AT_ONCE):
            batch = slice(start, start + CELLS_AT_ONCE)
            np.matmul(patches[rows[batch], columns[batch]].view(np.float32), matrix, found[batch])
        responses[cells] += found * (1 << index == choices[:, cells].T)
    in_order = responses.reshape(down, across, CELL, CELL).swapaxes(1, 2)
    return in_order.reshape(down * CELL, -1)[:height, :width]


def thin(ridges: Mask) -> Mask:
    """Guo and Hall's (1989) two-pass thinning, which keeps lines connected."""
    lines: Array = ridges.astype(np.uint8)
    before = -1
    while before != (before := cv2.countNonZero(lines)):
        for keeps in _survivors():
            lines &= cv2.LUT(neighbourhoods(lines), keeps)
    return lines.view(bool)


def neighbourhoods(lines: Array) -> Array:
    """Each pixel's eight neighbours as the bits of a byte."""
    return cv2.filter2D(lines.view(np.uint8), -1, NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT)


def crossing_numbers(lines: Mask) -> Array:
    """How many lines leave each pixel of a line: 1 at an ending, 3 at a bifurcation."""
    ring = _rings()
    leaving = (ring & ~np.roll(ring, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    return np.asarray(cv2.LUT(neighbourhoods(lines), leaving) * lines)


def _rings() -> Mask:
    """(8, 256): whether each neighbour is set in each neighbourhood."""
    return np.asarray(np.arange(256) >> np.arange(8)[:, None] & 1, bool)


@cache
def _survivors() -> list[Array]:
    tables = []
    for ring in (_rings(), np.roll(_rings(), 4, axis=0)):
        sides, corners = ring[::2], ring[1::2]
        next_sides = np.roll(sides, -1, axis=0)
        simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
        pairs = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
        facing = ~((ring[1] | ring[2] | ~ring[7]) & ring[0])
        tables.append(np.asarray(~(simple & (pairs >= 2) & (pairs <= 3) & facing), np.uint8))
    return tables
