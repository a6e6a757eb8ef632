"""From samples to a model, with an honest estimate of its error."""

from dataclasses import dataclass

import numpy as np

from fplive.datasets.labelled import Item
from fplive.errors import Cause
from fplive.liveness.embedding import Embedding
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.liveness.scorers.examples import Examples
from fplive.parallel import single_threaded_blas
from fplive.training.cross_fitting import recalibrated, train_scorers
from fplive.training.folds import Folds, folds_of
from fplive.training.held_out import calibration_notes, flattery_notes
from fplive.training.recipe import Recipe
from fplive.training.samples import Samples, labels

MOST_FITS_AT_ONCE = 2  # on large sets, where each fit holds its own copy of the features
LARGE_SET = 10_000_000  # feature values
SHARED_SUBJECTS = (
    "Too few people gave each class to hold one out, so the folds hold out fingers: expect more "
    "errors on other people."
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
        """Each image's result from a model that had not seen its group.

        An image in which no finger was found is a failure, as it will be in a competition.
        """
        models = self.models_by_item()
        results = [(s.item, models[s.item].decide(s.features)) for s in self.judged.usable]
        lost = (pair for pair in self.judged.left_out if pair[1].cause is Cause.NO_FINGER)
        return results + [(item, Result.refused(error)) for item, error in lost]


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
    same_prints = tuple(samples.digests), folds.index.tobytes(), samples.pipeline.preparations
    with single_threaded_blas()():
        *by_fold, scorers = train_scorers(
            recipe.scorers(), examples, samples.shared.setdefault(same_prints, {})
        )
        if calibration:
            folds = folds_of([sample.item for sample in calibration.usable], seed)
            *by_fold, scorers = recalibrated(scorers, _examples(calibration, folds, jobs))
        embedding = Embedding.learn(examples.textures()[0])
    model = Model(samples.pipeline, scorers, embedding)
    notes = [SHARED_SUBJECTS] if folds.shares_subjects else []
    notes += calibration_notes(samples, calibration) if calibration else flattery_notes(recipe)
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
