"""Ranks recipes by strict ACE under grouped cross-validation, or over repeated splits."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from pathlib import Path
from typing import TypeAlias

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
    Repeated,
    SplitComparison,
    Splits,
    compare_splits,
    run_splits,
)
from fplive.files.text import counted
from fplive.images.loading import from_anywhere
from fplive.liveness.parameters import MIN_PER_CLASS
from fplive.metrics.bootstrap import Estimate
from fplive.parallel import Map, map_over, progress
from fplive.training.cache import FeatureCache
from fplive.training.job import seen_in
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, Samples
from fplive.training.trainer import Trained, train

USUAL_SPECS = ("steered", "bsif", "lbp", "lpq", "rilpq", "hig-blocks")
SWEEP_SPECS = tuple(f"bsif:window={window}:bits={bits}" for window, bits in SHAPES)
TIMED_IMAGES = 16
RANKED_BY = ("strict_ace", "eer", "svm_eer")  # each breaks the ties of the one before
ONLY_SENSOR = ""  # the label of a dataset that is compared by itself

Sets: TypeAlias = Mapping[str, tuple[Sequence[Item], Sequence[Item]]]  # training, test; by sensor


@dataclass(frozen=True)
class Trial:
    """One recipe on one sensor."""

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
    placing: SplitComparison | None = None  # among the recipes that it was tried with


@dataclass(frozen=True)
class Method:
    """One recipe on every sensor."""

    recipe: Recipe
    trials: dict[str, Trial]  # by sensor
    placing: SplitComparison | None = None

    @property
    def only(self) -> Trial | None:
        return self.trials.get(ONLY_SENSOR)

    @cached_property
    def cross_validated(self) -> Estimate:
        """The strict ACE. That of an edition is LivDet's average."""
        if self.only:
            return self.only.cross_validated["strict_ace"]
        return average_strict_ace([trial.held_out for trial in self.trials.values()])

    @cached_property
    def tested(self) -> Estimate:
        """The average strict ACE of the sensors that have a test set."""
        return average_strict_ace([t.test_results for t in self.trials.values() if t.test_results])


def _rank(*trials: Trial) -> list[float]:
    """By the average over the sensors. The test set has no say, so that it stays a fair check."""
    means = [average([t.cross_validated[name].value for t in trials]) for name in RANKED_BY]
    if over_splits := [t.repeated.strict_ace.mean() for t in trials if t.repeated]:
        means.insert(0, average(over_splits))
    return [round(float(np.nan_to_num(mean, nan=100)), 6) for mean in means]


