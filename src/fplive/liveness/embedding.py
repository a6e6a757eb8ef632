"""A print as 16 numbers, for LivDet's representation challenge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats
from fplive.limits import DECISION_POINT
from fplive.liveness.features import TEXTURE, Features
from fplive.liveness.parameters import EMBEDDED_AXIS_DEVIATION, SURE_LEAD
from fplive.liveness.parts import Part
from fplive.liveness.statistics import leading_axes, standardising_factors

LENGTH = 16  # float32 values: 64 bytes
SCORES = 3  # of them, those that come from the degree, the SVM and the likeness to live skin


@dataclass(frozen=True)
class Embedding(Part):
    """Three of the model's verdicts, and the texture's place along its principal axes."""

    name = "embedding"

    axes: Floats
    biases: Floats

    @classmethod
    def learn(cls, textures: Floats) -> "Embedding":
        factors = standardising_factors(textures)
        found, variances = leading_axes(textures * factors, LENGTH - SCORES)
        axes = np.zeros((LENGTH - SCORES, textures.shape[1]), np.float32)
        axes[: len(found)] = (
            found * factors * EMBEDDED_AXIS_DEVIATION / np.sqrt(variances + 1e-12)[:, None]
        )
        return cls(axes, -axes @ textures.mean(axis=0))

    def of(self, features: Features, scores: Sequence[float]) -> tuple[float, ...]:
        verdicts = np.tanh((np.resize(scores, SCORES) - DECISION_POINT) / SURE_LEAD)
        values = np.concatenate([verdicts, self.axes @ features[TEXTURE][0] + self.biases])
        return tuple(values.astype(np.float32).tolist())
