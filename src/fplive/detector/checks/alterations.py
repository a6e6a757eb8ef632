"""Checks for damage to an image, each learnt from training prints that were damaged that way."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from fplive.arrays import Floats, Grey
from fplive.detector.checks.base import Check, Examples
from fplive.detector.features import TEXTURE, Features
from fplive.detector.statistics import standardising_factors
from fplive.ridges.imaging import blurred, compressed, warped

if TYPE_CHECKING:  # scoring does not wait for it to load
    from numpy.random import Generator

RIDGE_PENALTY = 0.1  # for features of variance 1
ALTERED_WEIGHT = 1 / 3
MIN_LIMIT = 0.6


@dataclass(frozen=True)
class Alteration(Check):
    """Measures about 0 for a print as captured, and 1 for an altered one."""

    slack = 0.05

    weights: Floats
    bias: float

    @staticmethod
    @abstractmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey: ...

    def measure(self, features: Features) -> float:
        return float(features[TEXTURE][0] @ self.weights + self.bias)

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        from sklearn.linear_model import Ridge

        captured, altered = examples.captured()[0], examples.altered(cls.name)
        if not len(altered):  # the change left no finger to find, so the mask refuses such prints
            return cls(np.zeros(captured.shape[1]), 0)
        factors = standardising_factors(captured)
        targets = np.repeat([0, 1], [len(captured), len(altered)])
        weights = np.where(
            targets, ALTERED_WEIGHT / len(altered), (1 - ALTERED_WEIGHT) / len(captured)
        )
        rows = np.vstack([captured, altered]) * factors
        fitted = Ridge(RIDGE_PENALTY).fit(rows, targets, weights)
        return cls((fitted.coef_ * factors).astype(np.float32), float(fitted.intercept_))

    def limited(self, held_out: Floats, groups: int) -> Self:
        limited = super().limited(held_out, groups)
        return replace(limited, high=max(limited.high or 0, MIN_LIMIT))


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
        return blurred(image, scale * rng.uniform(0.8, 1.2))


class Compressed(Alteration):
    name = "compressed"
    too_high = "it looks heavily compressed, or is from another sensor"

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return compressed(image, int(rng.integers(10, 35)))


class Shrunk(Alteration):
    name = "shrunk"
    too_high = "it looks scaled down, or is from another sensor"
    slack = 0.15  # fine ridges look a little like it

    @staticmethod
    def alter(image: Grey, scale: float, rng: "Generator") -> Grey:
        return warped(image, scale=rng.uniform(0.65, 0.75))
