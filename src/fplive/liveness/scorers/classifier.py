"""One or more linear heads with fused margins, on the whole finger and on its halves."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.liveness.features import AREA, TEXTURE, WEDGES, Features
from fplive.liveness.parameters import CLASSIFIER_POINT, PARTIAL_POINT, UNIT_SHIFT_PENALTY
from fplive.liveness.parts import learnt, setting
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.examples import OTHER_UNIT, PLAIN, Examples, HeldOut, UnitPrints
from fplive.liveness.scorers.heads import Head
from fplive.liveness.scorers.thresholds import BetweenMeans, Calibration
from fplive.liveness.statistics import ridge_regression


@dataclass(frozen=True, kw_only=True)
class Classifier(AttackScorer):
    name = "classifier"
    reason = ""  # a plain "fake" needs no reason
    reads_heads = True
    judges_areas = True
    embedded = True
    map_title = "What each region says"

    heads: tuple[Head, ...]
    shares: tuple[float, ...] = (1.0,)  # of each head in the fused margin
    unit_shift: Head | None = learnt()  # predicts another scanner unit's shift of the margin
    usual_area: float = 0  # as the `area` trait
    caution: float = 0  # the margin that a quarter of that area loses
    small_area_penalty: float = setting(0)  # the same, as a share of the gap between class means
    in_sample: bool = setting(False)  # the HIG paper sets its threshold on the training prints

    def tuned(self, examples: Examples) -> Self:
        heads = tuple(head.tuned(examples) for head in self.heads)
        usual_area = float(np.median([each[AREA] for each in examples.plain]))
        tuned = replace(self, heads=heads, usual_area=usual_area)
        if len(heads) == 1:
            return tuned
        # Fused heads count alike, whatever their scales.
        deviations = (max(float(head.out_of_fold(examples).std()), 1e-6) for head in heads)
        return replace(tuned, shares=tuple(1 / (len(heads) * each) for each in deviations))

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        fitted = replace(self, heads=tuple(head.fit(examples) for head in self.heads))
        return replace(fitted, unit_shift=fitted._learn_unit_shift(examples))

    def measure(self, features: Features) -> Floats:
        """The margin, and by how many times its sampling error exceeds a usual print's."""
        pairs = zip(self.heads, self.shares, strict=True)
        error = max(1, math.exp((self.usual_area - float(features.get(AREA, 0))) / 2))
        return np.array([sum(share * head.margin(features) for head, share in pairs), error])

    def evidence(self, measures: Floats) -> float:
        """Lowers the margin for small contact areas."""
        return float(measures[0] - self.caution * (measures[1] - 1))

    def of_wedges(self, features: Features) -> Floats:
        margins = [features[h.feature + WEDGES] @ h.weights + h.bias for h in self.heads]
        return np.asarray(np.array(self.shares) @ margins)

    def calibrated(self, held_out: HeldOut) -> Self:
        if self.in_sample:
            own = np.array([self.measure(each) for each in held_out.examples.plain])
            held_out = replace(held_out, measured=lambda _: own)
        margins, live, caution = held_out.measures()[:, 0], held_out.live, 0.0
        if self.small_area_penalty:
            gap = float(margins[live].mean() - margins[~live].mean())
            caution = self.small_area_penalty * max(0, gap)
        return super(Classifier, replace(self, caution=caution)).calibrated(held_out)

    def adapted(self, unit: UnitPrints) -> Self:
        return replace(self, calibration=self.calibration.moved(self.shift_on(unit)))

    def shift_on(self, unit: UnitPrints) -> float:
        """How far the threshold moves. Another unit moves the live prints, but hardly the fakes.

        The mean margin of a few fingers says as much of the fingers as of the unit. A regression on
        the unit's traces in the texture has half that error.
        """
        assert self.unit_shift is not None
        shifts = [self.unit_shift.margin(each) for each in unit.features]
        return CLASSIFIER_POINT * float(np.mean(shifts))

    def _learn_unit_shift(self, examples: Examples) -> Head:
        """From live prints as they are, and as simulated units would give them."""
        pairs = [(each[PLAIN], each[OTHER_UNIT]) for each in examples.prints if OTHER_UNIT in each]
        pairs += [(plain, plain) for plain, _ in pairs or [(examples.plain[0], {})]]
        rows = np.array([changed[TEXTURE][0] for _, changed in pairs])
        shifts = [self.evidence_in(changed) - self.evidence_in(plain) for plain, changed in pairs]
        return Head(TEXTURE, *ridge_regression(rows, np.array(shifts), UNIT_SHIFT_PENALTY, rows))


@dataclass(frozen=True, kw_only=True)
class PartialSpoofScorer(AttackScorer):
    """Detects a spoof that covers part of a finger, by the SVM's margin for the least live half."""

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
