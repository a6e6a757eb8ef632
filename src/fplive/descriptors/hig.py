"""Histograms of invariant gradients (Gottschlich, Marasco, Yang and Cukic, 2014)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from fplive.arrays import Array, Floats
from fplive.descriptors.base import Descriptor
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.minutiae import find_minutiae, pixel_directions
from fplive.ridges.region import Region

EPSILON = 1e-10
HYSTERESIS_CLIP = 0.2  # Dalal and Triggs's value
LONGEST_GRADIENT = 255 * 20**0.5  # that Sobel's kernels can give


def _l1(rows: Floats) -> Floats:
    return np.asarray(rows / (rows.sum(axis=1, keepdims=True) + EPSILON))


def _l2(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + EPSILON))


NORMS: dict[str, Callable[[Floats], Floats]] = {
    "l1": _l1,
    "l1-sqrt": lambda rows: np.sqrt(_l1(rows)),
    "l2": _l2,
    "l2-hys": lambda rows: _l2(np.minimum(_l2(rows), HYSTERESIS_CLIP)),
}


def _gradient_planes(region: Region) -> tuple[Array, Array, Array]:
    """Sobel's x and y gradients, zero outside the mask, and the ridges' direction."""
    dx = cv2.Sobel(region.image, cv2.CV_32F, 1, 0) * region.mask
    dy = cv2.Sobel(region.image, cv2.CV_32F, 0, 1) * region.mask
    return dx, dy, region.derived(pixel_directions)


@dataclass(frozen=True)
class _Hig(Descriptor):
    votes = True

    bins: int = 180
    signed: bool = False
    norm: str = "l2"

    def __post_init__(self) -> None:
        self.require(2 <= self.bins <= 720, "bins must be from 2 to 720")
        self.require(self.norm in NORMS, f"norm must be one of {', '.join(NORMS)}")

    @property
    def length(self) -> int:
        return self.bins

    def _histograms(self, dx: Array, dy: Array, ridges: Array) -> Floats:
        """One row for each neighbourhood; the arguments are (neighbourhoods, pixels)."""
        circle = 2 * np.pi if self.signed else np.pi
        angles = (np.arctan2(dy, dx) - ridges) * np.float32(self.bins / circle)
        starts = self.bins * np.arange(len(dx))[:, None]
        slots = starts + np.rint(angles).astype(np.intp) % self.bins
        sums = np.bincount(slots.ravel(), np.hypot(dx, dy).ravel(), len(dx) * self.bins)
        return NORMS[self.norm](sums.astype(float).reshape(-1, self.bins))


@dataclass(frozen=True)
class HigMinutiae(_Hig):
    name = "hig-minutiae"

    radius: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(2 <= self.radius <= 64, "radius must be from 2 to 64")

    def describe(self, region: Region) -> Floats:
        minutiae = find_minutiae(region)
        if not minutiae:
            raise CannotJudgeError(Cause.NO_FINGER, "no minutiae were found")
        span = np.arange(-self.radius, self.radius + 1)
        down, across = np.nonzero(np.hypot(span[:, None], span) <= self.radius)
        width = region.image.shape[1] + 2 * self.radius
        corners = np.array([[minutia.row * width + minutia.column] for minutia in minutiae])
        discs = corners + (down * width + across)
        planes = (np.pad(plane, self.radius).take(discs) for plane in _gradient_planes(region))
        return self._histograms(*planes)


@dataclass(frozen=True)
class HigBlocks(_Hig):
    name = "hig-blocks"
    extended: ClassVar[bool] = False

    size: int = 16
    count: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(4 <= self.size <= 64, "size must be from 4 to 64")
        self.require(self.count >= 1, "count must be at least 1")

    @property
    def length(self) -> int:
        return self.bins + 2 if self.extended else self.bins

    def describe(self, region: Region) -> Floats:
        inside = np.flatnonzero(self._tiles(region.mask).all(axis=1))
        if not inside.size:
            raise CannotJudgeError(Cause.NO_FINGER, "no whole block lies on the finger")
        dx, dy, ridges = map(self._tiles, _gradient_planes(region))
        lengths = np.sqrt(dx * dx + dy * dy)
        strengths = lengths.sum(axis=1, dtype=float)[inside]
        best = inside[np.argsort(-strengths, kind="stable")[: self.count]]
        rows = self._histograms(dx[best], dy[best], ridges[best])
        if not self.extended:
            return rows
        extent = np.ptp(lengths[best], axis=1) / LONGEST_GRADIENT
        return np.column_stack([rows, _coherence(dx[best], dy[best]), extent])

    def _tiles(self, plane: Array) -> Array:
        down, across = (n // self.size for n in plane.shape)
        whole = plane[: down * self.size, : across * self.size]
        blocks = whole.reshape(down, self.size, across, self.size).swapaxes(1, 2)
        return blocks.reshape(-1, self.size**2)


def _coherence(dx: Array, dy: Array) -> Floats:
    xx, yy, xy = ((a * b).sum(axis=1, dtype=float) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    return np.asarray(np.hypot(xx - yy, 2 * xy) / (xx + yy + EPSILON))


@dataclass(frozen=True)
class HigExtended(HigBlocks):
    name = "hig-extended"
    extended = True


@dataclass(frozen=True)
class HigCombined(HigExtended):
    """The extended rows, of which training drops the extras if it does better without."""

    name = "hig-combined"
