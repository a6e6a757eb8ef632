"""Trains a whole recipe on some people or fingers and tests it on the others, several times."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.datasets.labelled import Item
from fplive.errors import SetupError
from fplive.evaluation.scored import Scored, average
from fplive.liveness.model import Model
from fplive.metrics.counts import TAIL
from fplive.metrics.paired import resampled_p_values
from fplive.parallel import progress
from fplive.training.folds import MIN_NAMED_SHARE
from fplive.training.samples import Sampler, Samples
from fplive.training.trainer import train

PARTS = 3  # of the groups; a split tests on one
MIN_SPLITS, MOST_SPLITS = 2 * PARTS, 100
MIN_GROUPS = 2 * PARTS  # of each class: two to test on, and four for training's own folds


@dataclass(frozen=True)
class Split:
    training: frozenset[Item]
    test: frozenset[Item]


@dataclass(frozen=True)
class Splits:
    """The same for every recipe."""

    each: list[Split]
    groups: int  # in the class that has fewer

    @classmethod
    def draw(cls, items: Sequence[Item], count: int, seed: int, fingers: int | None = None) -> Self:
        """`fingers` limits each class on the training side, and leaves the test side as it is."""
        live, fake = ({_group(i) for i in items if i.live == label} for label in (True, False))
        _require_groups(items, len(live), len(fake))
        for_groups, for_fingers = np.random.default_rng(seed).spawn(2)
        splits = []
        for tested in islice(_test_sides(live, fake, for_groups), count):
            rest = [item for item in items if _group(item) not in tested]
            training = _few_fingers(rest, fingers, for_fingers) if fingers else rest
            splits.append(Split(frozenset(training), frozenset(items).difference(rest)))
        return cls(splits, min(len(live), len(fake)))


def _test_sides(live: set[str], fake: set[str], rng: np.random.Generator) -> Iterator[set[str]]:
    """Each round tests every group once. Free draws miss some, and so raise false alarms."""
    while True:
        both, *alone = (_shuffled(each, rng) for each in (live & fake, live - fake, fake - live))
        for part in range(PARTS):
            yield {group for others in alone for group in (both + others)[part::PARTS]}


def _require_groups(items: Sequence[Item], live: int, fake: int) -> None:
    if (named := sum(bool(item.group) for item in items)) < MIN_NAMED_SHARE * len(items):
        raise SetupError(
            f"--splits needs each image's subject or finger, but it is known for only {named} "
            f"of {len(items)}; name them in a CSV manifest"
        )
    if min(live, fake) < MIN_GROUPS:
        kind = "subjects" if any(item.subject for item in items) else "fingers"
        raise SetupError(
            f"--splits needs {MIN_GROUPS} {kind} in each class, but {live} gave live prints and "
            f"{fake} gave fakes; capture more, or drop --splits"
        )


def _group(item: Item) -> str:
    return item.group or item.path


def _shuffled(names: set[str], rng: np.random.Generator) -> list[str]:
    rng.shuffle(order := sorted(names))
    return order


def _few_fingers(items: Sequence[Item], count: int, rng: np.random.Generator) -> list[Item]:
    kept = []
    for live in (True, False):
        fingers = {item: item.finger or _group(item) for item in items if item.live == live}
        chosen = set(_shuffled(set(fingers.values()), rng)[:count])
        kept += [item for item, finger in fingers.items() if finger in chosen]
    return kept


@dataclass(frozen=True)
class Repeated:
    """One recipe's errors on one sensor, in percent, with -1000 as an error."""

    splits: Splits
    errors: Floats  # splits by classes: live, then fake
    unseen: dict[str, list[float]]  # by material, for each split that could measure it

    @property
    def strict_ace(self) -> Floats:
        return np.asarray(self.errors.mean(axis=1))


def run_splits(
    splits: Splits, sampler: Sampler, samples: Samples, probes: Samples, left_out: Sequence[str]
) -> Repeated:
    """Unseen are the materials that only `probes` name, and those to be `left_out` in turn."""

    def trained(items: frozenset[Item]) -> Model:
        return train(samples.subset(items), sampler.seed, sampler.jobs).model

    known = {sample.item.material for sample in samples.usable}
    new = frozenset(
        item
        for item, _ in (*probes.digests, *probes.left_out)
        if not item.live and item.material and item.material not in known
    )
    errors, unseen = [], defaultdict(list)
    for split in progress(splits.each, len(splits.each), "splits"):
        try:
            model = trained(split.training)
        except SetupError as error:
            raise SetupError(
                "a split leaves too few images to train on; capture more, or raise --split-fingers "
                "if you gave it"
            ) from error
        scored = Scored.of(samples.subset(split.test).results(model))
        errors.append([scored.outcomes(live).errors.value for live in (True, False)])
        found = Scored.of(probes.subset(new).results(model)).materials() if new else {}
        for material in left_out:
            fakes = frozenset(i for i in split.test if not i.live and i.material == material)
            rest = frozenset(i for i in split.training if i.live or i.material != material)
            with suppress(SetupError):  # this split has too few other fakes
                if fakes:
                    found |= Scored.of(samples.subset(fakes).results(trained(rest))).materials()
        for material, outcomes in found.items():
            unseen[material].append(outcomes.errors.value)
    return Repeated(splits, np.array(errors), dict(sorted(unseen.items())))


@dataclass(frozen=True)
class SplitComparison:
    """One recipe beside the best. On several sensors, a split's figure is their average."""

    sensors: Mapping[str, Repeated]
    strict_ace: Floats  # of each split
    behind: float  # the best, in points
    chance: float | None  # the p-value of that gap; None for the best

    @property
    def deviation(self) -> float:
        return float(self.strict_ace.std(ddof=1))

    @property
    def significant(self) -> bool:
        return self.chance is not None and self.chance < 2 * TAIL

    @property
    def class_errors(self) -> list[float]:
        """The means for live prints, then for fakes."""
        by_sensor = [each.errors.mean(axis=0).tolist() for each in self.sensors.values()]
        return list(map(average, zip(*by_sensor, strict=True)))


def compare_splits(recipes: Sequence[Mapping[str, Repeated]]) -> list[SplitComparison]:
    """Each recipe has its results by sensor, and the best comes first."""
    errors = np.array([[each.strict_ace for each in r.values()] for r in recipes]).mean(axis=1)
    groups = min(each.splits.groups for each in recipes[0].values())
    p_values = resampled_p_values(errors, 1 / PARTS, groups)
    against_best = [None, *p_values[0, 1:].tolist()]
    return [
        SplitComparison(sensors, own, float(own.mean() - errors[0].mean()), p_value)
        for sensors, own, p_value in zip(recipes, errors, against_best, strict=True)
    ]
