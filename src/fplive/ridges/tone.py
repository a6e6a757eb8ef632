"""Greys on a logarithmic scale, where exposure is an offset and a gamma curve is a gain."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.ridges.imaging import to_grey
from fplive.ridges.region import CELL, Region, whole_cells

TAIL = 0.005  # the share of the finger's pixels that lie beyond each of...
DARK, BRIGHT = 20, 235  # ...these greys afterwards
# Another table rounds thousands of pixels differently, so one pixel must hardly ever change it.
STEP = 8  # grey levels, to which the finger's range is widened
BLACK = 0.03  # of the bright level, added first: the logarithm would blow up the noise of black
RIDGE_REACH = 5  # pixels at the reference period, within which every point has a ridge


def log_toned(region: Region) -> Region:
    """The same region, whatever the sensor's exposure and gamma. Computed once."""
    return region.derived(_log_toned)


def grey_range(region: Region) -> tuple[int, int]:
    """The greys of the darkest ridges and of the brightest valleys. Computed once."""
    return region.derived(_grey_range)


def log_density(region: Region) -> float:
    """The logarithm of the ridges' usual optical density, against the whole finger's valleys.

    Residue on the glass keeps a finger's pattern and texture, but takes far less of the light.
    """
    return region.derived(_log_density)


def _log_density(region: Region) -> float:
    side = 2 * round(RIDGE_REACH * region.scale) + 1
    eroded = whole_cells(cv2.erode(region.image, np.ones((side, side), np.uint8)))
    darkest = eroded[::CELL, ::CELL][region.cell_mask]
    darkest.sort(kind="stable")  # which only counts bytes
    median = (int(darkest[len(darkest) // 2]) + int(darkest[(len(darkest) - 1) // 2])) / 2
    white = grey_range(region.at_reference)[1]
    return math.log(max(math.log((white + 1) / (median + 1)), 1e-3))


def _grey_range(region: Region) -> tuple[int, int]:
    counts = cv2.calcHist([region.image], [0], region.mask.view(np.uint8), [256], [0, 256]).ravel()
    darkest, brightest = counts.cumsum().searchsorted(np.array([TAIL, 1 - TAIL]) * counts.sum())
    return int(darkest), int(brightest)


def _log_toned(region: Region) -> Region:
    darkest, brightest = grey_range(region)
    return _through(_table(darkest // STEP * STEP, (brightest // STEP + 1) * STEP), region)


@cache
def _table(dark: int, bright: int) -> Array:
    lifted = BLACK * bright + 1
    logs = np.log((np.arange(256) + lifted) / (dark + lifted))
    span = np.log((bright + lifted) / (dark + lifted))
    return to_grey(DARK + (BRIGHT - DARK) * logs / span)


def _through(table: Array, region: Region) -> Region:
    reference = region.reference and _through(table, region.reference)
    return replace(region, image=cv2.LUT(region.image, table), reference=reference)
