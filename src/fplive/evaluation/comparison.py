"""Ranks recipes by strict ACE under grouped cross-validation, or over repeated splits."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fplive.arrays import evenly_spaced
from fplive.datasets.labelled import Item, read_dataset
from fplive.descriptors.banks import SHAPES, Banks
from fplive.errors import SetupError
from fplive.evaluation.evaluation import Folder, skipped_names
from fplive.evaluation.overlap import duplicate_notes, overlap_notes
from fplive.evaluation.scored import Scored, average, average_strict_ace
from fplive.evaluation.splits import (
    MIN_SPLITS,
    MOST_SPLITS,
    Placing,
    Repeated,
    Splits,
    placings,
    run_splits,
)
from fplive.liveness.parameters import MIN_PER_CLASS
from fplive.liveness.result import Result
from fplive.metrics.bootstrap import Estimate
from fplive.training.cache import FeatureCache
from fplive.training.job import seen_in
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, Samples
from fplive.training.trainer import Trained, train

USUAL_SPECS = ("steered", "bsif", "lbp", "lpq", "rilpq", "hig-blocks")
SWEEP_SPECS = tuple(f"bsif:window={window}:bits={bits}" for window, bits in SHAPES)
TIMED_IMAGES = 16
RANKED_BY = ("strict_ace", "eer", "svm_eer")  # each breaks the ties of the one before


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    held_out: Scored
    cross_validated: dict[str, Estimate]
    test_results: Scored | None
    tested: dict[str, Estimate] | None
    unseen_materials: dict[str, Estimate]  # Ferrfake of each, when training leaves it out
    seconds_per_image: float
    grouped: bool
    notes: list[str]
    repeated: Repeated | None = None
    placing: Placing | None = None  # among the recipes that it was tried with

    @property
    def rank(self) -> tuple[float, ...]:
        """The test set has no say, so that it stays a fair check of the winner."""
        return rank_key([self])


def rank_key(trials: Sequence[Trial]) -> tuple[float, ...]:
    """Of one recipe, by its average over these sensors."""
    means = [average([t.cross_validated[name].value for t in trials]) for name in RANKED_BY]
    if over_splits := [t.repeated.strict_ace.mean() for t in trials if t.repeated]:
        means.insert(0, average(over_splits))
    return tuple(round(float(np.nan_to_num(mean, nan=100)), 6) for mean in means)


@dataclass(frozen=True)
class Method:
    """One recipe on several sensors, with LivDet's average of its strict ACE."""

    trials: dict[str, Trial]  # by sensor
    cross_validated: Estimate
    tested: Estimate  # on the sensors that have a test set

    @classmethod
    def of(cls, trials: dict[str, Trial]) -> "Method":
        held_out = [trial.held_out for trial in trials.values()]
        tested = [trial.test_results for trial in trials.values() if trial.test_results]
        return cls(trials, average_strict_ace(held_out), average_strict_ace(tested))

    @property
    def recipe(self) -> Recipe:
        return next(iter(self.trials.values())).recipe


def rank_methods(by_sensor: Mapping[str, Sequence[Trial]]) -> list[Method]:
    """Every sensor has tried the same recipes. The best comes first."""
    by_recipe: dict[str, dict[str, Trial]] = defaultdict(dict)
    for sensor, trials in by_sensor.items():
        for trial in trials:
            by_recipe[str(trial.recipe)][sensor] = trial
    ranked = sorted(by_recipe.values(), key=lambda trials: rank_key(list(trials.values())))
    return list(map(Method.of, ranked))


def placings_of(recipes: Sequence[Mapping[str, Trial]]) -> dict[str, Placing]:
    """The recipes come best first, each with its trials by sensor. Empty without splits."""
    repeated = {
        str(next(iter(trials.values())).recipe): by_sensor
        for trials in recipes
        if (by_sensor := {sensor: t.repeated for sensor, t in trials.items() if t.repeated})
    }
    return dict(zip(repeated, placings(list(repeated.values())), strict=True)) if repeated else {}


def run_trials(
    samplers: Iterable[Sampler],
    items: Sequence[Item],
    test: Sequence[Item],
    *,
    by_material: bool,
    splits: Splits | None,
) -> list[Trial]:
    """The best first."""
    trials = (run_trial(s, items, test, by_material=by_material, splits=splits) for s in samplers)
    ranked = sorted(trials, key=lambda trial: trial.rank)
    places = placings_of([{"": trial} for trial in ranked])
    return [replace(trial, placing=places.get(str(trial.recipe))) for trial in ranked]


