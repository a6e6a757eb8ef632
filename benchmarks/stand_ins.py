"""Our prints as other units of their scanner might give them: no substitute for real ones."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Grey
from fplive.ridges.imaging import blurred, to_grey, toned, warped

Sensor = Callable[[Grey, Generator], Grey]


UNITS: dict[str, Sensor] = {
    "softer": lambda image, _: to_grey(blurred(image.astype(np.float32), 0.7)),
    "noisier": lambda image, rng: to_grey(image + rng.normal(0, 5, image.shape)),
    "another tone curve": lambda image, _: to_grey(30.0 + toned(image, 1.4)),
    "5% larger": lambda image, _: warped(image, scale=1.05, method=cv2.INTER_LINEAR),
    "all four, milder": lambda image, rng: to_grey(
        toned(blurred(warped(image, scale=1.04), 0.6), 0.8) + rng.normal(0, 2, image.shape)
    ),
}
