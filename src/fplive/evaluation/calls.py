"""The work of `liveness compare` and `liveness rank`, for callers in Python."""

from collections.abc import Iterable
from pathlib import Path

from fplive.datasets.competition import find_datasets, find_entries
from fplive.datasets.labelled import read_dataset
from fplive.descriptors.banks import Banks
from fplive.errors import SetupError
from fplive.evaluation import ranking
from fplive.evaluation.comparison import USUAL_SPECS, Trial, run_trials
from fplive.evaluation.entries import Exam
from fplive.evaluation.evaluation import Folder, skipped_names
from fplive.evaluation.splits import MIN_SPLITS, MOST_SPLITS, Splits
from fplive.files.places import name_of
from fplive.training.cache import FeatureCache
from fplive.training.recipe import Recipe, require_both_classes
from fplive.training.samples import Sampler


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
    require_both_classes(items, f"are in {data}")
    drawn = Splits.draw(items, splits, seed) if splits else None
    features = FeatureCache() if cache is None else FeatureCache.at(Path(cache))
    samplers = (Sampler(recipe, seed, jobs, features) for recipe in recipes.values())
    return run_trials(samplers, items, probes, by_material=leave_material_out, splits=drawn)


def rank(
    datasets: Folder,
    entries: Folder,
    *,
    encoding: str | None = None,
    skip: Folder | Iterable[Folder] = (),
) -> ranking.Ranking:
    """Ranks the entries' output files, laid out as for `liveness rank`.

    Its `standings` come best first. Each has a `name`, a `rank` (None if a file is missing or
    faulty), a `strict_ace` in percent, its `lead` over the next, and its `problems`.

    >>> [(each.rank, each.name) for each in rank("datasets", "entries").standings]
    [(1, 'Right'), (2, 'Wrong')]
    """
    found, notes = find_datasets(Path(datasets))
    outputs, entry_notes = find_entries(Path(entries), [each.name for each in found])
    skipped = skipped_names(skip)
    exams = {
        each.name: Exam.read(each, read_dataset(each.labels, encoding, skip=skipped), encoding)
        for each in found
    }
    return ranking.rank(name_of(Path(datasets)), exams, outputs, notes + entry_notes)