def run_trial(
    sampler: Sampler,
    items: Sequence[Item],
    test: Sequence[Item],
    *,
    by_material: bool,
    splits: Splits | None = None,
) -> Trial:
    samples = sampler.read(items)
    probes = replace(sampler, recipe=samples.recipe).read(test, augment=False)
    trained = train(samples, seed=sampler.seed, jobs=sampler.jobs)
    held_out = Scored.of(trained.out_of_fold())
    results = [(sample.item, trained.model.decide(sample.features)) for sample in probes.usable]
    results += [(item, Result.refused(error)) for item, error in probes.left_out]
    notes = [f"{item.name}: {error}" for item, error in samples.left_out + probes.left_out]
    notes += duplicate_notes(samples.digests) + duplicate_notes(probes.digests)
    notes += overlap_notes(seen_in(samples.digests), probes.digests)
    notes += samples.recipe.leakage_warnings
    unseen = materials(items) if by_material else []
    tested = Scored.of(results) if test else None
    return Trial(
        recipe=sampler.recipe,
        held_out=held_out,
        cross_validated=held_out.estimates(svm=True),
        test_results=tested,
        tested=tested.estimates(svm=True) if tested else None,
        unseen_materials={material: _without(material, samples, sampler) for material in unseen},
        seconds_per_image=_seconds_per_image(trained),
        grouped=trained.folds.grouped,
        notes=notes,
        repeated=run_splits(splits, sampler, samples, probes, unseen) if splits else None,
    )


def _seconds_per_image(trained: Trained) -> float:
    """Of one core, from file to score."""
    timed = evenly_spaced(trained.samples.usable, TIMED_IMAGES)
    trained.model.score(timed[0].item.image)  # the first call also builds tables
    started = time.thread_time()
    for sample in timed:
        trained.model.score(sample.item.image)
    return (time.thread_time() - started) / len(timed)


def materials(items: Sequence[Item]) -> list[str]:
    """Those that can be left out and still leave enough fakes to train on."""
    named = [item.material for item in items if not item.live]
    return sorted(m for m in set(named) if m and len(named) - named.count(m) >= MIN_PER_CLASS)


def _without(material: str, samples: Samples, sampler: Sampler) -> Estimate:
    """Each fake of the material is judged by a model that saw neither it nor its subject."""
    rest = [sample for sample in samples.usable if sample.item.material != material]
    trained = train(Samples(samples.recipe, rest), seed=sampler.seed, jobs=sampler.jobs)
    models = trained.models_by_item()
    by_group = {item.group: model for item, model in models.items() if item.group}
    results = [
        (sample.item, by_group.get(sample.item.group or "", trained.model).decide(sample.features))
        for sample in samples.usable
        if sample.item.material == material
    ]
    return (
        Scored.of(results).estimates()["ferrfake"] if results else Estimate(np.nan, np.nan, np.nan)
    )


def compare(
    data: Folder,
    descriptors: str | Iterable[str] = USUAL_SPECS,
    *,
    test: Folder | None = None,
    splits: int | None = None,
    leave_material_out: bool = False,
    whole_frame: bool = False,
    filters: Folder | None = None,
    cache: Folder | None = None,
    skip: Folder | Iterable[Folder] = (),
    seed: int = 0,
    jobs: int | None = None,
) -> list[Trial]:
    """Tries each SPEC on a LivDet folder or a manifest, and gives the best first.

    A trial has its `recipe`, and its `cross_validated` and `tested` figures in percent. With
    `splits`, its `placing` has each split's `strict_ace`, and the `chance` of its gap to the best.
    Features are kept only if `cache` names a folder.

    >>> [best, other] = compare("train", ["hig-blocks:bins=2", "lbp"], test="test")
    >>> str(best.recipe), best.tested["strict_ace"].value < 50
    ('lbp', True)
    """
    banks = Banks(None if filters is None else Path(filters))
    specs = [descriptors] if isinstance(descriptors, str) else descriptors
    recipes = {str(r): r for r in (Recipe.parse(spec, whole_frame, banks) for spec in specs)}
    if not recipes:
        raise SetupError("name at least one descriptor to compare")
    if splits is not None and not MIN_SPLITS <= splits <= MOST_SPLITS:
        raise SetupError(f"splits must be from {MIN_SPLITS} to {MOST_SPLITS}")
    skipped = skipped_names(skip)
    items = read_dataset(Path(data), skip=skipped).items
    probes = [] if test is None else read_dataset(Path(test), skip=skipped).items
    next(iter(recipes.values())).require_enough(items, f"are in {data}")
    drawn = Splits.draw(items, splits, seed) if splits else None
    features = FeatureCache() if cache is None else FeatureCache.at(Path(cache))
    samplers = (Sampler(recipe, seed, jobs, features) for recipe in recipes.values())
    return run_trials(samplers, items, probes, by_material=leave_material_out, splits=drawn)
