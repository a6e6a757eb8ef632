"""Ridge endings and bifurcations."""

from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Mask
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region
from fplive.ridges.skeleton import crossing_numbers, enhance, thin
from fplive.ridges.spectrum import ridge_band

PERIODS = (4.0, 20.0)  # pixels; the enhancement is tuned within these
MIN_RESPONSE = 1e-3  # of the enhanced image, below which it is flat
MIN_COHERENCE = 0.3
MIN_CONTRAST = 0.25  # of the region's strong ridges
EDGE = 1.0  # ridge periods; ridges end at the mask's edge without being minutiae
MIN_GAP = 1.0  # ridge periods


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
    kept = _unpaired(candidates, MIN_GAP * period) & _clear_of_edge(region.mask, EDGE * period)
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


def _clear_of_edge(mask: Mask, distance: float) -> Mask:
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(depth[1:-1, 1:-1] > distance)
