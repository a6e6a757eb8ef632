"""Local phase quantisation (Ghiani's thesis, 4.1.2)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fplive.arrays import Array, Floats, Grey
from fplive.descriptors.base import Descriptor, histogram
from fplive.descriptors.cells import flat_windows, packed
from fplive.ridges.region import Region

FREQUENCIES = ((1, 0), (0, 1), (1, 1), (-1, 1))  # x and y, in waves a window
CORRELATION = 0.9  # of neighbouring pixels, in the decorrelation's model
ZERO = 1e-8  # a smaller response is rounding noise; calling it zero gives flat patches one code
ROWS_AT_ONCE = 16


def lpq_codes(image: Grey, window: int, decorrelate: bool) -> Array:
    """Eight bits of local phase a pixel. The result lacks a border of `window // 2` pixels."""
    filters = _filters(window, decorrelate)[::-1].copy()
    windows = flat_windows(image, window)
    codes = np.empty(windows.shape[:2], np.uint8)
    for top in range(0, len(codes), ROWS_AT_ONCE):
        band = windows[top : top + ROWS_AT_ONCE].astype(float, order="C")
        responses = filters @ band.reshape(-1, window * window).T
        codes[top : top + ROWS_AT_ONCE] = packed(responses > ZERO).reshape(band.shape[:2])
    return codes


@cache
def _filters(window: int, decorrelate: bool) -> Floats:
    v, u = (axis.ravel() - window // 2 for axis in np.indices((window, window)))
    waves = [np.exp(2j * np.pi * (x * u + y * v) / window) for x, y in FREQUENCIES]
    filters = np.array([part for wave in waves for part in (wave.real, wave.imag)])
    if not decorrelate:
        return filters
    covariance = filters @ CORRELATION ** np.hypot(v - v[:, None], u - u[:, None]) @ filters.T
    split = np.diag(1 + np.arange(7, -1, -1) * 1e-6)  # parts the repeated eigenvalues
    axes = np.linalg.svd(split @ covariance @ split)[2]
    axes *= np.sign(axes[np.arange(8), np.abs(axes).argmax(axis=1)])[:, None]
    return np.asarray(axes @ filters)


@dataclass(frozen=True)
class Lpq(Descriptor):
    name = "lpq"
    length = 256

    window: int = 3
    decorrelate: bool = True

    def __post_init__(self) -> None:
        self.require(self.window in range(3, 16, 2), "window must be odd, from 3 to 15")

    def describe(self, region: Region) -> Floats:
        codes = lpq_codes(region.image, self.window, self.decorrelate)
        return histogram(codes, region.mask, self.length)[None]
