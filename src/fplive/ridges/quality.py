"""How good a capture is, and what the person at the scanner can do about a poor one."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from fplive.arrays import Grey
from fplive.ridges.clutter import clarity
from fplive.ridges.mask import finger_mask
from fplive.ridges.region import CELL, Region

MIN_ENROLMENT_QUALITY = 30  # below it, a print is too poor to enrol
FULL_AREA = 200 * 200  # pixels at the reference ridge period
FULL_CLARITY = 0.5


class Advice(StrEnum):
    """What to tell the person at the scanner. It has no say in any score.

    >>> print(Advice.PRESS_HARDER)
    press harder
    """

    PRESS_HARDER = "press harder"
    DRY_THE_FINGER = "dry the finger"
    HOLD_STILL = "hold still"
    COVER_MORE = "cover more of the glass"
    CLEAN_THE_GLASS = "clean the glass"


class Assessment(NamedTuple):
    quality: int  # 0 to 100
    advice: Advice | None  # None for a good capture


def assess(image: Grey, fingers: Sequence[Region]) -> Assessment:
    """`fingers` are all that were found in `image`, and may be none. The best one counts."""
    found = [each.at_reference for each in fingers if each.at_reference.cells[0].size]
    if not found:
        ridged = np.count_nonzero(finger_mask(image))
        return Assessment(0, Advice.CLEAN_THE_GLASS if ridged > 48 * 48 else Advice.COVER_MORE)
    return max(map(_of_finger, found), key=lambda each: each.quality)


def _of_finger(finger: Region) -> Assessment:
    area = min(len(finger.cells[0]) * CELL**2 / FULL_AREA, 1)
    clear = min(clarity(finger) / FULL_CLARITY, 1)
    quality = round(100 * area * clear)
    if quality >= MIN_ENROLMENT_QUALITY:
        return Assessment(quality, None)
    return Assessment(quality, Advice.COVER_MORE if area < clear else Advice.PRESS_HARDER)
