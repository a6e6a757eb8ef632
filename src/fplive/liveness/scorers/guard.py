"""The guard's checks: scorers whose objection means "cannot judge"."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fplive.arrays import Floats, Grey
from fplive.descriptors.steered import CODES
from fplive.errors import Cause
from fplive.liveness.features import AREA, TEXTURE, WHITE, Features
from fplive.liveness.parameters import (
    ALTERATION_PENALTY,
    ALTERED_BLUR,
    ALTERED_JPEG_QUALITY,
    ALTERED_SCALE,
    ALTERED_WEIGHT,
    BRIGHTER_SHARE,
    BRIGHTEST_QUANTILE,
    GUARD_INNER_TAIL,
    GUARD_SLACK,
    GUARD_TAIL,
    MIN_ALTERATION_LIMIT,
    SENSOR_AXES,
    SLACK_DOUBLED_AT_GROUPS,
    SLACK_OF_INNER_RANGE,
    WHITE_OF_BRIGHTEST,
    WHITE_OF_MEDIAN,
)
from fplive.liveness.parts import learnt
from fplive.liveness.scorers.base import Scorer, Verdict
from fplive.liveness.scorers.examples import PLAIN, SMALL_CONTACT, Examples, HeldOut, UnitPrints
from fplive.liveness.statistics import Gaussian, ridge_regression
from fplive.ridges.imaging import blurred, compressed, warped
from fplive.ridges.orientation import ridge_field
from fplive.ridges.period import ridge_band
from fplive.ridges.region import Region
from fplive.ridges.tone import log_density

if TYPE_CHECKING:  # scoring does not wait for it to load
    from numpy.random import Generator

FINEST_CODES = 2 * CODES  # of ridges and valleys, where a sensor's optics and noise show most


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
        low, high = low if self.too_low else self.low, high if self.too_high else self.high
        return replace(self, low=low, high=high, usual=usual)


class Trait(Check):
    """Checks the ridge pattern, by the feature of its name from the `measure-traits` stage.

    On its scale the training prints spread evenly, and slack means the same at both ends.
    """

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


@dataclass(frozen=True, kw_only=True)
class Alteration(Check):
    """Learnt from prints damaged one way. Measures about 0 as captured, and 1 when damaged."""

    weights: Floats = learnt()
    bias: float = learnt()

    @staticmethod
    @abstractmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        """Training applies it to some prints, as an augmentation of the check's own name."""

    def measure(self, features: Features) -> Floats:
        return np.array([features[TEXTURE][0] @ self.weights + self.bias], float)

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        captured, altered = examples.textures()[0], examples.textures([self.name])[0]
        if not len(altered):  # the change left no finger to find, so the mask refuses such prints
            return replace(self, weights=np.zeros(captured.shape[1]), bias=0)
        targets = np.repeat([0, 1], [len(captured), len(altered)])
        counts = np.where(
            targets, ALTERED_WEIGHT / len(altered), (1 - ALTERED_WEIGHT) / len(captured)
        )
        rows = np.vstack([captured, altered])
        weights, bias = ridge_regression(rows, targets, ALTERATION_PENALTY, captured, counts)
        return replace(self, weights=weights, bias=bias)

    def calibrated(self, held_out: HeldOut) -> Self:
        limited = super().calibrated(held_out)
        return replace(limited, high=max(limited.high, MIN_ALTERATION_LIMIT))


class Inverted(Alteration):
    name = "inverted"
    too_high = "it looks inverted, or is from another sensor"

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return 255 - image


class Blurred(Alteration):
    name = "blurred"
    too_high = "it looks too blurred to show fine texture, or is from another sensor"

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return blurred(image, scale * rng.uniform(*ALTERED_BLUR))


class Compressed(Alteration):
    name = "compressed"
    too_high = "it looks heavily compressed, or is from another sensor"

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return compressed(image, int(rng.integers(*ALTERED_JPEG_QUALITY)))


class Shrunk(Alteration):
    name = "shrunk"
    too_high = "it looks scaled down, or is from another sensor"

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return warped(image, scale=rng.uniform(*ALTERED_SCALE))


@dataclass(frozen=True, kw_only=True)
class SensorCheck(Check):
    """Limits how far a print's texture lies from all the training prints', live or fake.

    A new material can lie further out than another scanner's prints do, so texture alone refuses
    only what is very far. But no material makes valleys brighter than the sensor's white, so a far
    brighter print has a closer limit. Brightness alone refuses nothing: a tone curve changes it.
    """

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
