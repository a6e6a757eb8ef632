"""How far one print's wave lags behind another's, and the area where the two keep step."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import WEIGHTS, Cells
from fplive.matching.exact import HALF_PHASORS, PHASORS, STEPS
from fplive.matching.pattern import Pattern
from fplive.matching.warp import Modes, Warp


class Lags(NamedTuple):
    """At each point of a grid."""

    weight: Array  # 0 unless both prints show ridges
    lag: Array  # whole steps of an angle; its sign goes with the first print's normal
    normal: Array  # the second print's, to the same side as the first's


class RidgeGrid:
    """The first print's wave at every `stride`th cell that shows ridges."""

    def __init__(self, cells: Cells, modes: Modes, stride: int) -> None:
        sampled = np.s_[::stride, ::stride]
        weight = WEIGHTS.take(cells.quality[sampled])
        self.ridged = weight > 0
        rows, columns = (2 * stride * indices for indices in np.nonzero(self.ridged))
        self.points, self.shapes = columns + 1j * rows, modes.at_pixels(rows, columns)
        self.weight, self.phase = weight[self.ridged], cells.phase[sampled][self.ridged]
        self.normal = HALF_PHASORS.take(cells.normal[sampled][self.ridged])

    def neighbours(self) -> tuple[Array, Array]:
        """The indices of the points that lie side by side, or one above the other."""
        index = np.cumsum(self.ridged).reshape(self.ridged.shape) - 1
        beside, above = self.ridged[:, :-1] & self.ridged[:, 1:], self.ridged[:-1] & self.ridged[1:]
        left = index[:, :-1][beside]
        return np.concatenate([left, index[:-1][above]]), np.concatenate(
            [left + 1, index[1:][above]]
        )

    def lags(self, theirs: Cells, warp: Warp) -> Lags:
        there = theirs.read(warp.rigid.moved(self.points) + warp.bend(self.shapes))
        side = np.where((warp.rigid.turn * self.normal * there.normal.conj()).real > 0, 1, -1)
        return Lags(
            self.weight * there.weight, self.phase - side * there.phase, side * there.normal
        )

    def steadiness(self, lags: Lags, mean_nearby: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The length of the mean lag nearby, and the mean weight, which it reaches if all agree.

        A slightly wrong warp only shifts the lag. Another flow, another spacing or a minutia that
        one print lacks makes it spin.
        """
        phasors = lags.weight * PHASORS.take(lags.lag & (STEPS - 1))
        # The sine changes sign where the normal wraps, but their product does not.
        sine = phasors.imag * self.normal
        field = np.zeros((*self.ridged.shape, 4))
        field[self.ridged] = np.column_stack([phasors.real, sine.real, sine.imag, lags.weight])
        means = mean_nearby(field)
        return np.linalg.norm(means[..., :3], axis=-1), means[..., 3]


NEARBY = 3.0  # cells, over which the lag between the two waves must be steady
MIN_STEADINESS = 0.75
NECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # cells


class MatchedArea(NamedTuple):
    """Points of a square grid, in the image's own pixels. Each stands for the square round it."""

    points: Array  # float, (points, 2): the row and the column
    spacing: float


def area_in_step(ours: Pattern, theirs: Pattern, warp: Warp, paired: Array) -> MatchedArea:
    """On our print, from which the warp leads. `paired` indexes our minutiae that have a mate."""
    grid = RidgeGrid(ours.cells, warp.modes, stride=1)
    lags = grid.lags(theirs.cells, warp)
    steady, seen = grid.steadiness(lags, lambda field: cv2.GaussianBlur(field, (0, 0), NEARBY))
    in_step = grid.ridged & (steady > MIN_STEADINESS * seen)
    in_step[grid.ridged] &= lags.weight > 0
    # Any two fingers keep step in patches, but those hold no paired minutia.
    at = ours.minutiae.points[paired] / 2
    rows, columns = at.imag.astype(np.intp), at.real.astype(np.intp)
    wide = cv2.morphologyEx(in_step.view(np.uint8), cv2.MORPH_OPEN, NECK)
    patches = cv2.connectedComponents(wide, connectivity=4)[1]
    anchored = np.isin(patches, cv2.dilate(patches.astype(np.uint16), NECK)[rows, columns])
    cells = np.argwhere(anchored & (patches > 0))
    spacing = 2 * ours.pitch
    return MatchedArea(spacing * cells + (ours.origin.imag, ours.origin.real), spacing)
