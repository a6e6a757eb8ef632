"""Pairs the minutiae of two prints that lie on each other."""

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import Correspondences
from fplive.matching.minutiae import Minutiae

# What the two of a pair may differ by. Pressure moves a minutia along its ridge.
ALONG, ACROSS = 5.9, 3.5  # pixels
ANGLE = 0.57  # radians
DEVIATIONS = 3.5  # of the warp's own error


def pair_up(moved: Minutiae, variance: Array, second: Minutiae) -> Correspondences:
    """The minutiae that are each other's nearest, and near enough.

    `moved` are the first print's on the second, and `variance` is that of each one's place there.
    """
    slack = DEVIATIONS**2 * variance
    gaps = (second.points - moved.points[:, None]) * moved.directions.conj()[:, None]
    cost = np.square(gaps.real) * (1 / (ALONG**2 + slack))[:, None]
    cost += np.square(gaps.imag) * (1 / (ACROSS**2 + slack))[:, None]
    cost += (1 - _plane(moved.directions) @ _plane(second.directions).T) * (2 / ANGLE**2)
    everyone, nearest = np.arange(len(moved)), cost.argmin(axis=1)
    least = cost[everyone, nearest]
    ours = np.flatnonzero((cost.argmin(axis=0)[nearest] == everyone) & (least < 1))
    theirs = nearest[ours]
    quality = np.sqrt(moved.quality[ours] * second.quality[theirs])
    return Correspondences(ours, theirs, quality * (1 - 0.8 * least[ours]))


def _plane(vectors: Array) -> Array:
    return vectors[:, None].view(float)
