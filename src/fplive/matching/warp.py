"""Lays one print on another: a turn, a scale and a shift, and a smooth bend for stretched skin."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import Correspondences, squared
from fplive.matching.minutiae import Minutiae

STIFFNESS = 800.0  # squared pixels of leverage that hold the turn and scale to those expected
BEND_REACH = 28.0  # pixels
BEND_NOISE = 0.1  # the variance of a minutia's place, against that of the bend
# What the two of a pair may differ by, once warped:
DISTANCE = 4.5  # pixels
FAR_SLACK = 4.0  # the squared distance may be this many times larger again, far from any pair
ANGLE = 0.57  # radians


@dataclass(frozen=True)
class Warp:
    """The bend is a Gaussian process through the paired minutiae."""

    linear: complex
    shift: complex
    anchors: Array
    pulls: Array
    precision: Array  # the inverse of the anchors' covariance

    @property
    def turn(self) -> complex:
        return self.linear / abs(self.linear)

    def moved(self, points: Array) -> Array:
        bend = _bell(squared(points[:, None] - self.anchors)) @ self.pulls
        return np.asarray(self.linear * points + self.shift + bend)

    def moved_with_doubt(self, points: Array) -> tuple[Array, Array]:
        """The doubt runs from about 0 at an anchor to 1 far from all."""
        nearness = _bell(squared(points[:, None] - self.anchors))
        doubt = 1 - (nearness @ self.precision * nearness).sum(axis=1)
        return self.linear * points + self.shift + nearness @ self.pulls, doubt

    def moved_grid(self, rows: Array, columns: Array) -> Array:
        down = _bell(np.square(rows[:, None] - self.anchors.imag))
        across = _bell(np.square(columns - self.anchors.real[:, None]))
        straight = (1j * self.linear * rows + self.shift)[:, None] + self.linear * columns
        return np.asarray(straight + (down * self.pulls) @ across)

    def roughly_back(self, points: Array) -> Array:
        """The inverse, without the bend."""
        return (points - self.shift) / self.linear


def fit_warp(first: Minutiae, second: Minutiae, pairs: Correspondences, scale: float) -> Warp:
    ours, theirs, weight = first.points[pairs.first], second.points[pairs.second], pairs.weight
    turn = weight @ (second.directions[pairs.second] * first.directions[pairs.first].conj())
    expected = scale * np.exp(1j * np.angle(turn))
    share = weight / weight.sum()
    our_centre, their_centre = share @ ours, share @ theirs
    arms, their_arms = ours - our_centre, theirs - their_centre
    leverage = weight @ squared(arms) + STIFFNESS
    linear = complex((weight @ (arms.conj() * their_arms) + STIFFNESS * expected) / leverage)
    covariance = _bell(squared(ours[:, None] - ours)) + np.diag(BEND_NOISE / weight)
    precision = np.linalg.inv(covariance)
    pulls = precision @ (their_arms - linear * arms)
    return Warp(linear, complex(their_centre - linear * our_centre), ours, pulls, precision)


def pair_up(first: Minutiae, second: Minutiae, warp: Warp) -> Correspondences:
    """The minutiae that are each other's nearest under the warp, and near enough."""
    moved, doubt = warp.moved_with_doubt(first.points)
    allowed = DISTANCE**2 * (1 + FAR_SLACK * doubt)
    cosines = np.outer(warp.turn * first.directions, second.directions.conj()).real
    cost = squared(moved[:, None] - second.points) / allowed[:, None]
    cost += (1 - cosines) * (2 / ANGLE**2)
    everyone, nearest = np.arange(len(first)), cost.argmin(axis=1)
    least = cost[everyone, nearest]
    ours = np.flatnonzero((cost.argmin(axis=0)[nearest] == everyone) & (least < 1))
    theirs = nearest[ours]
    quality = np.sqrt(first.quality[ours] * second.quality[theirs])
    return Correspondences(ours, theirs, quality * (1 - 0.8 * least[ours]))


def _bell(squared_distances: Array) -> Array:
    return np.asarray(np.exp(squared_distances * (-0.5 / BEND_REACH**2)))
