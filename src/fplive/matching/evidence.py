"""What speaks for and against one finger, once two prints lie on each other, and its score."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import weights_at
from fplive.matching.consensus import Correspondences
from fplive.matching.fitted import DECISIVE_ODDS, EVIDENCE_WEIGHTS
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
    clarity: float  # of both prints' ridges, 0 to 1; unclear ones of one finger agree less


NO_EVIDENCE = Evidence(paired=0.0, slip=0.0, strain=0.0, clarity=0.0)
SPREAD = 4.0  # of the log odds, from a score of 50 to one of 73


def gather(first: Pattern, second: Pattern, registration: Registration) -> Evidence:
    warp, moved, pairs, grid, lags = registration
    steady, seen = grid.steadiness(lags, cv2.pyrDown)
    in_step = steady.sum() / (seen.sum() + DOUBTED_AREA / (4 * STRIDE) ** 2)
    ours = weights_at([second.cells], moved.points[None]) * moved.quality
    back = warp.back(second.spirals.points)
    theirs = weights_at([first.cells], back[None]) * second.spirals.quality
    return Evidence(
        paired=paired_share(pairs, ours, theirs, DOUBTED_MINUTIAE).item(),
        slip=math.log(1 + LEAST_SLIP - in_step),
        strain=math.log1p(warp.strain),
        clarity=float(lags.weight.sum() / (np.count_nonzero(lags.weight) + 1)),
    )


def margin_of(evidence: Evidence) -> float:
    """The log odds beyond those that decide."""
    terms = (weight * cue for weight, cue in zip(EVIDENCE_WEIGHTS, evidence, strict=True))
    return sum(terms) - DECISIVE_ODDS


def score_of(evidence: Evidence) -> float:
    """0 to 100, rounded down to hundredths."""
    return math.floor(10_000 / (1 + math.exp(-margin_of(evidence) / SPREAD))) / 100


def paired_share(pairs: Correspondences, ours: Array, theirs: Array, doubt: float) -> Array:
    """A lone minutia counts against only as far as it is sure, and the other print clear there.

    `pairs` are `pair_up`'s. `ours` and `theirs` are each minutia's quality, times that clearness.
    """
    mated = np.square(ours) + np.square(np.take_along_axis(theirs, pairs.second, 1))
    everyone = np.vecdot(ours, ours) + np.vecdot(theirs, theirs)
    paired, lone = pairs.weight.sum(axis=1), (everyone - np.vecdot(mated, pairs.weight > 0)) / 2
    return np.asarray(paired / (paired + lone + doubt))
