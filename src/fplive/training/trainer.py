"""From samples to a model, with an honest estimate of its error."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from fplive.arrays import Mask
from fplive.descriptors.recipe import Recipe
from fplive.detector.guard import CHECKS, Meter
from fplive.detector.judge import Head
from fplive.detector.model import Model, Result
from fplive.errors import Cause, SetupError
from fplive.inputs.datasets import Item
from fplive.parallel import ordered_map, progress
from fplive.training.calibration import OperatingPoint, calibrate
from fplive.training.folds import Folds, make_folds
from fplive.training.guarding import fit_meter, measure, set_limits
from fplive.training.heads import HeadTrainer
from fplive.training.samples import Samples, labels

MIN_PER_CLASS = 5
MOST_FITS_AT_ONCE = 2  # on large sets, where each fit holds its own copy of the features
LARGE_SET = 10_000_000  # feature values


@dataclass(frozen=True)
class Trained:
    model: Model
    samples: Samples
    folds: Folds
    fold_models: list[Model]  # each trained, calibrated and guarded without its fold
    costs: list[float]  # the C of each head

    def models_by_item(self) -> dict[Item, Model]:
        """For each usable image, the model that had not seen its group."""
        folds = zip(self.samples.usable, self.folds.index, strict=True)
        return {sample.item: self.fold_models[fold] for sample, fold in folds}

    def out_of_fold(self) -> list[tuple[Item, Result]]:
        """Each image's result from a model that had not seen its group.

        An image in which no finger was found is a failure, as it will be in a competition.
        """
        models = self.models_by_item()
        results = [(s.item, models[s.item].decide(s.reading)) for s in self.samples.usable]
        lost = (pair for pair in self.samples.left_out if pair[1].cause is Cause.NO_FINGER)
        return results + [(item, Result.refused(error)) for item, error in lost]


def require_both_classes(items: Sequence[Item], state: str) -> None:
    live = sum(item.live for item in items)
    if min(live, len(items) - live) < MIN_PER_CLASS:
        raise SetupError(
            f"training needs at least {MIN_PER_CLASS} live and {MIN_PER_CLASS} fake images, "
            f"but {live} live and {len(items) - live} fake {state}"
        )


def train(
    samples: Samples,
    recipe: Recipe,
    point: OperatingPoint | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Trained:
    usable, point = samples.usable, point or OperatingPoint()
    require_both_classes([sample.item for sample in usable], "are usable")
    live = labels(usable)
    folds = make_folds([sample.item.group for sample in usable], live, seed)
    trainers = [
        HeadTrainer(channel, [sample.rows[index] for sample in usable], live)
        for index, channel in enumerate(recipe.channels)
    ]
    if (
        sum(rows.size for each in usable for head in each.rows for rows in head.values())
        > LARGE_SET
    ):
        jobs = min(jobs or MOST_FITS_AT_ONCE, MOST_FITS_AT_ONCE)
    costs = [trainer.pick_cost(folds, jobs) for trainer in trainers]

    def fit(chosen: Mask) -> tuple[list[Head], Meter]:
        heads = [
            trainer.fit(chosen, [cost])[0] for trainer, cost in zip(trainers, costs, strict=True)
        ]
        return heads, fit_meter(list(compress(usable, chosen)))

    splits = [~held for held in folds.held_out] + [np.ones(len(usable), bool)]
    fitted = list(progress(ordered_map(fit, splits, jobs), len(splits), "fitting"))

    margins, measures = np.empty((len(trainers), len(usable))), np.empty((len(usable), len(CHECKS)))
    for (heads, meter), held in zip(fitted, folds.held_out, strict=False):
        margins[:, held] = [t.margins(head, held) for t, head in zip(trainers, heads, strict=True)]
        measures[held] = measure(meter, list(compress(usable, held)))

    def assemble(heads: list[Head], meter: Meter, chosen: Mask) -> Model:
        by_the_paper = len(heads) == 1 and heads[0].votes and not point.has_target
        basis = trainers[0].margins(heads[0], chosen)[None] if by_the_paper else margins[:, chosen]
        judge = calibrate(heads, basis, live[chosen], point)
        return Model(recipe, judge, set_limits(meter, measures[chosen], live[chosen]))

    *fold_models, model = (
        assemble(*parts, chosen) for parts, chosen in zip(fitted, splits, strict=True)
    )
    return Trained(model, samples, folds, fold_models, costs)
