"""Picks the few templates of a gallery that deserve a full comparison with a probe.

It is the matcher's first steps in rough, on many templates at once. Pairs of minutiae that look
alike vote for each other if one turn explains both. The best templates are then laid on the probe.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.consensus import TWIST, agreement_of, backed, squared
from fplive.matching.exact import BYTE, PHASORS, STEPS
from fplive.matching.local_descriptors import FLOW_RINGS, PHASE_RINGS, ring_points
from fplive.matching.normalised import PERIOD
from fplive.matching.pattern import Pattern
from fplive.parallel import one_blas_thread

SIGNATURE_VERSION = 1  # raise it with any change to what `signature` gives
MINUTIAE, PROBE_MINUTIAE = 36, 56  # the best ones
# A signature has a row of signed bytes for each: its column, row and direction, then a descriptor.
GRID = 2  # pixels to a step of a column or row
FLOW_HARMONICS, PHASE_HARMONICS = (1, 2, 2, 2), (0, 1, 2)  # the highest kept of each ring
WIDTH = 3 + sum(2 * (2 * highest + 1) for highest in FLOW_HARMONICS + PHASE_HARMONICS)
SIGNATURE_BYTES = MINUTIAE * WIDTH
SEEN_WEIGHT, PHASE_WEIGHT = 0.3, 0.6  # beside the flow's
INNER_SAMPLES = PHASE_RINGS[0][1] + PHASE_RINGS[1][1]
USUAL_SPIRAL = 0.5  # the part of the phase that all minutiae share

FEW_VOTERS = 14
VOTE_SHARPNESS, OVERLAY_SHARPNESS = 3.0, 5.0  # how steeply a pair's merit falls with its likeness
RELAXATIONS = 3
LEVER = 7.0  # pixels; a direction says as much of the turn as a place this far from the middle
SLACK, STRETCH = 6.0, 0.12  # how far off a minutia may lie: in pixels, and of that distance
SUPPORT_POWER = 0.2  # of the vote, in the last ranking
# Of a gallery's templates, the share that goes on, and the least number:
OVERLAID = 0.12, 300
COMPARED = 0.01, 30
CHUNK = 32  # templates; their products stay in the processor's cache
TINY = 1e-9


def signature(pattern: Pattern) -> bytes:
    """A summary of fixed size. It is biometric data, and no storage format."""
    rows = _rows(pattern, MINUTIAE)
    return np.pad(rows, ((0, MINUTIAE - len(rows)), (0, 0))).tobytes()


class Index:
    """The signatures of a gallery. It never changes, so threads can share it."""

    def __init__(self, signatures: Sequence[bytes]) -> None:
        joined = np.frombuffer(b"".join(signatures), np.int8)
        self._signatures = joined.reshape(-1, MINUTIAE, WIDTH)

    def shortlist(self, probe: Pattern) -> list[int]:
        """Indices into the signatures, the likeliest first. All of them, in a small gallery."""
        rows, total = _rows(probe, PROBE_MINUTIAE), len(self._signatures)
        kept, merit = np.arange(total), np.ones(total)
        with one_blas_thread():
            for judge, size, (share, least) in (
                (_support, 4 * CHUNK, OVERLAID),
                (_overlay, CHUNK, COMPARED),
            ):
                for start in range(0, len(kept), size):
                    chunk = kept[start : start + size]
                    merit[chunk] *= judge(self._signatures[chunk], rows)
                order = np.argsort(-merit[kept], kind="stable")
                kept = kept[order[: max(math.ceil(share * total), least)]]
        return [int(index) for index in kept]


def _rows(pattern: Pattern, most: int) -> Array:
    points, directions = pattern.minutiae.points[:most], pattern.minutiae.directions[:most]
    middle = complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max())
    places = (points - middle / 2) / GRID
    angles = np.angle(directions) * STEPS / (2 * np.pi)
    rows = np.column_stack([places.real, places.imag, angles, BYTE * _descriptors(pattern)[:most]])
    return np.asarray(np.rint(rows).clip(-BYTE, BYTE), np.int8)


def _descriptors(pattern: Pattern) -> Array:
    """The slow changes round each ring, of length 1, so that a product says how alike two are."""
    described = pattern.descriptors
    flow, phase = (each.astype(float).view(complex) for each in (described.flow, described.phase))
    flow = (flow + SEEN_WEIGHT * described.seen) @ _harmonics(FLOW_RINGS, FLOW_HARMONICS)
    # What is left of the phase without a plain spiral's, and without the shift of all samples:
    samples = ring_points(PHASE_RINGS)
    phase *= np.exp(-1j * (2 * np.pi * samples.imag / PERIOD + np.angle(samples)))
    phase *= _unit(phase[:, :INNER_SAMPLES].sum(axis=1, keepdims=True)).conj()
    phase = (phase - USUAL_SPIRAL * np.abs(phase)) @ _harmonics(PHASE_RINGS, PHASE_HARMONICS)
    return _unit(np.hstack([_unit(flow), PHASE_WEIGHT * _unit(phase)])).view(float)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY))


@cache
def _harmonics(rings: tuple[tuple[int, int], ...], highest: tuple[int, ...]) -> Array:
    """(samples, harmonics): the start of each ring's Fourier series."""
    total, start, columns = sum(count for _, count in rings), 0, []
    for (_, count), most in zip(rings, highest, strict=True):
        turns = np.outer(np.arange(count), np.arange(-most, most + 1)) / count
        waves = np.exp(2j * np.pi * turns) / math.sqrt(count)
        columns.append(np.pad(waves, ((start, total - start - count), (0, 0))))
        start += count
    return np.hstack(columns)


