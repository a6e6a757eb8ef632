"""Which parts of a print speak for live, and which for fake."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fplive.arrays import Floats, Grey, Mask
from fplive.detector.model import Model, Result
from fplive.errors import CannotJudgeError
from fplive.parallel import ordered_map
from fplive.ridges.mask import finger_mask
from fplive.ridges.region import Region

TILES = 120  # about this many
TILE_STEP = 16  # pixels; a tile holds whole cells, and whole blocks of HIG's usual size


@dataclass(frozen=True)
class Explanation:
    image: Grey
    finger: Mask
    result: Result
    local_scores: Floats | None  # 0 to 100 for each pixel that the model reads; NaN elsewhere


def explain(model: Model, image: Grey, jobs: int | None = None) -> Explanation:
    """Leaves out one tile at a time. A tile gets the score that would account for the change."""
    result, finger = model.score(image), finger_mask(image)
    if result.score is None or result.margin is None:
        return Explanation(image, finger, result, None)
    region = model.recipe.region(image)
    area = np.count_nonzero(region.mask)
    side = TILE_STEP * max(1, round((area / TILES) ** 0.5 / TILE_STEP))
    rows, columns = np.indices(region.mask.shape) // side
    tiles = (rows * region.mask.shape[1] + columns)[region.mask]
    names, places, sizes = np.unique(tiles, return_inverse=True, return_counts=True)
    without = ordered_map(
        partial(_margin_without, model, region), (tiles != n for n in names), jobs
    )
    drops = result.margin - np.nan_to_num(list(without), nan=result.margin)
    # A sliver at the rim says little, so it is not scaled up as far as its size would ask.
    margins = result.margin + drops * (area - sizes) / np.maximum(sizes, side * side / 2)
    local = np.full(image.shape, np.nan)
    read = region.mask if model.recipe.whole_frame else finger
    local[read] = np.array([model.judge.calibration.score(margin) for margin in margins])[places]
    return Explanation(image, finger, result, local)


def _margin_without(model: Model, region: Region, kept: Mask) -> float:
    mask = region.mask.copy()
    mask[region.mask] = kept
    try:
        return model.judge.margin(model.recipe.rows(Region(region.image, mask)))
    except CannotJudgeError:
        return np.nan
