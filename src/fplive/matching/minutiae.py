"""Minutiae, as the points round which the ridges' phase makes a whole turn.

A ridge that ends or forks is one more period on one side than on the other (Larkin and Fletcher,
2007). Pressure turns endings into forks, but the spiral stays, so the two are not told apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.exact import HALF_PHASORS, STEPS
from fplive.matching.wave import Wave, wraps

FULL_DEPTH = 4.0  # cells; nearer to the edge of the ridges, a minutia is less sure
CLEAR_GAP = 6.0  # pixels; a break or a bridge makes two minutiae that face each other, closer
MIN_QUALITY = 0.12
MAX_CANDIDATES, MAX_MINUTIAE = 400, 100
PIXEL_CORNER = 0.5 + 0.5j  # a minutia lies between four pixels
DIRECTIONS = np.concatenate([-1j * HALF_PHASORS, 1j * HALF_PHASORS])  # by normal, then by side


@dataclass(frozen=True)
class Minutiae:
    """The best first. In a stack, each array has a row for each print."""

    points: Array  # complex, on the normalised image
    directions: Array  # complex and of length 1, towards the side that has one ridge more
    quality: Array  # 0 to 1

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> "Minutiae":
        return Minutiae(self.points[index], self.directions[index], self.quality[index])


def stacked(prints: Sequence[Minutiae]) -> Minutiae:
    """Shorter rows end in minutiae of no quality and no direction, which pair with nothing."""
    counts = np.array([len(each) for each in prints])
    real = np.arange(counts.max()) < counts[:, None]
    stack = Minutiae(*(np.zeros(real.shape, kind) for kind in (complex, complex, float)))
    for name, rows in vars(stack).items():
        rows[real] = np.concatenate([getattr(each, name) for each in prints])
    return stack


def extract_minutiae(wave: Wave) -> Minutiae:
    turns = _turns(wave)
    rows, columns = np.divmod(np.flatnonzero(turns != 0), turns.shape[1])
    depths = cv2.distanceTransform(wave.quality, cv2.DIST_L2, cv2.DIST_MASK_3)
    depth = depths[rows // 2, columns // 2].astype(float).round(1)
    quality = wave.quality[rows // 2, columns // 2] / 255 * np.minimum(depth / FULL_DEPTH, 1)
    found = Minutiae(
        points=columns + 1j * rows + PIXEL_CORNER,
        directions=DIRECTIONS[wave.normal[rows, columns] + STEPS * (turns[rows, columns] < 0)],
        quality=quality,
    )
    candidates = _best(found, found.quality, 0, MAX_CANDIDATES)
    return _best(candidates, candidates.quality * _clearance(candidates), MIN_QUALITY, MAX_MINUTIAE)


def _turns(wave: Wave) -> Array:
    """The phase gained round each square of four pixels: 0, or a whole turn either way."""
    phase, normal = wave.phase.view(np.int8), wave.normal
    first = np.s_[:-1, :-1]
    corners = [phase[first]]
    for corner in (np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]):
        wrapped = wraps(normal[corner], normal[first])
        corners.append(phase[corner] * (1 - 2 * wrapped.view(np.int8)))
    top_left, top_right, bottom_right, bottom_left = corners
    # Bytes overflow, which takes the shorter way round. Each side is measured rightwards or
    # downwards, so that its two squares agree on a step of exactly half a turn.
    clockwise = (top_right - top_left).astype(np.int16) + (bottom_right - top_right)
    return np.asarray(clockwise - (bottom_left - top_left) - (bottom_right - bottom_left))


def _clearance(minutiae: Minutiae) -> Array:
    """1 for a minutia that stands alone, less for one in a crowd."""
    gaps = np.abs(minutiae.points[:, None] - minutiae.points)
    np.fill_diagonal(gaps, CLEAR_GAP)
    own, other = np.divmod(np.flatnonzero(gaps < CLEAR_GAP), len(minutiae))
    facing = (minutiae.directions[own] * minutiae.directions[other].conj()).real < -1e-6
    clearance = np.ones(len(minutiae))
    np.minimum.at(clearance, own, gaps[own, other] * np.where(facing, 1, 2) / CLEAR_GAP)
    return clearance


def _best(minutiae: Minutiae, quality: Array, above: float, most: int) -> Minutiae:
    quality = np.rint(quality * 255 + 1e-6) / 255  # so that equals are equal on every platform
    order = np.argsort(-quality, kind="stable")[:most]
    order = order[quality[order] > above]
    return Minutiae(minutiae.points[order], minutiae.directions[order], quality[order])
