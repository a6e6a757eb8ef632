"""The wave as a template keeps it: three bytes a cell, which can be read at any point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.exact import HALF_PHASORS, STEPS
from fplive.matching.normalised import PERIOD
from fplive.matching.wave import Wave, wraps

NOISE_QUALITY, FULL_QUALITY = 0.2, 0.8  # between them, the ridges' weight rises from 0 to 1
WEIGHTS = np.interp(np.arange(256) / 255, (NOISE_QUALITY, FULL_QUALITY), (0, 1))
OFF_THE_TIE = 1e-6  # keeps a point that lies midway between two cells from depending on rounding
# What a template rounds to: 16 levels of quality, 64 normals and 32 phases. With 16 phases,
# genuine pairs score clearly lower.
QUALITY_STEP, NORMAL_STEP, PHASE_STEP = 17, 4, 8


class RidgeSamples(NamedTuple):
    """The ridges at some points."""

    weight: Array  # 0 to 1
    normal: Array  # complex and of length 1
    phase: Array  # whole steps of an angle, which grow along that normal


@dataclass(frozen=True)
class Cells:
    """Each holds the wave at its first pixel."""

    quality: Array
    normal: Array
    phase: Array

    @classmethod
    def of(cls, wave: Wave) -> Self:
        return cls(wave.quality, wave.normal[::2, ::2].copy(), wave.phase[::2, ::2].copy())

    @classmethod
    def coarsened(cls, wave: Wave) -> Self:
        """No more than matching needs, so that the cells can be stored in a few kilobytes.

        Quality and normal change slowly, so a block of two by two cells shares them. Where the
        ridges have no weight, all is 0.
        """
        rows = wave.quality[::2].astype(np.uint16) + wave.quality[1::2]
        levels = (rows[:, ::2] + rows[:, 1::2] + 2 * QUALITY_STEP) // (4 * QUALITY_STEP)
        quality = levels.astype(np.uint8) * QUALITY_STEP
        ridged = quality > 255 * NOISE_QUALITY
        normal = _rounded(wave.normal[1::4, 1::4], NORMAL_STEP)
        cells = cls.of_blocks(quality * ridged, normal * ridged)
        sides = 1 - 2 * wraps(cells.normal, wave.normal[::2, ::2]).view(np.uint8)  # 255 is -1
        cells.phase[:] = _rounded(sides * wave.phase[::2, ::2], PHASE_STEP) * (cells.quality > 0)
        return cells

    @classmethod
    def of_blocks(cls, quality: Array, normal: Array) -> Self:
        """From a value for each two by two cells. The phase is left to fill in."""
        quality, normal = (
            cv2.resize(blocks, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
            for blocks in (quality, normal)
        )
        quality[[0, -1]] = quality[:, [0, -1]] = 0  # whatever lies outside reads the border
        return cls(quality, normal, np.zeros_like(quality))

    def read(self, points: Array) -> RidgeSamples:
        cell, offset = _nearest(points, *self.quality.shape)
        normal = HALF_PHASORS.take(self.normal.take(cell))
        across = (offset * normal.conj()).real
        phase = self.phase.take(cell) + np.rint(across * (STEPS / PERIOD)).astype(np.intp)
        return RidgeSamples(WEIGHTS.take(self.quality.take(cell)), normal, phase)


def weights_at(prints: Sequence[Cells], points: Array) -> Array:
    """The ridges' weight at a row of points for each print."""
    places, _ = _nearest(points, *np.array([each.quality.shape for each in prints]).T[..., None])
    return WEIGHTS.take([each.quality.take(row) for each, row in zip(prints, places, strict=True)])


def _nearest(points: Array, height: Array | int, width: Array | int) -> tuple[Array, Array]:
    """The flat index of each point's cell, and the way from that cell to the point."""
    nearest = np.rint(points.view(float) * 0.5 + OFF_THE_TIE).view(complex)
    rows = np.minimum(np.maximum(nearest.imag, 0), height - 1)
    columns = np.minimum(np.maximum(nearest.real, 0), width - 1)
    return (rows * width + columns).astype(np.intp), points - 2 * nearest


def _rounded(angles: Array, step: int) -> Array:
    return np.asarray((angles + step // 2) & (STEPS - step))
