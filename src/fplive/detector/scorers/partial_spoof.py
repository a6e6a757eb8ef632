"""Meets a fake that covers part of a finger, by the SVM's margin for the least live half."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.detector.features import AREA, Features
from fplive.detector.parts import learnt
from fplive.detector.scorers.base import AttackScorer, Scorer
from fplive.detector.scorers.classifier import Classifier
from fplive.detector.scorers.examples import Examples, HeldOut, UnitPrints


@dataclass(frozen=True, kw_only=True)
class PartialSpoofScorer(AttackScorer):
    name = "fake-part"
    reason = "one part of it looks fake"
    reads_heads = True

    classifier: Classifier = learnt()
    usual_area: float = learnt()  # as the `area` trait

    def tuned(self, examples: Examples) -> Self:
        return replace(self, usual_area=float(np.median([each[AREA] for each in examples.plain])))

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        return replace(self, classifier=next(s for s in earlier if isinstance(s, Classifier)))

    def measure(self, features: Features) -> Floats:
        """The margin of the worst half, and of the whole."""
        whole = self.classifier.evidence_in(features)
        worst = float(self.classifier.of_wedges(features).min())
        # The halves of a small contact differ more by chance, so their differences count less.
        trust = min(1, float(np.exp((features[AREA] - self.usual_area) / 2)))
        return np.array([whole + trust * (worst - whole), whole])

    def calibrated(self, held_out: HeldOut) -> Self:
        """However alike the live prints are, a half that is nearer to them than to fakes passes."""
        placed, live = super().calibrated(held_out), held_out.live
        if live.all():
            return placed
        high, low = (float(np.median(held_out.measures()[side, 1])) for side in (live, ~live))
        threshold = min(placed.calibration.threshold, (high + low) / 2)
        eased = replace(placed.calibration, threshold=threshold, fake_span=abs(high - low) + 1e-6)
        return replace(placed, calibration=eased)

    def adapted(self, unit: UnitPrints) -> Self:
        return replace(self, calibration=self.calibration.moved(self.classifier.shift_on(unit)))
