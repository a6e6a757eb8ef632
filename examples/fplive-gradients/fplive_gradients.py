"""A histogram of how steeply the grey changes on the finger."""

from dataclasses import dataclass

import cv2
import numpy as np

from fplive import CannotJudgeError, Cause, Descriptor, Region

OPERATORS = {"sobel": 3, "scharr": cv2.FILTER_SCHARR}


@dataclass(frozen=True)
class Gradients(Descriptor):
    name = "gradients"

    bins: int = 32
    sigma: float = 0.5
    operator: str = "sobel"

    def __post_init__(self) -> None:
        self.require(2 <= self.bins <= 256, "bins is from 2 to 256")
        self.require(0 < self.sigma <= 2, "sigma is above 0, and at most 2")
        self.require(self.operator in OPERATORS, "operator is sobel or scharr")

    @property
    def length(self) -> int:
        return self.bins

    def describe(self, region: Region) -> np.ndarray:
        if not region.mask.any():
            raise CannotJudgeError(Cause.NO_FINGER, "the mask is empty")
        smooth = cv2.GaussianBlur(region.image.astype(float), (0, 0), self.sigma)
        size = OPERATORS[self.operator]
        slopes = np.hypot(*(cv2.Sobel(smooth, -1, x, 1 - x, ksize=size) for x in (0, 1)))
        counts, _ = np.histogram(np.log2(1 + slopes[region.mask]), self.bins, (0, 13))
        return counts[None] / counts.sum()
