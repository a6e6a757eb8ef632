"""Finds the pairs of minutiae that look alike and also agree with each other on how they lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.minutiae import Minutiae

CANDIDATES = 56
# What two pairs may disagree by:
SLACK = 3.0  # pixels
STRETCH = 0.21  # of the distance between them
TWIST = 0.6  # radians
REACH = 60.0  # pixels; at this distance, agreement counts half
UPSET = 1.5  # how many times the support of the likeliest scale another one needs
RELAXATIONS = 3
# Chance spreads agreement thinly over many pairs, while one finger gathers it in a few:
SPREAD_POWER, COHESION_PER_MINUTIA = 1.5, 0.0167
MIN_BACKING = 0.35  # of the best pair's


class Correspondences(NamedTuple):
    """No minutia is in two."""

    first: Array  # indices of minutiae
    second: Array
    weight: Array  # above 0, and at most 1

    def swapped(self) -> "Correspondences":
        return Correspondences(self.second, self.first, self.weight)


class Consensus(NamedTuple):
    pairs: Correspondences
    support: float  # the sum of their agreements with each other, weighed by their likeness
    scale: float  # from the first normalised to the second, as was assumed


class Candidates:
    """The pairs of minutiae that look most alike, and how they agree at each of some scales."""

    def __init__(
        self, first: Minutiae, second: Minutiae, likeness: Array, scales: Sequence[float]
    ) -> None:
        self._ours, self._theirs = ours, theirs = _likeliest(likeness)
        self._merit, self._minutiae = likeness[ours, theirs], min(len(first), len(second))
        turns = second.directions[theirs] * first.directions[ours].conj()
        here, there = first.points[ours], second.points[theirs]
        rivals = _same(ours) | _same(theirs)
        self._agreements = {scale: agreement_of(scale * here, there, turns) for scale in scales}
        for agreement in self._agreements.values():
            agreement[rivals] = 0

    def cohesion(self) -> float:
        """A quick forecast of the consensus. Below 1, it is not worth looking for."""
        best = 0.0
        for agreement in self._agreements.values():
            backing = agreement @ self._merit * self._merit
            spread = backing.sum() ** SPREAD_POWER + 1e-12
            best = max(best, float(backing @ agreement @ backing / spread))
        return best / (COHESION_PER_MINUTIA * self._minutiae)

    def consensus(self) -> Consensus:
        """At the first of the scales, unless another is far better supported."""
        usual, *others = map(self._consensus_at, self._agreements)
        return next((each for each in others if each.support > UPSET * usual.support), usual)

    def _consensus_at(self, scale: float) -> Consensus:
        agreement, merit = self._agreements[scale], self._merit
        backing = _relaxed(agreement, merit)
        kept = _one_to_one(self._ours, self._theirs, backing)
        counted = np.zeros(len(merit))
        counted[kept] = merit[kept]
        pairs = Correspondences(self._ours[kept], self._theirs[kept], backing[kept])
        return Consensus(pairs, float(counted @ agreement @ counted), scale)


def squared(vectors: Array) -> Array:
    """The squared lengths of complex numbers."""
    return np.asarray((vectors * vectors.conj()).real)


def _same(indices: Array) -> Array:
    small = indices.astype(np.int16)  # which NumPy compares faster
    return np.asarray(small[:, None] == small)


def _likeliest(merit: Array) -> tuple[Array, Array]:
    """A minutia amid plain parallel ridges is like many, and must not crowd out the others."""
    rows, columns = merit.shape
    usual = merit.sum(axis=0) / rows + merit.sum(axis=1, keepdims=True) / columns
    rarity = (merit * merit / usual).ravel()
    losers = max(rarity.size - CANDIDATES, 0)
    best = (rarity >= np.partition(rarity, losers)[losers]).nonzero()[0][:CANDIDATES]
    return np.divmod(best, columns)


def agreement_of(ours: Array, theirs: Array, turns: Array) -> Array:
    """(..., pairs, pairs), 0 to 1: whether one turn, and a little stretch, explains both pairs."""
    length = np.ascontiguousarray(squared(ours[..., None] - ours[..., None, :]))
    # Their way from one pair to another, less ours under the mean of the two turns. It is a sum of
    # four outer products, which BLAS makes in the time that NumPy takes for one.
    halves, one = turns / 2, np.ones(turns.shape, turns.dtype)
    shifts = theirs - halves * ours
    rows, columns = np.array([[shifts, one, halves, ours], [one, -shifts, ours, -halves]])
    gaps = rows.swapaxes(0, -2).swapaxes(-1, -2) @ columns.swapaxes(0, -2)
    plane = turns[..., None].view(length.dtype)
    agreement: Array = plane / TWIST**2 @ plane.swapaxes(-1, -2)
    agreement += 1 - 1 / TWIST**2  # so far, 1 less the twist between the two turns
    agreement -= squared(gaps) / (2 * SLACK**2 + 2 * STRETCH**2 * length)
    agreement *= REACH**2 / (REACH**2 + length)
    return np.asarray(agreement.clip(0, 1, out=agreement))


def _relaxed(agreement: Array, merit: Array) -> Array:
    """Each pair's backing, 0 to 1. A pair gains from the backing of those that agree with it."""
    backing = agreement @ merit * merit
    for _ in range(RELAXATIONS):
        backing = agreement @ backing * np.sqrt(merit * backing)
        backing /= backing.max() + 1e-12
    backing = agreement @ backing * np.sqrt(merit)
    return np.asarray(backing / (backing.max() + 1e-12))


def _one_to_one(ours: Array, theirs: Array, backing: Array) -> Array:
    order = np.argsort(-backing.round(9), kind="stable")[: np.count_nonzero(backing > MIN_BACKING)]
    kept, our_taken, their_taken = [], set(), set()
    for index, our, their in np.array([order, ours[order], theirs[order]]).T.tolist():
        if our not in our_taken and their not in their_taken:
            kept.append(index)
            our_taken.add(our)
            their_taken.add(their)
    return np.array(kept, np.intp)
