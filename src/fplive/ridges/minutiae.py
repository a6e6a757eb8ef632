"""Ridge endings and bifurcations."""

from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array, Mask
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region
from fplive.ridges.skeleton import crossing_numbers, enhance, thin
from fplive.ridges.spectrum import ridge_band

PERIODS = (4.0, 20.0)  # pixels; the enhancement is tuned within these
MIN_RESPONSE = 1e-3  # of the enhanced image, below which it is flat
MIN_COHERENCE = 0.3
EDGE = 1.0  # ridge periods; ridges end at the mask's edge without being minutiae
MIN_GAP = 1.0  # ridge periods; closer pairs are spurs, bridges, holes or broken ridges


class Minutia(NamedTuple):
    row: int
    column: int
    bifurcation: bool


def find_minutiae(region: Region) -> list[Minutia]:
    if not region.cells.any():
        return []
    period = float(np.clip(ridge_band(region).period, *PERIODS))
    ridges = (enhance(region.image, period) < -MIN_RESPONSE) & region.mask
    crossings = crossing_numbers(thin(ridges))
    candidates = (crossings == 1) | (crossings >= 3)
    kept = _alone(candidates, MIN_GAP * period) & _clear_of_edge(region.mask, EDGE * period)
    coherence = np.pad(region.derived("field", ridge_field).coherence, (0, 1), mode="edge")
    return [
        Minutia(int(row), int(column), bool(crossings[row, column] >= 3))
        for row, column in np.argwhere(kept)
        if coherence[row // CELL, column // CELL] >= MIN_COHERENCE
    ]


def _alone(points: Mask, gap: float) -> Mask:
    span = np.arange(-int(gap), int(gap) + 1)
    disc = (np.hypot(span[:, None], span) <= gap).astype(np.float32)
    near: Array = cv2.filter2D(points.view(np.uint8), -1, disc, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(points & (near == 1))


def _clear_of_edge(mask: Mask, distance: float) -> Mask:
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(depth[1:-1, 1:-1] > distance)
