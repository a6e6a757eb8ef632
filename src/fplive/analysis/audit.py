"""The shortcut audit: could a model do well here without judging the finger? Does this one?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import comb

import cv2
import numpy as np

from fplive.analysis.changes import (
    DAMAGING,
    HARMLESS,
    MILD,
    TURNS,
    Change,
    glass_mask,
    in_greys_of,
    non_fingerprints,
)
from fplive.arrays import Floats, Grey, Mask
from fplive.descriptors.banks import Banks
from fplive.descriptors.bsif import Bsif
from fplive.detector.parameters import MIN_PER_CLASS
from fplive.detector.result import Result
from fplive.detector.scorers.svm import fit_svms
from fplive.detector.statistics import standardising_factors
from fplive.io.datasets import Item, readable
from fplive.io.images import load_grey
from fplive.metrics.rates import percent
from fplive.ridges.mask import finger_mask
from fplive.ridges.region import Region
from fplive.runtime.parallel import ordered_map, progress
from fplive.runtime.sampling import evenly_spaced
from fplive.training.folds import make_folds
from fplive.training.trainer import Trained

MOST_PER_CLASS = 200
MIN_GLASS_PIXELS = 1000
SENSOR_EXAMPLES = 50
SHORTCUT_C = 10.0
SIGNIFICANCE = 0.05
BACKGROUND, PLACEMENT = "background", "position and size"

Scorer = Callable[[Item, Grey], Result]


@dataclass(frozen=True)
class Effect:
    """Of one change to the images, in percent."""

    decisions_changed: float
    fakes_accepted: float
    refused: float
    more_fakes_pass: bool  # than unchanged, by more than chance


@dataclass(frozen=True)
class Audit:
    images: int
    shortcuts: dict[str, float]  # the cross-validated ACE of a classifier that sees only this
    fakes_accepted: float  # before any change
    refused: float  # likewise
    effects: dict[str, Effect]
    intruders: dict[str, float] = field(default_factory=dict)  # percent accepted


def audit(
    items: Sequence[Item], scorer: Scorer, changes: Mapping[str, Change], jobs: int | None
) -> Audit:
    """`items` must be readable. Large sets are audited on an even sample."""
    chosen = [
        item
        for live in (True, False)
        for item in evenly_spaced([item for item in items if item.live == live], MOST_PER_CLASS)
    ]
    work = partial(_examine, scorer, changes, Bsif(Banks(), bits=10))
    examined = list(progress(ordered_map(work, chosen, jobs), len(chosen), "auditing"))
    live = np.array([item.live for item in chosen], bool)
    shape = len(chosen), 1 + len(changes)
    accepted = np.array([[r.accepted for r in results] for _, results in examined], bool).reshape(
        shape
    )
    refused = np.array(
        [[r.score is None for r in results] for _, results in examined], bool
    ).reshape(shape)
    effects = {
        name: Effect(
            percent(accepted[:, n] != accepted[:, 0]),
            percent(accepted[~live, n]),
            percent(refused[:, n]),
            _really_more(accepted[~live, 0], accepted[~live, n]),
        )
        for n, name in enumerate(changes, 1)
    }
    shortcuts = {
        name: _shortcut_error(chosen, [clues.get(name) for clues, _ in examined])
        for name in (BACKGROUND, PLACEMENT)
    }
    return Audit(
        len(chosen), shortcuts, percent(accepted[~live, 0]), percent(refused[:, 0]), effects
    )


def training_audit(trained: Trained, jobs: int | None) -> Audit:
    """Turns each training print before the model that had not seen it."""
    models = trained.models_by_item()
    shifts = {sample.item: sample.shift for sample in trained.judged.usable}
    return audit(list(models), lambda i, image: models[i].score(image, shifts[i]), TURNS, jobs)


def full_audit(
    items: Sequence[Item], scorer: Scorer, foreign: Sequence[Item], jobs: int | None
) -> Audit:
    """Also tries damaged prints, images with no finger, and other sensors' `foreign` fakes."""
    found = audit(items, scorer, HARMLESS | MILD | DAMAGING, jobs)
    sensor = [load_grey(item.image) for item in evenly_spaced(items, SENSOR_EXAMPLES)]
    groups = {"non-fingerprints": list(non_fingerprints(sensor).values())}
    if others := list(readable(foreign, MOST_PER_CLASS)):
        groups["other sensors' fakes"] = others
        groups["other sensors' fakes in these greys"] = in_greys_of(sensor, others)
    score = partial(scorer, items[0])  # where fingers are enrolled, an intruder claims this one
    intruders = {
        name: percent(np.array([result.accepted for result in ordered_map(score, images, jobs)]))
        for name, images in groups.items()
    }
    return replace(found, intruders=intruders)


def _examine(
    scorer: Scorer, changes: Mapping[str, Change], texture: Bsif, item: Item
) -> tuple[dict[str, Floats], list[Result]]:
    image = load_grey(item.image)
    clues = {}
    if (finger := finger_mask(image)).any():
        clues[PLACEMENT] = _placement(finger)
    if np.count_nonzero(glass := glass_mask(finger)) >= MIN_GLASS_PIXELS:
        clues[BACKGROUND] = np.sqrt(texture.describe(Region(image, glass))[0])
    return clues, [
        scorer(item, each) for each in (image, *(change(image) for change in changes.values()))
    ]


def _really_more(before: Mask, after: Mask) -> bool:
    """McNemar's one-sided mid-p test: could the images that flipped have done so by a coin?"""
    gained, flipped = int((after & ~before).sum()), int((after != before).sum())
    ways = [comb(flipped, count) for count in range(gained, flipped + 1)]
    return (sum(ways) - ways[0] / 2) / (1 << flipped) < SIGNIFICANCE


def _placement(finger: Mask) -> Floats:
    moments = cv2.moments(finger.view(np.uint8))
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    left, top, width, height = cv2.boundingRect(finger.view(np.uint8))
    return np.array([*centre, moments["m00"] ** 0.5, left, top, left + width, top + height])


def _shortcut_error(items: Sequence[Item], clues: Sequence[Floats | None]) -> float:
    """NaN where too few images have the clue."""
    items = [item for item, clue in zip(items, clues, strict=True) if clue is not None]
    live = np.array([item.live for item in items], bool)
    if min(live.sum(), (~live).sum()) < MIN_PER_CLASS:
        return np.nan
    rows = np.array([clue for clue in clues if clue is not None])
    wrong = np.zeros(len(items), bool)
    for held in make_folds([item.group for item in items], live, seed=0).held_out:
        factors = standardising_factors(rows[~held]) / np.sqrt(rows.shape[1])
        scaled = (rows - rows[~held].mean(axis=0)) * factors
        [(weights, bias)] = fit_svms(scaled[~held], live[~held], [SHORTCUT_C])
        wrong[held] = (scaled[held] @ weights + bias > 0) != live[held]
    return (percent(wrong[live]) + percent(wrong[~live])) / 2
