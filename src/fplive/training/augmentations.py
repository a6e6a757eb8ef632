"""Changed versions of real prints, for the scorers to learn from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Grey
from fplive.liveness.scorers import examples
from fplive.liveness.scorers.alterations import Alteration
from fplive.liveness.scorers.base import Scorer
from fplive.liveness.stages import CorrectUnit, Print
from fplive.ridges.imaging import compressed, to_grey, warped
from fplive.training.materials import SIMULATIONS, Original


class Purpose(Enum):
    CAPTURE = auto()  # another capture of the same finger, with the same label
    ATTACK = auto()  # a synthetic one
    ALTERATION = auto()  # damage, for the check of the same name
    UNIT = auto()  # as another unit of the scanner might give it, for `adapt`


@dataclass(frozen=True)
class Augmentation:
    make: Callable[[Original, Generator], Grey]
    purpose: Purpose
    made_of: tuple[bool, ...] = (True, False)  # live prints, fakes or both


def rotated(original: Original, rng: Generator) -> Grey:
    return warped(original.image, degrees=rng.uniform(5, 85))


def resaved(original: Original, rng: Generator) -> Grey:
    return compressed(original.image, quality=int(rng.integers(85, 96)))


def noisy(original: Original, rng: Generator) -> Grey:
    grain = rng.standard_normal(original.image.shape, np.float32)
    return to_grey(original.pixels + rng.uniform(1, 4) * grain)


def small_contact(original: Original, rng: Generator) -> Grey:
    """A window of 6 to 10 mm each way, somewhere on the finger."""
    points = np.argwhere(original.finger.mask) + original.finger.corner
    centre = points.mean(axis=0) + rng.normal(0, 0.35, 2) * points.std(axis=0)
    sides = rng.uniform(110, 200, 2) * original.scale
    (top, left), (height, width) = np.maximum(centre - sides / 2, 0).astype(int), sides.astype(int)
    return original.image[top : top + height, left : left + width].copy()


def shrunken(original: Original, rng: Generator) -> Grey:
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


def _altered(check: Alteration, original: Original, rng: Generator) -> Grey:
    return check.alter(original.image, original.scale, rng)


def augmentations_for(scorers: Iterable[Scorer], attacks: Iterable[str]) -> dict[str, Augmentation]:
    captures = rotated, resaved, noisy, small_contact
    return {
        **{
            n: Augmentation(make, Purpose.CAPTURE)
            for n, make in zip(examples.CAPTURES[1:], captures, strict=True)
        },
        **{n: Augmentation(SIMULATIONS[n], Purpose.ATTACK, (True,)) for n in sorted(attacks)},
        examples.SHRUNKEN_FAKE: Augmentation(shrunken, Purpose.ATTACK, (False,)),
        examples.OTHER_UNIT: Augmentation(other_unit, Purpose.UNIT, (True,)),
        **{
            each.name: Augmentation(partial(_altered, each), Purpose.ALTERATION)
            for each in scorers
            if isinstance(each, Alteration)
        },
    }
