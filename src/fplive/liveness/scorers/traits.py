"""Checks of the ridge pattern itself.

On their scales the training prints spread evenly, and slack means the same at both ends.
"""

from abc import abstractmethod

import numpy as np

from fplive.arrays import Floats
from fplive.errors import Cause
from fplive.liveness.features import AREA, Features
from fplive.liveness.scorers.examples import PLAIN
from fplive.liveness.scorers.guard import Check
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import Region
from fplive.ridges.spectrum import ridge_band
from fplive.ridges.tone import log_density


class Trait(Check):
    """Its measure is a feature of the same name, which the `measure-traits` stage takes."""

    cause = Cause.NO_FINGER

    @staticmethod
    @abstractmethod
    def of(finger: Region) -> float: ...

    def measure(self, features: Features) -> Floats:
        return np.array([features[self.name]], float)


class Area(Trait):
    name = AREA
    too_low = "the area of ridges is too small"
    tolerates = (PLAIN,)

    @staticmethod
    def of(finger: Region) -> float:
        return float(np.log(len(finger.cells[0]) / finger.scale**2))


class Density(Trait):
    name = "density"
    too_low = "its ridges are far fainter than a finger's on this sensor"
    judges_areas = True
    tolerates = (PLAIN,)

    @staticmethod
    def of(finger: Region) -> float:
        return log_density(finger)


class Periodicity(Trait):
    """Only stored bundles have it: it turned away wet fingers, and nothing that the rest pass."""

    name = "periodicity"
    too_low = "the pattern does not repeat as ridges do"

    @staticmethod
    def of(finger: Region) -> float:
        return _logit(ridge_band(finger.at_reference).share)


class Coherence(Trait):
    name = "coherence"
    too_low = "the pattern has no direction"
    too_high = "the lines are too even for skin"

    @staticmethod
    def of(finger: Region) -> float:
        finger = finger.at_reference
        return _logit(ridge_field(finger).coherence[finger.cell_mask].mean())


class Straightness(Trait):
    name = "straightness"
    too_high = "the lines all run one way"

    @staticmethod
    def of(finger: Region) -> float:
        finger = finger.at_reference
        doubled = 2 * ridge_field(finger).normal[finger.cell_mask]
        return float(-np.log(1.001 - np.hypot(np.cos(doubled).mean(), np.sin(doubled).mean())))


class Period(Trait):
    name = "period"
    too_low = "its ridges are too close together for this sensor"
    too_high = "its ridges are too far apart for this sensor"
    cause = Cause.UNFAMILIAR

    @staticmethod
    def of(finger: Region) -> float:
        return float(np.log(ridge_band(finger.at_reference).period))


def _logit(share: float) -> float:
    return float(np.log((share + 0.001) / (1.001 - share)))


TRAITS: dict[str, type[Trait]] = {
    kind.name: kind for kind in (Area, Density, Periodicity, Coherence, Straightness, Period)
}
