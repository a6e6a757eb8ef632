"""Fits a bundle to another unit of its scanner, from a few live prints."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from fplive.arrays import Floats, Grey, Ints, evenly_spaced
from fplive.datasets.labelled import Item, labelled_items
from fplive.errors import CannotJudgeError, SetupError
from fplive.images.loading import Source, load_grey, pixel_digest, require_many
from fplive.liveness.bundle import Bundle, Card
from fplive.liveness.features import AREA, TEXTURE
from fplive.liveness.model import Model
from fplive.liveness.parameters import PRINTS_A_FINGER
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.scorers.examples import UnitPrints
from fplive.liveness.scorers.one_class import OneClassScorer
from fplive.liveness.stages import MOST_ZOOM, CorrectUnit
from fplive.liveness.store import BundleName, open_bundle, save_checked
from fplive.metrics.counts import Rate
from fplive.parallel import ordered_map, progress
from fplive.ridges.scales import sensor_period
from fplive.training.folds import make_folds
from fplive.training.job import glass_level, seen_in

MIN_PRINTS = 15
MIN_FINGERS = 3
MOST_PRINTS = 200  # more tell nothing new of a unit
# Beyond these, the prints are another kind of sensor's.
MOST_PERIOD_RATIO = 1.4
MOST_GLASS_DIFFERENCE = 60  # grey levels
MOST_LEFT_OVER = 0.8
MOST_STILL_REJECTED = 0.5
INSTEAD = "train a model of its own with `liveness train DATA --dataset N --live-only`"
# Of the search for the correction.
MOST_IMAGES = 16
FINGER_PERIODS = 0.09  # how fingers differ: the deviation of the logarithm of their ridge period
SIGNIFICANT_ZOOM = 2.5  # standard errors
STEPS = {"fine": 0.2, "coarse": 0.2, "black": 10.0}  # by which each is tried
MOST_STEPS = 5  # at once
ROUNDS = 3


@dataclass(frozen=True)
class Adaptation:
    """The adapted bundle, and what it changed. Each rate has a `value` in percent."""

    bundle: Bundle
    rejected_before: Rate  # live prints that were not accepted
    rejected_after: Rate  # each by a model that was adapted without its finger
    undetected_before: Rate  # fakes that were not called fake; they played no part
    undetected_after: Rate
    left_out: list[tuple[Item, CannotJudgeError]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the adapted bundle.

        Parameters
        ----------
        path : path
            The file to write. It may replace a bundle for the same dataset, but no other file.

        Raises
        ------
        SetupError
            If another file would be lost, or the file's name gives another dataset number.
        """
        save_checked(self.bundle, Path(path))


def adapt(
    dataset: BundleName,
    live: Iterable[Source],
    fingers: Iterable[object] | None = None,
    *,
    fakes: Iterable[Source] = (),
    models: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
) -> Adaptation:
    """Fits a bundle to another unit of its scanner, as `liveness adapt` does.

    Parameters
    ----------
    dataset : int or path
        The bundle's dataset number, or its file.
    live : iterable of images
        At least 15 different live prints of three fingers from that unit. At most 200 are used.
    fingers : iterable, optional
        The finger of each live print. By default, the file names give the fingers.
    fakes : iterable of images, optional
        Fakes from that unit. They only check the result, and play no part in it.
    models : path, optional
        The folder in which to look up a dataset number. By default, the bundles that ship.
    jobs : int, optional
        The number of cores to use. By default, all of them are used.

    Returns
    -------
    Adaptation
        Its `save(path)` writes the new `bundle`. `rejected_before` and `rejected_after` are the
        rates of live prints not accepted, and `undetected_before` and `undetected_after` those
        of fakes not called fake. Each has a `value` in percent. `left_out` lists unusable prints.

    Raises
    ------
    SetupError
        If the bundle is missing or is itself adapted, if the prints are too few or come from
        another kind of sensor, or if the adapted model still rejects most of them.

    Examples
    --------
    >>> prints = sorted(Path("train/Live").glob("*.png"))
    >>> adaptation = adapt(1, prints, models="my-models")
    >>> adaptation.rejected_after.total == len(prints)
    True
    >>> adaptation.save("other-unit.fplive")
    """
    require_many(live)
    require_many(fakes)
    parent, _ = open_bundle(dataset, models, user_specific=False)
    items = labelled_items(live, True, fingers) + labelled_items(fakes, False)
    return adapt_bundle(parent, items, "the caller's prints", jobs)


