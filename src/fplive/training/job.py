"""All that `train` does between a list of labelled images and a model."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fplive import __version__
from fplive.datasets.labelled import Item
from fplive.descriptors.banks import digest_of
from fplive.descriptors.plugins import revisions
from fplive.errors import CannotJudgeError, SetupError
from fplive.images.sources import read_path
from fplive.liveness.parameters import ERRORS_OVER_CHANCE, LEAD_OVER_CHANCE
from fplive.metrics.rates import equal_error
from fplive.parallel import Map
from fplive.training.held_out import require_apart
from fplive.training.live_only import LiveOnlyRecipe
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, Samples, labels
from fplive.training.shift import shift_samples
from fplive.training.trainer import Trained, train


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    seed: int = 0
    jobs: int | None = None
    user_specific: bool = False
    workers: Map | None = None  # for the images, in place of threads

    def without_fakes(self) -> "Job":
        target = replace(self.recipe.target, ferrfake=None)
        return replace(self, recipe=replace(LiveOnlyRecipe.of(self.recipe), target=target))

    def digest(self, items: Sequence[Item], *more: object) -> str:
        """Equal where this release would do the same work on the same files."""
        settings = (
            str(self.recipe),
            type(self.recipe).__name__,
            self.recipe.target,
            self.seed,
            *more,
        )
        pipeline = self.recipe.pipeline()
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
            require_apart(items, held_out, self.jobs)
        samples = self._read(self.recipe, items, augment=True)
        calibration = self._read(samples.recipe, held_out, augment=False) if held_out else None
        trained = train(samples, self.seed, self.jobs, calibration)
        _require_better_than_chance(trained)
        return trained

    def _read(self, recipe: Recipe, items: Sequence[Item], *, augment: bool) -> Samples:
        sampler = Sampler(recipe, self.seed, self.jobs, workers=self.workers)
        samples = sampler.read(recipe.learns_from(items), augment=augment)
        return shift_samples(samples) if self.user_specific else samples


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
