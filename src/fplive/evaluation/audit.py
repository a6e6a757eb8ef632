"""The shortcut audit: finds cues beside the finger, and tests a system on changed images."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import comb

import cv2
import numpy as np

from fplive.arrays import Floats, Grey, Mask, evenly_spaced
from fplive.datasets.labelled import Item, readable
from fplive.descriptors.banks import Banks
from fplive.descriptors.bsif import Bsif
from fplive.evaluation.changes import (
    DAMAGING,
    GENUINE_CONTROLS,
    HARMLESS,
    MILD,
    TURNS,
    composite_claims,
    glass_mask,
    half_fakes,
    in_greys_of,
    non_fingerprints,
)
from fplive.evaluation.systems import AuditImage, Change, ModelSystem, SystemUnderTest, result_of
from fplive.images.loading import load_grey
from fplive.liveness.features import Features
from fplive.liveness.model import Model
from fplive.liveness.parameters import MIN_PER_CLASS
from fplive.liveness.result import Result
from fplive.liveness.scorers.svm import fit_svms
from fplive.liveness.statistics import standardising_factors
from fplive.metrics.rates import percent
from fplive.parallel import Map, progress
from fplive.ridges.mask import finger_mask
from fplive.ridges.region import Region
from fplive.training.folds import make_folds
from fplive.training.trainer import Trained

MOST_PER_CLASS = 200
FEW_PER_CLASS = 25  # are changed, where the user has not asked for the audit
SHORTCUT_PER_CLASS = 100  # at least
MIN_GLASS_PIXELS = 1000
SENSOR_EXAMPLES = 50
SHORTCUT_C = 10.0
SIGNIFICANCE = 0.05
BACKGROUND, PLACEMENT = "background", "position and size"
NON_FINGERPRINTS, HALF_FAKES = "non-fingerprints", "half fakes"


@dataclass(frozen=True)
class Effect:
    """What one change to the images does, in percent."""

    decisions_changed: float
    fakes_accepted: float
    live_not_accepted: float
    refused: float
    more_fakes_pass: bool  # than unchanged, by more than chance


@dataclass(frozen=True)
class CompositeAcceptRate:
    """How often the integrated score accepts one kind of composite."""

    pairs: int
    accepted: float  # percent
    should_pass: bool


@dataclass(frozen=True)
class Audit:
    """A kind of image on which the system's run failed is left out."""

    images: int
    shortcuts: dict[str, float]  # the cross-validated ACE of a classifier that sees only this
    fakes_accepted: float  # before any change
    live_not_accepted: float  # likewise
    refused: float  # likewise
    effects: dict[str, Effect]
    non_finger_accept_rates: dict[str, float] = field(default_factory=dict)  # in percent
    composites: dict[str, CompositeAcceptRate] = field(default_factory=dict)


def audit(
    known: Sequence[tuple[Item, Result]],
    system: SystemUnderTest,
    changes: Mapping[str, Change],
    most: int,
    run: Map,
) -> Audit:
    """`known` are readable prints with the system's results. It changes `most` of each class."""
    shortcuts = _shortcuts([item for item, _ in _sample(known, max(most, SHORTCUT_PER_CLASS))], run)
    known = _sample(known, most)
    items = [item for item, _ in known]
    live = np.array([item.live for item in items], bool)
    before, refused = _decisions([result for _, result in known])
    effects = {}
    for name, change in changes.items():
        if results := system.liveness([AuditImage(item, change) for item in items], name).results:
            after, unscored = _decisions(results)
            effects[name] = Effect(
                percent(after != before),
                percent(after[~live]),
                percent(~after[live]),
                percent(unscored),
                _significantly_more(before[~live], after[~live]),
            )
    rates = percent(before[~live]), percent(~before[live]), percent(refused)
    return Audit(len(items), shortcuts, *rates, effects)


def training_audit(trained: Trained, run: Map) -> Audit:
    """Rotates training prints and scores them out of fold."""
    models = trained.models_by_item()
    own = {each.item: (models[each.item], each.shift) for each in trained.judged.usable}
    system = ModelSystem(partial(_by_own_model, own), run)
    known = [(item, result) for item, result in trained.out_of_fold() if item in models]
    return audit(known, system, TURNS, 2 * FEW_PER_CLASS, run)


def _by_own_model(
    own: Mapping[Item, tuple[Model, Features | None]], item: Item, image: Grey
) -> Result:
    model, shift = own[item]
    return model.score(image, shift)


