"""Runs the pipeline over labelled images and their augmentations."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fplive.arrays import Mask, evenly_spaced
from fplive.datasets.labelled import Item
from fplive.errors import CannotJudgeError
from fplive.images.loading import load_grey, pixel_digest
from fplive.images.sources import from_anywhere
from fplive.liveness.features import Features
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.scorers.examples import OTHER_UNIT, PLAIN, SHRUNKEN_FAKE, UNSEEN_MATERIALS
from fplive.liveness.stages import Reduce
from fplive.parallel import Map, map_over, progress
from fplive.training.augmentations import Augmentation, Purpose, augmentations_for
from fplive.training.cache import FeatureCache
from fplive.training.materials import Original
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
        light = replace(self, cache=FeatureCache(self.cache.folder), workers=None)  # to be sent
        work = partial(light._answer, recipe, recipe.pipeline(), wanted)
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

    def _answer(
        self, recipe: Recipe, pipeline: Pipeline, wanted: list[Wanted], task: tuple[int, Item]
    ) -> tuple[Sample | CannotJudgeError, set[Path]]:
        """Also gives the cache's new entries, since it may run in another process."""
        index, item = task
        own = replace(self, cache=FeatureCache(self.cache.folder))
        return own._sample(recipe, pipeline, (item, wanted[index])), own.cache.added

    def _sample(
        self, recipe: Recipe, pipeline: Pipeline, task: tuple[Item, Wanted]
    ) -> Sample | CannotJudgeError:
        item, parts = task
        try:
            image = load_grey(item.image)
            digest = pixel_digest(image)
            versions = {PLAIN: self.cache.features(pipeline, digest, lambda: image)}
        except CannotJudgeError as error:
            return error.bare()
        if parts:
            original = Original(recipe.reduction.run(image)[0].image, recipe.scale)
        for name, (augmentation, part) in parts.items():
            origin = f"{digest} {name} {self.seed}{'' if pipeline.zoom == 1 else pipeline.zoom}"
            rng = np.random.default_rng(int.from_bytes(hashlib.sha256(origin.encode()).digest()))
            with suppress(CannotJudgeError):  # the change wiped out a faint print
                make = partial(augmentation.make, original, rng)
                versions[name] = self.cache.features(part, origin, make)
        return Sample(item, digest, versions)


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
