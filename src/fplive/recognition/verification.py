"""Liveness and matching together: is the probe a live print of the template's finger?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from fplive.arrays import Mask
from fplive.errors import CannotJudgeError, Cause, Outcome
from fplive.images.loading import Source, load_grey
from fplive.limits import DECISION_POINT, FAILURE, FALSE_MATCH_RATE
from fplive.liveness.features import Features, shifted
from fplive.liveness.model import Model
from fplive.liveness.parameters import MIN_DENSITY_OF_TEMPLATE, MIN_SHARE_JUDGED
from fplive.liveness.result import Result
from fplive.liveness.scorers.base import Verdict
from fplive.liveness.scorers.guard import Density
from fplive.liveness.stages import Print
from fplive.matching.lags import MatchedArea
from fplive.matching.results import (
    BestFingers,
    Match,
    Side,
    Template,
    make_template,
    template_or_image,
)
from fplive.ridges.quality import Advice
from fplive.ridges.region import CELL, Region, on_pixels
from fplive.ridges.segmentation import segment


@dataclass(frozen=True)
class Verification:
    """The answer of `Detector.verify`. It is true only if the probe is live and matches.

    Attributes
    ----------
    liveness : Result
        The liveness of the probe, whatever the template.
    match : float or None
        The match score, from 0 to 100, or None if the two could not be compared.
    cause : Cause or None
        Why there is no score, or None if there is one.
    reason : str
        Why the probe was not accepted.
    fake_part : float or None
        The liveness score of the part that matches, if that part alone failed.
    failed_side : {"template", "probe"} or None
        The image that `cause` is about.

    Examples
    --------
    >>> found = Detector(1, "my-models").verify("live.png", "fake.png")
    >>> found.match >= 50, found.liveness.accepted, bool(found)
    (True, False, False)
    """

    liveness: Result
    match: float | None
    cause: Cause | None = None
    reason: str = ""
    fake_part: float | None = None
    failed_side: Side | None = None

    @classmethod
    def of(cls, liveness: Result, match: Match, part: Verdict | None = None) -> "Verification":
        """Combine the two judgements of a probe. Most callers need `Detector.verify` instead.

        Parameters
        ----------
        liveness : Result
            The liveness of the probe.
        match : Match
            Its comparison with the template.
        part : Verdict, optional
            The liveness of the part that matches.

        Returns
        -------
        Verification
            The combined answer.
        """
        if liveness.score is None:
            reason = f"probe: {liveness.reason}"
            return cls(liveness, match.score, liveness.cause, reason, failed_side="probe")
        if match.score is None:
            return cls(liveness, None, match.cause, match.reason, failed_side=match.failed_side)
        if part and (part.score or 0) < DECISION_POINT:
            return cls(liveness, match.score, None, part.reason, part.score or 0)
        reasons = []
        if not liveness:
            reasons.append(liveness.objection)
        if not match:
            reasons.append("no match")
        return cls(liveness, match.score, None, "; ".join(reasons))

    @property
    def score(self) -> float | None:
        """The integrated score, or None. It is the lowest score, so that none outvotes another."""
        if self.liveness.score is None or self.match is None:
            return None
        lower = min(self.liveness.score, self.match)
        return lower if self.fake_part is None else min(lower, self.fake_part)

    @property
    def quality(self) -> int | None:
        """The quality of the probe, from 0 to 100, or None if it could not be read."""
        return self.liveness.quality

    @property
    def advice(self) -> Advice | None:
        """What to tell the person at the scanner, or None for a good probe."""
        return self.liveness.advice

    @property
    def degree(self) -> int:
        """LivDet's answer: the integrated score rounded down, or -1000 if there is none."""
        score = self.score
        return FAILURE if score is None else math.floor(score)

    @property
    def accepted(self) -> bool:
        """Whether the probe is live and matches, which means a degree of 50 or more."""
        return self.degree >= DECISION_POINT

    @property
    def outcome(self) -> Outcome:
        """The verdict as a fixed word: accepted, fake, unusable or unmatched."""
        if not self.liveness:
            return self.liveness.outcome
        if self.cause:
            return Outcome.UNUSABLE
        if self.fake_part is not None:
            return Outcome.FAKE
        return Outcome.ACCEPTED if self.accepted else Outcome.UNMATCHED

    def __bool__(self) -> bool:
        return self.accepted


