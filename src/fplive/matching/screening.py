"""Refuses patterns that are no fingerprint. Two of them might well match each other."""

import cv2
import numpy as np

from fplive.errors import CannotJudgeError, Cause
from fplive.matching.cells import Cells
from fplive.matching.exact import PHASORS
from fplive.matching.minutiae import Minutiae

MIN_MINUTIAE = 3
# Counted by their quality, and more for a larger area. Drawn rings have a few doubtful ones.
SURE_MINUTIAE, AT_CELLS = (1.4, 4.0), (1800, 5200)
# Stripes end at the rim of a drawn shape, which makes minutiae there and nowhere else.
RIM, SURE_INNER_MINUTIAE = 6.0, 1.0  # the first in cells
CLEAR_QUALITY = 0.4  # the filters find waves in noise too, but hardly ever such clear ones
MIN_CLEAR_SHARE = 0.08
# Coarse noise shows so few waves that it may reach that share by chance, but not this:
SHARP_QUALITY, MIN_SHARP_CELLS = 0.5, 20  # of every second cell
# The length of the mean doubled normal, which is 1 for straight parallel lines:
MAX_STRAIGHTNESS = 0.95  # over the whole print
MIN_SMOOTHNESS = 0.7  # within a few ridges
MAX_SQUARENESS = 0.86  # the same for the normal times four, which is 1 for a grid too
NEARBY = (9, 9)  # of every second cell


def require_print(cells: Cells, spirals: Minutiae) -> None:
    needed = np.interp(np.count_nonzero(cells.quality), AT_CELLS, SURE_MINUTIAE)
    if len(spirals) < MIN_MINUTIAE or spirals.quality.sum() < needed:
        raise CannotJudgeError(Cause.NO_FINGER, "it shows too few minutiae to match")
    quality = cells.quality[::2, ::2] / 255
    ridged, clear, sharp = (np.sum(quality > least) for least in (0, CLEAR_QUALITY, SHARP_QUALITY))
    if clear <= MIN_CLEAR_SHARE * ridged or sharp < MIN_SHARP_CELLS:
        raise CannotJudgeError(Cause.NO_FINGER, "its ridges are no clearer than noise")
    doubled = PHASORS.take(cells.normal[::2, ::2])
    flow = quality * doubled
    if abs(flow.sum()) > MAX_STRAIGHTNESS * quality.sum():
        raise CannotJudgeError(Cause.NO_FINGER, "it shows straight stripes")
    if abs((flow * doubled).sum()) > MAX_SQUARENESS * quality.sum():
        raise CannotJudgeError(Cause.NO_FINGER, "it shows straight stripes or a grid")
    nearby = cv2.blur(flow[..., None].view(float), NEARBY).view(complex)
    if np.abs(nearby).sum() < MIN_SMOOTHNESS * quality.sum():
        raise CannotJudgeError(Cause.NO_FINGER, "its lines do not flow as ridges do")
    depths = cv2.distanceTransform(cells.quality, cv2.DIST_L2, cv2.DIST_MASK_3)
    at = spirals.points / 2
    inner = depths[at.imag.astype(np.intp), at.real.astype(np.intp)].round(1) > RIM
    if spirals.quality[inner].sum() < SURE_INNER_MINUTIAE:
        raise CannotJudgeError(Cause.NO_FINGER, "it shows too few minutiae away from its edge")
