"""Meets a fake that covers part of a finger, by the SVM's margin for the least live half."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.liveness.features import AREA, Features
from fplive.liveness.parameters import PARTIAL_POINT
from fplive.liveness.parts import learnt
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.classifier import Classifier
from fplive.liveness.scorers.examples import Examples, HeldOut, UnitPrints
from fplive.liveness.scorers.thresholds import BetweenMeans, Calibration


@dataclass(frozen=True, kw_only=True)
class PartialSpoofScorer(AttackScorer):
    name = "fake-part"
    reason = "one part of it looks fake"
    reads_heads = True

    classifier: Classifier = learnt()
    apart: int = 0  # a half is two wedges this many sectors apart; with 0, each wedge is a half
    usual_area: float = learnt()  # as the `area` trait

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        classifier = next(each for each in earlier if isinstance(each, Classifier))
        return replace(self, classifier=classifier, usual_area=classifier.usual_area)

    def measure(self, features: Features) -> Floats:
        """The margin of the worst half, and of the whole."""
        whole = float(self.classifier.measure(features)[0])
        wedges = self.classifier.of_wedges(features)
        worst = float((wedges + wedges[np.arange(len(wedges)) - self.apart]).min() / 2)
        # The halves of a small contact differ more by chance, so their differences count less.
        trust = min(1, float(np.exp((features[AREA] - self.usual_area) / 2)))
        return np.array([whole + trust * (worst - whole), whole])

    def calibrated(self, held_out: HeldOut) -> Self:
        """Between the means of whole prints, unless that rejects more than its rule allows."""
        placed, whole = super().calibrated(held_out).calibration, held_out.measures()[:, 1]
        between = BetweenMeans(PARTIAL_POINT).place(whole, held_out)
        threshold = min(placed.threshold, between.threshold)
        # The spans leave the degrees of a typical live print and of a typical fake to the SVM.
        spans = between.live_span / 4, between.live_span + between.fake_span
        return replace(self, calibration=Calibration(threshold, *spans))

    def adapted(self, unit: UnitPrints) -> Self:
        return replace(self, calibration=self.calibration.moved(self.classifier.shift_on(unit)))
