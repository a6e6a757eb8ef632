"""Whatever gives degrees for images, behind one interface: a bundle, a function or a program."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fplive.arrays import Grey
from fplive.datasets.degrees import is_degree
from fplive.datasets.labelled import Item
from fplive.evaluation.changes import Change
from fplive.images.loading import Source, load_grey
from fplive.limits import FAILURE
from fplive.liveness.result import Result
from fplive.parallel import Map, ordered_map, progress
from fplive.recognition.detector import Detector

NO_SCORE = "the entry gave no score"
MOST_QUOTED = 200  # characters of an entry's own text

T = TypeVar("T")


@dataclass(frozen=True)
class Scene:
    """A print, perhaps changed. Its pixels are made only when they are needed."""

    item: Item
    change: Change | None = None

    def pixels(self) -> Grey:
        image = load_grey(self.item.image)
        return self.change(image) if self.change else image

    def source(self) -> Source:
        return self.pixels() if self.change else self.item.image


Claim: TypeAlias = tuple[Scene, Scene]  # a template and a probe


@dataclass(frozen=True)
class Run:
    """How a judge fared on one kind of scene."""

    kind: str
    lines: int
    seconds: float
    peak_bytes: int | None = None
    problem: str | None = None


class Judge(ABC):
    """Its scenes must be readable. It answers None if a whole run failed, and `runs` says why."""

    timing = "of one core"

    def __init__(self, name: str) -> None:
        self.name = name
        self.runs: list[Run] = []

    @abstractmethod
    def liveness(self, scenes: Sequence[Scene], kind: str) -> list[Result] | None: ...

    def integrated(self, claims: Sequence[Claim], kind: str) -> list[float | None] | None:
        raise NotImplementedError


class ModelJudge(Judge):
    """Our own models, of which the print's finger or fold may choose one."""

    def __init__(self, score: Callable[[Item, Grey], Result], run: Map) -> None:
        super().__init__("")
        self._timed, self._run = partial(_timed, score), run

    def liveness(self, scenes: Sequence[Scene], kind: str) -> list[Result]:
        timed = list(progress(self._run(self._timed, scenes, 1), len(scenes), kind))
        self.runs.append(Run(kind, len(scenes), sum(seconds for _, seconds in timed)))
        return [result for result, _ in timed]


class BundleJudge(ModelJudge):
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


class FunctionJudge(Judge):
    """A user's function, which is called on one thread unless `jobs` says otherwise."""

    timing = "by the clock"

    def __init__(self, function: Callable[..., Any], jobs: int | None) -> None:
        super().__init__(f"the function {getattr(function, '__name__', type(function).__name__)}")
        self._function, self._jobs = function, jobs or 1

    def liveness(self, scenes: Sequence[Scene], kind: str) -> list[Result]:
        return self._ask([(scene,) for scene in scenes], kind)

    def integrated(self, claims: Sequence[Claim], kind: str) -> list[float | None]:
        return [result.score for result in self._ask([claim[::-1] for claim in claims], kind)]

    def _ask(self, lines: Sequence[Sequence[Scene]], kind: str) -> list[Result]:
        order = secret_order(len(lines))
        work = ordered_map(partial(_call, self._function), [lines[at] for at in order], self._jobs)
        calls = restored(order, list(progress(work, len(lines), kind)))
        faults = [result.reason for result, _, sound in calls if not sound]
        problem = f"failed in {len(faults)} of {len(lines)} calls: {faults[0]}" if faults else None
        self.runs.append(Run(kind, len(lines), sum(call[1] for call in calls), problem=problem))
        return [result for result, _, _ in calls]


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


def _timed(score: Callable[[Item, Grey], Result], scene: Scene) -> tuple[Result, float]:
    started = time.thread_time()
    return score(scene.item, scene.pixels()), time.thread_time() - started


def _call(function: Callable[..., Any], line: Sequence[Scene]) -> tuple[Result, float, bool]:
    """The result, its seconds, and whether the function kept to the rules."""
    images = [scene.pixels().copy() for scene in line]
    started = time.perf_counter()
    try:
        answer = function(*images)
        answer = getattr(answer, "score", answer)
        if isinstance(answer, bool | np.bool_) or not (answer is None or is_degree(float(answer))):
            raise ValueError(f"it returned {answer}, and not 0 to 100, or {FAILURE}")
        result, sound = result_of(None if answer in (None, FAILURE) else float(answer)), True
    except (Exception, SystemExit) as error:
        result, sound = Result(None, reason=quoted(f"{type(error).__name__}: {error}")), False
    return result, time.perf_counter() - started, sound
