"""The public way to match prints. As in scoring, a bad image raises nothing."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from fplive.arrays import Grey
from fplive.errors import CannotJudgeError, Cause
from fplive.io.images import Source, load_grey
from fplive.limits import DECISION_POINT
from fplive.matching.comparison import compare
from fplive.matching.pattern import Minutia, Pattern, read_pattern
from fplive.ridges.region import Region
from fplive.runtime.blas import one_blas_thread

Side: TypeAlias = Literal["template", "probe"]


@dataclass(frozen=True, eq=False)
class Template:
    """What the matcher keeps of an image. It is true only if the image was accepted as a print.

    It is biometric data, and no storage format: keep the image, for a later release to read.

    >>> bool(make_template("live.png")), make_template("missing.png").cause.value
    (True, 'missing file')
    """

    pattern: Pattern | None = field(repr=False)
    cause: Cause | None = None
    reason: str = ""

    @classmethod
    def of(cls, image: Grey, finger: Region | None = None) -> "Template":
        try:
            return cls(read_pattern(image, finger))
        except CannotJudgeError as error:
            return cls.refused(error)

    @classmethod
    def refused(cls, error: CannotJudgeError) -> "Template":
        return cls(None, error.cause, str(error))

    @property
    def minutiae(self) -> tuple[Minutia, ...]:
        return self.pattern.minutiae if self.pattern else ()

    def __bool__(self) -> bool:
        return self.pattern is not None


@dataclass(frozen=True)
class Match:
    """What became of two prints. It is true only if they were accepted as one finger's.

    >>> found = match("live.png", "live.png")
    >>> found.accepted, len(found.pairs) > 0
    (True, True)
    """

    score: float | None  # 0 to 100, in hundredths; None if either image is no print
    cause: Cause | None = None
    reason: str = ""  # starts with the image at fault: "template: " or "probe: "
    pairs: tuple[tuple[Minutia, Minutia], ...] = field(default=(), repr=False)
    failed_side: Side | None = None  # the image that `cause` is about

    @property
    def accepted(self) -> bool:
        return self.score is not None and self.score >= DECISION_POINT

    def __bool__(self) -> bool:
        return self.accepted


def make_template(image: Source | Template) -> Template:
    """Reads a path, bytes, a file, a Pillow image or an array, for many comparisons.

    >>> len(make_template("live.png").minutiae) > 0
    True
    """
    if isinstance(image, Template):
        return image
    try:
        with one_blas_thread():
            return Template.of(load_grey(image))
    except CannotJudgeError as error:
        return Template.refused(error)


def match(template: Source | Template, probe: Source | Template) -> Match:
    """Compares two images or templates. It says nothing of liveness: see `Detector.verify`.

    >>> match(make_template("live.png"), "test/Live/21_2.png").score >= 50
    True
    """
    ours, theirs = make_template(template), make_template(probe)
    if ours.pattern is None:
        return Match(None, ours.cause, f"template: {ours.reason}", failed_side="template")
    if theirs.pattern is None:
        return Match(None, theirs.cause, f"probe: {theirs.reason}", failed_side="probe")
    with one_blas_thread():
        found = compare(ours.pattern, theirs.pattern)
    return Match(found.score, pairs=found.pairs)
