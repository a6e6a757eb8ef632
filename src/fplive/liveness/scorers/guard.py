"""The guard's checks: scorers whose objection means "cannot judge"."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from fplive.arrays import Floats
from fplive.errors import Cause
from fplive.liveness.features import Features
from fplive.liveness.parameters import (
    GUARD_INNER_TAIL,
    GUARD_SLACK,
    GUARD_TAIL,
    SLACK_DOUBLED_AT_GROUPS,
    SLACK_OF_INNER_RANGE,
)
from fplive.liveness.parts import learnt
from fplive.liveness.scorers.base import Scorer, Verdict
from fplive.liveness.scorers.examples import PLAIN, SMALL_CONTACT, HeldOut, UnitPrints


@dataclass(frozen=True, kw_only=True)
class Check(Scorer):
    """Keeps its first measure between two limits."""

    too_low: ClassVar[str | None] = None  # the reason to give; with none, there is no such limit
    too_high: ClassVar[str | None] = None
    cause: ClassVar[Cause] = Cause.UNFAMILIAR
    tolerates: ClassVar[tuple[str, ...]] = (PLAIN, SMALL_CONTACT)  # the limits lie beyond these

    low: float = learnt()
    high: float = learnt()
    usual: float | None = learnt()  # the training prints' median

    def calibrated(self, held_out: HeldOut) -> Self:
        values = self.tolerated(held_out)
        shares = GUARD_TAIL, GUARD_INNER_TAIL, 1 - GUARD_INNER_TAIL, 1 - GUARD_TAIL
        low, inner_low, inner_high, high = np.quantile(values, shares).tolist()
        slack = GUARD_SLACK.get(self.name, 0)
        if self.too_low:
            slack = max(slack, SLACK_OF_INNER_RANGE * (inner_high - inner_low))
        slack *= 1 + SLACK_DOUBLED_AT_GROUPS / len(set(held_out.examples.groups))
        return self._between(low - slack, high + slack, float(np.median(values)))

    def tolerated(self, held_out: HeldOut) -> Floats:
        return np.array([row[0] for name in self.tolerates for row in held_out.measures(name)])

    def margin(self, measures: Floats) -> float:
        return min(self._margins(measures))[0]

    def judge(self, features: Features) -> Verdict:
        objections = (why for margin, why in self._margins(self.measure(features)) if margin < 0)
        reason = next(objections, None)
        return Verdict(100) if reason is None else Verdict(None, reason, self.cause)

    def adapted(self, unit: UnitPrints) -> Self:
        """A limit moves outwards by as far as the unit's usual print has come nearer to it."""
        shift = float(np.median([self.measure(each)[0] for each in unit.features]))
        shift -= self.usual or 0
        low, high = (self.low or 0) + min(shift, 0), (self.high or 0) + max(shift, 0)
        return self._between(low, high, self.usual)

    def _margins(self, measures: Floats) -> list[tuple[float, str]]:
        """To each limit, with the reason that it gives."""
        value = float(measures[0])
        margins = [(value - self.low, self.too_low)] if self.too_low else []
        return [*margins, (self.high - value, self.too_high)] if self.too_high else margins

    def _between(self, low: float, high: float, usual: float | None) -> Self:
        limited = (
            replace(self, low=low, usual=usual) if self.too_low else replace(self, usual=usual)
        )
        return replace(limited, high=high) if self.too_high else limited
