"""Compares two templates."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fplive.limits import DECISION_POINT
from fplive.matching.area import MatchedArea, area_in_step
from fplive.matching.consensus import Candidates, Correspondences, squared
from fplive.matching.evidence import (
    NO_EVIDENCE,
    Evidence,
    gather,
    margin_of,
    paired_share,
    score_of,
)
from fplive.matching.local_descriptors import likeness
from fplive.matching.minutiae import Minutiae
from fplive.matching.pairing import pair_up
from fplive.matching.pattern import Minutia, Pattern
from fplive.matching.registration import register
from fplive.matching.warp import Similarity

# Below this support, two prints are not worth the time that laying them on each other takes.
SUPPORT_PER_MINUTIA, MANY_MINUTIAE = 0.3, 40
# Nor is bending worth its time, unless the support and the share paired without it promise enough.
SUPPORT_WEIGHT, MIN_PROMISE = 0.09, 0.45
RIGID_ERROR = 0.04  # of the distance from the middle of the consensus
MIN_PAIRS = 3
# The warp is refined only while that might still change the decision. In log odds:
ROUNDS, GAIN_PER_ROUND, SURE_MARGIN = 6, 2.0, 4.0
# The logarithm of the ratio of two prints' ridge periods:
SURELY_ONE_RESOLUTION = 0.16
SURELY_TWO_RESOLUTIONS = 0.35


class Alignment(NamedTuple):
    """How one print lies on another."""

    first: Pattern
    second: Pattern
    pairs: Correspondences
    scale: float  # from the first normalised image to the second, as was assumed

    def swapped(self) -> "Alignment":
        return Alignment(self.second, self.first, self.pairs.swapped(), 1 / self.scale)

    def rigid(self) -> Similarity:
        return Similarity.fit(self.first.spirals, self.second.spirals, self.pairs, self.scale)


@dataclass(frozen=True)
class Comparison:
    score: float  # 0 to 100, in hundredths
    evidence: Evidence
    alignment: Alignment | None = field(default=None, repr=False, compare=False)  # template first

    @property
    def accepted(self) -> bool:
        return self.score >= DECISION_POINT

    @property
    def pairs(self) -> tuple[tuple[Minutia, Minutia], ...]:
        """The paired minutiae: the template's, and the probe's."""
        if self.alignment is None:
            return ()
        template, probe, pairs, _ = self.alignment
        ours, theirs = template.minutiae_at(pairs.first), probe.minutiae_at(pairs.second)
        return tuple(zip(ours, theirs, strict=True))

    def matched_area(self) -> MatchedArea:
        """The part of the probe that carried the match, of any shape. It is worked out on call.

        It is empty if the prints were too unlike to be laid on each other.
        """
        if self.alignment is None:
            return MatchedArea(np.empty((0, 2)), 1.0)
        back = self.alignment.swapped()
        warp = next(register(back.first, back.second, back.rigid(), back.pairs)).warp
        return area_in_step(back.first, back.second, warp, back.pairs.first)


def compare(template: Pattern, probe: Pattern) -> Comparison:
    """Bears any turn, a partial overlap, stretched skin and different resolutions.

    Swapping the two does not change the score.
    """
    if _comes_first(template, probe):
        return _compare(template, probe)
    found = _compare(probe, template)
    return Comparison(found.score, found.evidence, found.alignment and found.alignment.swapped())


def _comes_first(one: Pattern, other: Pattern) -> bool:
    """A canonical order. The smaller print is first, since the waves are compared on its cells."""
    ours, theirs = ((each.cells.quality.size, each.pitch, each.period) for each in (one, other))
    return ours < theirs if ours != theirs else _content(one) <= _content(other)


def _content(pattern: Pattern) -> tuple[bytes, bytes]:
    return pattern.spirals.points.tobytes(), pattern.cells.phase.tobytes()


def _compare(first: Pattern, second: Pattern) -> Comparison:
    ours, theirs = first.spirals, second.spirals
    alike = likeness(first.descriptors, second.descriptors)
    candidates = Candidates(ours, theirs, alike, _scales(first, second))
    if (cohesion := candidates.cohesion()) < 1:
        return _given_up(cohesion / 2)
    seeds, support, scale = candidates.consensus()
    support /= SUPPORT_PER_MINUTIA * min(len(ours), len(theirs), MANY_MINUTIAE)
    if support < 1:
        return _given_up(1 / 2)
    rigid = Similarity.fit(ours, theirs, seeds, scale)
    promise = _rigidly_paired(first, second, rigid) + SUPPORT_WEIGHT * min(math.log(support), 1)
    if promise < MIN_PROMISE:
        return _given_up((1 + promise / MIN_PROMISE) / 2)
    for left, registration in zip(
        reversed(range(ROUNDS)), register(first, second, rigid, seeds), strict=False
    ):
        if len(registration.pairs.first) < MIN_PAIRS:
            return _given_up(1)
        evidence = gather(first, second, registration)
        if not -GAIN_PER_ROUND * left < margin_of(evidence) < SURE_MARGIN:
            break
    return Comparison(
        score_of(evidence), evidence, Alignment(first, second, registration.pairs, scale)
    )


def _given_up(progress: float) -> Comparison:
    """A score near 0, which still ranks pairs by how far they got, from 0 to 1."""
    return Comparison(round(score_of(NO_EVIDENCE) * progress, 2), NO_EVIDENCE)


def _rigidly_paired(first: Pattern, second: Pattern, rigid: Similarity) -> float:
    ours, theirs = first.spirals, second.spirals
    moved = Minutiae(rigid.moved(ours.points), rigid.turn * ours.directions, ours.quality)
    pairs = pair_up(moved, RIGID_ERROR**2 * squared(ours.points - rigid.centre), theirs)
    return paired_share(first, second, pairs, moved.points, rigid.back(theirs.points), doubt=1)


def _scales(template: Pattern, probe: Pattern) -> list[float]:
    """Between the normalised images. Pressure changes the ridge period, as the resolution does."""
    same_pixels = template.pitch / probe.pitch
    same_period = same_pixels * probe.period / template.period
    difference = abs(math.log(probe.period / template.period))
    if difference < SURELY_ONE_RESOLUTION:
        return [same_pixels]
    if difference > SURELY_TWO_RESOLUTIONS:
        return [same_period]
    return [same_pixels, same_period]
