"""Decides whether a model can judge an image. Every limit is learnt from its training set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.steered import CODES, Steered
from fplive.errors import CannotJudgeError, Cause
from fplive.ridges.orientation import ridge_field
from fplive.ridges.region import Region
from fplive.ridges.spectrum import ridge_band

CODE_BINS = 2 * CODES


class Check(NamedTuple):
    """One measure of an image, and what it means to fall below or above its limits."""

    name: str
    below: str | None
    above: str | None
    cause: Cause = Cause.UNFAMILIAR


TRAITS = (
    Check("area", "the area of ridges is too small", None, Cause.NO_FINGER),
    Check("periodicity", "the pattern does not repeat as ridges do", None, Cause.NO_FINGER),
    Check(
        "coherence",
        "the pattern has no direction",
        "the lines are too even for skin",
        Cause.NO_FINGER,
    ),
    Check("straightness", None, "the lines all run one way", Cause.NO_FINGER),
    Check(
        "period",
        "its ridges are too close together for this sensor",
        "its ridges are too far apart for this sensor",
    ),
)
ALTERATIONS = (
    Check("inverted", None, "it looks inverted, or is from another sensor"),
    Check("blurred", None, "it looks too blurred to show fine texture, or is from another sensor"),
    Check("compressed", None, "it looks heavily compressed, or is from another sensor"),
    Check("shrunk", None, "it looks scaled down, or is from another sensor"),
)
SENSOR = Check("sensor", None, "its texture is not this sensor's")
SKIN = Check("skin", None, "it matches neither the live prints nor the fakes that the model knows")
CHECKS = (*TRAITS, *ALTERATIONS, SENSOR, SKIN)


class Look(NamedTuple):
    """All that the guard needs of one image, or of many along a first axis."""

    traits: Floats
    texture: Floats


def look_at(finger: Region, texture: Steered) -> Look:
    field = ridge_field(finger)
    cells = finger.cells
    band = ridge_band(finger)
    doubled = 2 * field.normal[cells]
    straightness = np.hypot(np.cos(doubled).mean(), np.sin(doubled).mean())
    # On these scales the training prints spread evenly, and a margin means the same at both ends.
    traits = [
        np.log(doubled.size),
        _logit(band.share),
        _logit(field.coherence[cells].mean()),
        -np.log(1.001 - straightness),
        np.log(band.period),
    ]
    return Look(
        np.array(traits, np.float32), np.sqrt(texture.describe(finger)[0], dtype=np.float32)
    )


def _logit(share: float) -> float:
    return float(np.log((share + 0.001) / (1.001 - share)))


@dataclass(frozen=True)
class Cloud:
    """A Gaussian with a few long axes and one variance for the rest. It holds no sample."""

    mean: Floats
    axes: Floats  # each scaled by the share of its direction that the distance forgives

    def distance(self, texture: Floats) -> Floats:
        """The logarithm of the squared Mahalanobis distance, up to a constant."""
        offset = texture[..., : len(self.mean)] - self.mean
        forgiven = np.square(offset @ self.axes.T).sum(axis=-1)
        return np.asarray(np.log(np.maximum(np.square(offset).sum(axis=-1) - forgiven, 1e-12)))


@dataclass(frozen=True)
class Meter:
    """Takes the measures of `CHECKS`."""

    alteration_weights: Floats  # a row each: about 0 for a print as captured, 1 for an altered one
    alteration_biases: Floats
    sensor: Cloud  # of all the training prints
    skin: Cloud  # of the live ones

    def measure(self, look: Look) -> Floats:
        altered = look.texture @ self.alteration_weights.T + self.alteration_biases
        distances = [cloud.distance(look.texture)[..., None] for cloud in (self.sensor, self.skin)]
        return np.concatenate([look.traits, altered, *distances], axis=-1)


@dataclass(frozen=True)
class Guard:
    meter: Meter
    low: Floats
    high: Floats

    def objection(self, look: Look, *, accepted: bool) -> CannotJudgeError | None:
        """Why the image cannot be judged, if it cannot.

        Fakes are expected to be unlike live skin, so that check only stops an `accepted` image.
        """
        measures = self.meter.measure(look).tolist()
        for check, value, low, high in zip(CHECKS, measures, self.low, self.high, strict=True):
            detail = check.below if value < low else check.above if value > high else None
            if detail and (accepted or check is not SKIN):
                return CannotJudgeError(check.cause, detail)
        return None
