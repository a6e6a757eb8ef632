"""The systems that can be measured, behind one interface: a bundle, a function or a program."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fplive.arrays import Grey
from fplive.datasets.competition import is_degree
from fplive.datasets.labelled import Item
from fplive.errors import CannotJudgeError
from fplive.files.text import counted
from fplive.images.loading import Source, load_grey, pixel_digest
from fplive.limits import FAILURE
from fplive.liveness.result import Result
from fplive.parallel import Map, ordered_map, progress
from fplive.recognition.detector import Detector

NO_SCORE = "the entry gave no score"
LOST = Result(None, reason="the entry's run failed")
MOST_QUOTED = 200  # characters of an entry's own text

T = TypeVar("T")
Change: TypeAlias = Callable[[Grey], Grey]


@dataclass(frozen=True)
class AuditImage:
    """A print as it is, or as the audit changes it. Its pixels are made when they are needed."""

    item: Item
    change: Change | None = None

    def pixels(self) -> Grey:
        image = load_grey(self.item.image)
        return self.change(image) if self.change else image

    def source(self) -> Source:
        return self.pixels() if self.change else self.item.image


Claim: TypeAlias = tuple[AuditImage, AuditImage]  # a template and a probe


class Answer(NamedTuple):
    """What one line gave."""

    result: Result
    digest: str | None = None  # of the probe's pixels; None if they cannot be read
    seconds: float = 0.0
    faulty: bool = False  # the system broke the rules


@dataclass(frozen=True)
class Run:
    """How a system fared on one kind of image."""

    kind: str
    answers: Sequence[Answer]
    seconds: float
    peak_bytes: int | None = None
    problem: str | None = None

    @property
    def lines(self) -> int:
        """How many could be read, and so reached the system."""
        return sum(answer.digest is not None for answer in self.answers)

    @property
    def results(self) -> list[Result] | None:
        """None if the whole run failed."""
        results = [answer.result for answer in self.answers]
        return None if LOST in results else results

    @property
    def scores(self) -> list[float | None] | None:
        return None if (results := self.results) is None else [each.score for each in results]


class SystemUnderTest(ABC):
    """Decodes each image once, and never sees one that is unreadable. It keeps all its `runs`."""

    timing = "of one core"

    def __init__(self, name: str) -> None:
        self.name = name
        self.runs: list[Run] = []

    @abstractmethod
    def liveness(self, images: Sequence[AuditImage], kind: str) -> Run: ...

    def integrated(self, claims: Sequence[Claim], kind: str) -> list[float | None] | None:
        """The claims must be readable. None if the whole run failed."""
        raise NotImplementedError

    def _kept(self, run: Run) -> Run:
        self.runs.append(run)
        return run


class ModelSystem(SystemUnderTest):
    """Our own models, of which the print's finger or fold may choose one."""

    def __init__(self, score: Callable[[Item, Grey], Result], run: Map) -> None:
        super().__init__("")
        self._answer, self._run = partial(or_refusal, partial(_timed, score)), run

    def liveness(self, images: Sequence[AuditImage], kind: str) -> Run:
        answers = list(progress(self._run(self._answer, images, 1), len(images), kind))
        return self._kept(Run(kind, answers, sum(answer.seconds for answer in answers)))


class BundleSystem(ModelSystem):
    """`fingers` are the dataset's, with their names in the detector's enrolment."""

    def __init__(
        self, detector: Detector, fingers: Mapping[str, str] | None, run: Map, jobs: int | None
    ) -> None:
        super().__init__(partial(_score, detector, fingers), run)
        self.name = f"{detector.card}; recipe {detector.card.recipe}"
        self._detector, self._jobs = detector, jobs

    def integrated(self, claims: Sequence[Claim], kind: str) -> list[float | None]:
        templates, probes = ([claim[side].source() for claim in claims] for side in (0, 1))
        results = self._detector.verify_many(templates, probes, jobs=self._jobs)
        return [result.score for result in progress(results, len(claims), kind)]


class FunctionSystem(SystemUnderTest):
    """A user's function, which is called on one thread unless `jobs` says otherwise."""

    timing = "by the clock"

    def __init__(self, function: Callable[..., Any], jobs: int | None) -> None:
        super().__init__(f"the function {getattr(function, '__name__', type(function).__name__)}")
        self._function, self._jobs = function, jobs or 1

    def liveness(self, images: Sequence[AuditImage], kind: str) -> Run:
        return self._ask([(image,) for image in images], kind)

    def integrated(self, claims: Sequence[Claim], kind: str) -> list[float | None] | None:
        return self._ask([claim[::-1] for claim in claims], kind).scores

    def _ask(self, lines: Sequence[Sequence[AuditImage]], kind: str) -> Run:
        order, call = secret_order(len(lines)), partial(or_refusal, partial(_call, self._function))
        work = ordered_map(call, [lines[at] for at in order], self._jobs)
        answers = restored(order, list(progress(work, len(lines), kind)))
        run = Run(kind, answers, sum(answer.seconds for answer in answers))
        if faults := [answer.result.reason for answer in answers if answer.faulty]:
            calls = counted(run.lines, "call")
            run = replace(run, problem=f"failed in {len(faults)} of {calls}: {faults[0]}")
        return self._kept(run)


def or_refusal(answer: Callable[[T], Answer], line: T) -> Answer:
    try:
        return answer(line)
    except CannotJudgeError as error:
        return Answer(Result.refused(error))


def secret_order(count: int) -> list[int]:
    """From no seed, since an entry that knew it could tell each line's class."""
    return random.SystemRandom().sample(range(count), count)


def restored(order: Sequence[int], answers: Sequence[T]) -> list[T]:
    return [answers[at] for at in np.argsort(order)]


def result_of(score: float | None) -> Result:
    return Result(None, reason=NO_SCORE) if score is None else Result(score)


def quoted(text: str) -> str:
    """Someone else's words, short and in plain ASCII."""
    return ascii(" ".join(text.split())[:MOST_QUOTED])


def _score(
    detector: Detector, fingers: Mapping[str, str] | None, item: Item, image: Grey
) -> Result:
    return detector.score(image, fingers[str(item.finger)] if fingers else None)


def _timed(score: Callable[[Item, Grey], Result], probe: AuditImage) -> Answer:
    started = time.thread_time()
    result = score(probe.item, image := probe.pixels())
    seconds = time.thread_time() - started
    return Answer(result, pixel_digest(image), seconds)


def _call(function: Callable[..., Any], line: Sequence[AuditImage]) -> Answer:
    images = [each.pixels().copy() for each in line]
    digest, started = pixel_digest(images[0]), time.perf_counter()
    try:
        answer = function(*images)
        answer = getattr(answer, "score", answer)
        if isinstance(answer, bool | np.bool_) or not (answer is None or is_degree(float(answer))):
            raise ValueError(f"it returned {answer}, and not 0 to 100, or {FAILURE}")
        result, faulty = result_of(None if answer in (None, FAILURE) else float(answer)), False
    except (Exception, SystemExit) as error:
        result, faulty = Result(None, reason=quoted(f"{type(error).__name__}: {error}")), True
    return Answer(result, digest, time.perf_counter() - started, faulty)
