"""The area of a print that carried a match: where its ridges keep step with the other print's."""

from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.lags import RidgeGrid
from fplive.matching.pattern import Pattern
from fplive.matching.warp import Warp

NEARBY = 3.0  # cells, over which the lag between the two waves must be steady
MIN_STEADINESS = 0.75
NECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # cells


class MatchedArea(NamedTuple):
    """Points of a square grid, in the image's own pixels. Each stands for the square round it."""

    points: Array  # float, (points, 2): the row and the column
    spacing: float


def area_in_step(ours: Pattern, theirs: Pattern, warp: Warp, paired: Array) -> MatchedArea:
    """On our print, from which the warp leads. `paired` indexes our minutiae that have a mate."""
    grid = RidgeGrid(ours.cells, warp.modes, stride=1)
    lags = grid.lags(theirs.cells, warp)
    steady, seen = grid.steadiness(lags, lambda field: cv2.GaussianBlur(field, (0, 0), NEARBY))
    in_step = grid.ridged & (steady > MIN_STEADINESS * seen)
    in_step[grid.ridged] &= lags.weight > 0
    # Any two fingers keep step in patches, but those hold no paired minutia.
    at = ours.spirals.points[paired] / 2
    rows, columns = at.imag.astype(np.intp), at.real.astype(np.intp)
    wide = cv2.morphologyEx(in_step.view(np.uint8), cv2.MORPH_OPEN, NECK)
    patches = cv2.connectedComponents(wide, connectivity=4)[1]
    anchored = np.isin(patches, cv2.dilate(patches.astype(np.uint16), NECK)[rows, columns])
    cells = np.argwhere(anchored & (patches > 0))
    spacing = 2 * ours.pitch
    return MatchedArea(spacing * cells + (ours.origin.imag, ours.origin.real), spacing)
