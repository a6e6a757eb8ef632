"""All that `train` does between a list of labelled images and a bundle."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fplive import __version__
from fplive.datasets.labelled import Item, readable
from fplive.descriptors.banks import digest_of
from fplive.descriptors.plugins import revisions
from fplive.errors import CannotJudgeError, SetupError
from fplive.files.text import counted
from fplive.images.loading import load_grey, pixel_digest, read_path
from fplive.liveness.bundle import Bundle, Card, subject_digest
from fplive.liveness.parameters import ERRORS_OVER_CHANCE, LEAD_OVER_CHANCE
from fplive.metrics.rates import equal_error, figures
from fplive.parallel import Map, ordered_map
from fplive.training.recipe import LiveOnlyRecipe, Recipe
from fplive.training.samples import Sampler, Samples, labels
from fplive.training.trainer import Trained, train

CARD_FIGURES = {"ace": "ACE", "strict_ace": "strict ACE", "eer": "EER", "frej": "Frej"}
LIVE_ONLY_FIGURES = {"strict_ferrlive": "live not accepted", "frej": "Frej"}
GLASS_IMAGES = 40


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    seed: int = 0
    jobs: int | None = None
    user_specific: bool = False
    workers: Map | None = None  # for the images, in place of threads

    def without_fakes(self) -> "Job":
        target = replace(self.recipe.target, ferrfake=None)
        return replace(self, recipe=LiveOnlyRecipe(**vars(replace(self.recipe, target=target))))

    def digest(self, items: Sequence[Item], *more: object) -> str:
        """Equal where this release would do the same work on the same files."""
        recipe, pipeline = self.recipe, self.recipe.pipeline()
        settings = str(recipe), type(recipe).__name__, recipe.target, self.seed, *more
        parts = digest_of(pipeline.filters()) + revisions(pipeline.plugins)
        digest = hashlib.sha256(ascii((__version__, settings, parts)).encode())
        for item in items:
            digest.update(ascii((item.name, item.live)).encode())
            with suppress(CannotJudgeError, OSError):  # training names it, and leaves it out
                digest.update(read_path(item.path))
        return digest.hexdigest()[:16]

    def run(self, items: Sequence[Item], held_out: Sequence[Item] | None = None) -> Trained:
        """A live-only recipe passes over any fakes."""
        if held_out is not None:
            self.recipe.require_enough(held_out, "are held out")
            _require_apart(items, held_out, self.jobs)
        samples = self._read(self.recipe, items, augment=True)
        calibration = self._read(samples.recipe, held_out, augment=False) if held_out else None
        trained = train(samples, self.seed, self.jobs, calibration)
        _require_better_than_chance(trained)
        return trained

    def _read(self, recipe: Recipe, items: Sequence[Item], *, augment: bool) -> Samples:
        sampler = Sampler(recipe, self.seed, self.jobs, workers=self.workers)
        samples = sampler.read(recipe.learns_from(items), augment=augment)
        return samples.user_specific() if self.user_specific else samples


def _require_better_than_chance(trained: Trained) -> None:
    """Judges the classifier alone, since the other scorers stop a few fakes whatever it does."""
    usable, models = trained.judged.usable, trained.models_by_item()
    live = labels(usable)
    if live.all():
        return
    margins = np.array([models[s.item].classifier.measure(s.features)[0] for s in usable])
    error = equal_error(margins, live).value
    standard_error = 25 * math.sqrt(1 / live.sum() + 1 / (~live).sum())  # of guessing, in points
    if error > 50 - max(LEAD_OVER_CHANCE, ERRORS_OVER_CHANCE * standard_error):
        raise SetupError(
            f"{trained.recipe} is not clearly better than chance on prints that it has not seen: "
            f"its equal error rate is {error:.0f}% on {len(live)} of them; check the labels and "
            "the descriptor, or add prints"
        )


def _require_apart(training: Sequence[Item], held_out: Sequence[Item], jobs: int | None) -> None:
    """By subject first, which needs no image; then by pixels, which finds a renamed copy."""
    subjects = {item.subject for item in training} - {None}
    if shared := [item for item in held_out if item.subject in subjects]:
        raise SetupError(
            f"the training data has the subject of {counted(len(shared), 'held-out image')}, such "
            f"as {shared[0].name} ({shared[0].subject}); hold out other subjects or, if only the "
            "names are the same, rename the subjects in a manifest"
        )
    known = set(ordered_map(_digest, training, jobs)) - {None}
    digests = zip(ordered_map(_digest, held_out, jobs), held_out, strict=True)
    if copies := [item for digest, item in digests if digest in known]:
        raise SetupError(
            f"the training data also holds {counted(len(copies), 'held-out image')}, such as "
            f"{copies[0].name}; keep each image in only one of the two sets"
        )


def _digest(item: Item) -> str | None:
    with suppress(CannotJudgeError):  # training names it, and leaves it out
        return pixel_digest(load_grey(item.image))
    return None


def build_bundle(trained: Trained, dataset: int, sensor: str, source: str) -> Bundle:
    usable, results = trained.samples.usable, trained.out_of_fold()
    live = labels(usable)
    rates = figures(
        np.array([result.score for _, result in results], float),
        np.array([item.live for item, _ in results]),
    )
    terms = (term for head in trained.recipe.heads for term in head.terms)
    descriptors = [trained.recipe.texture, *(term.descriptor for term in terms)]
    origins = dict.fromkeys(each.credit for each in descriptors if each.credit)
    shown = LIVE_ONLY_FIGURES if live.all() else CARD_FIGURES
    card = Card(
        dataset=dataset,
        sensor=sensor,
        training_data=source,
        recipe=str(trained.recipe),
        filters="; ".join(origins),
        live_images=int(live.sum()),
        fake_images=int((~live).sum()),
        cross_validated={
            name: round(rates[key], 2) for key, name in shown.items() if not np.isnan(rates[key])
        },
        grouped=trained.folds.grouped,
        user_specific=usable[0].shift is not None,
        seed=trained.seed,
        ridge_period=round(trained.recipe.ridge_period or 0, 2),
        glass=glass_level([sample.item for sample in usable]),
        notes=trained.notes,
        seen=seen_in([pair for each in trained.all_samples for pair in each.digests]),
    )
    return Bundle(card, trained.model)


def glass_level(items: Sequence[Item]) -> float:
    return float(np.median([np.percentile(each, 98) for each in readable(items, GLASS_IMAGES)]))


def seen_in(digests: Sequence[tuple[Item, str]]) -> list[str]:
    """What a bundle keeps of its training set: digests of the images and of the subjects' ids."""
    subjects = {subject_digest(item.subject) for item, _ in digests if item.subject}
    return sorted(subjects | {digest for _, digest in digests})
