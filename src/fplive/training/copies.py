"""Changed copies of real prints, for the heads and the guard to learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Grey
from fplive.detector.checks import CHECKS
from fplive.detector.checks.alterations import Alteration
from fplive.detector.stages import CorrectUnit, Print
from fplive.ridges.imaging import compressed, to_grey, warped
from fplive.training.materials import MATERIALS, Original


class Purpose(Enum):
    CAPTURE = auto()  # another capture of the same finger, with the same label
    FAKE = auto()  # a simulated fake
    ALTERATION = auto()  # damage, for the check of the same name
    UNIT = auto()  # as another unit of the scanner might give it, for `adapt`


@dataclass(frozen=True)
class Copy:
    make: Callable[[Original, Generator], Grey]
    purpose: Purpose
    made_of: tuple[bool, ...] = (True, False)  # live prints, fakes or both


def turned(original: Original, rng: Generator) -> Grey:
    return warped(original.image, degrees=rng.uniform(5, 85))


def resaved(original: Original, rng: Generator) -> Grey:
    return compressed(original.image, quality=int(rng.integers(85, 96)))


def touched(original: Original, rng: Generator) -> Grey:
    """As if only a fifth to a half of the finger had touched."""
    points = np.argwhere(original.finger.mask) + original.finger.corner
    row, column = np.rint(points.mean(axis=0) + rng.normal(0, 0.35, 2) * points.std(axis=0))
    radius = np.sqrt(len(points) * rng.uniform(0.2, 0.5) / np.pi) + 8 * original.scale
    contact = np.zeros(original.image.shape, np.float32)
    cv2.circle(contact, (int(column), int(row)), int(radius), (1,), cv2.FILLED)
    glass = float(np.percentile(original.image, 90))
    return to_grey(glass + original.blur(contact, 3) * (original.pixels - glass))


def finer(original: Original, rng: Generator) -> Grey:
    """Fine ridges look live, so a slightly shrunken fake could otherwise pass."""
    return warped(original.image, scale=rng.uniform(0.7, 0.9))


def other_unit(original: Original, rng: Generator) -> Grey:
    """Softer, noisier or a little out of scale, and then more or less corrected for that."""
    pixels, softness = original.pixels, rng.uniform(0, 1)
    if rng.random() < 0.4:
        pixels = warped(pixels, scale=rng.uniform(0.94, 1.06), method=cv2.INTER_LINEAR)
    if softness > 0.25:
        pixels = original.blur(pixels, softness)
    image = to_grey(pixels + 4 * rng.random() ** 2 * rng.standard_normal(pixels.shape, np.float32))
    fine = rng.uniform(0, 1.2) * softness + rng.normal(0, 0.15)
    correction = CorrectUnit(1, fine, rng.normal(0.05, 0.15), rng.normal(0, 8), original.scale)
    return correction.apply(Print(image))[0].image


def _altered(check: type[Alteration], original: Original, rng: Generator) -> Grey:
    return check.alter(original.image, original.scale, rng)


PLAIN, TURNED, TOUCHED, CAST, FINER = "plain", "turned", "touched", "cast", "finer"
OTHER_UNIT = "other unit"
VARIED = ("resaved", TOUCHED, "touched again")
COPIES = {
    **{make.__name__: Copy(make, Purpose.CAPTURE) for make in (turned, resaved, touched)},
    "touched again": Copy(touched, Purpose.CAPTURE),  # the parts of a finger differ the most
    **{name: Copy(make, Purpose.FAKE, made_of=(True,)) for name, make in MATERIALS.items()},
    FINER: Copy(finer, Purpose.FAKE, made_of=(False,)),
    OTHER_UNIT: Copy(other_unit, Purpose.UNIT, made_of=(True,)),
    **{
        check.name: Copy(partial(_altered, check), Purpose.ALTERATION)
        for check in CHECKS
        if issubclass(check, Alteration)
    },
}
CAPTURES = (PLAIN, TURNED, *VARIED)
