"""Lays prints on each other without bending them, and gives the cues of their coarse score.

All that two different fingers need is here, so it works on many pairs at once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.matching.cells import weights_at
from fplive.matching.consensus import (
    TINY,
    Correspondences,
    find_consensus,
    likeliest,
    pair_up,
    squared,
)
from fplive.matching.evidence import paired_share
from fplive.matching.local_descriptors import likeness
from fplive.matching.minutiae import Minutiae, stacked
from fplive.matching.pattern import Pattern
from fplive.matching.warp import Similarity
from fplive.parallel import keep_working_memory

RIGID_ERROR = 0.09  # of the distance from the middle of the consensus
# The logarithm of the ratio of two prints' ridge periods:
SURELY_ONE_RESOLUTION = 0.16
SURELY_TWO_RESOLUTIONS = 0.35
UPSET = 1.5  # how many times the support of the likelier scale the other one needs


class Overlay(NamedTuple):
    """Each has a row for each pair of prints."""

    seeds: Correspondences
    scale: Array  # from the first normalised image to the second, as was assumed
    cues: Array  # the share of paired minutiae, their cohesion, and how many there are to pair


def overlay(firsts: Sequence[Pattern], seconds: Sequence[Pattern]) -> Overlay:
    keep_working_memory()
    prints = list(zip(firsts, seconds, strict=True))
    ours, theirs = (stacked([each.minutiae for each in side]) for side in (firsts, seconds))
    candidates = likeliest([likeness(one.descriptors, other.descriptors) for one, other in prints])
    rows = np.arange(len(prints))[:, None]
    here, there = ours[rows, candidates.first], theirs[rows, candidates.second]

    # A pair has a trial for each of its scales, side by side.
    scales = [_scales(*pair) for pair in prints]
    owners, scale = rows.repeat([len(each) for each in scales]), np.concatenate(scales)[:, None]
    trials = Correspondences(*(column[owners] for column in candidates))
    pairs, support, cohesion = find_consensus(trials, here[owners], there[owners], scale)
    usual, other = owners.searchsorted(rows[:, 0]), owners.searchsorted(rows[:, 0], "right") - 1
    chosen = np.where(support[other] > UPSET * support[usual], other, usual)

    seeds = candidates._replace(weight=pairs.weight[chosen])
    rigid = Similarity.fit(here, there, seeds.weight, scale[chosen])
    moved = Minutiae(rigid.moved(ours.points), rigid.turn * ours.directions, ours.quality)
    paired = paired_share(
        pair_up(moved, RIGID_ERROR**2 * squared(ours.points - rigid.centre), theirs),
        weights_at([each.cells for each in seconds], moved.points) * ours.quality,
        weights_at([each.cells for each in firsts], rigid.back(theirs.points)) * theirs.quality,
        doubt=1,
    )
    # Many sure minutiae agree more by chance.
    chances = ours.quality.sum(axis=1) * theirs.quality.sum(axis=1)
    cues = np.column_stack([paired, np.log(cohesion[chosen] + TINY), np.log(chances)])
    return Overlay(seeds, scale[chosen, 0], cues)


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
