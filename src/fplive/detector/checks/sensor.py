"""The check of how far a print's texture lies from all the training prints', live or fake.

A new material can lie further out than another scanner's prints do, so texture alone refuses only
what is very far. But no material makes valleys brighter than the sensor's white, so a far brighter
print has a closer limit. Brightness alone refuses nothing, since a tone curve changes it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.steered import CODES
from fplive.detector.checks.base import Check, Examples
from fplive.detector.features import AREA, TEXTURE, WHITE, Features
from fplive.detector.statistics import Gaussian
from fplive.errors import CannotJudgeError

AXES = 40
FINEST_CODES = 2 * CODES  # of ridges and valleys, where a sensor's optics and noise show most
WHITE_TOLERANCE = 1.25  # times the training prints' median white
WHITE_SLACK = 1.1  # times their brightest, where that is more
CLOSER_SHARE = 0.02  # of the sensor's own prints, which lie beyond the closer limit


@dataclass(frozen=True)
class SensorCheck(Check):
    name = "sensor"
    too_high = "its texture is not this sensor's"
    slack = 0.6

    gaussian: Gaussian
    brightest: float | None = None
    high_if_brighter: float | None = None

    def measure(self, features: Features) -> float:
        return self.gaussian.log_distance(features[TEXTURE][0], float(features[AREA]))

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        gaussian = Gaussian.fit(*examples.captured(), AXES, stop=FINEST_CODES)
        return cls(gaussian, _brightest(examples.whites()))

    def limited(self, held_out: Floats, groups: int) -> Self:
        closer = float(np.quantile(held_out, 1 - CLOSER_SHARE))
        return replace(super().limited(held_out, groups), high_if_brighter=closer)

    def widened(self, prints: Sequence[Features]) -> Self:
        widened = super().widened(prints)
        if self.brightest is None:
            return widened
        return replace(widened, brightest=_brightest(np.array([p[WHITE] for p in prints])))

    def objection(self, features: Features) -> CannotJudgeError | None:
        brighter = self.brightest is not None and float(features[WHITE]) > self.brightest
        closer = self.high_if_brighter
        if brighter and closer is not None and self.measure(features) > closer:
            return CannotJudgeError(
                self.cause, "neither its texture nor its white is this sensor's"
            )
        return super().objection(features)


def _brightest(whites: Floats) -> float:
    usual, extreme = np.quantile(whites, (0.5, 0.99)).tolist()
    return float(max(usual * WHITE_TOLERANCE, extreme * WHITE_SLACK))
