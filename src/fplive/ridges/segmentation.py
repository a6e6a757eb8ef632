"""Segments an image into its fingers, for the matcher and the detector alike."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from statistics import median

import cv2
import numpy as np

from fplive.arrays import Grey, Mask
from fplive.errors import CannotJudgeError, Cause
from fplive.limits import MAX_PIXELS, MIN_SIDE
from fplive.ridges.clutter import MIN_CLARITY, clarity, in_pixels, lettering, residue
from fplive.ridges.fingers import separated
from fplive.ridges.mask import cropped_to, finger_mask
from fplive.ridges.period import dominant_period, ridge_band
from fplive.ridges.region import CELL, Region
from fplive.ridges.scales import REFERENCE_PERIOD, found_at_scale, scale_for

FINGERTIP = 80 * 80  # pixels; so wide an island may be a finger, whatever lies beside it
ROUNDS = 3  # of wiping: clutter may hide fainter clutter
RIM = 3 * CELL  # pixels by which a mask stays within what it covers
SMEAR = 25  # pixels; a mean over this many leaves no ridges
CLEAR = 0.3  # below this clarity, blots and creases mislead the quick estimate of the period
ANY_PERIOD = 2.0, 40.0  # pixels


def segment(image: Grey, scale: float | None = None) -> list[Region]:
    """Each finger, the widest first. Raises `CannotJudgeError` where there is none.

    `scale` is the sensor's pixels for each one at the reference ridge period. Without it, the
    resolution is found from the ridges, between 190 and 2000 dpi.
    """
    if scale is not None:
        return found_at_scale(_fingers, image, scale)

    @cache
    def look(scale: float) -> list[Region]:
        if min(image.shape) >= MIN_SIDE * scale and image.size <= MAX_PIXELS * scale**2:
            with suppress(CannotJudgeError):
                return found_at_scale(_fingers, image, scale)
        return []

    if _clarity(look(1)) >= MIN_CLARITY:
        period = median(map(ridge_period, look(1)))
    else:  # at the wrong scale, the mask may have missed the finger
        period = dominant_period(image, *ANY_PERIOD) or REFERENCE_PERIOD
    if fingers := look(scale_for(period)) or look(1):
        return fingers
    raise CannotJudgeError(Cause.NO_FINGER, "no area of ridges is large enough to judge")


def ridge_period(finger: Region) -> float:
    """In the pixels of the whole image."""
    return finger.scale * finger.at_reference.derived(_period)


def _period(finger: Region) -> float:
    if clarity(finger) >= CLEAR:
        return ridge_band(finger).period
    return dominant_period(finger.image, *ANY_PERIOD) or REFERENCE_PERIOD


def _clarity(fingers: list[Region]) -> float:
    return max((clarity(finger.at_reference) for finger in fingers), default=0)


def _fingers(image: Grey) -> list[Region]:
    """Clutter is wiped off a copy, so that the fingers are then masked as if they were alone."""
    found = _contacts(image)
    wiped, fingers = _without(lambda regions: list(map(lettering, regions)), image, found)
    if fingers is not found and _clarity(fingers) < min(MIN_CLARITY, _clarity(found)):
        wiped, fingers = image, found  # it may be a poor print, for the guard to judge
    wiped, fingers = _without(partial(residue, image), wiped, fingers)
    if not fingers:
        raise CannotJudgeError(Cause.NO_FINGER, "it shows residue, and too little of a finger")
    if wiped is image:
        return fingers
    return [Region(image[each.box].copy(), each.mask, each.corner) for each in fingers]


def _contacts(image: Grey) -> list[Region]:
    return separated(image, cropped_to(image, finger_mask(image, FINGERTIP)))


def _without(
    find_clutter: Callable[[list[Region]], list[Mask]], image: Grey, regions: list[Region]
) -> tuple[Grey, list[Region]]:
    for _ in range(ROUNDS):
        clutter = find_clutter(regions)
        if not any(cells.any() for cells in clutter):
            break
        image = _wiped(image, regions, clutter)
        try:
            regions = _contacts(image)
        except CannotJudgeError:
            return image, []
    return image, regions


def _wiped(image: Grey, regions: list[Region], clutter: list[Mask]) -> Grey:
    unwanted, wanted = np.zeros((2, *image.shape), np.uint8)
    for region, cells in zip(regions, clutter, strict=True):
        pixels = in_pixels(cells, region)
        unwanted[region.box] |= pixels
        wanted[region.box] |= region.mask & ~pixels
    with_rim = cv2.dilate(unwanted, np.ones((2 * RIM + 1,) * 2, np.uint8))
    return np.where(with_rim > wanted, cv2.blur(image, (SMEAR, SMEAR)), image)
