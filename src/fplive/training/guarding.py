"""Learns the guard: its checks from the training prints, their limits from held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.detector import checks
from fplive.detector.checks.base import Check
from fplive.detector.features import AREA, TEXTURE, WHITE, Features
from fplive.runtime.parallel import ordered_map
from fplive.runtime.sampling import evenly_spaced
from fplive.training.copies import CAPTURES, PLAIN, TOUCHED
from fplive.training.folds import Folds
from fplive.training.samples import Sample, count_groups

MOST_ROWS = 3000


@dataclass(frozen=True)
class Textures:
    """What the checks learn from."""

    samples: Sequence[Sample]

    def captured(self) -> tuple[Floats, Floats]:
        copies = self._copies(CAPTURES)
        areas = np.array([features[AREA] for features in copies])
        return np.array([features[TEXTURE][0] for features in copies]), areas

    def altered(self, check: str) -> Floats:
        return np.array([features[TEXTURE][0] for features in self._copies([check])])

    def whites(self) -> Floats:
        return np.array([sample.features[WHITE] for sample in self.samples])

    def _copies(self, names: Sequence[str]) -> list[Features]:
        found = (sample.copies.get(name, {}) for name in names for sample in self.samples)
        return evenly_spaced([features for features in found if TEXTURE in features], MOST_ROWS)


def fit_guards(
    samples: Sequence[Sample], folds: Folds, jobs: int | None
) -> list[tuple[Check, ...]]:
    """The checks for each of `folds.training_sets`, which know nothing of the other images."""

    def learn(chosen: Mask) -> list[Check]:
        examples = Textures(list(compress(samples, chosen)))
        return [kind.learn(examples) for kind in checks.CHECKS]

    learnt = list(ordered_map(learn, folds.training_sets, jobs))

    def held_out(copy: str) -> tuple[Ints, Floats]:
        """The images that have this copy, and its measures by the checks that had not seen it."""
        owners = [n for n, sample in enumerate(samples) if TEXTURE in sample.copies.get(copy, {})]
        measures = [
            [check.measure(samples[n].copies[copy]) for check in learnt[folds.index[n]]]
            for n in owners
        ]
        return np.array(owners, int), np.reshape(measures, (len(owners), len(checks.CHECKS)))

    whole, small = held_out(PLAIN), held_out(TOUCHED)

    def limited(index: int, check: Check, chosen: Mask) -> Check:
        basis = (whole, small) if check.allows_small_contacts else (whole,)
        values = np.concatenate([measures[chosen[owners], index] for owners, measures in basis])
        return check.limited(values, count_groups(compress(samples, chosen)))

    return [
        tuple(limited(index, check, chosen) for index, check in enumerate(unlimited))
        for unlimited, chosen in zip(learnt, folds.training_sets, strict=True)
    ]
