"""Compares two templates."""

import math
from dataclasses import dataclass

from fplive.limits import DECISION_POINT
from fplive.matching.consensus import Correspondences, find_consensus
from fplive.matching.evidence import NO_EVIDENCE, Evidence, gather, score_of
from fplive.matching.local_descriptors import likeness
from fplive.matching.pattern import Minutia, Pattern
from fplive.matching.warp import fit_warp, pair_up

# Below this support, two prints are not worth the time that laying them on each other takes.
SUPPORT_PER_MINUTIA, MANY_MINUTIAE = 0.3, 40
MIN_PAIRS = 3
# The logarithm of the ratio of two prints' ridge periods:
SURELY_ONE_RESOLUTION = 0.16
SURELY_TWO_RESOLUTIONS = 0.35


@dataclass(frozen=True)
class Comparison:
    score: float  # 0 to 100, in hundredths
    pairs: tuple[tuple[Minutia, Minutia], ...]  # the template's, and the probe's
    evidence: Evidence

    @property
    def accepted(self) -> bool:
        return self.score >= DECISION_POINT


def compare(template: Pattern, probe: Pattern) -> Comparison:
    """Bears any turn, a partial overlap, stretched skin and different resolutions."""
    ours, theirs = template.spirals, probe.spirals
    alike = likeness(template.descriptors, probe.descriptors)
    seeds, support, scale = find_consensus(ours, theirs, alike, _scales(template, probe))
    needed = SUPPORT_PER_MINUTIA * min(len(ours), len(theirs), MANY_MINUTIAE)
    if support < needed:
        return Comparison(round(score_of(NO_EVIDENCE) * support / needed, 2), (), NO_EVIDENCE)
    pairs = pair_up(ours, theirs, fit_warp(ours, theirs, seeds, scale))
    if len(pairs.first) < MIN_PAIRS:
        return Comparison(score_of(NO_EVIDENCE), (), NO_EVIDENCE)
    evidence = gather(template, probe, pairs, fit_warp(ours, theirs, pairs, scale))
    return Comparison(score_of(evidence), _in_images(template, probe, pairs), evidence)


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


def _in_images(
    template: Pattern, probe: Pattern, pairs: Correspondences
) -> tuple[tuple[Minutia, Minutia], ...]:
    ours, theirs = template.minutiae_at(pairs.first), probe.minutiae_at(pairs.second)
    return tuple(zip(ours, theirs, strict=True))
