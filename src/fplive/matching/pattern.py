"""From an image to what the matcher keeps of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array, Grey
from fplive.matching.cells import Cells
from fplive.matching.local_descriptors import LocalDescriptors, describe
from fplive.matching.minutiae import Minutiae, extract_minutiae
from fplive.matching.normalised import normalise
from fplive.matching.screening import require_print
from fplive.matching.wave import even_detail, read_wave
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment
from fplive.ridges.tone import log_density


class Minutia(NamedTuple):
    """In the pixels of the original image."""

    row: float
    column: float
    direction: float  # radians, clockwise on screen from the right; to the side with a ridge more
    quality: float  # 0 to 1


@dataclass(frozen=True, eq=False)
class Pattern:
    """Biometric data: it holds the print's ridge pattern."""

    spirals: Minutiae
    descriptors: LocalDescriptors
    cells: Cells
    origin: complex  # as the normalised image's
    pitch: float
    period: float
    density: float  # as `log_density` gives it

    @property
    def minutiae(self) -> tuple[Minutia, ...]:
        return self.minutiae_at(np.arange(len(self.spirals)))

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        parts = (self.spirals, self.descriptors, self.cells)
        return sum(array.nbytes for part in parts for array in vars(part).values())

    def minutiae_at(self, indices: Array) -> tuple[Minutia, ...]:
        points = self.origin + self.pitch * self.spirals.points[indices]
        directions = np.angle(self.spirals.directions[indices])
        columns = (points.imag, points.real, directions, self.spirals.quality[indices])
        return tuple(map(Minutia, *(column.tolist() for column in columns)))


def read_pattern(image: Grey, finger: Region | None = None) -> Pattern:
    """Raises `CannotJudgeError` where there is no print to match.

    It reads only `finger`, a region of `image`, and its rim; by default, the widest finger.
    """
    finger = finger or segment(image)[0]
    normalised = normalise(image, finger)
    detail = even_detail(normalised)
    wave = read_wave(detail, normalised.near_finger)
    spirals = extract_minutiae(wave)
    require_print(Cells.of(wave), spirals)
    cells = Cells.coarsened(wave)
    descriptors = describe(spirals, cells)
    return Pattern(
        spirals,
        descriptors,
        cells,
        normalised.origin,
        normalised.pitch,
        normalised.period,
        log_density(finger),
    )