class Vote(NamedTuple):
    """Each is (templates, pairs of minutiae)."""

    ours: Array  # the place in the template
    theirs: Array  # and in the probe
    turns: Array
    merit: Array
    agreement: Array  # with each other pair, on a third axis

    def backing(self, weights: Array) -> Array:
        return backed(self.agreement, weights)


def _likeness(signatures: Array, probe: Array) -> Array:
    """(templates, their minutiae, the probe's): at most 1, and 0 for a row that is padding."""
    descriptors = probe.T.astype(np.float32) / BYTE**2
    descriptors[:3] = 0
    products = signatures.reshape(-1, WIDTH).astype(np.float32) @ descriptors
    return np.asarray(products.reshape(len(signatures), MINUTIAE, len(probe)))


def _merit(likeness: Array, sharpness: float) -> Array:
    return np.asarray(np.exp(sharpness * (likeness - 1)) * (likeness > 0))


def _vote(signatures: Array, probe: Array, likeness: Array, voters: int) -> Vote:
    """Each minutia of a template takes its likest in the probe, and the best such pairs vote."""
    each, mates = np.arange(len(signatures))[:, None], likeness.argmax(axis=2)
    best = likeness[each, np.arange(MINUTIAE), mates]
    chosen = np.argpartition(best, -voters)[:, -voters:]
    mates, first = mates[each, chosen], signatures[each, chosen, :3]
    ours, theirs = _points(first), _points(probe)[mates]
    turns = _directions(probe)[mates] * _directions(first).conj()
    agreement = agreement_of(ours, theirs, turns) * (mates[..., None] != mates[:, None])
    return Vote(ours, theirs, turns, _merit(best[each, chosen], VOTE_SHARPNESS), agreement)


def _support(signatures: Array, probe: Array) -> Array:
    """For each template, how well its likeliest pairs of minutiae agree with each other."""
    vote = _vote(signatures, probe, _likeness(signatures, probe), FEW_VOTERS)
    weights = vote.merit * np.sqrt(vote.backing(vote.merit))
    return np.asarray((weights * vote.backing(weights)).sum(axis=1) ** SUPPORT_POWER)


def _overlay(signatures: Array, probe: Array) -> Array:
    """For each template, its minutiae that fall on like ones, once it is laid on the probe."""
    likeness = _likeness(signatures, probe)
    vote = _vote(signatures, probe, likeness, MINUTIAE)
    weights = vote.merit
    for _ in range(RELAXATIONS):
        weights = vote.backing(weights) * np.sqrt(vote.merit * weights) + TINY
        weights /= weights.sum(axis=1, keepdims=True)

    def mean(values: Array) -> Array:
        return np.asarray((weights * values).sum(axis=1, keepdims=True))

    ours, theirs = vote.ours - mean(vote.ours), vote.theirs - mean(vote.theirs)
    turn = mean(theirs * ours.conj() + LEVER**2 * vote.turns) / mean(squared(ours) + LEVER**2)
    points = _points(signatures) - mean(vote.ours)
    gaps = (turn * points + mean(vote.theirs))[..., None] - _points(probe)
    twists = (_unit(turn) * _directions(signatures))[..., None] - _directions(probe)
    strain = squared(gaps) / (SLACK**2 + STRETCH**2 * squared(points))[..., None]
    closeness = np.maximum(1 - strain - squared(twists) / TWIST**2, 0)
    return np.asarray((closeness * _merit(likeness, OVERLAY_SHARPNESS)).max(axis=2).sum(axis=1))


def _points(rows: Array) -> Array:
    return np.asarray(GRID * rows[..., :2].astype(np.float32).view(np.complex64)[..., 0])


def _directions(rows: Array) -> Array:
    return np.asarray(PHASORS.astype(np.complex64)[rows[..., 2]])
