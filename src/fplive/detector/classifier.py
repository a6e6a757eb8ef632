"""From feature rows to a liveness degree: weigh, pool, fuse, calibrate."""

import math
from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats
from fplive.detector.features import HALVES, Features, rows_name
from fplive.limits import DECISION_POINT

TYPICAL_ODDS = 9  # a typical live print reads 90, and a typical fake 10


@dataclass(frozen=True)
class Head:
    """A linear SVM with its scaling and PCA folded in."""

    weights: Floats
    bias: float
    votes: bool

    def margin(self, rows: Floats) -> float:
        """The row's distance from the boundary or, for voting rows, the share that say live."""
        margins = rows @ self.weights + self.bias
        return float(np.mean(margins > 0) if self.votes else margins[0])


@dataclass(frozen=True)
class Calibration:
    threshold: float
    live_span: float  # from the threshold up to the median live margin
    fake_span: float  # and down to the median fake one

    def score(self, margin: float) -> float:
        """0 to 100, and 50 or more exactly when the margin reaches the threshold."""
        lead = margin - self.threshold
        spans = lead / (self.live_span if lead >= 0 else self.fake_span)
        score = 50 + 50 * math.tanh(spans * math.log(TYPICAL_ODDS) / 2)
        return score if lead >= 0 else min(score, math.nextafter(DECISION_POINT, 0))


@dataclass(frozen=True)
class Classifier:
    heads: tuple[Head, ...]
    shares: tuple[float, ...]  # of each head in the fused margin
    calibration: Calibration

    def margin(self, features: Features) -> float:
        parts = enumerate(zip(self.heads, self.shares, strict=True))
        return sum(share * head.margin(features[rows_name(n)]) for n, (head, share) in parts)

    def half_margins(self, features: Features) -> Floats:
        margins = [
            features[rows_name(index) + HALVES] @ head.weights + head.bias
            for index, head in enumerate(self.heads)
        ]
        return np.asarray(np.array(self.shares) @ margins)
