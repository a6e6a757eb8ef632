"""Rotation-invariant local phase quantisation: the thesis's "LPQ" (4.1.2)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fplive.arrays import Array, Floats, Grey, Ints, Mask
from fplive.descriptors.base import Descriptor, histogram, trimmed
from fplive.descriptors.cells import count_codes, packed
from fplive.descriptors.lpq import ZERO
from fplive.ridges.region import Region

ANGLES = 36
PROBE = 5  # the window that finds a pixel's orientation
WINDOW = 9
SUPPORT = 13  # holds the window at any angle
FREQUENCIES = ((1, -1), (1, 0), (1, 1), (0, 1))
TIE_UP = 1e-8  # an orientation midway between two angles takes the larger
FLOAT32_DOUBT = 0.05  # well above float32's error in a sum of 169 products
FLAT = 255  # the code of a patch of one grey, whose responses are all zero
PIXELS_AT_ONCE = 1024  # keeps the patches in the processor's cache
PROBES_AT_ONCE = 8192


def rilpq_codes(image: Grey, mask: Mask | None = None) -> Array:
    """LPQ with the filters turned to each pixel's orientation; 0 outside `mask`.

    The result lacks a border of 6 pixels.
    """
    shape = tuple(max(0, n - SUPPORT + 1) for n in image.shape)
    wanted = np.ones(shape, bool) if mask is None else trimmed(mask, shape)
    if not wanted.any():
        return np.zeros(shape, np.uint8)
    square = np.ones((SUPPORT, SUPPORT), np.uint8)
    varied = trimmed(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square), shape) > 0
    margin = (SUPPORT - PROBE) // 2
    angles = np.full((shape[0], image.shape[1]), ANGLES, np.uint8)  # ANGLES: nothing to filter
    found = _angle_indices(image[margin:-margin, margin:-margin])
    np.copyto(angles[:, : shape[1]], found, where=wanted & varied)
    order = np.argsort(angles, axis=None, kind="stable")
    ends = count_codes(angles, ANGLES).cumsum()
    patches, codes = _patches(image), np.full(angles.size, FLAT, np.uint8)
    for (reach, filters), pixels in zip(_filters(), np.split(order, ends), strict=False):
        # As single items, patches are gathered with one copy each.
        codes[pixels] = _codes(patches[:, reach].view(f"V{len(filters)}")[:, 0], pixels, filters)
    return np.asarray(codes.reshape(angles.shape)[:, : shape[1]] * wanted)


def _patches(image: Grey) -> Array:
    """For each pixel, the square that starts there, as one run of memory: column after column."""
    strips = sliding_window_view(image, SUPPORT, axis=0)
    flat = cv2.merge([strips[..., k] for k in range(SUPPORT)]).ravel()
    return sliding_window_view(flat, SUPPORT**2)[::SUPPORT]


def _codes(patches: Array, pixels: Ints, filters: Floats) -> Array:
    """Works in float32, and again in float64 wherever that could have changed a sign."""
    responses = _responses(patches, pixels, filters.astype(np.float32))
    # A pixel's eight flags, seen as one number, are not 0 if any of them is set.
    doubtful = np.flatnonzero((np.abs(responses) < FLOAT32_DOUBT).view(np.uint64) != 0)
    responses[doubtful] = _responses(patches, pixels[doubtful], filters)
    return np.packbits(responses >= -ZERO, bitorder="little")


def _responses(patches: Array, pixels: Ints, filters: Floats) -> Floats:
    responses = np.empty((len(pixels), 8), filters.dtype)
    for start in range(0, len(pixels), PIXELS_AT_ONCE):
        batch = slice(start, start + PIXELS_AT_ONCE)
        values = patches[pixels[batch]].view(np.uint8).astype(filters.dtype)
        np.matmul(values.reshape(-1, len(filters)), filters, out=responses[batch])
    return responses


def _angle_indices(image: Grey) -> Array:
    """Lacks a border of 2 pixels. As one long row, every neighbour is a plain slice."""
    height, width = image.shape
    pixels = image.astype(float).ravel()
    offsets = [v * width + u for v, u in np.ndindex(PROBE, PROBE)]
    count = len(pixels) - offsets[-1]
    signs = np.zeros((ANGLES // 2, (height - PROBE + 1) * width), bool)
    differences = np.empty((len(offsets) // 2, PROBES_AT_ONCE))
    for start in range(0, count, PROBES_AT_ONCE):
        size = min(PROBES_AT_ONCE, count - start)
        for row, near, far in zip(differences, offsets, reversed(offsets), strict=False):
            np.subtract(pixels[start + near :][:size], pixels[start + far :][:size], out=row[:size])
        np.greater_equal(
            _probes() @ differences[:, :size], -ZERO, out=signs[:, start : start + size]
        )
    return _angle_of_signs().take(packed(signs)).reshape(-1, width)[:, : width - PROBE + 1]


def _half_circle() -> Floats:
    return np.arange(ANGLES // 2) * 2 * np.pi / ANGLES


@cache
def _probes() -> Floats:
    """The first half of each probe; the second half is its negative."""
    v, u = (axis.ravel() - PROBE // 2 for axis in np.indices((PROBE, PROBE)))
    bell = np.exp(-(u**2 + v**2) / 8)
    phi = _half_circle()[:, None]
    waves = np.sin(2 * np.pi * (v * np.cos(phi) - u * np.sin(phi)) / PROBE)
    return np.asarray(-bell / bell.sum() * waves)[:, : PROBE * PROBE // 2].copy()


@cache
def _angle_of_signs() -> Array:
    """The angle index for each of the 2^18 patterns of the probes' signs."""
    total = np.zeros(1, complex)
    for direction in np.exp(1j * _half_circle()):
        total = (total[:, None] + [-direction, direction]).ravel()
    total[np.abs(total) < ZERO] = 1  # no orientation: angle 0
    return np.asarray(
        np.floor(np.angle(total) * ANGLES / (2 * np.pi) + 0.5 + TIE_UP) % ANGLES, np.uint8
    )


@cache
def _filters() -> list[tuple[slice, Floats]]:
    """For each angle, the run of a patch that its window reaches, and 8 weights for each pixel."""
    u, v = (axis.ravel() - SUPPORT // 2 for axis in np.indices((SUPPORT, SUPPORT)))
    theta = np.arange(ANGLES)[:, None] * 2 * np.pi / ANGLES
    p, q = v * np.cos(theta) - u * np.sin(theta), v * np.sin(theta) + u * np.cos(theta)
    kernels = [_wave(first, p) * _wave(second, q) for first, second in FREQUENCIES]
    turned = np.stack([part for kernel in kernels for part in (kernel.real, kernel.imag)], axis=-1)
    runs = (slice(first, -first) for first in turned.any(axis=2).argmax(axis=1))
    return [(run, filters[run]) for run, filters in zip(runs, turned, strict=True)]


def _wave(frequency: int, positions: Array) -> Array:
    """A wave across the window, linear between pixels, that fades out one pixel beyond it."""
    knots = np.arange(WINDOW + 2) - WINDOW // 2 - 1
    values = np.exp(-2j * np.pi * frequency * knots / WINDOW) * (np.abs(knots) <= WINDOW // 2)
    return np.asarray(np.interp(positions, knots, values))


@dataclass(frozen=True)
class RotationInvariantLpq(Descriptor):
    name = "rilpq"
    length = 256

    def describe(self, region: Region) -> Floats:
        return histogram(rilpq_codes(region.image, region.mask), region.mask, self.length)[None]
