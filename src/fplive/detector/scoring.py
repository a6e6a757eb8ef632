"""The public way to score images."""

import os
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import TypeVar

from fplive.arrays import Floats
from fplive.detector.enrolment import Enrolment
from fplive.detector.model import Model, Result
from fplive.detector.store import Store
from fplive.errors import CannotJudgeError
from fplive.inputs.images import Source, require_many
from fplive.parallel import ordered_map

BATCH = 8  # images a task: fewer hand-overs between threads, yet Ctrl-C waits for little

Tag = TypeVar("Tag")
Shift = list[Floats] | CannotJudgeError | None


class Detector:
    """One sensor's liveness detector.

    `models` is a folder of bundles; by default, those that ship. With an `enrolment` file it
    takes the dataset's user-specific bundle, and every image must name its finger.
    Raises `SetupError` if there is no such bundle, or if a file is damaged.
    """

    def __init__(
        self,
        dataset: int,
        models: str | os.PathLike[str] | None = None,
        enrolment: str | os.PathLike[str] | None = None,
    ) -> None:
        store = Store.open(Path(models) if models else None)
        bundle = store.find(int(dataset), enrolment is not None)
        self.card = bundle.card
        self.files = [*store.bundles, *([Path(enrolment)] if enrolment else [])]
        self._model = bundle.model
        self._enrolment = (
            None if enrolment is None else Enrolment.load(Path(enrolment), bundle.model.recipe)
        )

    def score(self, image: Source, finger: str | None = None) -> Result:
        """Scores a file, or an array of grey, RGB or RGBA pixels. A bad image does not raise."""
        return _score((self._model, None, image, self._shift(finger)))[1]

    def score_many(
        self,
        images: Iterable[Source],
        fingers: Iterable[str] | None = None,
        jobs: int | None = None,
    ) -> Iterator[Result]:
        """Yields the results in order, reading `images` only a bounded way ahead."""
        require_many(images)
        named = zip(
            images, repeat(None) if fingers is None else fingers, strict=fingers is not None
        )
        return (result for _, result in self.score_tagged(((None, *pair) for pair in named), jobs))

    def score_tagged(
        self, probes: Iterable[tuple[Tag, Source, str | None]], jobs: int | None = None
    ) -> Iterator[tuple[Tag, Result]]:
        """As `score_many`, for (tag, image, finger); each result comes back with its tag."""
        tasks = ((self._model, tag, image, self._shift(finger)) for tag, image, finger in probes)
        return ordered_map(_score, tasks, jobs, BATCH)

    def _shift(self, finger: str | None) -> Shift:
        """Looked up here, so that a remote worker gets one finger's data and not everyone's."""
        if self._enrolment is None:
            if finger is not None:
                raise TypeError("a finger can be named only when the Detector has an enrolment")
            return None
        try:
            return self._enrolment.shift(finger)
        except CannotJudgeError as error:
            return error


def _score(task: tuple[Model, Tag, Source, Shift]) -> tuple[Tag, Result]:
    model, tag, image, shift = task
    if isinstance(shift, CannotJudgeError):
        return tag, Result.refused(shift)
    return tag, model.score(image, shift)
