"""Liveness and a search together: whose live finger is this?"""

from dataclasses import dataclass

from fplive.detector.model import Model
from fplive.detector.result import Result
from fplive.errors import Cause
from fplive.io.images import Source
from fplive.matching.results import best_fingers
from fplive.ridges.quality import Advice
from fplive.runtime.blas import one_blas_thread
from fplive.verification.gallery import Gallery, require_stranger_rate
from fplive.verification.reading import read, require_image


@dataclass(frozen=True)
class Identification:
    """What became of a probe in a gallery. It is true only if it names a finger.

    >>> with Gallery("staff.gallery") as gallery:
    ...     _ = gallery.add("anna", "live.png")
    ...     [Detector(1, "my-models").identify(gallery, p).name for p in ("live.png", "fake.png")]
    ['anna', None]
    """

    name: str | None  # only for a live print of an enrolled finger
    liveness: Result
    score: float | None = None  # the match score of that finger, or else of the nearest
    cause: Cause | None = None  # why the probe could not be judged
    reason: str = ""  # why no finger is named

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
        reading = read(model, require_image(probe), {None: None})
        liveness, template = reading.liveness[None], reading.template
        if not liveness:  # no search, so that a fake learns nothing of who is enrolled
            return Identification(None, liveness, None, liveness.cause, liveness.objection)
        if not template:
            return Identification(None, liveness, None, template.cause, template.reason)
        candidates, reasons = gallery.search(template, stranger_rate), []
        for each in filter(None, candidates):
            [best] = best_fingers([(each.template, template)])
            if verification := reading.verified(best, None, model):
                return Identification(each.name, liveness, each.score)
            reasons.append(verification.reason)
    score = candidates[0].score if candidates else None
    return Identification(None, liveness, score, None, next(iter(reasons), "no match"))
