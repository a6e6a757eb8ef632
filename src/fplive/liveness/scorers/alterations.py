"""Checks for damage to an image, each learnt from training prints that were damaged that way."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from fplive.arrays import Floats, Grey
from fplive.liveness.features import TEXTURE, Features
from fplive.liveness.parameters import (
    ALTERATION_PENALTY,
    ALTERED_BLUR,
    ALTERED_JPEG_QUALITY,
    ALTERED_SCALE,
    ALTERED_WEIGHT,
    MIN_ALTERATION_LIMIT,
)
from fplive.liveness.parts import learnt
from fplive.liveness.scorers.base import Scorer
from fplive.liveness.scorers.examples import Examples, HeldOut
from fplive.liveness.scorers.guard import Check
from fplive.liveness.statistics import ridge_regression
from fplive.ridges.imaging import blurred, compressed, warped

if TYPE_CHECKING:  # scoring does not wait for it to load
    from numpy.random import Generator


@dataclass(frozen=True, kw_only=True)
class Alteration(Check):
    """Measures about 0 for a print as captured, and 1 for an altered one."""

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
