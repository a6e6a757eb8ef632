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


def find_consensus(
    first: Minutiae, second: Minutiae, likeness: Array, scales: Sequence[float]
) -> Consensus:
    """At the first of the scales, unless another is far better supported."""
    ours, theirs = _candidates(likeness)
    merit = likeness[ours, theirs]
    turns = second.directions[theirs] * first.directions[ours].conj()
    rivals = (ours[:, None] == ours) | (theirs[:, None] == theirs)

    def at(scale: float) -> Consensus:
        agreement = agreement_of(scale * first.points[ours], second.points[theirs], turns)
        agreement[rivals] = 0
        backing = _relaxed(agreement, merit)
        kept = _one_to_one(ours, theirs, backing)
        counted = np.zeros(len(merit))
        counted[kept] = merit[kept]
        pairs = Correspondences(ours[kept], theirs[kept], backing[kept])
        return Consensus(pairs, float(counted @ agreement @ counted), scale)

    likeliest, *others = map(at, scales)
    return next((each for each in others if each.support > UPSET * likeliest.support), likeliest)


def squared(vectors: Array) -> Array:
    """The squared lengths of complex numbers."""
    return np.asarray((vectors * vectors.conj()).real)


def _candidates(merit: Array) -> tuple[Array, Array]:
    """A minutia amid plain parallel ridges is like many, and must not crowd out the others."""
    rarity = (merit * merit / (merit.mean(axis=0) + merit.mean(axis=1)[:, None])).ravel()
    losers = max(rarity.size - CANDIDATES, 0)
    best = np.flatnonzero(rarity >= np.partition(rarity, losers)[losers])[:CANDIDATES]
    return np.divmod(best, merit.shape[1])


def agreement_of(ours: Array, theirs: Array, turns: Array) -> Array:
    """(..., pairs, pairs), 0 to 1: whether one turn, and a little stretch, explains both pairs."""
    our_way, their_way = (each[..., None] - each[..., None, :] for each in (ours, theirs))
    halves = turns / 2
    turn = (
        halves[..., None] + halves[..., None, :]
    )  # their mean, which is shorter the more they differ
    length = np.ascontiguousarray(squared(our_way))
    strain = squared(their_way - turn * our_way) / (2 * SLACK**2 + 2 * STRETCH**2 * length)
    twist = (1 - squared(turn)) * (2 / TWIST**2)
    return np.asarray(np.maximum(1 - strain - twist, 0) * REACH**2 / (REACH**2 + length))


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