def adapt_bundle(
    parent: Bundle, items: Sequence[Item], source: str, jobs: int | None
) -> Adaptation:
    if parent.card.ridge_period is None:
        raise SetupError(
            f"the bundle of {parent.card.title} does not describe its "
            f"sensor; train it again, or {INSTEAD}"
        )
    if parent.card.parent:
        raise SetupError(f"this bundle is itself adapted; adapt its parent, {parent.card.parent}")
    usable, images, left_out = _usable(parent.model, [item for item in items if item.live])
    finger_of = _finger_numbers(usable)
    folds = make_folds(list(map(str, finger_of)), np.ones(len(usable), bool), seed=0)
    _require_same_kind(parent.card, usable, images)
    model = _adapted(parent, images, finger_of, jobs, strict=True)
    after = np.zeros(len(images), bool)
    for held in progress(folds.held_out, len(folds.held_out), "checking"):
        fold_model = _adapted(parent, list(compress(images, ~held)), finger_of[~held], jobs)
        after[held] = _rejected(fold_model, list(compress(images, held)), jobs)
    if after.mean() > MOST_STILL_REJECTED:
        raise SetupError(
            f"even once adapted, the model rejects {Rate.of(after)} of these prints: check that "
            f"they are live and of one unit, or {INSTEAD}"
        )
    fakes = [item.image for item in items if not item.live]
    digests = [(item, pixel_digest(image)) for item, image in zip(usable, images, strict=True)]
    card = replace(
        parent.card,
        training_data=source,
        live_images=len(usable),
        cross_validated={"live not accepted": round(Rate.of(after).value, 2)},
        grouped=all(item.group for item in usable),
        glass=glass_level(usable),
        parent=str(parent.card),
        parent_sensor=parent.card.sensor_kind,
        job=None,
        seen=sorted({*parent.card.seen, *seen_in(digests)}),
    )
    return Adaptation(
        Bundle(card, model),
        Rate.of(np.array(_rejected(parent.model, images, jobs))),
        Rate.of(after),
        _undetected(parent.model, fakes, jobs),
        _undetected(model, fakes, jobs),
        left_out,
    )


def _usable(
    model: Model, items: Sequence[Item]
) -> tuple[list[Item], list[Grey], list[tuple[Item, CannotJudgeError]]]:
    """The images that show a finger. Equal pixels count once."""
    found, left_out = {}, []
    for item in evenly_spaced(items, MOST_PRINTS):
        try:
            image = load_grey(item.image)
            Pipeline(model.pipeline.preparations).run(image)
            found[pixel_digest(image)] = item, image
        except CannotJudgeError as error:
            left_out.append((item, error.bare()))
    if len(found) < MIN_PRINTS:
        raise SetupError(
            f"adapting needs {MIN_PRINTS} different live prints, but only {len(found)} can be "
            f"used; capture more. With 20 fingers, you can also {INSTEAD}"
        )
    return [item for item, _ in found.values()], [image for _, image in found.values()], left_out


def _finger_numbers(items: Sequence[Item]) -> Ints:
    names = [item.finger or item.subject for item in items]
    if not all(names):
        return np.arange(len(items)) // PRINTS_A_FINGER
    if len(set(names)) < MIN_FINGERS:
        raise SetupError(
            f"adapting needs prints of {MIN_FINGERS} fingers, to tell the unit from the finger, "
            f"but these come from only {len(set(names))}; capture more. With 20 fingers, you can "
            f"also {INSTEAD}"
        )
    return np.unique(np.array(names), return_inverse=True)[1]


def _other_kind(card: Card, evidence: str) -> SetupError:
    return SetupError(
        f"these prints are from another kind of sensor than {card.sensor}: {evidence}; {INSTEAD}"
    )


