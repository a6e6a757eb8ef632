"""Grows the warp outwards from a few pairs of minutiae, led by the ridges between them.

Each round fits the bend to the paired minutiae and to the waves, and then pairs the minutiae again.
The waves ask that their lag be the same at neighbouring points, which needs no unwrapped phase. So
they carry the warp across plain ridges, to minutiae that stretched skin has moved far.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import Correspondences, pair_up
from fplive.matching.exact import STEPS
from fplive.matching.lags import Lags, RidgeGrid
from fplive.matching.minutiae import Minutiae
from fplive.matching.normalised import PERIOD
from fplive.matching.pattern import Pattern
from fplive.matching.warp import Modes, Similarity, Warp

STRIDE = 3  # cells between the points where the waves are compared
PLACE_NOISE = 2.0  # pixels, of a minutia
# Radians, of the change of the lag from one point to the next:
SLIP_NOISE = 0.7
OUTLYING_SLIP = 0.8  # at this, it counts half
OVER_RELAXATION = 1.5  # the robust weights make each step too short where the skin is far stretched


class Registration(NamedTuple):
    warp: Warp
    moved: Minutiae  # the first print's, on the second
    pairs: Correspondences  # as `pair_up` gives them, in one row
    grid: RidgeGrid
    lags: Lags


def register(
    first: Pattern, second: Pattern, rigid: Similarity, pairs: Correspondences
) -> Iterator[Registration]:
    """Gives the state after each round, for as long as the caller asks."""
    ours, theirs = first.minutiae, second.minutiae
    height, width = first.cells.quality.shape
    modes = Modes.over(2 * height, 2 * width, rigid.centre)
    grid = RidgeGrid(first.cells, modes, STRIDE)
    waves = _WaveEquations(grid)
    shapes, places = modes.at(ours.points), rigid.moved(ours.points)
    slopes = modes.at(ours.points + ours.directions) - shapes
    count = shapes.shape[1]

    def minutia_equations(pairs: Correspondences) -> tuple[Array, Array]:
        """With the prior, and the same for either axis."""
        paired, gaps = shapes[pairs.first], theirs.points[pairs.second] - places[pairs.first]
        weighted = paired.T * (pairs.weight / PLACE_NOISE**2)
        return weighted @ paired + np.eye(count), weighted @ gaps[:, None].view(float)

    warp = Warp(rigid, modes, np.linalg.solve(*minutia_equations(pairs)))
    lags = grid.lags(second.cells, warp)
    while True:
        matrix, pull = waves.linearised(lags, warp)
        block, minutia_pull = minutia_equations(pairs)
        matrix[:count, :count] += block
        matrix[count:, count:] += block
        covariance = np.linalg.inv(matrix)
        amplitudes = covariance @ (pull + minutia_pull.T.ravel())
        step = amplitudes.reshape(2, count).T - warp.amplitudes
        warp = Warp(rigid, modes, warp.amplitudes + OVER_RELAXATION * step)
        lags = grid.lags(second.cells, warp)
        spread = covariance[:count, :count] + covariance[count:, count:]
        directions = rigid.linear * ours.directions + warp.bend(slopes)
        moved = Minutiae(places + warp.bend(shapes), directions / np.abs(directions), ours.quality)
        mates = pair_up(moved[None], np.vecdot(shapes @ spread, shapes)[None], theirs[None])
        pairs = mates.row(0)
        yield Registration(warp, moved, mates, grid, lags)


class _WaveEquations:
    """One for each two neighbouring points: that the lag does not slip between them."""

    def __init__(self, grid: RidgeGrid) -> None:
        self.shapes = np.ascontiguousarray(grid.shapes.T)
        self.near, self.far = grid.neighbours()
        self.side = np.where(
            (grid.normal[self.near] * grid.normal[self.far].conj()).real > 1e-6, 1, -1
        )
        self.near_shapes, self.far_shapes = (
            self.shapes.take(self.near, 1),
            self.shapes.take(self.far, 1),
        )

    def linearised(self, lags: Lags, warp: Warp) -> tuple[Array, Array]:
        """The normal equations of a robust Gauss-Newton step, for the new amplitudes."""
        weight = np.minimum(lags.weight[self.near], lags.weight[self.far])
        steps = self.side * lags.lag[self.far] - lags.lag[self.near]
        slip = steps.astype(np.int8) * (2 * np.pi / STEPS)  # a byte overflows the shorter way round
        root = np.sqrt(weight / (1 + np.square(slip / OUTLYING_SLIP))) / SLIP_NOISE
        gain = root * (2 * np.pi / PERIOD)
        near, far = gain * lags.normal[self.near], gain * self.side * lags.normal[self.far]
        jacobian = np.empty((2, *self.far_shapes.shape))
        for rows, part in zip(jacobian, (np.real, np.imag), strict=True):
            np.multiply(self.far_shapes, part(far).copy(), out=rows)
            rows -= self.near_shapes * part(near).copy()
        jacobian = jacobian.reshape(-1, len(slip))
        matrix = jacobian @ jacobian.T
        pull = jacobian @ (root * slip)
        return matrix, pull + matrix @ warp.amplitudes.T.ravel()
