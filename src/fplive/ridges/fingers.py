"""Tells the fingers of a slap apart. A single print stays whole, even where its mask is split."""

import cv2
import numpy as np

from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError
from fplive.ridges.mask import cropped_to, find_finger, finger_mask
from fplive.ridges.period import ridge_band
from fplive.ridges.region import CELL, Region

# In ridge periods. A finger is about 35 wide, and the halves of one print lie about 20 apart.
NEAR, FAR = 25, 33  # between the middles of two contacts; in between, their shape decides
MIN_RADIUS = 4  # of a finger's contact
CREASE = 4  # half the width of a gap that one print may have
MAX_NECK = 0.7  # the width of the join between two fingers, as a share of the smaller one's
MIN_PERIOD = 8.5  # pixels; at 500 dpi, finer ridges do not mean a finger that much smaller
MOST_PEAKS = 24  # bounds the time on a page full of blots


def find_fingers(image: Grey) -> list[Region]:
    """Each separate finger, the widest first. Raises `CannotJudgeError` where there is none."""
    return separated(image, find_finger(image))


def separated(image: Grey, ridged: Region) -> list[Region]:
    """The fingers among all the ridges of an image, the widest first."""
    middles = _middles(ridged)
    if len(middles) < 2:
        return [ridged]
    rows, columns = (each.astype(np.int32) for each in np.ogrid[: len(image), : image.shape[1]])
    nearest, least = np.zeros(image.shape, np.uint8), np.full(image.shape, np.inf, np.float32)
    for index, (row, column) in enumerate((middles * CELL + ridged.corner).tolist()):
        distance = np.square(rows - row) + np.square(columns - column)
        nearest[distance < least] = index
        np.minimum(least, distance, out=least)
    fingers = []
    for index in range(len(middles)):
        try:
            fingers.append(_finger_within(image, nearest == index))
        except CannotJudgeError:
            continue
    return fingers or [ridged]


def _finger_within(image: Grey, zone: Array) -> Region:
    """Masked afresh, so that a faint finger is not measured against a firm neighbour."""
    left, top, width, height = cv2.boundingRect(zone.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    finger = cropped_to(image[box], finger_mask(image[box]) & zone[box])
    return Region(finger.image, finger.mask, (top + finger.corner[0], left + finger.corner[1]))


def _middles(ridged: Region) -> Array:
    """The cell at the middle of each finger: the peaks of the distance from the mask's edge."""
    cells = ridged.mask[::CELL, ::CELL]
    period = max(ridge_band(ridged).period, MIN_PERIOD) / CELL
    if np.hypot(*cells.shape) < (NEAR + 2 * MIN_RADIUS) * period:  # no room for two
        return np.zeros((0, 2), int)
    depth = depth_in(cells)
    highest = depth == cv2.dilate(depth, np.ones((5, 5), np.uint8))
    places = np.flatnonzero(highest & (depth >= MIN_RADIUS * period))
    places = places[np.argsort(-depth.take(places), kind="stable")]
    peaks = np.column_stack(np.divmod(places, depth.shape[1]))

    def apart(peak: Array, middle: Array) -> bool:
        if np.hypot(*(peak - middle)) >= FAR * period:
            return _has_neck(depth, peak, middle)
        # Closing mends a crease, but round fingertips still meet in a neck.
        return _has_neck(depth_in(_closed(cells, CREASE * period)), peak, middle)

    middles: list[Array] = []
    for _ in range(MOST_PEAKS):
        if not len(peaks):
            break
        peak, reach = peaks[0], MIN_RADIUS
        if all(apart(peak, middle) for middle in middles):
            middles.append(peak)
            reach = NEAR
        peaks = peaks[np.hypot(*(peaks - peak).T) >= reach * period]
    return np.array(middles)


def depth_in(cells: Array) -> Array:
    """Each place's distance from the nearest one that is off the mask or outside the frame."""
    framed = cv2.copyMakeBorder(cells.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return cv2.distanceTransform(framed, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]


def _closed(cells: Array, radius: float) -> Array:
    margin = 2 * int(radius) + 2
    grown = depth_in(~np.pad(cells, margin)) <= radius
    return (depth_in(grown) > radius)[margin:-margin, margin:-margin]


def _has_neck(depth: Array, start: Array, end: Array) -> bool:
    line = np.rint(np.linspace(start, end, np.abs(end - start).max() + 1)).astype(int)
    along = depth[tuple(line.T)]
    return bool(along.min() < MAX_NECK * min(along[0], along[-1]))
