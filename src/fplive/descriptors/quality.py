"""Ten measures of a print's quality, after the idea of Galbally and others (thesis, 3.4.2).

They are not checked against that paper's definitions, so they do not bear its name, QRF.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.measures import (
    NOISE,
    Measures,
    Windows,
    entropy,
    mean_or_zero,
    ridge_windows,
)
from fplive.ridges.region import Region

ALONG, ACROSS = 16, 32  # a window, in pixels at the reference ridge period
RINGS = np.linspace(0.06, 0.5, 16)  # the edges of 15 bands, in cycles for each such pixel
ABRUPT = np.pi / 8  # between neighbouring windows
MIN_AMPLITUDE = 8  # grey levels; below it a window has no ridges to speak of
CHANCE = 0.5  # the clarity of such a window


@dataclass(frozen=True)
class Quality(Measures):
    name = "quality"
    names = (
        *("certainty", "ring entropy", "bending", "breaks", "mean", "deviation"),
        *("clarity where ridged", "clarity", "amplitude", "roughness"),
    )

    def measure(self, region: Region) -> dict[str, float]:
        windows = ridge_windows(region, ALONG, ACROSS)
        greys, bends = region.image[region.mask], _bends(windows)
        profiles = windows.pixels.mean(axis=1, keepdims=True)
        amplitudes = np.sqrt(2 * profiles.var(axis=(1, 2)))  # of a sine wave with that variance
        ridged = amplitudes >= MIN_AMPLITUDE
        clarities = _clarities(windows.pixels[ridged])
        return {
            "certainty": _certainties(windows.pixels).mean(),
            "ring entropy": _ring_entropy(region),
            "bending": mean_or_zero(bends),
            "breaks": mean_or_zero(bends > ABRUPT),
            "mean": greys.mean(),
            "deviation": greys.std(),
            "clarity where ridged": clarities.mean() if ridged.any() else CHANCE,
            "clarity": CHANCE + (clarities - CHANCE).sum() / len(ridged),
            "amplitude": amplitudes.mean(),
            "roughness": (windows.pixels - profiles).std(axis=(1, 2)).mean(),
        }


def _certainties(pixels: Floats) -> Floats:
    """One less the ratio of the gradients' two eigenvalues: 1 for parallel ridges."""
    dy, dx = np.gradient(pixels, axis=(1, 2))
    xx, yy, xy = ((a * b).mean(axis=(1, 2)) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    gap = np.hypot(xx - yy, 2 * xy)
    return np.asarray(2 * gap / (xx + yy + gap + NOISE))


def _ring_entropy(region: Region) -> float:
    """Low where the spectrum's energy lies in few rings, as that of clean ridges does."""
    detail = (region.image - region.image[region.mask].mean()) * region.mask
    height, width = map(cv2.getOptimalDFTSize, detail.shape)
    power = np.abs(np.fft.rfft2(detail, (height, width))) ** 2
    power[:, 1:] *= 2  # these also stand for the half that a real transform leaves out
    frequencies = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    return entropy(np.histogram(frequencies * region.scale, RINGS, weights=power)[0])


def _bends(windows: Windows) -> Floats:
    """The angle between the ridges of each two windows that share a side."""
    normals = np.where(windows.places, windows.normals, np.nan)
    steps = np.abs(np.concatenate([np.diff(normals, axis=axis).ravel() for axis in (0, 1)]))
    steps = steps[np.isfinite(steps)]
    return np.asarray(np.minimum(steps, np.pi - steps))


def _clarities(pixels: Floats) -> Floats:
    """The local clarity score: how well a line through the profile parts ridges from valleys."""
    profiles, x = pixels.mean(axis=1), np.arange(ACROSS) - (ACROSS - 1) / 2
    lines = profiles.mean(axis=1, keepdims=True) + np.outer(profiles @ x / (x @ x), x)
    ridges, dark = profiles < lines, (pixels < lines[:, None]).mean(axis=1)
    right = (
        (shares * columns).sum(axis=1) / columns.sum(axis=1).clip(1)
        for shares, columns in ((dark, ridges), (1 - dark, ~ridges))
    )
    return np.asarray(sum(right) / 2)
