"""Reads a dataset into features, with the very code that scoring runs."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

import numpy as np

from fplive.arrays import Floats, Grey, Mask
from fplive.descriptors.base import Descriptor
from fplive.descriptors.recipe import Channel, Recipe
from fplive.detector.guard import ALTERATIONS, TRAITS, Look, look_at
from fplive.detector.model import Reading
from fplive.errors import CannotJudgeError
from fplive.inputs.datasets import Item
from fplive.inputs.images import load_grey, pixel_digest
from fplive.parallel import ordered_map, progress
from fplive.ridges.mask import find_finger
from fplive.training.cache import Cost, FeatureCache
from fplive.training.copies import CAST, COPIES, FINER, PLAIN, TURNED

# More copies than these add time and memory, but little that the first did not teach.
MOST_COPIED = 3000
MOST_ALTERED = 200

T = TypeVar("T")


@dataclass(frozen=True)
class Sample:
    """An image and its copies, each by the copy's name."""

    item: Item
    digest: str
    looks: dict[str, Look]
    rows: list[dict[str, Floats]]  # for each head
    cost: Cost  # the seconds are those of scoring the plain image
    shift: Sequence[Floats] | None = None  # already taken off the rows, in the user-specific mode

    @property
    def reading(self) -> Reading:
        return Reading(self.looks[PLAIN], [rows[PLAIN] for rows in self.rows])


@dataclass
class Samples:
    usable: list[Sample] = field(default_factory=list)
    left_out: list[tuple[Item, CannotJudgeError]] = field(default_factory=list)

    @property
    def digests(self) -> list[tuple[Item, str]]:
        return [(sample.item, sample.digest) for sample in self.usable]


def labels(samples: Iterable[Sample]) -> Mask:
    return np.array([sample.item.live for sample in samples], bool)


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most this many of the items, evenly spaced."""
    return (
        [items[i * len(items) // most] for i in range(most)] if len(items) > most else list(items)
    )


@dataclass(frozen=True)
class Sampler:
    recipe: Recipe
    seed: int = 0
    jobs: int | None = None
    cache: FeatureCache = field(default_factory=FeatureCache)

    def read(self, items: Sequence[Item], *, copies: bool = True) -> Samples:
        """With `copies`, also the changed copies that training needs."""
        copied = set(spread(range(len(items)), MOST_COPIED) if copies else ())
        altered = set(spread(range(len(items)), MOST_ALTERED) if copies else ())
        tasks = ((item, i in copied, i in altered) for i, item in enumerate(items))
        results = progress(ordered_map(self._sample, tasks, self.jobs), len(items), "describing")
        samples = Samples()
        for result, item in zip(results, items, strict=True):
            if isinstance(result, Sample):
                samples.usable.append(result)
            else:
                samples.left_out.append((item, result))
        return samples

    def _sample(self, task: tuple[Item, bool, bool]) -> Sample | CannotJudgeError:
        item, copied, altered = task
        started = time.thread_time()
        try:
            image = load_grey(item.path)
            cost = Cost(time.thread_time() - started)
            sample = Sample(item, pixel_digest(image), {}, [{} for _ in self.recipe.channels], cost)
            self._add(sample, image, PLAIN, cost)
        except CannotJudgeError as error:
            return error.bare()
        simulated = CAST if item.live else FINER
        wanted = any(simulated in channel.copies for channel in self.recipe.channels)
        names = [TURNED, *[simulated] * wanted] * copied + [a.name for a in ALTERATIONS] * altered
        extra = Cost()
        for name in names:
            try:
                self._add(sample, image, name, extra)
            except CannotJudgeError:  # the change wiped out a faint print
                continue
        cost.extractions += extra.extractions
        return sample

    def _add(self, sample: Sample, original: Grey, name: str, cost: Cost) -> None:
        """Adds one copy's features. The copy is only made if the cache lacks some of them."""
        recipe, origin = self.recipe, f"{sample.digest} {name} {self.seed * (name != PLAIN)}"
        entropy = int.from_bytes(hashlib.sha256(origin.encode()).digest())
        image = cache(lambda: COPIES[name](original, np.random.default_rng(entropy)))
        finger = cache(lambda: find_finger(image()))
        region = cache(lambda: recipe.region(image(), finger()))

        def describe(descriptor: Descriptor) -> Floats:
            banks = hashlib.sha256(b"".join(bank.tobytes() for bank in descriptor.filters.values()))
            spec = descriptor.spec(explicit=True)
            key = f"{origin} {spec} {recipe.whole_frame} {banks.hexdigest()}"
            return self.cache.fetch(key, lambda: descriptor.describe(region()), cost)

        def rows_of(channel: Channel) -> Floats:
            return channel.prepared(channel.join([describe(each) for each in channel.descriptors]))

        if name not in (CAST, FINER):
            flat = self.cache.fetch(
                f"{origin} guard", lambda: np.concatenate(look_at(finger(), recipe.texture)), cost
            )
            sample.looks[name] = Look(flat[: len(TRAITS)], flat[len(TRAITS) :])
        for channel, rows in zip(recipe.channels, sample.rows, strict=True):
            if name == PLAIN or name in channel.copies:
                rows[name] = rows_of(channel)
