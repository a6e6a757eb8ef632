"""Which parts of a print speak for live, and which for fake."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fplive.arrays import Floats, Grey, Mask
from fplive.detector.classifier import Calibration
from fplive.detector.doubts import UnlikeSkin
from fplive.detector.features import Features, shifted
from fplive.detector.model import Model
from fplive.detector.pipeline import Pipeline
from fplive.detector.result import Result
from fplive.detector.stages import Print
from fplive.errors import CannotJudgeError
from fplive.ridges.region import Region
from fplive.runtime.parallel import ordered_map

TILES = 120  # about this many
TILE_STEP = 16  # pixels; a tile holds whole cells, and whole blocks of HIG's usual size


@dataclass(frozen=True)
class Explanation:
    image: Grey
    finger: Mask
    result: Result
    local_scores: Floats | None  # 0 to 100 for each pixel that the model reads; NaN elsewhere
    of_skin: bool = False  # they say how like live skin each part is, and not what the SVM says


@dataclass(frozen=True)
class Mapped:
    """One margin, and how to get it from a print."""

    pipeline: Pipeline
    margin: Callable[[Features], float]
    calibration: Calibration


def explain(
    model: Model, image: Grey, jobs: int | None = None, shift: Features | None = None
) -> Explanation:
    """Maps the evidence that gave the degree. `shift` is an enrolled finger's, as in scoring."""
    result, prints = model.examine(image, shift)
    image = prints[0].image if prints else image  # a stage may have corrected it
    finger, local = np.zeros(image.shape, bool), np.full(image.shape, np.nan)
    for each in prints:
        finger[each.region.box] |= each.region.mask
    if result.score is None:
        return Explanation(image, finger, result, None)
    of_skin = result.reason == UnlikeSkin.reason
    evidence = _skin_evidence(model) if of_skin else _svm_evidence(model, shift)
    whole_frame = not of_skin and model.pipeline.head_stages[0].whole_frame
    for each in prints:
        read = replace(each, finger=Region.whole(each.image)) if whole_frame else each
        local[read.region.box][read.region.mask] = _local_scores(evidence, read, jobs)
    return Explanation(image, finger, result, local, of_skin)


def _svm_evidence(model: Model, shift: Features | None) -> Mapped:
    stages = (replace(each, whole_frame=False, halves=False) for each in model.pipeline.head_stages)
    return Mapped(
        Pipeline(tuple(stages)),
        lambda features: model.classifier.margin(shifted(features, shift)),
        model.classifier.calibration,
    )


def _skin_evidence(model: Model) -> Mapped:
    doubt = model.skin_doubt
    margin = partial(doubt.margin, classifier=model.classifier)
    return Mapped(Pipeline(model.pipeline.guard_stages), margin, doubt.calibration)


def _local_scores(evidence: Mapped, given: Print, jobs: int | None) -> Floats:
    """Leaves out one tile at a time. A tile gets the score that would account for the change."""
    mask = given.region.mask
    area = np.count_nonzero(mask)
    side = TILE_STEP * max(1, round((area / TILES) ** 0.5 / TILE_STEP))
    rows, columns = np.indices(mask.shape) // side
    tiles = (rows * mask.shape[1] + columns)[mask]
    names, places, sizes = np.unique(tiles, return_inverse=True, return_counts=True)
    measure = partial(_margin_within, evidence, given)
    without = list(ordered_map(measure, (tiles != name for name in names), jobs))
    margin = evidence.margin(given.features)
    drops = margin - np.nan_to_num(without, nan=margin)
    # Any gap adds a little noise, and a sliver at the rim says less than its size would suggest.
    drops -= sizes * drops.sum() / area
    margins = margin + drops * (area - sizes) / np.maximum(sizes, side * side / 2)
    return np.array([evidence.calibration.score(each) for each in margins])[places]


def _margin_within(evidence: Mapped, given: Print, kept: Mask) -> float:
    mask = given.region.mask.copy()
    mask[given.region.mask] = kept
    if not (part := given.region.masked(mask)).cells[0].size:
        return np.nan
    try:
        [rest] = evidence.pipeline.resume(replace(given, finger=part))
    except CannotJudgeError:
        return np.nan
    return evidence.margin(rest.features)
