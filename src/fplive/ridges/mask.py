"""Finds the finger: where the grey level swings at the scale of ridges."""

import cv2
import numpy as np

from fplive.arrays import Array, Grey, Mask
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.region import CELL, Region, halved, on_pixels

GAIN = 8  # the swing is kept in eighths of a grey level, so that 8-bit filters can handle it
MIN_SWING = 1.0  # grey levels; sensor noise on empty glass stays below it
STRONG_PERCENTILE = 80
SHARE_OF_STRONG = 0.3  # of a strong ridge's swing, to count as finger
MIN_SHARE_OF_LARGEST = 0.25  # smaller islands are dirt or a latent print
MIN_FINGER_PIXELS = 48 * 48


def _disc(radius: int) -> Array:
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(rows**2 + columns**2 <= radius * (radius + 1), np.uint8)


SPECK = _disc(3)
RIM = _disc(2)  # the outline is blurred outwards by about this many cells


def find_finger(image: Grey) -> Region:
    """The finger, cropped. Raises `CannotJudgeError` where there is too little of one."""
    return cropped_to(image, finger_mask(image))


def cropped_to(image: Grey, mask: Mask) -> Region:
    if np.count_nonzero(mask) < MIN_FINGER_PIXELS:
        raise CannotJudgeError(Cause.NO_FINGER, "no area of ridges is large enough to judge")
    return Region.around(image, mask)


def finger_mask(image: Grey, wide_island: float = np.inf) -> Mask:
    """True on the finger, clear of its rim. All false where there is none. Shape as `image`.

    An island of `wide_island` pixels counts, however large the largest is.
    """
    # A centred grid makes the mask turn with the image.
    grid = tuple(slice(n % CELL // 2, n % CELL // 2 + n - n % CELL) for n in image.shape)
    cells = _finger_cells(_ridge_swing(image[grid]), wide_island / CELL**2)
    mask = np.zeros(image.shape, bool)
    mask[grid] = on_pixels(cells)
    return mask


def _ridge_swing(image: Grey) -> Array:
    half = halved(image.astype(np.float32))
    swing = halved(cv2.absdiff(half, cv2.GaussianBlur(half, (7, 7), 1.6)))
    # The median drops lone edges and specks, which do not fill their neighbourhood as ridges do.
    filled = cv2.medianBlur(cv2.convertScaleAbs(swing, alpha=GAIN), 5)
    return cv2.GaussianBlur(filled, (7, 7), 1.2)


def _finger_cells(swing: Array, wide_island: float) -> Array:
    cells = np.zeros(swing.shape, np.uint8)
    counts = cv2.calcHist([swing], [0], None, [256], [0, 256]).ravel()
    counts[: int(GAIN * MIN_SWING) + 1] = 0
    textured = counts.cumsum(dtype=float)
    if not textured[-1]:
        return cells
    strong = textured.searchsorted(textured[-1] * STRONG_PERCENTILE / 100)
    ridged = (swing > max(GAIN * MIN_SWING, SHARE_OF_STRONG * float(strong))).view(np.uint8)
    solid = cv2.morphologyEx(cv2.dilate(_shrunk(ridged, SPECK), SPECK), cv2.MORPH_CLOSE, SPECK)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = min(MIN_SHARE_OF_LARGEST * max(areas, default=0), wide_island)
    kept = [outline for outline, area in zip(outlines, areas, strict=True) if area >= least]
    cv2.drawContours(cells, kept, -1, (1,), cv2.FILLED)
    return _shrunk(cells, RIM)


def _shrunk(cells: Array, disc: Array) -> Array:
    return cv2.erode(cells, disc, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
