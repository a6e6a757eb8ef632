"""Liveness and matching together: is the probe a live print of the template's finger?"""

import math
from dataclasses import dataclass

from fplive.errors import Cause, Outcome
from fplive.limits import DECISION_POINT, FAILURE
from fplive.liveness.result import Result
from fplive.liveness.scorers.base import Verdict
from fplive.matching.results import Match, Side
from fplive.ridges.quality import Advice


@dataclass(frozen=True)
class Verification:
    """What became of a template and a probe. It is true only if the probe was accepted.

    >>> found = Detector(1, "my-models").verify("live.png", "fake.png")
    >>> found.match >= 50, found.liveness.accepted, bool(found)
    (True, False, False)
    """

    liveness: Result  # the probe's, whatever the template
    match: float | None  # 0 to 100; None if the two could not be compared
    cause: Cause | None = None  # why there is no score
    reason: str = ""  # why it was not accepted
    fake_part: float | None = None  # the score of the part that matches, where that alone fails
    failed_side: Side | None = None  # the image that `cause` is about

    @classmethod
    def of(cls, liveness: Result, match: Match, part: Verdict | None = None) -> "Verification":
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
        """The integrated score: the lowest of the scores, so that none can outvote another."""
        if self.liveness.score is None or self.match is None:
            return None
        lower = min(self.liveness.score, self.match)
        return lower if self.fake_part is None else min(lower, self.fake_part)

    @property
    def quality(self) -> int | None:
        """The probe's, 0 to 100."""
        return self.liveness.quality

    @property
    def advice(self) -> Advice | None:
        """For a poor probe."""
        return self.liveness.advice

    @property
    def degree(self) -> int:
        """LivDet's answer: 0 to 100, rounded down, or -1000."""
        score = self.score
        return FAILURE if score is None else math.floor(score)

    @property
    def accepted(self) -> bool:
        return self.degree >= DECISION_POINT

    @property
    def outcome(self) -> Outcome:
        if not self.liveness:
            return self.liveness.outcome
        if self.cause:
            return Outcome.UNUSABLE
        if self.fake_part is not None:
            return Outcome.FAKE
        return Outcome.ACCEPTED if self.accepted else Outcome.UNMATCHED

    def __bool__(self) -> bool:
        return self.accepted
