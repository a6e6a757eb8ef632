"""All that pairs need of one image, from one decoding of it."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from fplive.arrays import Grey
from fplive.detector.features import Features
from fplive.detector.model import Model
from fplive.detector.result import Result
from fplive.detector.stages import FindFingers, Print
from fplive.errors import CannotJudgeError, Cause
from fplive.io.images import Source, load_grey
from fplive.matching.results import Match, Template, match
from fplive.ridges.fingers import find_fingers
from fplive.ridges.region import Region
from fplive.verification.contact import Contact
from fplive.verification.result import Verification

RIM = 16  # pixels at the reference period: how far the matcher reads beyond a finger's box
MIN_SHARE_JUDGED = 0.9  # of a template's minutiae, for it to count as the judged finger's

Shift: TypeAlias = Features | CannotJudgeError | None
Claims: TypeAlias = dict[str | None, Shift]  # the enrolled fingers that a probe is said to be


@dataclass(frozen=True)
class ReadImage:
    whole: Template
    # Only what was judged for liveness is matched as a probe, so nothing rides on a live finger.
    judged: tuple[Contact, ...] = ()
    liveness: dict[str | None, Result] = field(default_factory=dict)  # for each claim
    shifts: dict[str | None, Features] = field(default_factory=dict)

    def matched(self, template: Template) -> Match:
        """Without the paired minutiae, which are bulky."""
        return replace(match(template, self.whole), pairs=())

    def verified(self, template: Template, finger: str | None, model: Model) -> Verification:
        matches = ((match(template, each.template), each) for each in self.judged)
        best, contact = max(
            matches, key=lambda each: -1 if each[0].score is None else each[0].score
        )
        part = contact.matched_part_score(best, model, self.shifts.get(finger))
        return Verification.of(self.liveness[finger], best, part)


def require_image(probe: Source | Template) -> Source:
    if isinstance(probe, Template):
        raise TypeError("a probe must be an image: a template cannot be judged for liveness")
    return probe


def read(model: Model | None, source: Source | Template, claims: Claims) -> ReadImage:
    """With no claims, the image serves the matcher alone."""
    if isinstance(source, Template):
        return ReadImage(source)
    try:
        image = load_grey(source)
    except CannotJudgeError as error:
        refused = Template.refused(error)
        results = {
            finger: Result.refused(shift if isinstance(shift, CannotJudgeError) else error)
            for finger, shift in claims.items()
        }
        return ReadImage(refused, (Contact(refused),), results)
    if model is None or not claims:
        return ReadImage(Template.of(image))
    results = {}
    prints: list[Print] = []
    for finger, shift in claims.items():
        if isinstance(shift, CannotJudgeError):
            results[finger] = Result.refused(shift)
        else:
            results[finger], prints = model.examine(image, shift)
    whole = Template.of(image, _shared_finger(image, prints))
    contacts = _judged(model, image, prints, whole)
    if not any(results.values()):
        return ReadImage(whole, tuple(Contact(each.template) for each in contacts), results)
    shifts = {finger: shift for finger, shift in claims.items() if isinstance(shift, dict)}
    return ReadImage(whole, contacts, results, shifts)


def _shared_finger(image: Grey, prints: list[Print]) -> list[Region] | None:
    """The finger that the matcher would find, with the ridge field that liveness worked out."""
    if len(prints) == 1 and prints[0].image is image and prints[0].region.reference is None:
        return [prints[0].region]
    return None


def _judged(model: Model, image: Grey, prints: list[Print], whole: Template) -> tuple[Contact, ...]:
    if whole and not _tells_fingers_apart(model) and len(find_fingers(image)) > 1:
        detail = "it shows several fingers, which this bundle judges as one; train it again"
        return (Contact(Template.refused(CannotJudgeError(Cause.UNFAMILIAR, detail))),)
    if not prints:
        return (Contact(whole),)
    if len(prints) == 1 and _lies_on(whole, prints[0].region):
        return (_contact(whole, prints[0].region, prints[0].region.corner),)
    fingers = [each for each in prints if not _is_dirt(model, each)] or prints
    return tuple(_contact(_template_within(each.region), each.region) for each in fingers)


def _tells_fingers_apart(model: Model) -> bool:
    pipeline = model.pipeline
    separates = any(isinstance(stage, FindFingers) and stage.separate for stage in pipeline.stages)
    return separates and not any(stage.whole_frame for stage in pipeline.head_stages)


def _is_dirt(model: Model, given: Print) -> bool:
    objection = model.objection(given.features)
    return objection is not None and objection.cause is Cause.NO_FINGER


def _lies_on(template: Template, finger: Region) -> bool:
    if not template:
        return True
    points = np.array(template.minutiae)[:, :2] - finger.corner
    rim = RIM * finger.scale
    inside = (points >= -rim) & (points < np.add(finger.mask.shape, rim))
    return bool(inside.all(axis=1).mean() >= MIN_SHARE_JUDGED)


def _contact(template: Template, finger: Region, corner: tuple[int, int] = (0, 0)) -> Contact:
    return Contact(template, finger.image, corner, int(finger.mask.sum()), finger.scale)


def _template_within(finger: Region) -> Template:
    return Template.of(finger.image, [Region(finger.image, finger.mask)])
