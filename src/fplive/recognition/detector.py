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

    Parameters
    ----------
    dataset : int or path
        The number of a bundle in the folder `models`, or a bundle's own path.
    models : path, optional
        The folder of bundles. The default is the bundles that ship with fplive.
    enrolment : path, optional
        A gallery or an enrolment file. With one, the dataset's user-specific bundle is used, and
        every image must name its finger.

    Attributes
    ----------
    card : Card
        What the bundle says of itself, such as its sensor, training data and error rates.
    files : list of Path
        The files that were read to set the detector up.
    model : Model
        The trained model.

    Raises
    ------
    SetupError
        If there is no such bundle, or a file is damaged.
    TypeError
        If both a bundle's path and `models` are given.

    Examples
    --------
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
        """Judge whether a print is live.

        Parameters
        ----------
        image : path, bytes, binary file, Pillow image or array
            The print.
        finger : str, optional
            The name of the enrolled finger, for a detector that has an enrolment.

        Returns
        -------
        Result
            A bad image raises nothing: its result has a `cause` and no score.

        Raises
        ------
        TypeError
            If `image` is of another type, or `finger` is given without an enrolment.
        """
        with one_blas_thread():
            return score_task(self.model, (None, image, self.shift(finger)))[1]

    def score_many(
        self,
        images: Iterable[Source],
        fingers: Iterable[str] | None = None,
        jobs: int | None = None,
    ) -> Iterator[Result]:
        """Judge many prints in parallel, reading only a bounded way ahead.

        Parameters
        ----------
        images : iterable
            The prints, as `score` takes them.
        fingers : iterable of str, optional
            The name of each print's enrolled finger, for a detector that has an enrolment.
        jobs : int, optional
            The number of workers. The default follows joblib's settings, or else uses every core.

        Yields
        ------
        Result
            The result of each image, in order.

        Raises
        ------
        TypeError
            If `images` is a single image, or `fingers` is a single string.
        ValueError
            If their lengths differ.
        """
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
        """Judge whether a probe is a live print of the finger in a template.

        Parameters
        ----------
        template : path, bytes, binary file, Pillow image or array, or Template
            The enrolled print.
        probe : path, bytes, binary file, Pillow image or array
            The new print.
        finger : str, optional
            The name of the enrolled finger, for a detector that has an enrolment.
        false_match_rate : float, default=1e-4
            The share of impostor pairs that may reach a match score of 50, from 1e-12 to 0.01.

        Returns
        -------
        Verification
            A bad image raises nothing: the verification has a `cause` and no score.

        Raises
        ------
        TypeError
            If `probe` is a `Template`, which cannot be judged for liveness.
        ValueError
            If `false_match_rate` is out of range.
        """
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
        """Verify each probe against its template, reading each distinct image once.

        Parameters
        ----------
        templates, probes : iterable
            Equally many templates and probes, as `verify` takes them.
        jobs : int, optional
            The number of workers. The default follows joblib's settings, or else uses every core.
        fingers : iterable of str, optional
            The name of each print's enrolled finger, for a detector that has an enrolment.
        false_match_rate : float, default=1e-4
            The share of impostor pairs that may reach a match score of 50, from 1e-12 to 0.01.

        Yields
        ------
        Verification
            The result of each pair, in order.

        Raises
        ------
        TypeError
            If `templates` or `probes` is a single image, or a probe is a `Template`.
        ValueError
            If the lengths differ, or `false_match_rate` is out of range.
        """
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
        """Find the enrolled finger of which a probe is a live print.

        Parameters
        ----------
        gallery : Gallery
            The enrolled people.
        probe : path, bytes, binary file, Pillow image or array
            The new print.
        stranger_rate : float, default=0.001
            The share of searches for a finger that is not enrolled that may accept one, from 1e-6
            to 0.1.
        allow_live_only : bool, default=False
            Whether to take a bundle that was trained without real fakes, although many fakes will
            pass it.

        Returns
        -------
        Identification
            A bad image raises nothing: the identification has a `cause` and names nobody.

        Raises
        ------
        SetupError
            If the gallery is another sensor's, the bundle was trained without real fakes, or
            `stranger_rate` is out of range.
        TypeError
            If the detector has an enrolment, or `probe` is a `Template`.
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
        """Look up one finger's enrolled features, so that a worker is not sent everyone's.

        Parameters
        ----------
        finger : str or None
            The name of the enrolled finger.

        Returns
        -------
        dict, CannotJudgeError or None
            Its mean features, the error if it is not enrolled, or None without an enrolment.

        Raises
        ------
        TypeError
            If `finger` is given without an enrolment.
        """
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
