"""Changed copies of real prints, for the heads and the guard to learn from."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Array, Grey

PORE = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1], np.float32)  # passes noise, but hardly any ridge


def to_grey(pixels: Array) -> Grey:
    return np.asarray(np.rint(pixels).clip(0, 255), np.uint8)


def warped(
    image: Grey, degrees: float = 0, scale: float = 1, method: int = cv2.INTER_CUBIC
) -> Grey:
    """Turned and scaled about its centre, within the same frame."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    return cv2.warpAffine(
        image, matrix, (width, height), flags=method, borderMode=cv2.BORDER_REFLECT
    )


def blurred(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def compressed(image: Grey, quality: int) -> Grey:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


def cast(image: Grey, rng: Generator) -> Grey:
    """A live print as a mould would copy it: the ridges kept, the pores filled, the edges soft.

    The sensor's noise is put back, or its absence would be all that the SVM learns.
    """
    pixels = image.astype(np.float32)
    smooth = blurred(cv2.morphologyEx(blurred(pixels, 0.6), cv2.MORPH_OPEN, PORE), 0.6)
    grain = blurred(rng.standard_normal(image.shape, np.float32), 0.45)
    strength = _noise_level(pixels) / _noise_level(grain) * np.sqrt(smooth / (smooth.mean() + 1))
    return to_grey(smooth + strength * grain)


def _noise_level(pixels: Array) -> float:
    finest = cv2.sepFilter2D(pixels, -1, FOURTH_DIFFERENCE, FOURTH_DIFFERENCE)
    return float(np.median(np.abs(finest[::2, ::2])))


PLAIN, TURNED, CAST, FINER = "plain", "turned", "cast", "finer"
COPIES: dict[str, Callable[[Grey, Generator], Grey]] = {
    PLAIN: lambda image, _: image,
    TURNED: lambda image, rng: warped(image, degrees=rng.uniform(5, 85)),
    CAST: cast,
    # Of fakes only. Fine ridges look live, so a slightly shrunken fake could otherwise pass.
    FINER: lambda image, rng: warped(image, scale=rng.uniform(0.7, 0.9)),
    # One for each of the guard's alterations.
    "inverted": lambda image, _: 255 - image,
    "blurred": lambda image, rng: blurred(image, rng.uniform(0.8, 1.2)),
    "compressed": lambda image, rng: compressed(image, int(rng.integers(10, 35))),
    "shrunk": lambda image, rng: warped(image, scale=rng.uniform(0.65, 0.75)),
}
