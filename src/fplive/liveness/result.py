"""What becomes of one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

from fplive.errors import CannotJudgeError, Cause, Outcome
from fplive.files.output_types import RESULT_COLUMNS
from fplive.files.table import CsvWriter
from fplive.limits import DECISION_POINT, FAILURE
from fplive.ridges.quality import Advice


@dataclass(frozen=True, slots=True)
class Result:
    """What became of one image. It is true only if the image was accepted as live.

    >>> result = Detector(1, "my-models").score("fake.png")
    >>> bool(result), 0 <= result.degree < 50, result.cause
    (False, True, None)
    """

    score: float | None  # 0 to 100, unrounded; None if the image could not be judged
    margin: float | None = None  # the SVM's own answer, also where the guard overruled it
    cause: Cause | None = None
    reason: str = ""  # why it could not be judged, or why it is fake although the SVM says live
    embedding: tuple[float, ...] | None = field(default=None, repr=False)
    quality: int | None = None  # of the capture, 0 to 100; None if no image could be read
    advice: Advice | None = None  # None for a good capture
    objector: str | None = field(default=None, repr=False)  # the scorer behind `reason`, by name

    @classmethod
    def refused(cls, error: CannotJudgeError) -> "Result":
        return cls(None, None, error.cause, str(error))

    @property
    def degree(self) -> int:
        """LivDet's answer: 0 to 100, rounded down, or -1000."""
        return FAILURE if self.score is None else math.floor(self.score)

    @property
    def accepted(self) -> bool:
        return self.degree >= DECISION_POINT

    @property
    def outcome(self) -> Outcome:
        if self.cause:
            return Outcome.UNUSABLE
        return Outcome.ACCEPTED if self.accepted else Outcome.FAKE

    @property
    def objection(self) -> str:
        """Why it was not accepted, if it was not."""
        if self.accepted or self.cause:
            return self.reason
        return f"fake, as {self.reason}" if self.reason else "fake"

    def __bool__(self) -> bool:
        return self.accepted


def least_live(results: Sequence[Result]) -> Result:
    """Of a slap's fingers: a fake, else one that cannot be judged. Non-fingers are ignored."""
    fingers = [result for result in results if result.cause is not Cause.NO_FINGER] or results
    return min(fingers, key=lambda each: (each.accepted, each.score is None, each.score or 0))


class Sheet(CsvWriter):
    """A row for each image's result."""

    def __init__(self, file: IO[bytes], columns: Sequence[str]) -> None:
        """`columns` name the cells that stand before each result's."""
        super().__init__(file, [*columns, *RESULT_COLUMNS.split(",")])

    def add(self, cells: Sequence[str | int | None], result: Result) -> None:
        self.add_row(*cells, *result_cells(result), result.quality, result.advice)


def result_cells(result: Result) -> tuple[str | float | None, ...]:
    return result.degree, result.score, result.margin, result.reason
