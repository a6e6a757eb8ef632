"""Changed versions of real prints, for the scorers to learn from.

A synthetic attack is a live print as some way of copying a finger would spoil it. Sizes are in
pixels at the reference ridge period, and follow the sensor's scale.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Array, Grey
from fplive.liveness.scorers import examples
from fplive.liveness.scorers.base import Scorer
from fplive.liveness.scorers.guard import Alteration
from fplive.liveness.stages import CorrectUnit, FindFingers, Print
from fplive.ridges.imaging import blurred, compressed, to_grey, warped
from fplive.ridges.region import Region

FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1], np.float32)  # passes noise, but hardly any ridge
GRAIN = 0.45  # pixels of the sensor itself


@dataclass(frozen=True)
class Original:
    """A print to augment, and what the augmentations need to know of it."""

    image: Grey
    scale: float = 1

    @cached_property
    def pixels(self) -> Array:
        return self.image.astype(np.float32)

    @cached_property
    def finger(self) -> Region:
        return FindFingers(separate=False, scale=self.scale).apply(Print(self.image))[0].region

    @cached_property
    def envelope(self) -> tuple[Array, Array]:
        """The grey of the nearest ridge, and of the nearest valley."""
        smooth, period = self.blur(self.pixels, 0.7), self.square(4)
        return self.blur(cv2.erode(smooth, period), 3), self.blur(cv2.dilate(smooth, period), 3)

    @cached_property
    def noise(self) -> float:
        return self._noise_in(self.pixels)

    def blur(self, pixels: Array, sigma: float) -> Array:
        return blurred(pixels, sigma * self.scale)

    def square(self, reach: int) -> Array:
        return np.ones((2 * round(reach * self.scale) + 1,) * 2, np.uint8)

    def pore(self) -> Array:
        return cv2.getStructuringElement(
            cv2.MORPH_ELLIPSE, (2 * max(1, round(self.scale)) + 1,) * 2
        )

    def field(self, rng: Generator, sigma: float) -> Array:
        """Smooth random values with a deviation of 1."""
        noise = self.blur(rng.standard_normal(self.image.shape, np.float32), sigma)
        return np.asarray(noise / noise.std())

    def sensed(self, pixels: Array, rng: Generator) -> Grey:
        """Puts back the sensor's noise, or its absence would be all that a model learns."""
        grain = blurred(rng.standard_normal(self.image.shape, np.float32), GRAIN)
        lost = max(0, self.noise**2 - self._noise_in(pixels) ** 2) ** 0.5
        brightness = np.sqrt(pixels.clip(0) / (pixels.mean() + 1))
        unclipped = (pixels > self.image.min() + 0.5) & (pixels < self.image.max() - 0.5)
        return to_grey(pixels + lost / self._noise_in(grain) * brightness * unclipped * grain)

    def _noise_in(self, pixels: Array) -> float:
        finest = cv2.sepFilter2D(pixels[self.finger.box], -1, FOURTH_DIFFERENCE, FOURTH_DIFFERENCE)
        return float(np.median(np.abs(finest[::3, ::3][self.finger.mask[::3, ::3]])))


def cast(live: Original, rng: Generator) -> Grey:
    """From a mould: the ridges kept, the pores filled, the edges soft."""
    filled = cv2.morphologyEx(live.blur(live.pixels, 0.6), cv2.MORPH_OPEN, live.pore())
    return live.sensed(live.blur(filled, 0.6), rng)


def etched(live: Original, rng: Generator) -> Grey:
    """From a black and white picture of a print: flat ridges with steep edges."""
    dark, bright = live.envelope
    height = (live.blur(live.pixels, 0.7) - dark) / (bright - dark + 1)
    stepped = 0.5 + 0.5 * np.tanh(rng.uniform(4, 7) * (height - rng.uniform(0.35, 0.65)))
    return live.sensed(live.blur(dark + (bright - dark) * stepped, 0.5), rng)


def soft(live: Original, rng: Generator) -> Grey:
    """A material too thick to take fine detail."""
    return live.sensed(live.blur(live.pixels, rng.uniform(0.6, 1)), rng)


def stiff(live: Original, rng: Generator) -> Grey:
    """A material of which only the ridges' crests touch."""
    return live.sensed(live.blur(cv2.dilate(live.blur(live.pixels, 0.5), live.pore()), 0.4), rng)


def ragged(live: Original, rng: Generator) -> Grey:
    """A rough mould."""
    reach, size = rng.uniform(0.4, 0.8) * live.scale, rng.uniform(1, 2)
    y, x = (
        each + reach * live.field(rng, size) for each in np.indices(live.image.shape, np.float32)
    )
    return live.sensed(cv2.remap(live.pixels, x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT), rng)


def grainy(live: Original, rng: Generator) -> Grey:
    """A material with a coarse filler."""
    dark, bright = live.envelope
    grain = rng.uniform(0.08, 0.16) * (bright - dark) * live.field(rng, rng.uniform(0.6, 1.2))
    return live.sensed(live.pixels + grain, rng)


def faint(live: Original, rng: Generator) -> Grey:
    """A dry material, which wets the glass poorly and in patches."""
    bright, crests = live.envelope[1], live.blur(cv2.dilate(live.pixels, live.pore()), 0.5)
    contact = (rng.uniform(0.45, 0.7) + 0.15 * live.field(rng, 6)).clip(0.1, 1)
    return live.sensed(bright - contact * (bright - crests), rng)


def flooded(live: Original, rng: Generator) -> Grey:
    """A wet material, whose ridges spread into the valleys."""
    dark, bright = live.envelope
    height = ((live.blur(live.pixels, 0.6) - dark) / (bright - dark + 1)).clip(0, 1.2)
    return live.sensed(dark + (bright - dark) * height ** rng.uniform(1.8, 3), rng)


SIMULATIONS: dict[str, Callable[[Original, Generator], Grey]] = {
    each.__name__: each for each in (cast, etched, soft, stiff, ragged, grainy, faint, flooded)
}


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
