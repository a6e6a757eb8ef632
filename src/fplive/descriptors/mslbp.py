"""The two multi-scale local binary patterns of Jia and others (Ghiani's thesis, 3.4.3)."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey
from fplive.descriptors.base import Descriptor, histogram, trimmed
from fplive.descriptors.cells import packed
from fplive.ridges.region import Region

NEIGHBOURS = 8
LABELS = 59  # one for each uniform pattern, and one for all the others
# No scale reads further from its centre than a region's context.
WIDENING = ((1, 0), (2, 1), (3, 1), (4, 2), (5, 3))  # radius, and the reach of its filter
FIXED_RADIUS = 1
REACHES = (0, 1, 2, 4, 7)


def smoothed(image: Grey, reach: int) -> Floats:
    """By a binomial filter: a Gaussian of variance `reach / 2`, whose sums are exact."""
    kernel = np.array([math.comb(2 * reach, k) for k in range(2 * reach + 1)]) / 4**reach
    return np.asarray(cv2.sepFilter2D(image.astype(float), -1, kernel, kernel))


def uniform_labels(centres: Array, neighbours: Array, radius: int) -> Array:
    """Compares `centres` with a circle in `neighbours`. The result lacks a border of `radius`."""
    height, width = (max(0, side - 2 * radius) for side in centres.shape)
    inner = trimmed(centres, (height, width))
    bits = []
    for angle in np.arange(NEIGHBOURS) * 2 * np.pi / NEIGHBOURS:
        top, left = radius - round(radius * np.sin(angle)), radius + round(radius * np.cos(angle))
        bits.append(neighbours[top : top + height, left : left + width] >= inner)
    return np.asarray(_label_of_code()[packed(np.array(bits))])


@cache
def _label_of_code() -> Array:
    codes = np.arange(1 << NEIGHBOURS, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    return np.where(uniform, uniform.cumsum() - 1, LABELS - 1).astype(np.uint8)


@dataclass(frozen=True)
class _Mslbp(Descriptor):
    @abstractmethod
    def labels(self, image: Grey) -> list[Array]:
        """For each scale."""

    def describe(self, region: Region) -> Floats:
        scales = self.labels(region.image)
        return np.concatenate([histogram(each, region.mask, LABELS) for each in scales])[None]


@dataclass(frozen=True)
class Mslbp1(_Mslbp):
    """Ever wider circles, whose neighbours are averages over ever wider areas."""

    name = "mslbp1"
    length = LABELS * len(WIDENING)

    def labels(self, image: Grey) -> list[Array]:
        return [uniform_labels(image, smoothed(image, reach), radius) for radius, reach in WIDENING]


@dataclass(frozen=True)
class Mslbp2(_Mslbp):
    """One circle, on ever smoother images."""

    name = "mslbp2"
    length = LABELS * len(REACHES)

    def labels(self, image: Grey) -> list[Array]:
        images = (smoothed(image, reach) for reach in REACHES)
        return [uniform_labels(each, each, FIXED_RADIUS) for each in images]
