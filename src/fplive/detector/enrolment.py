"""Enrolled fingers for the user-specific mode (Ghiani's thesis, 5.4.3). This is biometric data."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fplive.archive import read_archive, write_archive
from fplive.arrays import Floats
from fplive.descriptors.recipe import Recipe
from fplive.detector.model import Model
from fplive.errors import CannotJudgeError, Cause, SetupError
from fplive.inputs.images import Source, load_grey

KIND = "enrolment"
FORMAT = 1
MIN_IMAGES = 2


def mean_rows(captures: Sequence[Sequence[Floats]]) -> list[Floats]:
    """One finger's mean row for each head, from each capture's rows for each head."""
    return [
        np.mean([rows.mean(axis=0) for rows in head], axis=0)
        for head in zip(*captures, strict=True)
    ]


@dataclass
class Enrolment:
    recipe: Recipe
    means: dict[str, list[Floats]] = field(default_factory=dict)

    def shift(self, finger: str | None) -> list[Floats]:
        name = unicodedata.normalize("NFKC", str(finger))  # as a CSV's cells are
        if finger is None or name not in self.means:
            raise CannotJudgeError(Cause.NOT_ENROLLED, f"{finger!r} is not in the enrolment")
        return self.means[name]

    def save(self, path: Path) -> None:
        header = {
            "recipe": str(self.recipe),
            "features": _signature(self.recipe),
            "fingers": list(self.means),
        }
        heads = zip(*self.means.values(), strict=True)
        arrays = {f"head/{index}": np.array(rows, np.float32) for index, rows in enumerate(heads)}
        write_archive(path, KIND, FORMAT, header, arrays)

    @classmethod
    def load(cls, path: Path, recipe: Recipe) -> "Enrolment":
        with read_archive(path, KIND, FORMAT) as (header, arrays):
            if header["features"] != _signature(recipe):
                raise SetupError(
                    f"{path} was made with another recipe or other filters ({header['recipe']}) "
                    f"than this bundle ({recipe}); enrol the fingers again into a new file"
                )
            fingers = header["fingers"]
            heads = [
                arrays[f"head/{index}"].reshape(len(fingers), channel.length)
                for index, channel in enumerate(recipe.channels)
            ]
            return cls(recipe, {name: [h[row] for h in heads] for row, name in enumerate(fingers)})


def _signature(recipe: Recipe) -> str:
    """Equal for recipes whose features are the same, so an enrolment outlives retraining."""
    digest = hashlib.sha256(f"{recipe.spec(explicit=True)} {recipe.whole_frame}".encode())
    for _, bank in sorted(recipe.filters().items()):
        digest.update(bank.tobytes())
    return digest.hexdigest()


def enrolment_rows(model: Model, source: Source) -> list[Floats] | CannotJudgeError:
    """A live image's rows for each head, or why the model could not judge such an image."""
    try:
        reading = model.read(load_grey(source))
    except CannotJudgeError as error:
        return error.bare()
    return model.guard.objection(reading.look, accepted=False) or reading.rows
