"""The Weber local descriptor (Ghiani's thesis, 3.4.3)."""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey
from fplive.descriptors.base import Descriptor, histogram
from fplive.ridges.region import Region

GAIN = 3  # spreads small differences over more bins
OFFSET = 5  # grey levels, added to the centre so that black divides nothing by zero


def wld_codes(image: Grey, orientations: int, excitations: int) -> Array:
    """Each pixel's orientation bin times `excitations`, plus its excitation bin.

    The result lacks a border of one pixel.
    """
    pixels = image.astype(np.float32)
    centre = pixels[1:-1, 1:-1]
    differences = cv2.boxFilter(pixels, -1, (3, 3), normalize=False)[1:-1, 1:-1] - 9 * centre
    ratios = np.divide(GAIN * differences, centre + OFFSET, dtype=float)
    # Equal bins of the arctangent. Rounding keeps the edges at 0 and 1 exact on every platform.
    edges = np.tan(np.linspace(-np.pi / 2, np.pi / 2, excitations + 1)[1:-1]).round(9)
    excitation = np.searchsorted(edges, ratios, side="right")
    down, right = pixels[2:, 1:-1] - pixels[:-2, 1:-1], pixels[1:-1, 2:] - pixels[1:-1, :-2]
    steps = np.arctan2(down, right, dtype=float) * (orientations / 2 / np.pi)
    orientation = np.rint(steps.round(9)).astype(int) % orientations
    return np.asarray(orientation * excitations + excitation, np.uint16)


@dataclass(frozen=True)
class Wld(Descriptor):
    name = "wld"

    orientations: int = 8
    excitations: int = 120

    def __post_init__(self) -> None:
        self.require(1 <= self.orientations <= 36, "orientations must be from 1 to 36")
        self.require(2 <= self.excitations <= 240, "excitations must be from 2 to 240")

    @property
    def length(self) -> int:
        return self.orientations * self.excitations

    def describe(self, region: Region) -> Floats:
        codes = wld_codes(region.image, self.orientations, self.excitations)
        return histogram(codes, region.mask, self.length)[None]
