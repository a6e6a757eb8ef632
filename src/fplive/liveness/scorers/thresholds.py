"""Where a scorer's threshold lies, and how the degree is graded to either side of it."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.limits import DECISION_POINT
from fplive.liveness.parameters import LEAST_SHARE, MIN_SPAN, STRICTER_AT_GROUPS, TYPICAL_ODDS
from fplive.liveness.parts import Part
from fplive.liveness.scorers.examples import HeldOut
from fplive.liveness.statistics import winsorised
from fplive.metrics.curves import Curve


@dataclass(frozen=True)
class Calibration(Part):
    name = "calibration"

    threshold: float
    live_span: float  # from the threshold up to the median live print
    fake_span: float  # and down to the median fake

    @classmethod
    def between_classes(cls, threshold: float, evidence: Floats, live: Mask) -> "Calibration":
        least = MIN_SPAN * float(evidence.std()) + 1e-6
        live_span = max(least, float(np.median(evidence[live])) - threshold)
        return cls(threshold, live_span, max(least, threshold - float(np.median(evidence[~live]))))

    def score(self, evidence: float) -> float:
        """0 to 100, and 50 or more exactly when the evidence reaches the threshold."""
        lead = evidence - self.threshold
        spans = lead / (self.live_span if lead >= 0 else self.fake_span)
        score = 50 + 50 * math.tanh(spans * math.log(TYPICAL_ODDS) / 2)
        return score if lead >= 0 else min(score, math.nextafter(DECISION_POINT, 0))

    def moved(self, by: float) -> "Calibration":
        return replace(self, threshold=self.threshold + by)


class ThresholdRule(Protocol):
    def place(self, evidence: Floats, held_out: HeldOut) -> Calibration: ...


@dataclass(frozen=True)
class BetweenMeans:
    """A threshold between the class means, which generalise to new subjects better than tails."""

    point: float  # 0 at the fakes' mean, and 1 at the live prints'

    def place(self, evidence: Floats, held_out: HeldOut) -> Calibration:
        live = held_out.live
        low, high = float(evidence[~live].mean()), float(evidence[live].mean())
        return Calibration.between_classes(low + self.point * (high - low), evidence, live)


@dataclass(frozen=True)
class FewestErrors:
    def place(self, evidence: Floats, held_out: HeldOut) -> Calibration:
        threshold = Curve.of(evidence, held_out.live).best_threshold
        return Calibration.between_classes(threshold, evidence, held_out.live)


@dataclass(frozen=True)
class Target:
    """The user's share of errors for the whole model. At most one is set."""

    ferrlive: float | None = None
    ferrfake: float | None = None

    def place(self, evidence: Floats, held_out: HeldOut) -> Calibration:
        live = held_out.live
        lost = held_out.rejected & live if self.ferrlive is not None else held_out.rejected
        curve = Curve.of(np.where(lost, evidence.min() - 1, evidence), live)
        if self.ferrlive is None:
            threshold = curve.threshold_for_far(self.ferrfake or 0)
        else:  # no threshold can win back what another scorer rejects
            threshold = curve.threshold_for_frr(max(self.ferrlive, float(lost[live].mean())))
        return Calibration.between_classes(threshold, evidence, live)


@dataclass(frozen=True)
class LiveShare:
    """Rejects about this share of new live prints, by a normal fit, and ignores the fakes.

    `cautious` is for a model trained without real fakes. Then outliers are winsorised, and
    few subjects make the threshold stricter, since a lenient one would go unnoticed.
    """

    share: float
    cautious: bool = False

    def place(self, evidence: Floats, held_out: HeldOut) -> Calibration:
        from statistics import NormalDist

        live = evidence[held_out.live]
        deviations = NormalDist().inv_cdf(max(self.share, LEAST_SHARE))
        if self.cautious:
            live = winsorised(live)
            deviations += STRICTER_AT_GROUPS / held_out.live_groups
        spread = float(live.std()) + 1e-6
        reach = max(-deviations, MIN_SPAN) * spread
        # Half the span above, so that it leaves the degree of a typical live print alone.
        return Calibration(float(live.mean()) + deviations * spread, reach / 2, reach)
