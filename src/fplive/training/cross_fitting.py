"""Trains a recipe's scorers: one loop, whatever they are."""

import pickle
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.liveness.features import TEXTURE
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.examples import Examples, HeldOut
from fplive.parallel import ordered_map, progress


@dataclass(frozen=True)
class CrossFit:
    """One scorer, fitted without each fold in turn, and lastly to all the prints."""

    fits: list[Scorer]
    _measured: dict[str, tuple[Ints, Floats]] = field(default_factory=dict)

    def measures(self, examples: Examples, chosen: Mask, augmentation: str) -> Floats:
        """Of the chosen prints, each by the fit that had not seen it."""
        if augmentation not in self._measured:
            versions = [each.get(augmentation, {}) for each in examples.prints]
            owners: Ints = np.flatnonzero([TEXTURE in each for each in versions])
            rows = [self.fits[examples.folds[n]].measure(versions[n]) for n in owners]
            self._measured[augmentation] = owners, np.array(rows)
        owners, measures = self._measured[augmentation]
        return measures[chosen[owners]]


def train_scorers(
    scorers: Sequence[Scorer], examples: Examples, known: dict[Hashable, Any] | None = None
) -> list[tuple[Scorer, ...]]:
    """The scorers as trained without each fold in turn, and lastly on all the prints.

    `known` keeps the fits that other recipes on the same prints can use too.
    """
    known = {} if known is None else known
    sets = _sets(examples)
    done: list[CrossFit] = []
    for scorer in progress(scorers, len(scorers), "fitting"):
        key = pickle.dumps(scorer)
        done.append(known.get(key) or _cross_fit(scorer.tuned(examples), examples, sets, done))
        if not scorer.reads_heads:
            known[key] = done[-1]
    return [_calibrated(done, index, examples, chosen) for index, chosen in enumerate(sets)]


def recalibrated(scorers: Sequence[Scorer], examples: Examples) -> list[tuple[Scorer, ...]]:
    """Those that read the heads take their thresholds from prints that none was fitted to.

    As `train_scorers`: without each fold of these prints in turn, and lastly from all of them.
    """
    sets = _sets(examples)
    done = [CrossFit([scorer] * len(sets)) for scorer in scorers]
    return [_calibrated(done, 0, examples, chosen, heads_only=True) for chosen in sets]


def _sets(examples: Examples) -> list[Mask]:
    return [*(~held for held in examples.held_out), np.ones(len(examples.live), bool)]


def _cross_fit(
    scorer: Scorer, examples: Examples, sets: Sequence[Mask], earlier: Sequence[CrossFit]
) -> CrossFit:
    def fit(index: int) -> Scorer:
        return scorer.fit(examples.subset(sets[index]), tuple(e.fits[index] for e in earlier))

    return CrossFit(list(ordered_map(fit, range(len(sets)), examples.jobs)))


def _calibrated(
    done: Sequence[CrossFit],
    index: int,
    examples: Examples,
    chosen: Mask,
    *,
    heads_only: bool = False,
) -> tuple[Scorer, ...]:
    """The first comes last, so that its threshold can allow for what the others reject."""
    own, scorers = examples.subset(chosen), []
    rejected = np.zeros(len(own.live), bool)
    for each in reversed(done):
        held_out = HeldOut(own, partial(each.measures, examples, chosen), rejected)
        scorer = each.fits[index]
        if scorer.reads_heads or not heads_only:
            scorer = scorer.calibrated(held_out)
        scorers.append(scorer)
        if isinstance(scorer, AttackScorer):
            rejected = rejected | [scorer.margin(row) < 0 for row in held_out.measures()]
    return tuple(reversed(scorers))
