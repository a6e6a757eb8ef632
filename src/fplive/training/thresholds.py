"""Gives a fitted model all its thresholds, from out-of-fold margins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.detector.doubts import Doubt, FakePart, UnlikeSkin
from fplive.detector.model import Model
from fplive.detector.statistics import winsorised
from fplive.training.calibration import (
    OperatingPoint,
    calibrate,
    calibrate_on_live,
    no_stricter_than_midway,
)
from fplive.training.samples import Sample, count_groups, labels

# With no real fakes, how the stated share of live prints is spent.
LIVE_ONLY_SHARES: dict[type[Doubt], float] = {UnlikeSkin: 0.7, FakePart: 0.05}
LIVE_ONLY_SVM_SHARE = 0.25


@dataclass(frozen=True)
class HeldOut:
    """Margins from fits that had not seen the sample's group."""

    samples: Sequence[Sample]
    svm: Floats
    doubts: dict[type[Doubt], Floats]

    def of(self, chosen: Mask) -> "HeldOut":
        doubts = {kind: margins[chosen] for kind, margins in self.doubts.items()}
        return HeldOut(list(compress(self.samples, chosen)), self.svm[chosen], doubts)


def with_thresholds(model: Model, held_out: HeldOut, point: OperatingPoint) -> Model:
    live, classifier, margins = labels(held_out.samples), model.classifier, held_out.svm
    groups = count_groups(compress(held_out.samples, live))
    doubts, doubted = [], np.zeros(len(live), bool)
    for doubt in model.doubts:
        own = held_out.doubts[type(doubt)]
        calibration = calibrate_on_live(own[live], point.doubt_share, groups)
        if isinstance(doubt, FakePart):
            calibration = no_stricter_than_midway(calibration, margins, live)
        doubts.append(replace(doubt, calibration=calibration))
        doubted |= own < calibration.threshold
    votes = len(classifier.heads) == 1 and classifier.heads[0].votes
    if votes and not point.has_target:  # the HIG paper takes the best on the training set itself
        margins = np.array([classifier.margin(sample.features) for sample in held_out.samples])
    calibration = calibrate(margins, live, groups, doubted, point, votes=votes)
    classifier = replace(classifier, calibration=calibration)
    return replace(model, classifier=classifier, doubts=tuple(doubts))


def with_live_only_thresholds(model: Model, held_out: HeldOut, point: OperatingPoint) -> Model:
    share, groups = point.live_only_share, count_groups(held_out.samples)
    doubts = []
    for doubt in model.doubts:
        margins, own_share = held_out.doubts[type(doubt)], share * LIVE_ONLY_SHARES[type(doubt)]
        doubts.append(
            replace(doubt, calibration=calibrate_on_live(winsorised(margins), own_share, groups))
        )
    calibration = calibrate_on_live(winsorised(held_out.svm), share * LIVE_ONLY_SVM_SHARE, groups)
    classifier = replace(model.classifier, calibration=calibration)
    return replace(model, classifier=classifier, doubts=tuple(doubts))