def _require_same_kind(card: Card, items: Sequence[Item], images: Sequence[Grey]) -> None:
    period, usual = sensor_period(evenly_spaced(images, 40)), card.ridge_period or 1
    if not 1 / MOST_PERIOD_RATIO <= period / usual <= MOST_PERIOD_RATIO:
        raise _other_kind(card, f"their ridges lie {period:.1f} pixels apart, not {usual:.1f}")
    glass, usual = glass_level(items), card.glass or 0
    if abs(glass - usual) > MOST_GLASS_DIFFERENCE:
        raise _other_kind(card, f"their background is at grey {glass:.0f}, not {usual:.0f}")


def _adapted(
    parent: Bundle, images: Sequence[Grey], finger_of: Ints, jobs: int | None, strict: bool = False
) -> Model:
    correction, left_over = _correction(parent, images, len(set(finger_of.tolist())), jobs)
    if strict and left_over > MOST_LEFT_OVER:
        raise _other_kind(parent.card, "no sharpening or smoothing gives them its texture")
    model = replace(parent.model, pipeline=parent.model.pipeline.corrected_by(correction))
    results = progress(ordered_map(model.examine, images, jobs), len(images), "describing")
    examined = [prints for _, prints in results]
    found = np.array([bool(prints) for prints in examined])
    features = [prints[0].features for prints in examined if prints]
    unit = UnitPrints(features, finger_of[found])
    return replace(model, scorers=tuple(scorer.adapted(unit) for scorer in model.scorers))


def _rejected(model: Model, images: Sequence[Grey], jobs: int | None) -> list[bool]:
    results = progress(ordered_map(model.score, images, jobs), len(images), "scoring")
    return [not result.accepted for result in results]


def _undetected(model: Model, fakes: Sequence[Source], jobs: int | None) -> Rate:
    results = progress(ordered_map(model.score, fakes, jobs), len(fakes), "fakes")
    return Rate.of(np.array([result.accepted or result.score is None for result in results], bool))


def _correction(
    parent: Bundle, images: Sequence[Grey], fingers: int, jobs: int | None
) -> tuple[CorrectUnit, float]:
    """Undoes the unit's difference, by Gauss-Newton on the mean texture's distance from live skin.

    That distance forgives the ways in which fingers differ, so a few fingers are enough. Also gives
    the squared distance that is left; a live print's is 1.
    """
    pipeline, skin = parent.model.pipeline, parent.model.scorer(OneClassScorer)
    images, ridge_period = evenly_spaced(images, MOST_IMAGES), parent.card.ridge_period or 1
    zoom = float(np.clip(ridge_period / sensor_period(images), 1 / MOST_ZOOM, MOST_ZOOM))
    if abs(math.log(zoom)) < SIGNIFICANT_ZOOM * FINGER_PERIODS / math.sqrt(fingers):
        zoom = 1
    reading = Pipeline((*pipeline.preparations, *pipeline.guard_stages))

    def residual(stage: CorrectUnit) -> Floats:
        return _residual(reading.corrected_by(stage), images, skin, jobs)

    stage = CorrectUnit(zoom, scale=pipeline.finding.scale)
    error = residual(stage)
    for _ in range(ROUNDS):
        slopes = np.array([residual(_moved(stage, each)) - error for each in np.eye(len(STEPS))])
        tried = _moved(stage, np.linalg.lstsq(slopes.T, -error)[0].clip(-MOST_STEPS, MOST_STEPS))
        if (smaller := residual(tried)) @ smaller >= error @ error:
            break
        stage, error = tried, smaller
    return stage, float(error @ error)


def _moved(stage: CorrectUnit, steps: Floats) -> CorrectUnit:
    moves = zip(STEPS.items(), steps.tolist(), strict=True)
    return replace(stage, **{name: getattr(stage, name) + size * n for (name, size), n in moves})


def _residual(
    pipeline: Pipeline, images: Sequence[Grey], skin: OneClassScorer, jobs: int | None
) -> Floats:
    def whitened(image: Grey) -> Floats:
        try:
            features = pipeline.features(image)
        except CannotJudgeError:
            return np.zeros_like(skin.skin.mean)
        usual = skin.usual_distance + skin.skin.allowance(float(features[AREA]))
        return skin.skin.whitened(features[TEXTURE][0]) / math.exp(usual / 2)

    return np.asarray(np.mean(list(ordered_map(whitened, images, jobs)), axis=0))
