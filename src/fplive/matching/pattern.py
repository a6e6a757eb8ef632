"""From an image to what the matcher keeps of it, unless it is no fingerprint."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array, Grey
from fplive.errors import CannotJudgeError, Cause
from fplive.matching.cells import Cells
from fplive.matching.exact import PHASORS
from fplive.matching.local_descriptors import LocalDescriptors, describe
from fplive.matching.minutiae import Minutiae, extract_minutiae
from fplive.matching.normalised import normalise
from fplive.matching.wave import even_detail, read_wave
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment
from fplive.ridges.tone import log_density


class Minutia(NamedTuple):
    """In the pixels of the original image."""

    row: float
    column: float
    direction: float  # radians, clockwise on screen from the right; to the side with a ridge more
    quality: float  # 0 to 1


@dataclass(frozen=True, eq=False)
class Pattern:
    """Biometric data: it holds the print's ridge pattern."""

    minutiae: Minutiae
    descriptors: LocalDescriptors
    cells: Cells
    origin: complex  # as the normalised image's
    pitch: float
    period: float
    density: float  # as `log_density` gives it

    @property
    def in_image(self) -> tuple[Minutia, ...]:
        return self.minutiae_at(np.arange(len(self.minutiae)))

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        parts = (self.minutiae, self.descriptors, self.cells)
        return sum(array.nbytes for part in parts for array in vars(part).values())

    def minutiae_at(self, indices: Array) -> tuple[Minutia, ...]:
        points = self.origin + self.pitch * self.minutiae.points[indices]
        directions = np.angle(self.minutiae.directions[indices])
        columns = (points.imag, points.real, directions, self.minutiae.quality[indices])
        return tuple(map(Minutia, *(column.tolist() for column in columns)))


def read_pattern(image: Grey, finger: Region | None = None) -> Pattern:
    """Raises `CannotJudgeError` where there is no print to match.

    It reads only `finger`, a region of `image`, and its rim; by default, the widest finger.
    """
    finger = finger or segment(image)[0]
    normalised = normalise(image, finger)
    detail = even_detail(normalised)
    wave = read_wave(detail, normalised.near_finger)
    minutiae = extract_minutiae(wave)
    require_print(Cells.of(wave), minutiae)
    cells = Cells.coarsened(wave)
    descriptors = describe(minutiae, cells)
    return Pattern(
        minutiae,
        descriptors,
        cells,
        normalised.origin,
        normalised.pitch,
        normalised.period,
        log_density(finger),
    )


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


def require_print(cells: Cells, minutiae: Minutiae) -> None:
    """Refuses a pattern that is no fingerprint, since two of them might well match each other."""
    needed = np.interp(np.count_nonzero(cells.quality), AT_CELLS, SURE_MINUTIAE)
    if len(minutiae) < MIN_MINUTIAE or minutiae.quality.sum() < needed:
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
    at = minutiae.points / 2
    inner = depths[at.imag.astype(np.intp), at.real.astype(np.intp)].round(1) > RIM
    if minutiae.quality[inner].sum() < SURE_INNER_MINUTIAE:
        raise CannotJudgeError(Cause.NO_FINGER, "it shows too few minutiae away from its edge")
