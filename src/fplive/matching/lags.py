"""How far one print's wave lags behind another's, once the two lie on each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import WEIGHTS, Cells
from fplive.matching.exact import HALF_PHASORS, PHASORS, STEPS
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
