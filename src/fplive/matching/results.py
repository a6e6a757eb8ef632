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

    Make one with `make_template`, and store it with `to_bytes`. It is biometric data, although it
    holds no image.

    Attributes
    ----------
    patterns : tuple
        One item for each finger that was found or given, in that order. It is None for a finger
        that is not a usable print.
    cause : Cause or None
        Why the image was refused, or None if it was not.
    reason : str
        The cause, with its details.
    quality : int or None
        The quality of the capture, from 0 to 100, or None if no image could be read.
    advice : Advice or None
        What to tell the person at the scanner, or None for a good capture.

    Examples
    --------
    >>> bool(make_template("live.png")), make_template("missing.png").cause.value
    (True, 'missing file')
    """

    patterns: tuple[Pattern | None, ...] = field(repr=False)
    cause: Cause | None = None
    reason: str = ""
    quality: int | None = None
    advice: Advice | None = None

    @classmethod
    def of(cls, image: Grey, fingers: Sequence[Region] | None = None) -> "Template":
        """Make a template from grey pixels. Most callers need `make_template` instead.

        Parameters
        ----------
        image : ndarray of uint8, shape (height, width)
            The grey pixels.
        fingers : sequence of Region, optional
            The only regions of `image` to read. By default, its fingers are found.

        Returns
        -------
        Template
            It is false if no finger is a usable print.
        """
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
        """Make the template of an image that is not a usable print.

        Parameters
        ----------
        error : CannotJudgeError
            Why it is not.
        image : ndarray of uint8, optional
            Its pixels, from which the quality and the advice are taken.

        Returns
        -------
        Template
            A false template.
        """
        quality, advice = (None, None) if image is None else assess(image, ())
        return cls((), error.cause, str(error), quality, advice)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        """Read a stored template.

        Parameters
        ----------
        data : bytes
            What `to_bytes` returned.

        Returns
        -------
        Template
            It gives the same scores as the one that was stored.

        Raises
        ------
        SetupError
            If the data is damaged, is not a template, or has a newer format.
        """
        return cls(**decode(data)._asdict())

    def to_bytes(self) -> bytes:
        """Give the template a form that can be stored.

        Returns
        -------
        bytes
            A versioned form, which `from_bytes` reads.

        Raises
        ------
        SetupError
            If the template was refused, or has more than 64 fingers.

        Examples
        --------
        >>> stored = make_template("live.png").to_bytes()
        >>> match(Template.from_bytes(stored), "live.png").accepted
        True
        """
        if not self:
            raise SetupError(f"a refused template cannot be stored ({self.reason}); scan again")
        return encode(Stored(self.patterns, self.quality, self.advice))

    @property
    def minutiae(self) -> tuple[Minutia, ...]:
        """The minutiae of all its fingers, each with a row, column, direction and quality."""
        return tuple(each for pattern in self.patterns if pattern for each in pattern.in_image)

    def __bool__(self) -> bool:
        return any(self.patterns)


@dataclass(frozen=True)
class Match:
    """The comparison of two prints, from `match`. It is true only if they are of one finger.

    Attributes
    ----------
    score : float or None
        From 0 to 100, in hundredths, or None if either image is not a usable print.
    cause : Cause or None
        Why there is no score, or None if there is one.
    reason : str
        The cause, with its details. It starts with "template: " or "probe: ".
    pairs : tuple of (Minutia, Minutia)
        The template's and the probe's minutiae that were paired.
    failed_side : {"template", "probe"} or None
        The image that `cause` is about.
    template_finger, probe_finger : int or None
        The two fingers that matched best, as indices into each side's `Template.patterns`.
    quality : int or None
        The quality of the probe, from 0 to 100, or None if it could not be read.
    advice : Advice or None
        What to tell the person at the scanner, or None for a good probe.

    Examples
    --------
    >>> found = match("live.png", "live.png")
    >>> found.accepted, len(found.pairs) > 0
    (True, True)
    """

    score: float | None
    cause: Cause | None = None
    reason: str = ""
    pairs: tuple[tuple[Minutia, Minutia], ...] = field(default=(), repr=False)
    failed_side: Side | None = None
    template_finger: int | None = None
    probe_finger: int | None = None
    quality: int | None = None
    advice: Advice | None = None

    @property
    def accepted(self) -> bool:
        """Whether the prints are of one finger, which means a score of 50 or more."""
        return self.score is not None and self.score >= DECISION_POINT

    def __bool__(self) -> bool:
        return self.accepted


def make_template(image: Source | Template) -> Template:
    """Read a print once, for many comparisons or for storage.

    Parameters
    ----------
    image : path, bytes, binary file, Pillow image or array, or Template
        The print. A path, bytes or a file may also hold a template from `Template.to_bytes`.

    Returns
    -------
    Template
        A bad image raises nothing: its template is false, and has a `cause`.

    Examples
    --------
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
    """Compare two prints. This does not judge liveness; `Detector.verify` does both.

    Where either image shows several fingers, the best pair of fingers counts.

    Parameters
    ----------
    template, probe : path, bytes, binary file, Pillow image or array, or Template
        The enrolled print and the new one.
    false_match_rate : float, default=1e-4
        The share of impostor pairs that may reach a match score of 50, from 1e-12 to 0.01.

    Returns
    -------
    Match
        A bad image raises nothing: the match has a `cause` and no score.

    Raises
    ------
    ValueError
        If `false_match_rate` is out of range.

    Examples
    --------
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
    """Compare each template with its probe, as `match` does, but faster for different fingers.

    It reads a bounded way ahead. An image is read each time that it comes, so make a template of
    one that comes often.

    Parameters
    ----------
    templates, probes : iterable
        Equally many images or templates, as `match` takes them.
    false_match_rate : float, default=1e-4
        The share of impostor pairs that may reach a match score of 50, from 1e-12 to 0.01.

    Yields
    ------
    Match
        The result of each pair, in order.

    Raises
    ------
    TypeError
        If `templates` or `probes` is a single image.
    ValueError
        If their lengths differ, or `false_match_rate` is out of range.

    Examples
    --------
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
