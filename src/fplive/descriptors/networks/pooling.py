"""Descriptors that pool a network's responses over the finger."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import ROBUST, WHOLE, Descriptor, sectors_of, wedges
from fplive.descriptors.networks.weights import credit_in
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.region import Region
from fplive.ridges.tone import log_toned

MIN_DEVIATION = 1.0  # grey levels; keeps a flat image from being stretched into noise
WHITE = 1.0  # of plain greys

REHEARSAL_SIDE = 32  # pixels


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


@dataclass(frozen=True)
class PooledNetwork(Descriptor):
    """The network runs once for the whole finger and all its parts."""

    is_histogram = False
    preset = f"{ROBUST}:weight=30"
    notice: ClassVar[str]  # the bank that holds the weights' origin and licence

    log: bool = True  # read the greys' logarithm, so that the tone curve does not matter

    def __getstate__(self) -> dict[str, object]:
        """Without the opened graph, which would send the weights a second time."""
        return {name: value for name, value in vars(self).items() if name != "graph"}

    @property
    def credit(self) -> str:
        return credit_in(self.filters[self.notice])

    @abstractmethod
    def respond(self, picture: Picture) -> tuple[Floats, Mask]:
        """The responses, (places, channels), and those places on a grid over the picture."""

    def seen(self, region: Region) -> Region:
        """The pixels that the network reads: those at the reference ridge period."""
        if region.scale == 1:
            return region
        # The reference keeps the whole finger's mask, even when the region is a part of it.
        whole = region.at_reference
        mask = region.mask.astype(np.float32)
        cover = cv2.resize(mask, whole.mask.shape[::-1], interpolation=cv2.INTER_AREA)
        return Region(whole.image, whole.mask & (cover >= 0.5))

    def toned(self, region: Region) -> Region:
        seen = self.seen(region)
        return log_toned(seen) if self.log else seen

    @property
    def standardises(self) -> bool:
        return True

    def rehearse(self) -> None:
        """Raises if the runtime is missing, or if the graph is not one that it can pool."""
        stripes = np.indices((REHEARSAL_SIDE,) * 2, np.uint8).sum(axis=0, dtype=np.uint8) % 9 * 25
        row = self.describe(Region.whole(stripes))
        if row.shape != (1, self.length) or not np.isfinite(row).all():
            raise ValueError(f"{self.name}'s network does not give {self.length} finite values")

    def joined(self, means: Floats, deviations: Floats) -> Floats:
        return np.hstack([means, deviations])

    def describe(self, region: Region) -> Floats:
        return self.pooled(region, WHOLE)

    def describe_wedges(self, region: Region, width: int) -> Floats:
        return self.pooled(region, wedges(width))

    def pooled(self, region: Region, parts: Array) -> Floats:
        """A row for each of `parts`, (parts, SECTORS), which is 1 for the sectors that it holds."""
        responses, sectors = region.derived(_responses, self, self.banks)
        shares = parts[:, sectors].astype(float)
        shares[~shares.any(axis=1)] = 1  # a part too small to hold a place stands for the whole
        shares /= shares.sum(axis=1, keepdims=True)
        means, squares = shares @ responses, shares @ np.square(responses)
        return self.joined(means, np.sqrt((squares - means**2).clip(0)))


def _responses(region: Region, network: PooledNetwork, _: Banks) -> tuple[Floats, Array]:
    """Descriptors with other weights are equal, so their banks are part of the key."""
    picture = Picture.of(network.toned(region), network.standardises)
    responses, places = network.respond(picture)
    return responses.astype(float), picture.sectors(places)
