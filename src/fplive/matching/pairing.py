"""Pairs the minutiae of two prints that lie on each other."""

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import Correspondences, outer, planes, squared
from fplive.matching.minutiae import Minutiae

# What the two of a pair may differ by. Pressure moves a minutia along its ridge.
ALONG, ACROSS = 5.9, 3.5  # pixels
ANGLE = 0.57  # radians
DEVIATIONS = 3.5  # of the warp's own error


def pair_up(moved: Minutiae, variance: Array, second: Minutiae) -> Correspondences:
    """Each minutia's nearest, with a weight if that is mutual and near enough. All are stacks.

    `moved` are the first print's on the second, and `variance` is that of each one's place there.
    """
    cost = _costs(moved, DEVIATIONS**2 * variance, second)
    rows, ours = np.arange(len(cost))[:, None], np.arange(cost.shape[1])
    nearest = cost.argmin(axis=2)
    least = cost[rows, ours, nearest]
    paired = (least == cost.min(axis=1)[rows, nearest]) & (least < 1)
    quality = np.sqrt(moved.quality * second.quality[rows, nearest])
    return Correspondences(ours + 0 * rows, nearest, paired * quality * (1 - 0.8 * least))


def _costs(moved: Minutiae, slack: Array, second: Minutiae) -> Array:
    """For each two, their squared gaps along and across the ridge and in angle, over the limits.

    Multiplied out, that is one matrix product.
    """
    ours, theirs, turn = moved.points, second.points, 2 / ANGLE**2
    along, across = 0.5 / (ALONG**2 + slack), 0.5 / (ACROSS**2 + slack)
    # A gap costs its squared length times `even`, plus its square's dot product with `skew`.
    even, skew = along + across, (along - across) * np.square(moved.directions)
    pull = even * ours + skew * ours.conj()
    own = (pull * ours.conj()).real + turn
    return outer(
        [*planes(skew, -2 * pull, -turn * moved.directions), even, own],
        [
            *planes(np.square(theirs), theirs, second.directions),
            squared(theirs),
            np.ones(theirs.shape),
        ],
    )
