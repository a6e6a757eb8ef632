"""What speaks for and against one finger, once two prints lie on each other, and its score."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import WEIGHTS, Cells
from fplive.matching.consensus import Correspondences
from fplive.matching.exact import HALF_PHASORS, PHASORS, STEPS
from fplive.matching.pattern import Pattern
from fplive.matching.warp import Warp

# Doubt that only a wide overlap outweighs, so that small prints do not agree by chance:
DOUBTED_MINUTIAE = 3.0
DOUBTED_AREA = 150  # square pixels
STRIDE = 3  # cells between the points where the waves are compared
LEAST_SLIP = 0.02
MAX_RESIZING = 0.15  # beyond it, the two resolutions may simply differ


class Evidence(NamedTuple):
    paired: float  # of the minutiae where both prints show ridges, the share that found a mate
    slip: float  # the logarithm of how far the ridges fall out of step there
    resizing: float  # the size of the logarithm of the scale between the images


NO_EVIDENCE = Evidence(paired=0.0, slip=0.0, resizing=MAX_RESIZING)
# From benchmarks/fit_matcher.py:
LOG_ODDS = Evidence(paired=21.1, slip=-10.9, resizing=-15.0)
DECISIVE_ODDS = 18.9
SPREAD = 4.0  # of the log odds, from a score of 50 to one of 73


def gather(first: Pattern, second: Pattern, pairs: Correspondences, warp: Warp) -> Evidence:
    resizing = abs(math.log(abs(warp.linear) * second.pitch / first.pitch))
    return Evidence(
        paired=_paired_share(first, second, pairs, warp),
        slip=math.log(1 + LEAST_SLIP - _share_in_step(first.cells, second.cells, warp)),
        resizing=min(resizing, MAX_RESIZING),
    )


def score_of(evidence: Evidence) -> float:
    """0 to 100, rounded down to hundredths."""
    odds = sum(weight * cue for weight, cue in zip(LOG_ODDS, evidence, strict=True))
    return math.floor(10_000 / (1 + math.exp((DECISIVE_ODDS - odds) / SPREAD))) / 100


def _paired_share(first: Pattern, second: Pattern, pairs: Correspondences, warp: Warp) -> float:
    """A lone minutia counts against only as far as it is sure, and the other print clear there."""
    ours = second.cells.weight_at(warp.moved(first.spirals.points)) * first.spirals.quality
    theirs = first.cells.weight_at(warp.roughly_back(second.spirals.points))
    theirs *= second.spirals.quality
    ours[pairs.first] = theirs[pairs.second] = 0
    paired, lone = pairs.weight.sum(), (ours @ ours + theirs @ theirs) / 2
    return float(paired / (paired + lone + DOUBTED_MINUTIAE))


def _share_in_step(ours: Cells, theirs: Cells, warp: Warp) -> float:
    """1 where the lag between the two waves is steady nearby, whatever that lag is.

    A slightly wrong warp only shifts the lag. Another flow, another spacing or a minutia that one
    print lacks makes it spin.
    """
    lags, weight = phase_lags(ours, theirs, warp, STRIDE)
    nearby = cv2.pyrDown(lags[..., None].view(float)).view(complex)
    return float(
        np.abs(nearby).sum() / (cv2.pyrDown(weight).sum() + DOUBTED_AREA / (4 * STRIDE) ** 2)
    )


def phase_lags(ours: Cells, theirs: Cells, warp: Warp, stride: int) -> tuple[Array, Array]:
    """At every `stride`th of our cells: the lag between the waves as a vector, and its length.

    That length is a weight, which is 0 unless both prints show ridges.
    """
    rows, columns = (np.arange(0, 2.0 * side, 2 * stride) for side in ours.quality.shape)
    sampled = np.s_[::stride, ::stride]
    there = theirs.read(warp.moved_grid(rows, columns))
    weight = WEIGHTS.take(ours.quality[sampled]) * there.weight
    normal = (warp.turn * HALF_PHASORS).take(ours.normal[sampled])
    same_way = (normal * there.normal.conj()).real > 0
    lag = ours.phase[sampled] - np.where(same_way, there.phase, -there.phase)
    return weight * PHASORS.take(lag & (STEPS - 1)), weight
