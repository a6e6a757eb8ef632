"""Enrolled fingers for the user-specific mode (Ghiani's thesis, 5.4.3). This is biometric data."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from fplive.errors import CannotJudgeError, Cause, SetupError
from fplive.files.lists import full_name
from fplive.liveness.bundle import UNNAMED_SENSOR, Card
from fplive.liveness.features import Features
from fplive.liveness.migrations import means_in_enrolment_file
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import CorrectUnit
from fplive.recognition.gallery_file import GalleryFile, is_gallery, key_of

MIN_IMAGES = 2


def mean_rows(pipeline: Pipeline, captures: Sequence[Features]) -> Features:
    """One finger's mean row for each head."""
    return {
        stage.output: np.mean([each[stage.output].mean(axis=0) for each in captures], axis=0)
        for stage in pipeline.head_stages
    }


def recipe_key(pipeline: Pipeline) -> str:
    """Equal for pipelines whose heads read the same features."""
    corrections = (repr(stage) for stage in pipeline.stages if type(stage) is CorrectUnit)
    return " ".join([pipeline.head_recipe, pipeline.head_filters, *corrections])


def stored_row(pipeline: Pipeline, features: Features) -> bytes:
    """One print's mean row for each head, as a gallery keeps them."""
    return np.concatenate(list(mean_rows(pipeline, [features]).values()), dtype="<f4").tobytes()


@dataclass
class Enrolment:
    pipeline: Pipeline
    means: dict[str, Features] = field(default_factory=dict)

    def shift(self, finger: str | None) -> Features:
        name = unicodedata.normalize("NFKC", str(finger))  # as a CSV's cells are
        if finger is None or (found := self._names.get(name)) is None:
            raise CannotJudgeError(Cause.NOT_ENROLLED, f"{finger!r} is not in the enrolment")
        return self.means[found]

    @cached_property
    def _names(self) -> dict[str, str]:
        """A finger goes by `person/finger`, and by its own name if nobody else uses that."""
        short = {name: name.rpartition("/")[2] for name in self.means}
        uses = Counter(short.values())
        return {s: name for name, s in short.items() if uses[s] == 1} | {n: n for n in self.means}

    @classmethod
    def load(cls, path: Path, pipeline: Pipeline, card: Card) -> "Enrolment":
        """From a gallery, or from an enrolment file.

        It suits any pipeline whose heads read the same features, so it outlives retraining.
        """
        if is_gallery(path):
            return cls(pipeline, _means_in_gallery(path, pipeline, card))
        return cls(pipeline, means_in_enrolment_file(path, pipeline))


def _means_in_gallery(path: Path, pipeline: Pipeline, card: Card) -> dict[str, Features]:
    rows = defaultdict(list)
    with GalleryFile(path).reading() as tables:
        if card.sensor != UNNAMED_SENSOR:  # often only the plain bundle beside it is named
            tables.require_sensor(card.sensor_kind)
        for stored, row in tables.rows(recipe_key(pipeline)):
            rows[full_name(key_of(stored.person), key_of(stored.finger))].append(
                np.frombuffer(row, "<f4")
            )
    stages = pipeline.head_stages
    names, ends = [s.output for s in stages], np.cumsum([s.channel.length for s in stages])
    means = {
        finger: dict(zip(names, np.split(np.mean(each, axis=0), ends[:-1]), strict=True))
        for finger, each in rows.items()
        if len(each) >= MIN_IMAGES
    }
    if not means:
        raise SetupError(
            f"no finger in {path} has {MIN_IMAGES} prints with this bundle's features; add them "
            "with `liveness gallery add --dataset N --models DIR`"
        )
    return means
