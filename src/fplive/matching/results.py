"""The public way to match prints. As in scoring, a bad image raises nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import tee
from typing import Literal, NamedTuple, TypeAlias

from fplive.arrays import Grey
from fplive.errors import CannotJudgeError, Cause, SetupError
from fplive.images.loading import Source, load_grey, require_many, taken
from fplive.limits import DECISION_POINT, FALSE_MATCH_RATE
from fplive.matching.comparison import AT_ONCE, Comparison, compare_each
from fplive.matching.evidence import require_rate, rescored
from fplive.matching.pattern import Minutia, Pattern, read_pattern
from fplive.matching.storage import MAGIC, Stored, decode, encode
from fplive.parallel import batches, one_blas_thread
from fplive.ridges.quality import Advice, assess
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment

Side: TypeAlias = Literal["template", "probe"]


@dataclass(frozen=True, eq=False)
class Template:
    """What the matcher keeps of an image. It is true only if the image was accepted as a print.

    It is biometric data, though it holds no image. Store it with `to_bytes`.

    >>> bool(make_template("live.png")), make_template("missing.png").cause.value
    (True, 'missing file')
    """

    # One for each finger that was found or given, in that order; None for one that is no print.
    patterns: tuple[Pattern | None, ...] = field(repr=False)
    cause: Cause | None = None
    reason: str = ""
    quality: int | None = None  # of the capture, 0 to 100; None if no image could be read
    advice: Advice | None = None  # None for a good capture

    @classmethod
    def of(cls, image: Grey, fingers: Sequence[Region] | None = None) -> "Template":
        """`fingers` are regions of `image`, as from `segment`. Nothing else in it is read."""
        try:
            fingers = segment(image) if fingers is None else fingers
        except CannotJudgeError as error:
            return cls.refused(error, image)
        patterns: list[Pattern | None] = []
        errors = []
        for finger in fingers:
            try:
                patterns.append(read_pattern(image, finger))
            except CannotJudgeError as error:
                patterns.append(None)
                errors.append(error.bare())
        if any(patterns):
            return cls(tuple(patterns), None, "", *assess(image, fingers))
        first = errors[0] if errors else CannotJudgeError(Cause.NO_FINGER, "it shows no finger")
        return cls(tuple(patterns), first.cause, str(first), *assess(image, fingers, rejected=True))

    @classmethod
    def refused(cls, error: CannotJudgeError, image: Grey | None = None) -> "Template":
        quality, advice = (None, None) if image is None else assess(image, ())
        return cls((), error.cause, str(error), quality, advice)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        """Reads what `to_bytes` gave, or raises `SetupError` with the cause."""
        return cls(**decode(data)._asdict())

    def to_bytes(self) -> bytes:
        """A versioned form that gives the same scores. A refused template raises `SetupError`.

        >>> stored = make_template("live.png").to_bytes()
        >>> match(Template.from_bytes(stored), "live.png").accepted
        True
        """
        if not self:
            raise SetupError(f"a refused template cannot be stored ({self.reason}); scan again")
        return encode(Stored(self.patterns, self.quality, self.advice))

    @property
    def minutiae(self) -> tuple[Minutia, ...]:
        """Those of all its fingers."""
        return tuple(each for pattern in self.patterns if pattern for each in pattern.in_image)

    def __bool__(self) -> bool:
        return any(self.patterns)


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
    # The two fingers that matched best, as indices into each side's `Template.patterns`:
    template_finger: int | None = None
    probe_finger: int | None = None
    quality: int | None = None  # the probe's, as is the advice
    advice: Advice | None = None

    @property
    def accepted(self) -> bool:
        return self.score is not None and self.score >= DECISION_POINT

    def __bool__(self) -> bool:
        return self.accepted


def make_template(image: Source | Template) -> Template:
    """Reads a path, bytes, a file, a Pillow image or an array, for many comparisons.

    The path, the bytes or the file may also hold a stored template, from `Template.to_bytes`.

    >>> len(make_template("live.png").minutiae) > 0
    True
    """
    image = template_or_image(image)
    if isinstance(image, Template):
        return image
    try:
        with one_blas_thread():
            return Template.of(load_grey(image))
    except CannotJudgeError as error:
        return Template.refused(error)


def template_or_image(source: Source | Template) -> Source | Template:
    """A stored template, or else the source's content, so that a file is read only once."""
    content = source if isinstance(source, Template) else taken(source)
    if not (isinstance(content, bytes) and content.startswith(MAGIC)):
        return content
    try:
        return Template.from_bytes(content)
    except SetupError as error:
        return Template.refused(CannotJudgeError(Cause.UNREADABLE, str(error)))


