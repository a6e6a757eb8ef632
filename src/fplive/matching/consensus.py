"""Pairs the minutiae of two prints: first those that look alike and agree on how they
lie, and then, once the prints lie on each other, all that are near.

It works on many pairs of prints at once: arrays have a row for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.minutiae import Minutiae

CANDIDATES = 80
# What two pairs may disagree by:
SLACK = 3.0  # pixels
STRETCH = 0.21  # of the distance between them
TWIST = 0.6  # radians
REACH = 60.0  # pixels; at this distance, agreement counts half
RELAXATIONS = 3
# Chance spreads agreement thinly over many pairs, while one finger gathers it in a few:
SPREAD_POWER = 1.5
MIN_BACKING = 0.2  # of the best pair's
TINY = 1e-12


class Correspondences(NamedTuple):
    """Pairs of minutiae. One of no weight only fills its place."""

    first: Array  # indices of minutiae
    second: Array
    weight: Array

    def swapped(self) -> "Correspondences":
        return Correspondences(self.second, self.first, self.weight)

    def row(self, index: int) -> "Correspondences":
        """Those of one pair of prints that have a weight."""
        kept = self.weight[index] > 0
        return Correspondences(*(column[index][kept] for column in self))


class Consensus(NamedTuple):
    pairs: Correspondences  # weights are at most 1, and no minutia has two
    support: Array  # the sum of their agreements with each other, weighed by their likeness
    cohesion: Array  # how far the agreement among all candidates gathers in a few


def likeliest(likenesses: Sequence[Array]) -> Correspondences:
    """The candidates, weighed by their likeness.

    A minutia amid plain parallel ridges is like many, and must not crowd out the others.
    """
    shape = len(likenesses), CANDIDATES
    places, merits = np.zeros(shape, np.intp), np.zeros(shape)
    for row, likeness in enumerate(likenesses):
        rows, columns = likeness.shape
        usual = likeness.sum(axis=0) / rows + likeness.sum(axis=1, keepdims=True) / columns
        rarity = (likeness * likeness / usual).ravel()
        losers = max(rarity.size - CANDIDATES, 0)
        best = (rarity >= np.partition(rarity, losers)[losers]).nonzero()[0][:CANDIDATES]
        places[row, : len(best)], merits[row, : len(best)] = best, likeness.take(best)
    return Correspondences(*np.divmod(places, [each.shape[1:] for each in likenesses]), merits)


def find_consensus(
    candidates: Correspondences, ours: Minutiae, theirs: Minutiae, scale: Array
) -> Consensus:
    """`ours` and `theirs` are the candidates' minutiae, and `scale` leads from ours to theirs."""
    turns, merit = theirs.directions * ours.directions.conj(), candidates.weight
    agreement = agreement_of(scale * ours.points, theirs.points, turns)
    agreement *= _differ(candidates.first) & _differ(candidates.second)
    pairs = candidates._replace(weight=_one_to_one(candidates, _relaxed(agreement, merit)))
    counted = merit * (pairs.weight > 0)
    support = np.vecdot(counted, backed(agreement, counted))
    return Consensus(pairs, support, _cohesion(agreement, merit))


def squared(vectors: Array) -> Array:
    """The squared lengths of complex numbers."""
    return np.asarray((vectors * vectors.conj()).real)


def _differ(indices: Array) -> Array:
    small = indices.astype(np.int8)  # which NumPy compares faster
    return np.asarray(small[..., None] != small[:, None])


def agreement_of(ours: Array, theirs: Array, turns: Array) -> Array:
    """(rows, pairs, pairs), 0 to 1: whether one turn, and a little stretch, explains both."""
    one, size, halves = np.ones_like(ours.real), squared(ours), turns / 2
    lengths = outer([size, one, *planes(-2 * ours)], [one, size, *planes(ours)])  # squared
    # Their way from one pair to another, less ours under the mean of the two turns:
    shifts, unit = theirs - halves * ours, 2**0.5 * STRETCH
    terms = np.array([shifts, halves, 1j * halves, -ours, -1j * ours]) / unit
    gaps, down = (
        outer([one / unit, *part(terms)], [-part(shifts), one, *planes(ours, halves)])
        for part in (np.real, np.imag)
    )
    np.square(gaps, out=gaps)
    gaps += np.square(down, out=down)
    lengths += (SLACK / STRETCH) ** 2
    gaps /= lengths
    agreement = outer([one - 1 / TWIST**2, *planes(turns / TWIST**2)], [one, *planes(turns)])
    agreement -= gaps  # from 1 less the twist between the two turns
    lengths += REACH**2 - (SLACK / STRETCH) ** 2
    agreement *= np.divide(REACH**2, lengths, out=lengths)
    return np.asarray(agreement.clip(0, 1, out=agreement))


def outer(ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
    """The sum of the outer products of each term of ours with its own of theirs, row by row.

    BLAS makes the whole sum in the time that NumPy takes for one term.
    """
    return np.asarray(np.array(ours).transpose(1, 2, 0) @ np.array(theirs).swapaxes(0, 1))


def planes(*vectors: Array) -> list[Array]:
    """The parts of complex numbers, as the terms of their dot products."""
    return [part for each in vectors for part in (each.real, each.imag)]


def backed(agreement: Array, weights: Array) -> Array:
    return np.asarray((agreement @ weights[..., None])[..., 0])


def _cohesion(agreement: Array, merit: Array) -> Array:
    """Whatever the candidates' mean likeness, which says more of the prints' quality."""
    relative = merit / merit.mean(axis=1, keepdims=True)
    backing = backed(agreement, relative) * relative
    gathered = np.vecdot(backing, backed(agreement, backing))
    return np.asarray(gathered / (backing.sum(axis=1) ** SPREAD_POWER + TINY))


def _relaxed(agreement: Array, merit: Array) -> Array:
    """Each pair's backing, 0 to 1. A pair gains from the backing of those that agree with it."""
    backing = backed(agreement, merit) * merit
    for _ in range(RELAXATIONS):
        backing = backed(agreement, backing) * np.sqrt(merit * backing)
        backing /= backing.max(axis=1, keepdims=True) + TINY
    backing = backed(agreement, backing) * np.sqrt(merit)
    return np.asarray(backing / (backing.max(axis=1, keepdims=True) + TINY))


def _one_to_one(candidates: Correspondences, backing: Array) -> Array:
    """The backing of the well backed pairs, unless a better one has taken either minutia."""
    rows, places = np.nonzero(backing > MIN_BACKING)
    order = np.argsort(-backing[rows, places].round(9), kind="stable")
    at = rows[order], places[order]
    ours, theirs = (len(backing) * each[at] + at[0] for each in candidates[:2])
    kept, our_taken, their_taken = [], set(), set()
    for our, their in zip(ours.tolist(), theirs.tolist(), strict=True):
        kept.append(our not in our_taken and their not in their_taken)
        if kept[-1]:
            our_taken.add(our)
            their_taken.add(their)
    weights = np.zeros(backing.shape)
    weights[at] = backing[at] * kept
    return weights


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
