"""Our prints as other kinds of sensor might give them. They are no substitute for real ones."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Grey
from fplive.ridges.imaging import blurred, to_grey, toned, warped

Sensor = Callable[[Grey, Generator], Grey]


def fine(image: Grey, rng: Generator) -> Grey:
    enlarged = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return to_grey(enlarged + rng.normal(0, 2, enlarged.shape))


def white(image: Grey, rng: Generator) -> Grey:
    """The glass is evened out, and clips to white."""
    glass = blurred(cv2.dilate(image, np.ones((25, 25), np.uint8)).astype(np.float32), 15)
    return to_grey(290 * (image / (glass + 1)) - 20)


def grainy(image: Grey, rng: Generator) -> Grey:
    return to_grey(40 + toned(image, 1.6).astype(float) + rng.normal(0, 4, image.shape))


SENSORS: dict[str, Sensor] = {
    "Biometrika": lambda image, _: image,
    "1000 dpi": fine,
    "white glass": white,
    "other greys, noisy": grainy,
    "small frame": lambda image, _: image[100:292, 76:236],
    "inverted": lambda image, _: 255 - image,
}
UNITS: dict[str, Sensor] = {
    "softer": lambda image, _: to_grey(blurred(image.astype(np.float32), 0.7)),
    "noisier": lambda image, rng: to_grey(image + rng.normal(0, 5, image.shape)),
    "another tone curve": lambda image, _: to_grey(30.0 + toned(image, 1.4)),
    "5% larger": lambda image, _: warped(image, scale=1.05, method=cv2.INTER_LINEAR),
    "all four, milder": lambda image, rng: to_grey(
        toned(blurred(warped(image, scale=1.04), 0.6), 0.8) + rng.normal(0, 2, image.shape)
    ),
}
