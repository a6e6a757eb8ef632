"""What speaks for and against one finger, once two prints lie on each other, and its score."""

import math
from typing import NamedTuple

import cv2

from fplive.arrays import Array
from fplive.matching.consensus import Correspondences
from fplive.matching.pattern import Pattern
from fplive.matching.registration import STRIDE, Registration

# Doubt that only a wide overlap outweighs, so that small prints do not agree by chance:
DOUBTED_MINUTIAE = 12.0
DOUBTED_AREA = 150  # square pixels
LEAST_SLIP = 0.02


class Evidence(NamedTuple):
    paired: float  # of the minutiae where both prints show ridges, the share that found a mate
    slip: float  # the logarithm of how far the ridges fall out of step there
    strain: float  # the logarithm of how far the skin had to bend for that


NO_EVIDENCE = Evidence(paired=0.0, slip=0.0, strain=3.0)
# From benchmarks/fit_matcher.py:
LOG_ODDS = Evidence(paired=37.3, slip=-7.2, strain=-2.0)
DECISIVE_ODDS = 15.0
SPREAD = 4.0  # of the log odds, from a score of 50 to one of 73


def gather(first: Pattern, second: Pattern, registration: Registration) -> Evidence:
    warp, moved, pairs, grid, lags = registration
    steady, seen = grid.steadiness(lags, cv2.pyrDown)
    in_step = steady.sum() / (seen.sum() + DOUBTED_AREA / (4 * STRIDE) ** 2)
    return Evidence(
        paired=paired_share(first, second, pairs, moved.points, warp.back(second.spirals.points)),
        slip=math.log(1 + LEAST_SLIP - in_step),
        strain=math.log1p(warp.strain),
    )


def margin_of(evidence: Evidence) -> float:
    """The log odds beyond those that decide."""
    return sum(weight * cue for weight, cue in zip(LOG_ODDS, evidence, strict=True)) - DECISIVE_ODDS


def score_of(evidence: Evidence) -> float:
    """0 to 100, rounded down to hundredths."""
    return math.floor(10_000 / (1 + math.exp(-margin_of(evidence) / SPREAD))) / 100


def paired_share(
    first: Pattern,
    second: Pattern,
    pairs: Correspondences,
    there: Array,
    back: Array,
    doubt: float = DOUBTED_MINUTIAE,
) -> float:
    """A lone minutia counts against only as far as it is sure, and the other print clear there.

    `there` is where the first's minutiae lie on the second, and `back` the second's on the first.
    """
    ours = second.cells.weight_at(there) * first.spirals.quality
    theirs = first.cells.weight_at(back) * second.spirals.quality
    ours[pairs.first] = theirs[pairs.second] = 0
    paired, lone = pairs.weight.sum(), (ours @ ours + theirs @ theirs) / 2
    return float(paired / (paired + lone + doubt))