def match(
    template: Source | Template,
    probe: Source | Template,
    *,
    false_match_rate: float = FALSE_MATCH_RATE,
) -> Match:
    """Compares two images or templates. It says nothing of liveness: see `Detector.verify`.

    Where either shows several fingers, the best pair of fingers counts. The score is shifted so
    that a share `false_match_rate` of impostor pairs reaches 50.

    >>> match(make_template("live.png"), "test/Live/21_2.png").score >= 50
    True
    """
    require_rate(false_match_rate)
    [best] = best_fingers([(make_template(template), make_template(probe))])
    return best.match(false_match_rate)


def match_many(
    templates: Iterable[Source | Template],
    probes: Iterable[Source | Template],
    *,
    false_match_rate: float = FALSE_MATCH_RATE,
) -> Iterator[Match]:
    """As `match` on each template and its probe, but several times as fast for two fingers.

    It reads a bounded way ahead. An image is read each time that it comes, so give templates.

    >>> template = make_template("live.png")
    >>> probes = ["test/Live/21_2.png", "test/Live/22_1.png"]
    >>> [found.accepted for found in match_many([template] * 2, probes)]
    [True, False]
    """
    require_many(templates)
    require_many(probes)
    require_rate(false_match_rate)
    pairs = zip(map(make_template, templates), map(make_template, probes), strict=True)
    bests = (best for some in batches(pairs, AT_ONCE) for best in best_fingers(some))
    return (best.match(false_match_rate) for best in bests)


class BestFingers(NamedTuple):
    """Two templates, and the fingers of theirs that match best."""

    template: Template
    probe: Template
    comparison: Comparison | None = None  # None if either is no print
    template_finger: int = 0
    probe_finger: int = 0

    def match(self, false_match_rate: float, *, with_pairs: bool = True) -> Match:
        """The paired minutiae are bulky, and a long list has no use for them."""
        ours, theirs, found, i, j = self
        answer = partial(Match, quality=theirs.quality, advice=theirs.advice)
        if found:
            score = rescored(found.score, false_match_rate)
            pairs = found.pairs if with_pairs else ()
            return answer(score, pairs=pairs, template_finger=i, probe_finger=j)
        if not ours:
            return answer(None, ours.cause, f"template: {ours.reason}", failed_side="template")
        return answer(None, theirs.cause, f"probe: {theirs.reason}", failed_side="probe")


def best_fingers(pairs: Sequence[tuple[Template, Template]]) -> list[BestFingers]:
    fingers, same = tee(
        (number, i, j, (first, second))
        for number, (ours, theirs) in enumerate(pairs)
        for i, first in enumerate(ours.patterns)
        for j, second in enumerate(theirs.patterns)
        if first and second
    )
    best = [BestFingers(*pair) for pair in pairs]
    with one_blas_thread():
        comparisons = compare_each(patterns for *_, patterns in same)
        for (number, i, j, _), found in zip(fingers, comparisons, strict=True):
            earlier = best[number].comparison
            if earlier is None or found.score > earlier.score:
                best[number] = BestFingers(*pairs[number], found, i, j)
    return best
