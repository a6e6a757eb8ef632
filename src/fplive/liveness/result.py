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
    """The liveness of one image, from `Detector.score`. It is true only if the print is live.

    Attributes
    ----------
    score : float or None
        From 0 (fake) to 100 (live), unrounded, or None if the image could not be judged.
    margin : float or None
        The SVM's own answer, even where another check overruled it.
    cause : Cause or None
        Why the image could not be judged, or None if it was.
    reason : str
        Why it could not be judged, or why it is fake although the SVM says live.
    embedding : tuple of float, or None
        The print's embedding, if it was judged and the bundle holds one.
    quality : int or None
        The quality of the capture, from 0 to 100, or None if no image could be read.
    advice : Advice or None
        What to tell the person at the scanner, or None for a good capture.
    objector : str or None
        The name of the check that gave `reason`.

    Examples
    --------
    >>> result = Detector(1, "my-models").score("fake.png")
    >>> bool(result), 0 <= result.degree < 50, result.cause
    (False, True, None)
    """

    score: float | None
    margin: float | None = None
    cause: Cause | None = None
    reason: str = ""
    embedding: tuple[float, ...] | None = field(default=None, repr=False)
    quality: int | None = None
    advice: Advice | None = None
    objector: str | None = field(default=None, repr=False)

    @classmethod
    def refused(cls, error: CannotJudgeError) -> "Result":
        """Make the result of an image that could not be judged.

        Parameters
        ----------
        error : CannotJudgeError
            Why it could not.

        Returns
        -------
        Result
            A result without a score.
        """
        return cls(None, None, error.cause, str(error))

    @property
    def degree(self) -> int:
        """LivDet's answer: the score rounded down, or -1000 if there is none."""
        return FAILURE if self.score is None else math.floor(self.score)

    @property
    def accepted(self) -> bool:
        """Whether the print is live, which means a degree of 50 or more."""
        return self.degree >= DECISION_POINT

    @property
    def outcome(self) -> Outcome:
        """The verdict as a fixed word: accepted, fake or unusable."""
        if self.cause:
            return Outcome.UNUSABLE
        return Outcome.ACCEPTED if self.accepted else Outcome.FAKE

    @property
    def objection(self) -> str:
        """Why the print was not accepted, or an empty string if it was."""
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
