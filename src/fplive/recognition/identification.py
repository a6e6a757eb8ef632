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
    """The answer of `Detector.identify`. It is true only if it names a person.

    Attributes
    ----------
    outcome : Outcome
        The verdict as a fixed word: accepted, fake, unusable, unmatched or ambiguous.
    liveness : Result
        The liveness of the probe.
    person, name : str or None
        The person and the finger, only if the probe is a live print of one person's finger.
    score : float or None
        The match score of that finger, or else of the nearest. It is None if there was no search,
        as for a fake, or no candidate.
    cause : Cause or None
        Why the probe could not be judged, or None if it was.
    reason : str
        Why nobody is named.

    Examples
    --------
    >>> with Gallery("staff.gallery") as gallery:
    ...     _ = gallery.add("R1", "live.png", person="anna", skip_liveness=True)
    ...     [Detector(1, "my-models").identify(gallery, p).person for p in ("live.png", "fake.png")]
    ['anna', None]
    """

    outcome: Outcome
    liveness: Result
    person: str | None = None
    name: str | None = None
    score: float | None = None
    cause: Cause | None = None
    reason: str = ""

    @property
    def accepted(self) -> bool:
        """Whether a person is named."""
        return self.name is not None

    @property
    def quality(self) -> int | None:
        """The quality of the probe, from 0 to 100, or None if it could not be read."""
        return self.liveness.quality

    @property
    def advice(self) -> Advice | None:
        """What to tell the person at the scanner, or None for a good probe."""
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
