"""Scales a print so that its ridges lie about `PERIOD` pixels apart, whatever its resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.clutter import MIN_CLARITY, clarity
from fplive.ridges.region import Region, whole_cells
from fplive.ridges.segmentation import ridge_period

PERIOD = 5.0  # pixels of the normalised image; a cell of the normalised image is two by two of them
MAX_SIDE = 448  # of the normalised image: 90 ridges, more than a rolled thumb has
MIN_SIDE = 24
MARGIN = 2.0  # periods around the finger's mask, which leaves out the rim and faint ridges
# In pixels of the image:
USUAL_PERIOD = 8.5  # at 500 dpi
MIN_PERIOD = 2.6  # fine ridges at 190 dpi
FEW_PIXELS = 80 * 80  # a whole finger at 160 dpi, whose ridges alias into blots
PERIOD_STEP = 1 / 8
# The period that a print is scaled by, for each measured one. Most prints are at 500 dpi, and
# there a period far from the usual one is partly the measurement's error. Others stand.
SCALED_AS = {5: 5, 7: 7.6, USUAL_PERIOD: USUAL_PERIOD, 11: 10.3, 13: 13}


@dataclass(frozen=True)
class NormalisedImage:
    """Points are complex numbers: the column, plus the row times j."""

    pixels: Array  # float32 grey levels; each side is a multiple of four
    near_finger: Array  # float32, a value a cell: 1 where ridges are looked for, else 0
    origin: complex  # where its first pixel lies in the image
    pitch: float  # the image's pixels to one of its own
    period: float  # of the ridges, in the image's pixels


def normalise(image: Grey, finger: Region) -> NormalisedImage:
    period = round(ridge_period(finger) / PERIOD_STEP) * PERIOD_STEP
    small = np.count_nonzero(finger.mask) < FEW_PIXELS
    if period < MIN_PERIOD or (small and clarity(finger.at_reference) < MIN_CLARITY):
        detail = "its resolution is too low to tell the ridges apart; scan at 190 dpi or more"
        raise CannotJudgeError(Cause.NO_FINGER, detail)
    return _scaled(image, finger, period, _pitch(period))


def _pitch(period: float) -> float:
    scaled_as = float(np.interp(period, list(SCALED_AS), list(SCALED_AS.values()), period, period))
    return round(64 * scaled_as / PERIOD) / 64


def _scaled(image: Grey, finger: Region, period: float, pitch: float) -> NormalisedImage:
    rows, columns = (
        _window(start, length, side, pitch)
        for start, length, side in zip(finger.corner, finger.mask.shape, image.shape, strict=True)
    )
    # OpenCV promises the same bits everywhere for these two, on bytes.
    side = max(2 * round(pitch) + 1, 5)
    smooth = cv2.GaussianBlur(image[rows, columns], (side, side), 0.45 * pitch)
    scaled = cv2.resize(smooth, None, None, 1 / pitch, 1 / pitch, cv2.INTER_LINEAR_EXACT)
    pixels = whole_cells(scaled).astype(np.float32)
    if min(pixels.shape) < MIN_SIDE:
        raise CannotJudgeError(Cause.NO_FINGER, "it shows too few ridges to match")
    origin = complex(columns.start, rows.start) + (pitch - 1) / 2 * (1 + 1j)
    return NormalisedImage(
        pixels, _near(finger, pixels.shape, origin, pitch), origin, pitch, period
    )


def _window(start: int, length: int, side: int, pitch: float) -> slice:
    """Along one axis: the finger and its margin or, if that is too long, the middle of it."""
    margin = min(round(MARGIN * PERIOD * pitch), (int(MAX_SIDE * pitch) - length) // 2)
    return slice(max(start - margin, 0), min(start + length + margin, side))


def _near(finger: Region, shape: tuple[int, ...], origin: complex, pitch: float) -> Array:
    rows, columns = (
        np.rint(first - corner + pitch * np.arange(0, side, 2)).astype(np.intp)
        for first, corner, side in zip(
            (origin.imag, origin.real), finger.corner, shape, strict=True
        )
    )
    inside = finger.mask.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    distance = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    return np.asarray(distance <= (MARGIN * PERIOD + 2) / 2, np.float32)
