"""Runs the pipeline over labelled images and their augmentations."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fplive.arrays import Mask, evenly_spaced
from fplive.datasets.labelled import Item
from fplive.errors import CannotJudgeError, Cause
from fplive.images.loading import from_anywhere, load_grey, pixel_digest
from fplive.liveness.features import Features, shifted
from fplive.liveness.model import Model
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.result import Result
from fplive.liveness.scorers.examples import OTHER_UNIT, PLAIN, SHRUNKEN_FAKE, UNSEEN_MATERIALS
from fplive.liveness.stages import Reduce
from fplive.parallel import Map, map_over, progress
from fplive.recognition.enrolment import MIN_IMAGES, mean_rows
from fplive.training.augmentations import Augmentation, Original, Purpose, augmentations_for
from fplive.training.cache import FeatureCache
from fplive.training.recipe import Recipe

# An augmentation is made of a quarter of the suited prints, but of at least and at most this many.
# More add time, but little that the first did not teach.
SHARE = 1 / 4
COUNTS = {
    Purpose.CAPTURE: (100, 1200),
    Purpose.ATTACK: (50, 300),
    Purpose.ALTERATION: (75, 150),
    Purpose.UNIT: (100, 300),
}

Wanted = dict[str, tuple[Augmentation, Pipeline]]


@dataclass(frozen=True)
class Sample:
    item: Item
    digest: str
    versions: dict[str, Features]  # by augmentation; the image itself is `PLAIN`
    shift: Features | None = None  # already taken off the rows, in the user-specific mode

    @property
    def features(self) -> Features:
        return self.versions[PLAIN]


@dataclass
class Samples:
    recipe: Recipe  # with the sensor's ridge period
    usable: list[Sample] = field(default_factory=list)
    left_out: list[tuple[Item, CannotJudgeError]] = field(default_factory=list)
    shared: dict[Hashable, Any] = field(default_factory=dict, init=False)  # fits, between recipes

    @property
    def pipeline(self) -> Pipeline:
        return self.recipe.pipeline()

    @property
    def digests(self) -> list[tuple[Item, str]]:
        return [(sample.item, sample.digest) for sample in self.usable]

    def subset(self, items: Container[Item]) -> "Samples":
        usable = [sample for sample in self.usable if sample.item in items]
        left_out = [(item, error) for item, error in self.left_out if item in items]
        part = Samples(self.recipe, usable, left_out)
        part.shared = self.shared
        return part

    def results(self, models: Model | Mapping[Item, Model]) -> list[tuple[Item, Result]]:
        """By one model, or by each image's own.

        An image in which no finger was found is a failure, as it will be in a competition.
        """
        results = []
        for sample in self.usable:
            model = models if isinstance(models, Model) else models[sample.item]
            results.append((sample.item, model.decide(sample.features)))
        lost = (pair for pair in self.left_out if pair[1].cause is Cause.NO_FINGER)
        return results + [(item, Result.refused(error)) for item, error in lost]

    def user_specific(self) -> "Samples":
        """Subtracts each finger's live mean (Ghiani's thesis, 5.4.3)."""
        captures = defaultdict(list)
        for sample in self.usable:
            if sample.item.live and sample.item.finger:
                captures[sample.item.finger].append(sample)
        moved = Samples(self.recipe, left_out=list(self.left_out))
        for sample in self.usable:
            own = captures.get(sample.item.finger or "", [])
            if len(own) < MIN_IMAGES:
                detail = f"its finger is not named, or has fewer than {MIN_IMAGES} live images"
                moved.left_out.append((sample.item, CannotJudgeError(Cause.NOT_ENROLLED, detail)))
                continue
            # A probe is never part of its enrolment, so no training image is part of its own mean.
            means = mean_rows(self.pipeline, [each.features for each in own if each is not sample])
            versions = {name: shifted(each, means) for name, each in sample.versions.items()}
            moved.usable.append(replace(sample, versions=versions, shift=means))
        return moved


def labels(samples: Iterable[Sample]) -> Mask:
    return np.array([sample.item.live for sample in samples], bool)


@dataclass(frozen=True)
class Sampler:
    recipe: Recipe
    seed: int = 0
    jobs: int | None = None
    cache: FeatureCache = field(default_factory=FeatureCache)
    workers: Map | None = None  # by default, as many as the prints repay

    def read(self, items: Sequence[Item], *, augment: bool = True) -> Samples:
        """With `augment`, also the changed versions that training needs."""
        recipe = self.recipe.measured_on(items)
        samples = Samples(recipe)
        samples.shared = self.cache.fits[self.seed]
        wanted = _wanted(recipe, items) if augment else [{} for _ in items]
        work = partial(_sample, recipe, recipe.pipeline(), self.seed, self.cache.folder, wanted)
        tasks = enumerate(replace(item, path=from_anywhere(item.path)) for item in items)
        answers = (
            self.workers(work, tasks, 1)
            if self.workers
            else map_over(len(items), work, tasks, self.jobs)
        )
        results = progress(answers, len(items), "describing")
        for (result, added), item in zip(results, items, strict=True):
            self.cache.added.update(added)
            if isinstance(result, Sample):
                samples.usable.append(replace(result, item=item))
            else:
                samples.left_out.append((item, result))
        return samples


def _sample(
    recipe: Recipe,
    pipeline: Pipeline,
    seed: int,
    folder: Path | None,
    wanted: list[Wanted],
    task: tuple[int, Item],
) -> tuple[Sample | CannotJudgeError, set[Path]]:
    """Also gives the cache's new entries, since it may run in another process."""
    index, item = task
    cache = FeatureCache(folder)
    try:
        image = load_grey(item.image)
        digest = pixel_digest(image)
        versions = {PLAIN: cache.features(pipeline, digest, lambda: image)}
    except CannotJudgeError as error:
        return error.bare(), cache.added
    if wanted[index]:
        original = Original(recipe.reduction.run(image)[0].image, recipe.scale)
    for name, (augmentation, part) in wanted[index].items():
        origin = f"{digest} {name} {seed}{'' if pipeline.zoom == 1 else pipeline.zoom}"
        rng = np.random.default_rng(int.from_bytes(hashlib.sha256(origin.encode()).digest()))
        with suppress(CannotJudgeError):  # the change wiped out a faint print
            versions[name] = cache.features(part, origin, partial(augmentation.make, original, rng))
    return Sample(item, digest, versions), cache.added


def _wanted(recipe: Recipe, items: Sequence[Item]) -> list[Wanted]:
    """For each image, its augmentations, each with the stages that something learns from."""
    pipeline, heads = recipe.pipeline(), recipe.classifier().heads
    augmentations = augmentations_for(recipe.scorers(), recipe.synthetic_attacks)
    preparations = [stage for stage in pipeline.preparations if not isinstance(stage, Reduce)]
    wanted: list[Wanted] = [{} for _ in items]
    for turn, (name, augmentation) in enumerate(augmentations.items()):
        learning = [
            replace(stage, halves=False)
            for head, stage in zip(heads, pipeline.head_stages, strict=True)
            if name in (*head.augmentations, OTHER_UNIT, *UNSEEN_MATERIALS)
        ]
        if name == SHRUNKEN_FAKE and not learning:
            continue
        stages = Pipeline((*preparations, *pipeline.guard_stages, *learning))
        suited = [index for index, item in enumerate(items) if item.live in augmentation.made_of]
        count = int(np.clip(SHARE * len(suited), *COUNTS[augmentation.purpose]))
        # Each starts at another print, so that between them they use all.
        for index in evenly_spaced(suited[turn:] + suited[:turn], count):
            wanted[index][name] = augmentation, stages
    return wanted
