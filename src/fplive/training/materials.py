"""Synthetic attacks: a live print as some way of copying a finger would spoil it.

Sizes are in pixels at the reference ridge period, and follow the sensor's scale.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Array, Grey
from fplive.liveness.stages import FindFingers, Print
from fplive.ridges.imaging import blurred, to_grey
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
