"""Cross-validation folds that keep each subject, or else each finger, together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fplive.arrays import Ints, Mask
from fplive.datasets.labelled import Item

MOST_FOLDS = 5
MIN_NAMED_SHARE = 0.9


@dataclass(frozen=True)
class Folds:
    index: Ints  # the fold of each image; every fold has each class that there is
    grouped: bool  # false if captures of one finger may lie on both sides of a split
    shares_subjects: bool = False  # true if a named subject's fingers do

    @property
    def held_out(self) -> list[Mask]:
        return [self.index == fold for fold in range(self.index.max() + 1)]


def folds_of(items: Sequence[Item], seed: int) -> Folds:
    """By subject or, where there are too few of those, by finger."""
    live = np.array([item.live for item in items], bool)
    folds = make_folds([item.group for item in items], live, seed)
    if folds.grouped:
        return folds
    by_finger = make_folds([item.finger for item in items], live, seed)
    return replace(by_finger, shares_subjects=True) if by_finger.grouped else folds


def make_folds(groups: Sequence[str | None], live: Mask, seed: int) -> Folds:
    """Needs two images of each class. Groups count only if each class has two of them."""
    singles = [f"#{index}" for index in range(len(groups))]
    named = [group or single for group, single in zip(groups, singles, strict=True)]
    index = _deal(named, live, seed)
    if index is None:
        return Folds(np.asarray(_deal(singles, live, seed)), grouped=False)
    mostly_named = sum(map(bool, groups)) >= MIN_NAMED_SHARE * len(groups)
    return Folds(index, grouped=mostly_named and len(set(named)) < len(named))


def _deal(groups: Sequence[str], live: Mask, seed: int) -> Ints | None:
    """Gives each group to the fold that is shortest of its classes.

    scikit-learn's StratifiedGroupKFold can leave a fold without fakes when few subjects gave any.
    """
    members = defaultdict(list)
    for position, group in enumerate(groups):
        members[group].append(position)
    lists = list(members.values())
    counts = np.array([np.bincount(live[positions], minlength=2) for positions in lists])
    folds = min(MOST_FOLDS, *filter(None, np.count_nonzero(counts, axis=0)))
    if folds < 2:
        return None
    index, load = np.empty(len(groups), int), np.zeros((folds, 2), int)
    chance = np.random.default_rng(seed).permutation(len(lists))
    for each in np.lexsort((chance, -counts.sum(axis=1), ~counts.all(axis=1))):
        fold = (load @ counts[each]).argmin()
        index[lists[each]] = fold
        load[fold] += counts[each]
    return index
