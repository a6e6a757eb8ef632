"""All that pairs need of one image, from one decoding and one segmentation of it."""

from dataclasses import dataclass, field
from typing import TypeAlias

from fplive.errors import CannotJudgeError, Cause
from fplive.images.loading import Source, load_grey
from fplive.limits import FALSE_MATCH_RATE
from fplive.liveness.features import Features
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.liveness.stages import Print
from fplive.matching.area import MatchedArea
from fplive.matching.results import BestFingers, Template, template_or_image
from fplive.recognition.matched_area import judge_area, without_derived
from fplive.recognition.result import Verification
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment

Shift: TypeAlias = Features | CannotJudgeError | None
Claims: TypeAlias = dict[str | None, Shift]  # the enrolled fingers that a probe is said to be


@dataclass(frozen=True)
class ReadImage:
    template: Template
    liveness: dict[str | None, Result] = field(default_factory=dict)  # for each claim
    # Only of a live probe, since no other can pass:
    prints: tuple[Print, ...] = ()
    shifts: dict[str | None, Features] = field(default_factory=dict)

    def verified(
        self,
        best: BestFingers,
        finger: str | None,
        model: Model,
        false_match_rate: float = FALSE_MATCH_RATE,
    ) -> Verification:
        """`best` is of some template and this image's own."""
        found, liveness = best.match(false_match_rate), self.liveness[finger]
        if not (found and liveness):
            return Verification.of(liveness, found)
        ours = best.template.patterns[best.template_finger]
        assert ours and best.comparison
        points, spacing = best.comparison.matched_area()
        area = MatchedArea(points * model.pipeline.zoom, spacing * model.pipeline.zoom)
        verdict = judge_area(model, self.prints, area, ours.density, self.shifts.get(finger))
        return Verification.of(liveness, found, verdict)


def require_image(probe: Source | Template) -> Source:
    if isinstance(probe, Template):
        raise TypeError("a probe must be an image: a template cannot be judged for liveness")
    return probe


def read(model: Model | None, source: Source | Template, claims: Claims) -> ReadImage:
    """With no claims, the image serves the matcher alone."""
    source = template_or_image(source)
    if isinstance(source, Template):
        no_image = CannotJudgeError(Cause.UNREADABLE, "it is a template, which holds no image")
        return ReadImage(source, dict.fromkeys(claims, Result.refused(no_image)))
    results = {n: Result.refused(s) for n, s in claims.items() if isinstance(s, CannotJudgeError)}
    try:
        image = load_grey(source)
    except CannotJudgeError as error:
        return ReadImage(
            Template.refused(error), dict.fromkeys(claims, Result.refused(error)) | results
        )
    fingers: list[Region] = []
    try:
        fingers = segment(image)
        template = Template.of(image, fingers)
    except CannotJudgeError as error:
        template = Template.refused(error, image)
    prints: list[Print] = []
    for finger, shift in claims.items():
        if model and not isinstance(shift, CannotJudgeError):
            results[finger], prints = model.examine(image, shift, fingers)
    if not (model and any(results.values())):
        return ReadImage(template, results)
    whole_frame = model.pipeline.reads_whole_frame
    kept = tuple(without_derived(each, whole_frame) for each in prints if not _is_dirt(model, each))
    shifts = {finger: shift for finger, shift in claims.items() if isinstance(shift, dict)}
    return ReadImage(template, results, kept, shifts)


def _is_dirt(model: Model, given: Print) -> bool:
    objection = model.objection(given.features)
    return objection is not None and objection.cause is Cause.NO_FINGER
