"""All that `train` does between a list of labelled images and a model."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fplive import __version__
from fplive.descriptors.banks import digest_of
from fplive.descriptors.plugins import revisions
from fplive.errors import CannotJudgeError
from fplive.io.datasets import Item
from fplive.io.sources import read_path
from fplive.runtime.parallel import Map
from fplive.training.held_out import require_apart
from fplive.training.live_only import LiveOnlyRecipe
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, Samples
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
        return train(samples, self.seed, self.jobs, calibration)

    def _read(self, recipe: Recipe, items: Sequence[Item], *, augment: bool) -> Samples:
        sampler = Sampler(recipe, self.seed, self.jobs, workers=self.workers)
        samples = sampler.read(recipe.learns_from(items), augment=augment)
        return shift_samples(samples) if self.user_specific else samples
