"""Rotation-invariant uniform local binary patterns at three scales (Ghiani's thesis, 4.1.1)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fplive.arrays import Array, Floats, Grey
from fplive.descriptors.base import Descriptor, histogram
from fplive.ridges.region import Region

SCALES = ((8, 1), (16, 2), (24, 3))  # neighbours, radius
UNIT = 1_000_000  # the reference rounds its bilinear weights to six decimals
TIE = 50  # and its samples to four, so a sample this close below the centre is a tie
PIXELS_AT_ONCE = 1 << 15  # keeps the 32-bit sums in the processor's cache

Taps = tuple[tuple[int, int, int], ...]  # row offset, column offset, weight


def lbp_labels(image: Grey, neighbours: int, radius: int) -> Array:
    """Each pixel's count of neighbours at least as bright, or `neighbours + 1` if not uniform.

    The result lacks a border of `radius` pixels.
    """
    height, width = image.shape
    # As one long row, every neighbour is a plain slice. What wraps around is cut off at the end.
    pixels = image.ravel().astype(np.int32)
    first = radius * (width + 1)
    labels = np.zeros(max(0, height - 2 * radius) * width, np.uint8)
    for start in range(first, pixels.size - first, PIXELS_AT_ONCE):
        stop = min(start + PIXELS_AT_ONCE, pixels.size - first)
        bits = _bits(
            pixels[start - first : stop + first], width, _circle(neighbours, radius), first
        )
        ones = np.add.reduce(bits, dtype=np.uint8)
        # A uniform circle changes at most twice, whether or not the closing step is counted.
        uneven = np.add.reduce(bits[1:] ^ bits[:-1], dtype=np.uint8) > 2
        labels[start - first : stop - first] = np.maximum(ones, uneven * np.uint8(neighbours + 1))
    return labels.reshape(-1, width)[:, : max(0, width - 2 * radius)]


def _bits(pixels: Array, width: int, circle: tuple[Taps, ...], margin: int) -> Array:
    count = len(pixels) - 2 * margin
    least = pixels[margin:-margin] * UNIT - TIE
    # By symmetry, most weights serve several neighbours.
    weighted = {weight: pixels * weight for weight in {t[2] for taps in circle for t in taps}}
    bits, total = np.empty((len(circle), count), bool), np.empty(count, np.int32)
    for bit, taps in zip(bits, circle, strict=True):
        sample, *others = (weighted[w][margin + v * width + u :][:count] for v, u, w in taps)
        for other in others:
            sample = np.add(sample, other, out=total)
        np.greater_equal(sample, least, out=bit)
    return bits.view(np.uint8)


@cache
def _circle(neighbours: int, radius: int) -> tuple[Taps, ...]:
    angles = (2 * math.pi * step / neighbours for step in range(neighbours))
    return tuple(_taps(-radius * math.sin(angle), radius * math.cos(angle)) for angle in angles)


def _taps(v: float, u: float) -> Taps:
    if math.hypot(v - round(v), u - round(u)) < 1e-6:
        return ((round(v), round(u), UNIT),)
    top, left = math.floor(v), math.floor(u)
    s, t = v - top, u - left
    a, b, c = (round(UNIT * weight) for weight in ((1 - s) * (1 - t), (1 - s) * t, s * (1 - t)))
    return (
        (top, left, a),
        (top, left + 1, b),
        (top + 1, left, c),
        (top + 1, left + 1, UNIT - a - b - c),
    )


@dataclass(frozen=True)
class Lbp(Descriptor):
    name = "lbp"
    length = sum(neighbours + 2 for neighbours, _ in SCALES)

    def describe(self, region: Region) -> Floats:
        histograms = [
            histogram(lbp_labels(region.image, neighbours, radius), region.mask, neighbours + 2)
            for neighbours, radius in SCALES
        ]
        return np.concatenate(histograms)[None]
