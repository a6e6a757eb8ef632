"""Marasco and Sansone's perspiration and morphology features, as the thesis lists them (3.4.2)."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.measures import NOISE, Measures, entropy, mean_or_zero, ridge_windows
from fplive.ridges.region import Region

ALONG, ACROSS = 32, 9  # pixels at the reference ridge period: a window holds one ridge
PORE_CYCLES = np.arange(2, 9)  # in a window, so pores lie 16 to 4 pixels apart
MEDIAN_OF_NOISE = 0.6745  # of the absolute value of a standard normal variable
# Each ratio counts the pixels in one range of grey levels against those in another.
LIGHT, DARK = np.s_[150:254], np.s_[1:150]
WHITE, NOT_WHITE = np.s_[246:], np.s_[1:246]


@dataclass(frozen=True)
class Pmbf(Measures):
    name = "pmbf"
    names = (
        *("pore spacing", "residual noise", "energy", "entropy", "median", "variance"),
        *("skewness", "kurtosis", "variation", "light ratio", "white ratio"),
    )

    def measure(self, region: Region) -> dict[str, float]:
        return {
            "pore spacing": _pore_spacing(ridge_windows(region, ALONG, ACROSS).pixels),
            "residual noise": _residual_noise(region),
            **grey_statistics(region.image[region.mask]),
        }


def grey_statistics(greys: Array) -> dict[str, float]:
    counts = np.bincount(greys, minlength=256)
    shares, mean = counts / len(greys), greys.mean()
    variance, third, fourth = (shares @ (np.arange(256) - mean) ** power for power in (2, 3, 4))
    return {
        "energy": shares @ shares,
        "entropy": entropy(counts),
        "median": float(np.median(greys)),
        "variance": variance,
        "skewness": third / variance**1.5 if variance else 0,
        "kurtosis": fourth / variance**2 if variance else 0,
        "variation": variance**0.5 / mean if mean else 0,
        "light ratio": counts[LIGHT].sum() / max(1, counts[DARK].sum()),
        "white ratio": counts[WHITE].sum() / max(1, counts[NOT_WHITE].sum()),
    }


def _pore_spacing(windows: Floats) -> float:
    """The mean, over the windows, of the strongest period along the middle of the ridge."""
    darkest = windows.mean(axis=1).argmin(axis=1)
    signals = windows[np.arange(len(windows)), :, darkest]
    tapered = (signals - signals.mean(axis=1, keepdims=True)) * np.hanning(ALONG)
    strengths = np.abs(np.fft.rfft(tapered))[:, PORE_CYCLES]
    varying = strengths[strengths.max(axis=1) > NOISE]
    return mean_or_zero(ALONG / PORE_CYCLES[varying.argmax(axis=1)])


def _residual_noise(region: Region) -> float:
    """The deviation of what soft thresholding removes from one level of Haar wavelets."""
    corners = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]
    inside = np.all([region.mask[corner] for corner in corners], axis=0)
    a, b, c, d = (region.image[corner][inside].astype(float) for corner in corners)
    details = np.abs([a + b - c - d, a - b + c - d, a - b - c + d]) / 2
    # The universal threshold, from the noise of the diagonal details.
    threshold = np.median(details[2]) / MEDIAN_OF_NOISE * np.sqrt(2 * np.log(len(a)))
    return float(np.sqrt(np.square(np.minimum(details, threshold)).sum() / (4 * len(a))))
