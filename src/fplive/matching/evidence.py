"""What speaks for and against one finger, its score, and the score's false match rate."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.limits import FALSE_MATCH_RATES
from fplive.matching.cells import weights_at
from fplive.matching.consensus import Correspondences
from fplive.matching.fitted import (
    DECISIVE_ODDS,
    EVIDENCE_WEIGHTS,
    IMPOSTOR_MARGINS,
    ODDS_PER_DECADE,
)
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
    back = warp.back(second.minutiae.points)
    theirs = weights_at([first.cells], back[None]) * second.minutiae.quality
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


def require_rate(false_match_rate: float) -> float:
    """Of a rate that a user states."""
    least, most = FALSE_MATCH_RATES
    if not least <= false_match_rate <= most:
        raise ValueError(
            f"a false match rate is a share from {least:g} to {most:g}, such as 1e-6 for one in "
            f"a million, not {false_match_rate:g}"
        )
    return false_match_rate


@lru_cache
def threshold_for(false_match_rate: float) -> float:
    """In hundredths, as scores are. A rate above any measured counts as the highest of them."""
    if not 0 < false_match_rate < 1:
        raise ValueError(f"a false match rate is a share between 0 and 1, not {false_match_rate}")
    decades = -np.log10(list(IMPOSTOR_MARGINS))
    wanted = -math.log10(false_match_rate)
    margin = np.interp(wanted, decades, list(IMPOSTOR_MARGINS.values()))
    margin += ODDS_PER_DECADE * max(wanted - decades[-1], 0)
    return min(round(100 / (1 + math.exp(-margin / SPREAD)), 2), 99.99)


def rescored(score: float, false_match_rate: float) -> float:
    """With its log odds shifted, so that 50 or more is accepted at this rate too."""
    # In whole hundredths, so that a score at the threshold becomes exactly 50.
    reached, needed = round(100 * score), round(100 * threshold_for(false_match_rate))
    towards, against = reached * (10_000 - needed), needed * (10_000 - reached)
    return 10_000 * towards // (towards + against) / 100
