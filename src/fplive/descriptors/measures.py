"""What the descriptors that are lists of measures share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.descriptors.base import Descriptor
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import CELL, Region

NOISE = 1e-3  # grey levels; smaller differences come from rounding

SPACING = 16  # pixels between windows; like their sizes, at the reference ridge period


@dataclass(frozen=True)
class Measures(Descriptor):
    is_histogram = False
    names: ClassVar[tuple[str, ...]]  # in the order of a row

    @abstractmethod
    def measure(self, region: Region) -> dict[str, float]: ...

    @property
    def length(self) -> int:
        return len(self.names)

    @property
    def blocks(self) -> tuple[int, ...]:
        """Each measure has its own unit, so training scales each by itself."""
        return (1,) * self.length

    def describe(self, region: Region) -> Floats:
        measures = self.measure(region)
        return np.array([[measures[name] for name in self.names]], float)


def entropy(weights: Array) -> float:
    """In bits, of the distribution that is proportional to `weights`."""
    shares = weights[weights > 0] / weights.sum()
    return float(shares @ np.log2(1 / shares))


def mean_or_zero(values: Array) -> float:
    return float(values.mean()) if values.size else 0


@dataclass(frozen=True)
class Windows:
    """Small windows on the finger, each turned so that its ridges run down it."""

    pixels: Floats  # (windows, along the ridges, across them)
    places: Mask  # on the grid of all windows, those that lie wholly on the finger
    normals: Floats  # on that grid, the angle across the ridges


def ridge_windows(region: Region, along: int, across: int) -> Windows:
    """Raises `CannotJudgeError` if none fits."""
    step = max(1, round(SPACING * region.scale / CELL))
    grid = np.s_[step // 2 :: step, step // 2 :: step]
    places = region.cell_mask[grid].copy()
    if places.any():
        normals = ridge_field(region).normal[grid]
        row, column = (np.argwhere(places).T * step + step // 2) * CELL + (CELL - 1) / 2
        v, u = (
            np.indices((along, across)).reshape(2, -1).T - [along / 2 - 0.5, across / 2 - 0.5]
        ).T
        cosine, sine = (region.scale * part(normals[places]) for part in (np.cos, np.sin))
        x = (column[:, None] + np.outer(cosine, u) - np.outer(sine, v)).astype(np.float32)
        y = (row[:, None] + np.outer(sine, u) + np.outer(cosine, v)).astype(np.float32)
        # Whatever touches the glass, or the outside of the image, becomes NaN.
        finger = np.where(region.mask, region.image, np.float32(np.nan))
        pixels = _sampled(finger, x, y)
        whole = np.isfinite(pixels).all(axis=1)
        places[places] = whole
        if whole.any():
            return Windows(pixels[whole].reshape(-1, along, across).astype(float), places, normals)
    raise CannotJudgeError(Cause.NO_FINGER, "no whole window lies on the finger")


def _sampled(image: Floats, x: Floats, y: Floats) -> Floats:
    batches = len(x) // 32_000 + 1  # OpenCV's maps must have fewer than 2^15 rows
    maps = zip(np.array_split(x, batches), np.array_split(y, batches), strict=True)
    return np.vstack(
        [cv2.remap(image, *each, cv2.INTER_LINEAR, borderValue=(np.nan,)) for each in maps]
    )
