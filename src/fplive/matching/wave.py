"""Reads the ridges as a wave: its direction, its phase, and how well it explains the print.

Arrays are whole numbers in float32, or angles as bytes; see `exact`.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.exact import (
    BYTE,
    HALF_PHASORS,
    STEPS,
    angles,
    blurred,
    enlarged,
    reduced,
    whole,
)
from fplive.matching.normalised import PERIOD, NormalisedImage

SWING = 48  # the mean size of the detail, once its contrast is even
# In pixels:
BACKGROUND_BLUR = 1.3
BAND_REACH, BAND_SPREAD = 3, 2.0  # of the band-pass kernel
ROUGH_STRIDES, FINE_STRIDES = (3,), (2, 4)  # along the ridges, for each round of smoothing
# In cells:
CONTRAST_BLUR = 0.8  # under a period, so that a blot does not mute the pale ridges beside it
ROUGH_FLOW_BLUR, FINE_FLOW_BLUR, WIDE_FLOW_BLUR = 3.0, 2.0, 6.0
QUALITY_BLUR = 3.0
SPECK = np.ones((5, 5), np.uint8)

FAINT = 0.1  # of the finger's mean contrast; fainter detail is not raised to the full swing
CLEAN_FIT = 0.9 * SWING**2  # the product of detail and wave on clean ridges
MIN_QUALITY = 0.2
WIDE_FLOW_WEIGHT = 3  # against a cell's own flow, where that has no coherence

NORMAL_X, NORMAL_Y = (
    (np.rint(16 * part) / 16).astype(np.float32) for part in (HALF_PHASORS.real, HALF_PHASORS.imag)
)


@dataclass(frozen=True)
class Wave:
    """All uint8. The phase grows along the normal, so it changes sign where the normal wraps."""

    normal: Array  # at each pixel, twice the angle of the direction across the ridges
    phase: Array  # at each pixel; 0 in a valley, and 128 on a ridge
    quality: Array  # at each cell, from 0 where there are no ridges to 255


def wraps(normal: Array, other: Array) -> Array:
    """Where two nearby normals point to opposite sides, so that their phases differ in sign."""
    return np.asarray(np.maximum(normal, other) - np.minimum(normal, other) > STEPS // 2)


def even_detail(normalised: NormalisedImage) -> Array:
    """The print without its background, at one contrast from its dry parts to its wet ones."""
    eighths = 8 * normalised.pixels
    detail = eighths - blurred(eighths, BACKGROUND_BLUR)
    contrast = blurred(reduced(np.abs(detail)), CONTRAST_BLUR)
    usual = cv2.mean(contrast, normalised.near_finger.astype(np.uint8))[0]
    floor = round(FAINT * usual) + 2
    detail *= SWING / enlarged(whole(np.sqrt(contrast * contrast + floor * floor)))
    return whole(detail.clip(-3 * SWING, 3 * SWING))


def read_wave(detail: Array, near_finger: Array) -> Wave:
    band = _band_passed(detail)
    # A rough smoothing clears away creases and grain, so that the flow can be read more finely.
    rough = _smoothed_along(band, _rough_flow(detail, near_finger), ROUGH_STRIDES)
    normal = _normals(*_tensor(rough, near_finger, FINE_FLOW_BLUR)[:2])
    ridges = _smoothed_along(band, normal, FINE_STRIDES)
    return Wave(normal, _phase(ridges, normal), _quality(ridges, detail, near_finger))


def _band_passed(detail: Array) -> Array:
    kernel, gain = _ring_kernel()
    # OpenCV may filter by Fourier transform, whose error the first rounding removes.
    return whole(whole(cv2.filter2D(detail, -1, kernel)) / gain)


@cache
def _ring_kernel() -> tuple[Array, int]:
    """The mean of Gabor filters in all directions, and its gain at the ridges' period."""
    y, x = np.mgrid[-BAND_REACH : BAND_REACH + 1, -BAND_REACH : BAND_REACH + 1]
    radius, frequency = np.hypot(x, y), 2 * np.pi / PERIOD
    bell = np.exp(-0.5 * (radius / BAND_SPREAD) ** 2)
    ring = bell * np.cos(frequency * radius[..., None] * HALF_PHASORS.real[::16]).mean(axis=-1)
    kernel = np.rint(64 * (ring - bell * ring.sum() / bell.sum()))
    kernel[BAND_REACH, BAND_REACH] -= kernel.sum()
    return kernel.astype(np.float32), round((kernel * np.cos(frequency * x)).sum())


