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
from fplive.liveness.features import AREA, TEXTURE, WHITE, Features
from fplive.liveness.parameters import (
    BRIGHTER_SHARE,
    BRIGHTEST_QUANTILE,
    SENSOR_AXES,
    WHITE_OF_BRIGHTEST,
    WHITE_OF_MEDIAN,
)
from fplive.liveness.parts import learnt
from fplive.liveness.scorers.base import Scorer
from fplive.liveness.scorers.examples import Examples, HeldOut, UnitPrints
from fplive.liveness.scorers.guard import Check
from fplive.liveness.statistics import Gaussian

FINEST_CODES = 2 * CODES  # of ridges and valleys, where a sensor's optics and noise show most


@dataclass(frozen=True, kw_only=True)
class SensorCheck(Check):
    name = "sensor"
    too_high = "its texture is not this sensor's"

    gaussian: Gaussian = learnt()
    brightest: float | None = learnt()
    high_if_brighter: float = learnt()

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        gaussian = Gaussian.fit(*examples.textures(), SENSOR_AXES, stop=FINEST_CODES)
        return replace(self, gaussian=gaussian, brightest=_brightest(examples.plain))

    def measure(self, features: Features) -> Floats:
        distance = self.gaussian.log_distance(features[TEXTURE][0], float(features[AREA]))
        return np.array([distance, features.get(WHITE, 0)], float)

    def calibrated(self, held_out: HeldOut) -> Self:
        closer = float(np.quantile(self.tolerated(held_out), 1 - BRIGHTER_SHARE))
        return replace(super().calibrated(held_out), high_if_brighter=closer)

    def adapted(self, unit: UnitPrints) -> Self:
        if self.brightest is None:
            return super().adapted(unit)
        return replace(super().adapted(unit), brightest=_brightest(unit.features))

    def _margins(self, measures: Floats) -> list[tuple[float, str]]:
        distance, white = measures.tolist()
        if self.brightest is None or white <= self.brightest:
            return super()._margins(measures)
        reason = "neither its texture nor its white is this sensor's"
        return [(self.high_if_brighter - distance, reason), *super()._margins(measures)]


def _brightest(prints: Sequence[Features]) -> float:
    whites = np.array([each[WHITE] for each in prints])
    usual, extreme = np.quantile(whites, (0.5, BRIGHTEST_QUANTILE)).tolist()
    return float(max(usual * WHITE_OF_MEDIAN, extreme * WHITE_OF_BRIGHTEST))
