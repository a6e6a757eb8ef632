"""From samples to a model, with an honest estimate of its error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.detector.bundle import Bundle
from fplive.detector.checks.base import Check
from fplive.detector.classifier import Classifier, Head
from fplive.detector.doubts import Doubt, FakePart, UnlikeSkin
from fplive.detector.embedding import Embedding
from fplive.detector.features import AREA
from fplive.detector.model import Model
from fplive.detector.result import Result
from fplive.errors import Cause, SetupError
from fplive.io.datasets import Item
from fplive.runtime.blas import single_threaded_blas
from fplive.runtime.parallel import ordered_map, progress
from fplive.training.borrowing import borrowed_steps, lenders, step_to_fakes
from fplive.training.calibration import UNCALIBRATED, OperatingPoint, fusion_shares
from fplive.training.doubting import SkinFit, fit_skin
from fplive.training.folds import Folds, folds_of
from fplive.training.guarding import Textures, fit_guards
from fplive.training.heads import HeadTrainer
from fplive.training.notes import SHARED_SUBJECTS, live_only_notes
from fplive.training.recentring import learn_unit_shift
from fplive.training.recipe import Recipe
from fplive.training.samples import Samples
from fplive.training.thresholds import HeldOut, with_live_only_thresholds, with_thresholds

MIN_PER_CLASS = 5
MIN_LIVE_ONLY_FINGERS = 20  # with fewer, most fakes pass; see docs/new-scanner.md
PRINTS_A_FINGER = 5  # assumed where the names do not say
MOST_FITS_AT_ONCE = 2  # on large sets, where each fit holds its own copy of the features
LARGE_SET = 10_000_000  # feature values


@dataclass(frozen=True)
class Trained:
    model: Model
    seed: int
    samples: Samples
    folds: Folds
    fold_models: list[Model]  # each trained, calibrated and guarded without its fold
    c_values: list[float]  # of each head's SVM
    notes: list[str]  # for the user and the card

    @property
    def recipe(self) -> Recipe:
        return self.samples.recipe

    def models_by_item(self) -> dict[Item, Model]:
        """For each usable image, the model that had not seen its group."""
        folds = zip(self.samples.usable, self.folds.index, strict=True)
        return {sample.item: self.fold_models[fold] for sample, fold in folds}

    def out_of_fold(self) -> list[tuple[Item, Result]]:
        """Each image's result from a model that had not seen its group.

        An image in which no finger was found is a failure, as it will be in a competition.
        """
        models = self.models_by_item()
        results = [(s.item, models[s.item].decide(s.features)) for s in self.samples.usable]
        lost = (pair for pair in self.samples.left_out if pair[1].cause is Cause.NO_FINGER)
        return results + [(item, Result.refused(error)) for item, error in lost]


def require_both_classes(items: Sequence[Item], state: str) -> None:
    live = sum(item.live for item in items)
    if min(live, len(items) - live) < MIN_PER_CLASS:
        advice = "; --live-only trains without fakes" if live >= MIN_PER_CLASS else ""
        raise SetupError(
            f"training needs at least {MIN_PER_CLASS} live and {MIN_PER_CLASS} fake images, "
            f"but {live} live and {len(items) - live} fake {state}{advice}"
        )


def require_enough(items: Sequence[Item], state: str, *, live_only: bool) -> None:
    if not live_only:
        require_both_classes(items, state)
    elif (fingers := _count_live_fingers(items)) < MIN_LIVE_ONLY_FINGERS:
        raise SetupError(
            f"training without fakes needs {MIN_LIVE_ONLY_FINGERS} fingers, or it lets fakes in, "
            f"but live prints of {fingers} {state}; capture {MIN_LIVE_ONLY_FINGERS - fingers} more "
            f"fingers, about {PRINTS_A_FINGER} prints of each, named as PERSON_FINGER_CAPTURE.png"
        )


def _count_live_fingers(items: Sequence[Item]) -> int:
    prints = Counter(item.finger for item in items if item.live)
    unnamed = prints.pop(None, 0)
    return len(prints) + unnamed // PRINTS_A_FINGER


def train(
    samples: Samples,
    point: OperatingPoint | None = None,
    seed: int = 0,
    jobs: int | None = None,
    others: Sequence[Bundle] = (),
) -> Trained:
    """A live-only recipe borrows what it can from `others`."""
    usable, recipe = samples.usable, samples.recipe
    different = {(sample.digest, sample.item.live): sample.item for sample in usable}
    require_enough(list(different.values()), "are usable and different", live_only=recipe.live_only)
    folds = folds_of([sample.item for sample in usable], seed)
    values = sum(a.size for each in usable for copy in each.copies.values() for a in copy.values())
    if values > LARGE_SET:
        jobs = min(jobs or MOST_FITS_AT_ONCE, MOST_FITS_AT_ONCE)
    digests = {sample.digest for sample in usable}
    lending = lenders(others, recipe.texture, digests) if recipe.live_only else []
    with single_threaded_blas()():
        trainers, c_values, notes = _choose(samples, folds, jobs)
        classifiers = _classifiers(trainers, c_values, folds, jobs)
        guards, skins = _guards_and_skins(samples, folds, lending, jobs)
        unit_shift = learn_unit_shift(usable, classifiers[-1])
        embedding = Embedding.learn(Textures(usable).captured()[0])

    unseeing = [(s.features, classifiers[f]) for s, f in zip(usable, folds.index, strict=True)]
    margins = np.array([classifier.margin(features) for features, classifier in unseeing])
    usual_area = float(np.median([sample.features[AREA] for sample in usable]))
    parts = (FakePart(UNCALIBRATED, usual_area),) if recipe.halves else ()
    by_part: dict[type[Doubt], Floats] = {
        type(each): np.array([each.margin(*pair) for pair in unseeing]) for each in parts
    }
    place = with_live_only_thresholds if recipe.live_only else with_thresholds
    point = point or OperatingPoint()
    *fold_models, model = (
        place(
            Model(samples.pipeline, classifier, checks, (skin.doubt, *parts)),
            HeldOut(usable, margins, {UnlikeSkin: skin.held_out, **by_part}).of(chosen),
            point,
        )
        for chosen, classifier, checks, skin in zip(
            folds.training_sets, classifiers, guards, skins, strict=True
        )
    )
    fake_step = None if recipe.live_only else step_to_fakes(usable, recipe.texture)
    model = replace(model, embedding=embedding, fake_step=fake_step, unit_shift=unit_shift)
    if folds.shares_subjects:
        notes.append(SHARED_SUBJECTS)
    if recipe.live_only:
        notes += live_only_notes(usable, skins[-1].held_out, point, lending)
    return Trained(model, seed, samples, folds, fold_models, c_values, notes)


def _choose(
    samples: Samples, folds: Folds, jobs: int | None
) -> tuple[list[HeadTrainer], list[float], list[str]]:
    """What cross-validation decides for each head: its copies and its C."""
    trainers, c_values, notes = [], [], []
    for index, head in enumerate(samples.recipe.sensor_heads):
        trainer = HeadTrainer.of(head, index, samples.usable)
        c = trainer.pick_c(folds, jobs)
        undecided = head.casts_undecided and not samples.recipe.live_only
        if undecided and not trainer.casts_help(folds, c, jobs):
            trainer = trainer.without_casts()
            c = trainer.pick_c(folds, jobs)
            notes.append("Simulated fakes did not help on this sensor, so the SVM has none.")
        trainers.append(trainer)
        c_values.append(c)
    return trainers, c_values, notes


def _guards_and_skins(
    samples: Samples, folds: Folds, lending: Sequence[Bundle], jobs: int | None
) -> tuple[list[tuple[Check, ...]], list[SkinFit]]:
    """They do not depend on the heads, so recipes that are read through one cache share them."""
    usable, texture = samples.usable, samples.recipe.texture
    images = tuple((sample.digest, sample.item) for sample in usable)
    key = images, folds.index.tobytes(), samples.pipeline.preparations, len(lending)
    if key not in samples.shared:
        skins = fit_skin(usable, folds, texture, borrowed_steps(lending, texture), jobs)
        samples.shared[key] = fit_guards(usable, folds, jobs), skins
    guards, skins = samples.shared[key]
    return guards, skins


def _classifiers(
    trainers: Sequence[HeadTrainer], c_values: Sequence[float], folds: Folds, jobs: int | None
) -> list[Classifier]:
    """One for each of `folds.training_sets`, with no threshold yet."""
    sets = folds.training_sets

    def fit(chosen: Mask) -> tuple[Head, ...]:
        return tuple(each.fit(chosen, [c])[0] for each, c in zip(trainers, c_values, strict=True))

    fitted = list(progress(ordered_map(fit, sets, jobs), len(sets), "fitting"))
    margins = np.empty((len(trainers), len(folds.index)))
    for heads, held in zip(fitted, folds.held_out, strict=False):
        margins[:, held] = [t.margins(head, held) for t, head in zip(trainers, heads, strict=True)]
    shares = tuple(fusion_shares(margins).tolist())
    return [Classifier(heads, shares, UNCALIBRATED) for heads in fitted]
