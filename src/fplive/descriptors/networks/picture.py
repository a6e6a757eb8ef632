"""A finger as a network sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.descriptors.base import sectors_of
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.region import Region

MIN_DEVIATION = 1.0  # grey levels; keeps a flat image from being stretched into noise
WHITE = 1.0  # of plain greys


@dataclass(frozen=True)
class Pose:
    """One of the eight quarter turns and mirrors, none of which resamples a pixel."""

    down: int  # the step along each axis: 1, or -1 to reverse it
    across: int
    transposed: bool

    @classmethod
    def of(cls, mask: Mask) -> "Pose":
        """Points the outline's skew one way, so that all eight give the network one picture."""
        moments = cv2.moments(mask.view(np.uint8))
        down, across = (
            round((moments[cube] + moments[mixed]) / moments["m00"], 3)
            for cube, mixed in (("mu03", "mu21"), ("mu30", "mu12"))
        )
        return cls(-1 if down < 0 else 1, -1 if across < 0 else 1, abs(across) > abs(down))

    def apply(self, plane: Array) -> Array:
        mirrored = plane[:: self.down, :: self.across]
        return mirrored.T if self.transposed else mirrored

    def undo(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """Where these places lay before `apply`, but for a shift."""
        down, across = (columns, rows) if self.transposed else (rows, columns)
        return down * self.down, across * self.across


@dataclass(frozen=True)
class Picture:
    """The finger's box in its canonical pose, with one value for all the glass."""

    pixels: Floats
    mask: Mask
    pose: Pose

    @classmethod
    def of(cls, region: Region, standard: bool = True) -> "Picture":
        """Standardised greys on zero, or else plain ones, from 0 to 1, on white."""
        left, top, width, height = cv2.boundingRect(region.mask.view(np.uint8))
        if not width:
            raise CannotJudgeError(Cause.NO_FINGER, "the region holds no pixel to describe")
        box = np.s_[top : top + height, left : left + width]
        mask, pixels = region.mask[box], region.image[box].astype(np.float32)
        greys = _standardised(pixels, mask) if standard else np.where(mask, pixels / 255, WHITE)
        pose = Pose.of(mask)
        return cls(pose.apply(greys), pose.apply(mask), pose)

    def sectors(self, places: Mask) -> Array:
        """The sector of each place on a grid over it. Sectors are cut in the image's own pose."""
        return sectors_of(*self.pose.undo(*np.nonzero(places)))


def _standardised(pixels: Floats, mask: Mask) -> Floats:
    mean, deviation = (each.item() for each in cv2.meanStdDev(pixels, mask=mask.view(np.uint8)))
    # Zero is also a network's padding, so the glass looks like the outside of a picture.
    return np.asarray((pixels - mean) / max(deviation, MIN_DEVIATION) * mask)