def full_audit(
    known: Sequence[tuple[Item, Result]],
    system: SystemUnderTest,
    foreign: Sequence[Item],
    integrated: bool,
    most: int,
    run: Map,
) -> Audit:
    """Also tries damaged prints, images with no finger, half fakes and `foreign` sensors' fakes."""
    sample, items = _sample(known, most), [item for item, _ in known]
    found = audit(known, system, HARMLESS | MILD | DAMAGING, most, run)
    sensor = [load_grey(item.image) for item in evenly_spaced(items, SENSOR_EXAMPLES)]
    others = list(readable(foreign, MOST_PER_CLASS))

    def as_probes(images: Iterable[Grey]) -> list[AuditImage]:
        """Where fingers are enrolled, each claims the first."""
        return [AuditImage(items[0], partial(_instead, image)) for image in images]

    groups = {
        NON_FINGERPRINTS: as_probes(non_fingerprints(sensor).values()),
        HALF_FAKES: half_fakes([item for item, _ in sample]),
        "other sensors' fakes": as_probes(others),
        "other sensors' fakes in these greys": as_probes(in_greys_of(sensor, others)),
    }
    accept_rates = {
        name: percent(_decisions(results)[0])
        for name, images in groups.items()
        if images and (results := system.liveness(images, name).results)
    }
    composites = {}
    for name, claims in composite_claims(items).items() if integrated else ():
        if scores := system.integrated(claims, name):
            accepted, _ = _decisions(list(map(result_of, scores)))
            composites[name] = CompositeAcceptRate(
                len(claims), percent(accepted), name in GENUINE_CONTROLS
            )
    return replace(found, non_finger_accept_rates=accept_rates, composites=composites)


def _sample(known: Sequence[tuple[Item, Result]], most: int) -> list[tuple[Item, Result]]:
    return [
        each
        for live in (True, False)
        for each in evenly_spaced([each for each in known if each[0].live == live], most)
    ]


def _decisions(results: Sequence[Result]) -> tuple[Mask, Mask]:
    """Which were accepted, and which refused."""
    accepted = np.array([result.accepted for result in results], bool)
    return accepted, np.array([result.score is None for result in results], bool)


def _instead(image: Grey, _: Grey) -> Grey:
    return image


def _shortcuts(items: Sequence[Item], run: Map) -> dict[str, float]:
    work = run(partial(_shortcut_features, Bsif(Banks(), bits=10)), items, 1)
    features = list(progress(work, len(items), "shortcuts"))
    return {
        name: _shortcut_error(items, [each.get(name) for each in features])
        for name in (BACKGROUND, PLACEMENT)
    }


def _shortcut_features(texture: Bsif, item: Item) -> dict[str, Floats]:
    image = load_grey(item.image)
    features = {}
    if (finger := finger_mask(image)).any():
        features[PLACEMENT] = _placement(finger)
    if np.count_nonzero(glass := glass_mask(finger)) >= MIN_GLASS_PIXELS:
        features[BACKGROUND] = np.sqrt(texture.describe(Region(image, glass))[0])
    return features


def _significantly_more(before: Mask, after: Mask) -> bool:
    """McNemar's one-sided mid-p test: are more images accepted after than before?"""
    gained, flipped = int((after & ~before).sum()), int((after != before).sum())
    ways = [comb(flipped, count) for count in range(gained, flipped + 1)]
    return (sum(ways) - ways[0] / 2) / (1 << flipped) < SIGNIFICANCE


def _placement(finger: Mask) -> Floats:
    moments = cv2.moments(finger.view(np.uint8))
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    left, top, width, height = cv2.boundingRect(finger.view(np.uint8))
    return np.array([*centre, moments["m00"] ** 0.5, left, top, left + width, top + height])


def _shortcut_error(items: Sequence[Item], features: Sequence[Floats | None]) -> float:
    """NaN where too few images have the feature."""
    items = [item for item, feature in zip(items, features, strict=True) if feature is not None]
    live = np.array([item.live for item in items], bool)
    if min(live.sum(), (~live).sum()) < MIN_PER_CLASS:
        return np.nan
    rows = np.array([feature for feature in features if feature is not None])
    wrong = np.zeros(len(items), bool)
    for held in make_folds([item.group for item in items], live, seed=0).held_out:
        factors = standardising_factors(rows[~held]) / np.sqrt(rows.shape[1])
        scaled = (rows - rows[~held].mean(axis=0)) * factors
        [(weights, bias)] = fit_svms(scaled[~held], live[~held], [SHORTCUT_C])
        wrong[held] = (scaled[held] @ weights + bias > 0) != live[held]
    return (percent(wrong[live]) + percent(wrong[~live])) / 2