@dataclass(frozen=True)
class Experiment:
    recipes: Sequence[Recipe]
    seed: int
    jobs: int | None
    cache: Path | None
    by_material: bool
    splits: int | None
    split_fingers: int | None = None
    say: Callable[..., None] = lambda *lines: None  # is told the progress

    def require_enough(self, items: Sequence[Item], source: Folder) -> None:
        self.recipes[0].require_enough(items, f"are in {source}")
        self._draw(items)

    def run(self, sets: Sets, workers: Map | None = None) -> tuple[list[Method], list[str]]:
        """The methods, best first, and a note on each sensor that is left out."""
        methods, notes = [Method(recipe, {}) for recipe in self.recipes], []
        for sensor, (items, test) in sets.items():
            if sensor != ONLY_SENSOR:
                self.say(f"{sensor}:")
            try:
                for method, trial in zip(methods, self._trials(items, test, workers), strict=True):
                    method.trials[sensor] = trial
            except SetupError as error:  # it has too few usable images, or too few groups
                if sensor == ONLY_SENSOR:
                    raise
                notes.append(f"{sensor} is left out: {error}.")
        methods = [method for method in methods if method.trials]
        methods.sort(key=lambda m: _rank(*m.trials.values()) + _rank(next(iter(m.trials.values()))))
        if methods and self.splits:
            errors = [{s: t.repeated for s, t in m.trials.items() if t.repeated} for m in methods]
            placed = zip(methods, compare_splits(errors), strict=True)
            methods = [replace(method, placing=placing) for method, placing in placed]
        return methods, notes

    def _draw(self, items: Sequence[Item]) -> Splits | None:
        count = self.splits
        return Splits.draw(items, count, self.seed, self.split_fingers) if count else None

    def _trials(
        self, items: Sequence[Item], test: Sequence[Item], workers: Map | None
    ) -> list[Trial]:
        splits, cache, trials = self._draw(items), FeatureCache.at(self.cache), []
        for number, recipe in enumerate(self.recipes, 1):
            self.say(f"{number} of {len(self.recipes)}: {recipe}")
            sampler = Sampler(recipe, self.seed, self.jobs, cache, workers)
            trials.append(run_trial(sampler, items, test, splits, by_material=self.by_material))
        self.say(
            *dict.fromkeys(note for trial in sorted(trials, key=_rank) for note in trial.notes)
        )
        self.say(f"Added {counted(len(cache.added), 'file')} to the feature cache in {self.cache}.")
        return trials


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
    """Ranks descriptors on one sensor's images by strict ACE, as `liveness compare` does.

    Parameters
    ----------
    data : path
        A dataset's folder, or a CSV manifest. The descriptors are cross-validated on it.
    descriptors : str or iterable of str, optional
        The SPECs to try. By default, they are steered, bsif, lbp, lpq, rilpq and hig-blocks.
    test : path, optional
        A second dataset on which to measure each model. It does not affect the ranking.
    splits : int, optional
        Ranks by this many splits by subject or finger, from 6 to 100, and tests each gap.
    leave_material_out : bool, default=False
        Whether to measure each material with a model that was trained without it.
    whole_frame : bool, default=False
        Whether to describe the scanner's glass as well as the finger.
    filters : path, optional
        A BSIF filter bank, a network's file, or a folder of them, in place of those that ship.
    cache : path, optional
        A folder in which to keep the features for later calls. By default, none are kept.
    skip : path or iterable of paths, optional
        Folders or files to leave out of the datasets' folders.
    seed : int, default=0
        The seed of every random choice.
    jobs : int, optional
        The number of cores to use. By default, all of them are used.

    Returns
    -------
    list of Trial
        The best comes first. Each has its `recipe` and three dicts of estimates in percent:
        `cross_validated` and `tested` (None without `test`) by figure, such as "strict_ace", and
        `unseen_materials` by material. An estimate has a `value`, and the `low` and `high` of its
        95% interval. With `splits`, `placing` has each split's `strict_ace`, and the p-value
        `chance` of the gap to the best.

    Raises
    ------
    SetupError
        If a dataset cannot be read or has too few images, or a SPEC or `splits` is not valid.

    Examples
    --------
    >>> [best, other] = compare("train", ["hig-blocks:bins=2", "lbp"], test="test")
    >>> str(best.recipe), best.tested["strict_ace"].value < 50
    ('lbp', True)
    """
    specs = [descriptors] if isinstance(descriptors, str) else descriptors
    recipes = distinct_recipes(specs, [whole_frame], filters)
    if splits is not None and not MIN_SPLITS <= splits <= MOST_SPLITS:
        raise SetupError(f"splits must be from {MIN_SPLITS} to {MOST_SPLITS}")
    skipped, folder = skipped_names(skip), None if cache is None else Path(cache)
    items = read_dataset(Path(data), skip=skipped).items
    probes = [] if test is None else read_dataset(Path(test), skip=skipped).items
    experiment = Experiment(recipes, seed, jobs, folder, leave_material_out, splits)
    experiment.require_enough(items, data)
    methods, _ = experiment.run({ONLY_SENSOR: (items, probes)})
    return [replace(method.trials[ONLY_SENSOR], placing=method.placing) for method in methods]


def distinct_recipes(
    specs: Iterable[str], frames: Sequence[bool], filters: Folder | None
) -> list[Recipe]:
    banks = Banks(None if filters is None else Path(filters))
    recipes = [Recipe.parse(spec, whole, banks) for spec in specs for whole in frames]
    if not recipes:
        raise SetupError("name at least one descriptor to compare")
    return list({str(recipe): recipe for recipe in recipes}.values())


def run_trial(
    sampler: Sampler,
    items: Sequence[Item],
    test: Sequence[Item],
    splits: Splits | None,
    *,
    by_material: bool,
) -> Trial:
    samples = sampler.read(items)
    probes = replace(sampler, recipe=samples.recipe).read(test, augment=False)
    trained = train(samples, seed=sampler.seed, jobs=sampler.jobs)
    held_out = Scored.of(trained.out_of_fold())
    notes = [f"{item.name}: {error}" for item, error in samples.left_out + probes.left_out]
    notes += duplicate_notes(samples.digests) + duplicate_notes(probes.digests)
    notes += overlap_notes(seen_in(samples.digests), probes.digests)
    notes += samples.recipe.leakage_warnings
    unseen = materials(items) if by_material else []
    tested = _tested(trained, test, sampler) if test else None
    return Trial(
        recipe=sampler.recipe,
        held_out=held_out,
        cross_validated=held_out.estimates(svm=True),
        test_results=tested,
        tested=tested.estimates(svm=True) if tested else None,
        unseen_materials={each: _unseen_ferrfake(each, samples, sampler) for each in unseen},
        seconds_per_image=_seconds_per_image(trained),
        grouped=trained.folds.grouped,
        notes=notes,
        repeated=run_splits(splits, sampler, samples, probes, unseen) if splits else None,
    )


def _tested(trained: Trained, test: Sequence[Item], sampler: Sampler) -> Scored:
    """Scores the images as `evaluate` does. The cached features are of the widest finger only."""
    score, paths = trained.model.score, [from_anywhere(item.path) for item in test]
    results = (
        sampler.workers(score, paths, 1)
        if sampler.workers
        else map_over(len(paths), score, paths, sampler.jobs)
    )
    return Scored.of(zip(test, progress(results, len(test), "testing"), strict=True))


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


def _unseen_ferrfake(material: str, samples: Samples, sampler: Sampler) -> Estimate:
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
    return Scored.of(results).estimates()["ferrfake"] if results else Estimate(nan, nan, nan)