Shift: TypeAlias = Features | CannotJudgeError | None  # a finger's mean, or why it has none


@dataclass(frozen=True)
class ReadImage:
    """All that a match and a liveness check need of one image, from one segmentation of it."""

    template: Template
    liveness: Result | None = None  # before any user-specific shift; None if no model was given
    prints: Sequence[Print] = ()

    def verified(
        self, best: BestFingers, model: Model, shift: Shift = None, rate: float = FALSE_MATCH_RATE
    ) -> Verification:
        """`best` is of some template and this image's own, and `rate` the false match rate."""
        found, liveness = best.match(rate), self.liveness
        if isinstance(shift, CannotJudgeError):
            return Verification.of(Result.refused(shift), found)
        if shift is not None and self.prints:
            liveness = model.judge(self.prints, shift)
        assert liveness is not None
        if not (found and liveness):
            return Verification.of(liveness, found)
        return Verification.of(liveness, found, judge_area(model, self.prints, best, shift))


def require_image(probe: Source | Template) -> Source:
    if isinstance(probe, Template):
        raise TypeError("a probe must be an image: a template cannot be judged for liveness")
    return probe


def read(model: Model | None, source: Source | Template) -> ReadImage:
    """Without a model, the image serves the matcher alone."""
    if model is None:
        return ReadImage(make_template(source))
    source = template_or_image(source)
    if isinstance(source, Template):
        no_image = CannotJudgeError(Cause.UNREADABLE, "it is a template, which holds no image")
        return ReadImage(source, Result.refused(no_image))
    try:
        image = load_grey(source)
    except CannotJudgeError as error:
        return ReadImage(Template.refused(error), Result.refused(error))
    fingers: list[Region] = []
    try:
        fingers = segment(image)
        template = Template.of(image, fingers)
    except CannotJudgeError as error:
        template = Template.refused(error, image)
    return ReadImage(template, *model.examine(image, segmented=fingers))


NOT_JUDGED = Verdict(0, "the part that matches is not on a finger that was judged")
FAINT = Verdict(0, "the part that matches is too faint for a finger")


def judge_area(
    model: Model, prints: Sequence[Print], best: BestFingers, shift: Features | None
) -> Verdict:
    """Judges the liveness of the very area of the probe's `prints` that carried a match.

    A piece of a fake, or old residue, joins the outline of a live finger that it touches, and the
    whole may still read live.
    """
    enrolled = best.template.patterns[best.template_finger]
    assert enrolled and best.comparison
    points, spacing = best.comparison.matched_area()
    area = MatchedArea(points * model.pipeline.zoom, spacing * model.pipeline.zoom)
    # Dirt beside the finger had no say in the liveness.
    objections = ((each, model.objection(each.features)) for each in prints)
    prints = [each for each, why in objections if not why or why.cause is not Cause.NO_FINGER]
    masks = [_mask_of(area, each.region) for each in prints]
    given, mask = max(zip(prints, masks, strict=True), key=lambda each: each[1].sum())
    if np.count_nonzero(mask) <= MIN_SHARE_JUDGED * len(area.points) * area.spacing**2:
        return NOT_JUDGED
    try:
        features = shifted(model.pipeline.features_within(given, mask), shift)
    except CannotJudgeError:
        return NOT_JUDGED
    # Without a density check, only the template tells how dark this sensor's prints are.
    if Density.name not in features:
        least = enrolled.density + np.log(MIN_DENSITY_OF_TEMPLATE)
        if Density.of(given.region.masked(mask)) < least:
            return FAINT
    scores = [scorer.judge(features).score for scorer in model.scorers if scorer.judges_areas]
    if None in scores:
        return FAINT
    return Verdict(min(s for s in scores if s is not None), "the part that matches looks fake")


def _mask_of(area: MatchedArea, finger: Region) -> Mask:
    """In whole cells, as the finger's own mask is."""
    height, width = finger.mask.shape
    cells = np.zeros((-(-height // CELL), -(-width // CELL)), np.uint8)
    places = ((area.points - finger.corner) // CELL).astype(int)
    cells[tuple(places[((places >= 0) & (places < cells.shape)).all(axis=1)].T)] = 1
    gaps = np.ones((2 * int(area.spacing // CELL) + 1,) * 2, np.uint8)
    closed = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, gaps) > 0
    return np.asarray(on_pixels(closed)[:height, :width] & finger.mask)
