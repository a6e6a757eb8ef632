"""The public way to score images."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fplive.errors import CannotJudgeError
from fplive.images.loading import (
    Source,
    count_of,
    is_stream,
    queued,
    queued_each,
    require_many,
    require_names,
)
from fplive.limits import FALSE_MATCH_RATE, STRANGER_RATE
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.liveness.store import BundleName, open_bundle
from fplive.parallel import asks_for_workers, batches, interpreters_for, map_over, one_blas_thread
from fplive.recognition.enrolment import Enrolment

if TYPE_CHECKING:  # a run that only scores does not wait for the matcher to load
    from fplive.matching.results import Template
    from fplive.recognition.gallery import Gallery
    from fplive.recognition.identification import Identification
    from fplive.recognition.verification import Shift, Verification

BATCH = 8  # images a task: fewer hand-overs between threads, yet Ctrl-C waits for little
ROUND = 64  # pairs that `verify_many` reads ahead

Tag = TypeVar("Tag")


class Detector:
    """One sensor's liveness detector.

    `dataset` is a bundle's own path, or its number in the folder `models` (by default, among the
    bundles that ship). With an `enrolment` file it takes the dataset's user-specific bundle, and
    every image must name its finger. Raises `SetupError` if there is no such bundle, or if a file
    is damaged.

    >>> detector = Detector(1, "my-models")
    >>> [result.accepted for result in detector.score_many(["live.png", "fake.png"])]
    [True, False]
    """

    def __init__(
        self,
        dataset: BundleName,
        models: str | os.PathLike[str] | None = None,
        enrolment: str | os.PathLike[str] | None = None,
    ) -> None:
        bundle, files = open_bundle(dataset, models, user_specific=enrolment is not None)
        self.card = bundle.card
        self.files = files
        self.model = bundle.model
        self._enrolment = None
        if enrolment is not None:
            self.files.append(Path(enrolment))
            self._enrolment = Enrolment.load(Path(enrolment), bundle.model.pipeline, self.card)

    def score(self, image: Source, finger: str | None = None) -> Result:
        """Scores a path, bytes, a file, a Pillow image or an array. A bad image does not raise."""
        with one_blas_thread():
            return score_task(self.model, (None, image, self.shift(finger)))[1]

    def score_many(
        self,
        images: Iterable[Source],
        fingers: Iterable[str] | None = None,
        jobs: int | None = None,
    ) -> Iterator[Result]:
        """Yields the results in order, reading `images` only a bounded way ahead."""
        taken = queued_each(images)
        require_names(fingers)
        named = zip(taken, repeat(None) if fingers is None else fingers, strict=fingers is not None)
        tasks = ((None, image, self.shift(finger)) for image, finger in named)
        results = map_over(count_of(images), partial(score_task, self.model), tasks, jobs, BATCH)
        return (result for _, result in results)

    def verify(
        self,
        template: "Source | Template",
        probe: Source,
        finger: str | None = None,
        *,
        false_match_rate: float = FALSE_MATCH_RATE,
    ) -> "Verification":
        """Is `probe` a live print of the finger in `template`? A bad image does not raise."""
        from fplive.matching.evidence import require_rate
        from fplive.matching.results import best_fingers, make_template
        from fplive.recognition.verification import read, require_image

        require_rate(false_match_rate)
        enrolled, shift = make_template(template), self.shift(finger)
        with one_blas_thread():
            reading = read(self.model, require_image(probe))
            [best] = best_fingers([(enrolled, reading.template)])
            return reading.verified(best, self.model, shift, false_match_rate)

    def verify_many(
        self,
        templates: "Iterable[Source | Template]",
        probes: Iterable[Source],
        jobs: int | None = None,
        fingers: Iterable[str] | None = None,
        *,
        false_match_rate: float = FALSE_MATCH_RATE,
    ) -> "Iterator[Verification]":
        """Yields a result for each template and its probe, reading each distinct image once."""
        from fplive.matching.evidence import require_rate
        from fplive.matching.results import Template
        from fplive.recognition.pairs import Image, Pair, compare_pairs
        from fplive.recognition.verification import require_image

        require_many(templates)
        require_many(probes)
        require_names(fingers)
        columns = [each for each in (templates, probes, fingers) if each is not None]
        lengths = [
            n for each in columns if not is_stream(each) and (n := length_hint(each, -1)) >= 0
        ]
        if len(set(lengths)) > 1:
            raise ValueError(f"each probe needs its own template, but the lengths are {lengths}")

        def pair(template: Image, probe: Source, finger: str | None = None) -> Pair:
            if not isinstance(template, Template):
                template = queued(template, is_stream(templates))
            return template, queued(require_image(probe), is_stream(probes)), finger

        pairs = (pair(*row) for row in zip(*columns, strict=True))
        stream = is_stream(templates) or is_stream(probes)
        rounds = batches(pairs, 1 if stream and not asks_for_workers(jobs) else ROUND)
        require_rate(false_match_rate)

        def results() -> "Iterator[Verification]":
            with interpreters_for(0 if stream else count_of(probes), jobs) as run:
                yield from compare_pairs(
                    rounds,
                    run,
                    self,
                    judge_templates=True,
                    endless=stream,
                    false_match_rate=false_match_rate,
                )

        return results()

    def identify(
        self,
        gallery: "Gallery",
        probe: Source,
        stranger_rate: float = STRANGER_RATE,
        *,
        allow_live_only: bool = False,
    ) -> "Identification":
        """Of which enrolled finger is `probe` a live print? A bad image does not raise.

        Raises `SetupError` if the gallery is another sensor's, or the bundle has met no real fake.
        """
        from fplive.recognition.identification import identify

        if self._enrolment is not None:
            raise TypeError(
                "a search has no finger's name to go by; use a Detector without enrolment"
            )
        self.card.require_real_fakes(allow_live_only)
        gallery.require_bundle(self.card)
        return identify(self.model, gallery, stranger_rate, probe)

    def shift(self, finger: str | None) -> "Shift":
        """Looked up here, so that a remote worker gets one finger's data and not everyone's."""
        if self._enrolment is None:
            if finger is not None:
                raise TypeError("a finger can be named only when the Detector has an enrolment")
            return None
        try:
            return self._enrolment.shift(finger)
        except CannotJudgeError as error:
            return error


def score_task(model: Model, task: tuple[Tag, Source, "Shift"]) -> tuple[Tag, Result]:
    tag, image, shift = task
    if isinstance(shift, CannotJudgeError):
        return tag, Result.refused(shift)
    return tag, model.score(image, shift)