def _rough_flow(detail: Array, near_finger: Array) -> Array:
    """Where blots or grain hide the ridges, the flow is filled in from the clear ridges around."""
    x, y, energy = _tensor(detail, near_finger, ROUGH_FLOW_BLUR)
    coherence = np.sqrt(x * x + y * y) / (energy + 1)
    doubt = WIDE_FLOW_WEIGHT * np.square(1 - coherence)
    x, y = whole(x * coherence), whole(y * coherence)
    return _normals(*(part + doubt * blurred(part, WIDE_FLOW_BLUR) for part in (x, y)))


def _tensor(ridges: Array, near_finger: Array, blur: float) -> list[Array]:
    """The structure tensor at each cell: the two parts of its doubled angle, and its energy."""
    dx, dy = _gradient(ridges)
    xx, yy = dx * dx, dy * dy
    parts = xx - yy, 2 * dx * dy, xx + yy
    return [blurred(_cell_means(part) * near_finger, blur) for part in parts]


def _normals(x: Array, y: Array) -> Array:
    stretch = BYTE / np.sqrt(x * x + y * y + 1e-3)
    return angles(enlarged(whole(x * stretch)), enlarged(whole(y * stretch)))


def _cell_means(products: Array) -> Array:
    return reduced(products / 16)


def _gradient(ridges: Array) -> tuple[Array, Array]:
    return (
        whole(cv2.Scharr(ridges, -1, 1, 0, scale=1 / 32)),
        whole(cv2.Scharr(ridges, -1, 0, 1, scale=1 / 32)),
    )


def _smoothed_along(ridges: Array, normal: Array, strides: tuple[int, ...]) -> Array:
    """Each round starts from the last one's result, so the smoothing bends with the ridges."""
    rows, columns = np.indices(ridges.shape, np.float32)
    for stride in strides:
        # Whole pixels match as well as interpolated ones, in a third of the time.
        step = np.rint(1j * stride * HALF_PHASORS).astype(np.complex64)
        right, down = cv2.LUT(normal, step.real), cv2.LUT(normal, step.imag)
        ahead = cv2.remap(ridges, columns + right, rows + down, cv2.INTER_NEAREST)
        behind = cv2.remap(ridges, columns - right, rows - down, cv2.INTER_NEAREST)
        ridges = whole(cv2.addWeighted(ahead + behind, 0.25, ridges, 0.5, 0))
    return ridges


def _phase(ridges: Array, normal: Array) -> Array:
    """The slope across a cosine is its sine, negated."""
    dx, dy = _gradient(ridges)
    return angles(ridges, dx * cv2.LUT(normal, -NORMAL_X) - dy * cv2.LUT(normal, NORMAL_Y))


def _quality(ridges: Array, detail: Array, near_finger: Array) -> Array:
    fit = blurred(_cell_means(ridges * detail), QUALITY_BLUR) * (16 / CLEAN_FIT) * near_finger
    ridged = cv2.morphologyEx((fit > MIN_QUALITY).view(np.uint8), cv2.MORPH_OPEN, SPECK)
    ridged[[0, -1]] = ridged[:, [0, -1]] = 0  # whatever lies outside reads the border
    return np.asarray(255 * fit.clip(0, 1) * ridged, np.uint8)
