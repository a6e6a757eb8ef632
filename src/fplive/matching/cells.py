"""The wave as a template keeps it: three bytes a cell, which can be read at any point."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fplive.arrays import Array
from fplive.matching.exact import HALF_PHASORS, STEPS
from fplive.matching.normalised import PERIOD
from fplive.matching.wave import Wave

NOISE_QUALITY, FULL_QUALITY = 0.2, 0.8  # between them, the ridges' weight rises from 0 to 1
WEIGHTS = np.interp(np.arange(256) / 255, (NOISE_QUALITY, FULL_QUALITY), (0, 1))
OFF_THE_TIE = 1e-6  # keeps a point that lies midway between two cells from depending on rounding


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

    def weight_at(self, points: Array) -> Array:
        return WEIGHTS.take(self.quality.take(self._nearest(points)[0]))

    def read(self, points: Array) -> RidgeSamples:
        cell, offset = self._nearest(points)
        normal = HALF_PHASORS.take(self.normal.take(cell))
        across = (offset * normal.conj()).real
        phase = self.phase.take(cell) + np.rint(across * (STEPS / PERIOD)).astype(np.intp)
        return RidgeSamples(WEIGHTS.take(self.quality.take(cell)), normal, phase)

    def _nearest(self, points: Array) -> tuple[Array, Array]:
        """The flat index of each point's cell, and the way from that cell to the point."""
        height, width = self.quality.shape
        nearest = np.rint(points.view(float) * 0.5 + OFF_THE_TIE).view(complex)
        rows = np.minimum(np.maximum(nearest.imag, 0), height - 1)
        columns = np.minimum(np.maximum(nearest.real, 0), width - 1)
        return (rows * width + columns).astype(np.intp), points - 2 * nearest
