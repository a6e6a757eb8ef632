"""From samples to a model and its out-of-fold results: one loop, whatever the scorers are."""

import pickle
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.datasets.labelled import Item
from fplive.files.text import counted
from fplive.liveness.embedding import Embedding
from fplive.liveness.features import TEXTURE
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.examples import Examples, HeldOut
from fplive.parallel import ordered_map, progress, single_threaded_blas
from fplive.training.folds import Folds, folds_of
from fplive.training.recipe import Recipe
from fplive.training.samples import Samples, labels

MOST_FITS_AT_ONCE = 2  # on large sets, where each fit holds its own copy of the features
LARGE_SET = 10_000_000  # feature values
SHARED_SUBJECTS = (
    "There are too few people in a class to hold one out, so the folds hold out fingers instead. "
    "Expect more errors on other people."
)


@dataclass(frozen=True)
class Trained:
    model: Model
    seed: int
    samples: Samples
    folds: Folds  # of `judged`
    fold_models: list[Model]  # each trained, calibrated and guarded without its fold
    notes: list[str]  # for the user and the card
    calibration: Samples | None = None  # held out; then the fold models differ only in thresholds

    @property
    def judged(self) -> Samples:
        """The prints that give the thresholds and the errors."""
        return self.calibration or self.samples

    @property
    def all_samples(self) -> list[Samples]:
        return [self.samples, *([self.calibration] if self.calibration else [])]

    @property
    def recipe(self) -> Recipe:
        return self.samples.recipe

    def models_by_item(self) -> dict[Item, Model]:
        """For each usable image, the model that had not seen its group."""
        folds = zip(self.judged.usable, self.folds.index, strict=True)
        return {sample.item: self.fold_models[fold] for sample, fold in folds}

    def out_of_fold(self) -> list[tuple[Item, Result]]:
        return self.judged.results(self.models_by_item())


def train(
    samples: Samples,
    seed: int = 0,
    jobs: int | None = None,
    calibration: Samples | None = None,
) -> Trained:
    usable, recipe = samples.usable, samples.recipe
    _require_enough(samples, "are usable and different")
    if calibration:
        _require_enough(calibration, "of the held-out ones are usable and different")
    folds = folds_of([sample.item for sample in usable], seed)
    prints = [sample.versions for sample in usable]
    if sum(a.size for each in prints for f in each.values() for a in f.values()) > LARGE_SET:
        jobs = min(jobs or MOST_FITS_AT_ONCE, MOST_FITS_AT_ONCE)
    examples = _examples(samples, folds, jobs)
    # Recipes augment different prints, and a fit is shared only if it learnt from the same ones.
    versions = tuple(samples.digests), tuple(map(frozenset, prints))
    same_prints = versions, folds.index.tobytes(), samples.pipeline.preparations
    with single_threaded_blas()():
        *by_fold, scorers = _train_scorers(
            recipe.scorers(), examples, samples.shared.setdefault(same_prints, {})
        )
        if calibration:
            folds = folds_of([sample.item for sample in calibration.usable], seed)
            *by_fold, scorers = _recalibrated(scorers, _examples(calibration, folds, jobs))
        embedding = Embedding.learn(examples.textures()[0])
    model = Model(samples.pipeline, scorers, embedding)
    notes = [SHARED_SUBJECTS] if folds.shares_subjects else []
    notes += _calibration_notes(samples, calibration) if calibration else recipe.leakage_warnings
    notes += [*recipe.review(model, examples), *(note for each in scorers for note in each.notes)]
    fold_models = [Model(model.pipeline, each) for each in by_fold]
    return Trained(model, seed, samples, folds, fold_models, notes, calibration)


def _require_enough(samples: Samples, state: str) -> None:
    different = {(sample.digest, sample.item.live): sample.item for sample in samples.usable}
    samples.recipe.require_enough(list(different.values()), state)


def _examples(samples: Samples, folds: Folds, jobs: int | None) -> Examples:
    usable = samples.usable
    groups = np.array([sample.item.group or sample.digest for sample in usable])
    return Examples([each.versions for each in usable], labels(usable), groups, folds.index, jobs)


def _calibration_notes(training: Samples, held_out: Samples) -> list[str]:
    """Fingers' numbers often start again in each folder, so shared ones prove no overlap."""
    live = labels(held_out.usable)
    own, others = ({s.item.finger for s in each.usable} - {None} for each in (training, held_out))
    notes = [
        f"The model is calibrated on held-out data: {live.sum()} live and {(~live).sum()} fake "
        "images give the classifier's thresholds and these errors. Both are valid only if no "
        "network learnt from those images."
    ]
    if shared := len(own & others):
        notes.append(
            f"The held-out data shares the name of {counted(shared, 'finger')} with the training "
            "data. If a name means the same finger in both, the errors are optimistic, so hold out "
            "other fingers."
        )
    return notes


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


def _train_scorers(
    scorers: Sequence[Scorer], examples: Examples, known: dict[Hashable, Any]
) -> list[tuple[Scorer, ...]]:
    """The scorers as trained without each fold in turn, and lastly on all the prints.

    `known` keeps the fits that other recipes on the same prints can use too.
    """
    sets = _sets(examples)
    done: list[CrossFit] = []
    for scorer in progress(scorers, len(scorers), "fitting"):
        key = pickle.dumps(scorer)
        done.append(known.get(key) or _cross_fit(scorer.tuned(examples), examples, sets, done))
        if not scorer.reads_heads:
            known[key] = done[-1]
    return [_calibrated(done, index, examples, chosen) for index, chosen in enumerate(sets)]


def _recalibrated(scorers: Sequence[Scorer], examples: Examples) -> list[tuple[Scorer, ...]]:
    """Those that read the heads take their thresholds from prints that none was fitted to.

    As `_train_scorers`: without each fold of these prints in turn, and lastly from all of them.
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
