"""Liveness and a search together: whose live finger is this?"""

from dataclasses import dataclass
from functools import partial

from fplive.errors import Cause, Outcome
from fplive.images.loading import Source
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.parallel import one_blas_thread
from fplive.recognition.gallery import Gallery
from fplive.recognition.gallery_index import require_stranger_rate
from fplive.recognition.verification import read, require_image
from fplive.ridges.quality import Advice


@dataclass(frozen=True)
class Identification:
    """What became of a probe in a gallery. It is true only if it names a person.

    >>> with Gallery("staff.gallery") as gallery:
    ...     _ = gallery.add("R1", "live.png", person="anna", skip_liveness=True)
    ...     [Detector(1, "my-models").identify(gallery, p).person for p in ("live.png", "fake.png")]
    ['anna', None]
    """

    outcome: Outcome
    liveness: Result
    person: str | None = None  # only for a live print of one person's enrolled finger
    name: str | None = None  # that finger's
    score: float | None = None  # the match score of that finger, or else of the nearest
    cause: Cause | None = None  # why the probe could not be judged
    reason: str = ""  # why nobody is named

    @property
    def accepted(self) -> bool:
        return self.name is not None

    @property
    def quality(self) -> int | None:
        return self.liveness.quality

    @property
    def advice(self) -> Advice | None:
        return self.liveness.advice

    def __bool__(self) -> bool:
        return self.accepted


def identify(model: Model, gallery: Gallery, stranger_rate: float, probe: Source) -> Identification:
    require_stranger_rate(stranger_rate)
    with one_blas_thread():
        reading = read(model, require_image(probe))
        liveness, template = reading.liveness, reading.template
        assert liveness is not None
        if not liveness:  # no search, so that a fake learns nothing of who is enrolled
            return Identification(
                liveness.outcome, liveness, cause=liveness.cause, reason=liveness.objection
            )
        if not template:
            return Identification(
                Outcome.UNUSABLE, liveness, cause=template.cause, reason=template.reason
            )
        candidates = gallery.search(template, stranger_rate)
        nobody = partial(
            Identification, liveness=liveness, score=candidates[0].score if candidates else None
        )
        matched = list(filter(None, candidates))
        if not matched:
            return nobody(Outcome.UNMATCHED, reason="no match")
        if other := next((each for each in matched if each.person != matched[0].person), None):
            why = f"it matches two people, {matched[0].person!r} and {other.person!r}"
            return nobody(Outcome.AMBIGUOUS, reason=why)
        for each in matched:
            if verification := reading.verified(each.best, model):
                return Identification(
                    Outcome.ACCEPTED, liveness, each.person, each.name, each.score
                )
        return nobody(verification.outcome, reason=verification.reason)
