"""From grey ridges to lines one pixel wide: enhance, binarise, thin."""

from functools import cache

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey, Mask
from fplive.ridges.orientation import ridge_directions

DIRECTIONS = 16
ACROSS, ALONG = 0.45, 0.6  # the Gabor filter's spread, in ridge periods
# The bit of each neighbour, anticlockwise from the right.
NEIGHBOUR_BITS = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)


def enhance(image: Grey, period: float) -> Floats:
    """Gabor filtering along the ridges (Hong, Wan and Jain, 1998). Ridges come out negative."""
    pixels = image.astype(np.float32)
    detail = pixels - cv2.GaussianBlur(pixels, (0, 0), period / 2)
    detail /= cv2.GaussianBlur(np.abs(detail), (0, 0), period / 2) + 1
    nearest = np.rint(ridge_directions(image) * DIRECTIONS / np.pi).astype(int) % DIRECTIONS
    side = 2 * round(2 * ALONG * period) + 1
    enhanced = np.zeros_like(pixels)
    for index in np.unique(nearest):
        normal = np.pi * (index / DIRECTIONS + 0.5)
        gabor = cv2.getGaborKernel((side, side), ACROSS * period, normal, period, ACROSS / ALONG, 0)
        response = cv2.filter2D(detail, -1, (gabor - gabor.mean()) / np.abs(gabor).sum())
        np.copyto(enhanced, response, where=nearest == index)
    return enhanced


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
