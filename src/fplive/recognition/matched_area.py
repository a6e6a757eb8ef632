"""Judges the liveness of the very area of a probe that carried a match.

A piece of a fake, or old residue, joins the outline of a live finger that it touches, and the whole
may still read live.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fplive.arrays import Mask
from fplive.errors import CannotJudgeError
from fplive.liveness.features import Features, shifted
from fplive.liveness.model import Model
from fplive.liveness.parameters import MIN_DENSITY_OF_TEMPLATE, MIN_SHARE_JUDGED
from fplive.liveness.scorers.base import Verdict
from fplive.liveness.scorers.guard import Density
from fplive.liveness.stages import Print
from fplive.matching.area import MatchedArea
from fplive.ridges.region import CELL, Region, on_pixels

NOT_JUDGED = Verdict(0, "the part that matches is not on a finger that was judged")
FAINT = Verdict(0, "the part that matches is too faint for a finger")


def judge_area(
    model: Model,
    prints: Sequence[Print],
    area: MatchedArea,
    template_density: float,
    shift: Features | None,
) -> Verdict:
    """`prints` are the probe's live fingers, and `area` is in the pixels of their image."""
    masks = [_mask_of(area, each.region) for each in prints]
    given, mask = max(zip(prints, masks, strict=True), key=lambda each: each[1].sum())
    if np.count_nonzero(mask) <= MIN_SHARE_JUDGED * len(area.points) * area.spacing**2:
        return NOT_JUDGED
    try:
        features = shifted(model.pipeline.features_within(given, mask), shift)
    except CannotJudgeError:
        return NOT_JUDGED
    # Without a density check, only the template tells how dark this sensor's prints are.
    if Density.name not in features:
        least = template_density + np.log(MIN_DENSITY_OF_TEMPLATE)
        if Density.of(given.region.masked(mask)) < least:
            return FAINT
    scores = [scorer.judge(features).score for scorer in model.scorers if scorer.judges_areas]
    if None in scores:
        return FAINT
    return Verdict(min(s for s in scores if s is not None), "the part that matches looks fake")


def without_derived(given: Print, whole_frame: bool) -> Print:
    """All that `judge_area` needs, to be kept until the probe is compared."""
    finger = given.region
    reference = finger.reference and replace(finger.reference)
    return Print(given.image if whole_frame else finger.image, replace(finger, reference=reference))


def _mask_of(area: MatchedArea, finger: Region) -> Mask:
    """In whole cells, as the finger's own mask is."""
    height, width = finger.mask.shape
    cells = np.zeros((-(-height // CELL), -(-width // CELL)), np.uint8)
    places = ((area.points - finger.corner) // CELL).astype(int)
    cells[tuple(places[((places >= 0) & (places < cells.shape)).all(axis=1)].T)] = 1
    gaps = np.ones((2 * int(area.spacing // CELL) + 1,) * 2, np.uint8)
    closed = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, gaps) > 0
    return np.asarray(on_pixels(closed)[:height, :width] & finger.mask)
