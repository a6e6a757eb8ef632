"""Lays one print on another: a turn, a scale and a shift, and a smooth bend for stretched skin."""

from typing import NamedTuple, Self

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import TINY, squared
from fplive.matching.minutiae import Minutiae

STIFFNESS = 800.0  # squared pixels of leverage that hold the turn and scale to those expected
MODES = 26  # of the bend: a shift, two stretches, and the longest waves
# The deviations expected of skin:
SHIFT = 30.0  # pixels
STRETCH = 0.13
BEND = 16.0  # pixels
BEND_REACH = 40.0  # pixels
MARGIN = 20.0  # pixels round the print, since a cosine cannot slope at the end of its range


class Similarity(NamedTuple):
    """A turn and a scale about a point of the first print, which lands on one of the second.

    Each field is complex, with a last axis of length 1. For stacks, it has a row for each.
    """

    linear: Array
    centre: Array
    target: Array

    @classmethod
    def fit(cls, ours: Minutiae, theirs: Minutiae, weight: Array, scale: Array | float) -> Self:
        """To minutiae that are in pairs. It expects `scale`."""

        def weighted(values: Array) -> Array:
            return np.asarray((weight * values).sum(axis=-1, keepdims=True))

        expected = scale * np.exp(
            1j * np.angle(weighted(theirs.directions * ours.directions.conj()))
        )
        total = weight.sum(axis=-1, keepdims=True) + TINY
        centre, target = weighted(ours.points) / total, weighted(theirs.points) / total
        arms = ours.points - centre
        pull = weighted(arms.conj() * (theirs.points - target)) + STIFFNESS * expected
        return cls(pull / (weighted(squared(arms)) + STIFFNESS), centre, target)

    @property
    def turn(self) -> Array:
        return np.asarray(self.linear / abs(self.linear))

    def moved(self, points: Array) -> Array:
        return np.asarray(self.linear * (points - self.centre) + self.target)

    def back(self, points: Array) -> Array:
        return np.asarray((points - self.target) / self.linear + self.centre)


class Modes(NamedTuple):
    """The shapes that a bend is a sum of, each as large as skin usually makes it.

    They are cosines with a Matern spectrum, so that their sum is a Gaussian process of low rank.
    """

    centre: Array
    down: Array  # radians a pixel
    across: Array
    size: Array  # pixels

    @classmethod
    def over(cls, height: int, width: int, centre: Array) -> Self:
        sides = height + 2 * MARGIN, width + 2 * MARGIN
        rows, columns = np.divmod(np.arange(MODES**2), MODES)
        # Whole numbers, so that equal wavelengths keep one order on every platform.
        order = np.argsort((rows * sides[1]) ** 2 + (columns * sides[0]) ** 2, kind="stable")
        longest = order[1 : MODES - 2]
        down, across = np.pi / sides[0] * rows[longest], np.pi / sides[1] * columns[longest]
        share = np.where(down * across, 4, 2) * np.pi * BEND_REACH**2 / (sides[0] * sides[1])
        size = BEND * np.sqrt(share) / (1 + (down**2 + across**2) * BEND_REACH**2)
        return cls(centre, down, across, size)

    def at(self, points: Array) -> Array:
        """(points, modes)"""
        return self._joined(points, self._down(points.imag) * self._across(points.real))

    def at_pixels(self, rows: Array, columns: Array) -> Array:
        """The same for many whole pixels, which share their cosines."""
        down, across = (
            self._down(np.arange(rows.max() + 1)),
            self._across(np.arange(columns.max() + 1)),
        )
        return self._joined(columns + 1j * rows, down.take(rows, 0) * across.take(columns, 0))

    def _down(self, rows: Array) -> Array:
        return np.asarray(self.size * np.cos(np.outer(rows + MARGIN, self.down)))

    def _across(self, columns: Array) -> Array:
        return np.asarray(np.cos(np.outer(columns + MARGIN, self.across)))

    def _joined(self, points: Array, waves: Array) -> Array:
        arms = STRETCH * (points - self.centre)
        return np.column_stack([np.full(len(points), SHIFT), arms.real, arms.imag, waves])


class Warp(NamedTuple):
    rigid: Similarity
    modes: Modes
    amplitudes: Array  # (modes, 2): rightwards and downwards, in units of each mode's usual size

    @property
    def strain(self) -> float:
        """How unusual the bend is. A shift is none."""
        return float(np.square(self.amplitudes[1:]).sum())

    def bend(self, shapes: Array) -> Array:
        """At the points where the modes have these values."""
        return np.asarray((shapes @ self.amplitudes).view(complex)[:, 0])

    def back(self, points: Array) -> Array:
        """Roughly the inverse."""
        return self.rigid.back(points - self.bend(self.modes.at(self.rigid.back(points))))
