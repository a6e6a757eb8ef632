"""Cuts a finger's picture into the windows that a user's network takes."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.descriptors.networks.picture import Picture

# A free side is the finger's own, made one that any usual network can halve five times.
STEP, LEAST, MOST = 32, 96, 512  # pixels
MOST_WINDOWS = 64
MOST_PIXELS = 4 * MOST**2  # in all the windows of one finger

Size = tuple[int | None, int | None]  # the height and the width; None is free


@dataclass(frozen=True)
class Window:
    pixels: Floats
    mask: Mask
    corner: tuple[int, int]  # in the padded picture


def windows_of(picture: Picture, size: Size, glass: float) -> list[Window]:
    """The fewest that cover it, but for those that are mostly glass. No pixel is resampled."""
    shape = picture.mask.shape
    height, width = sides = [
        wanted or int(np.clip(have + -have % STEP, LEAST, MOST))
        for wanted, have in zip(size, shape, strict=True)
    ]
    spare = [(each // 2, each - each // 2) for each in np.subtract(sides, shape).clip(0)]
    pixels, mask = np.pad(picture.pixels, spare, constant_values=glass), np.pad(picture.mask, spare)
    windows = []
    for top, left in product(*map(_starts, mask.shape, sides)):
        box = np.s_[top : top + height, left : left + width]
        windows.append(Window(pixels[box], mask[box], (top, left)))
    windows.sort(key=lambda each: -np.count_nonzero(each.mask))
    most = int(np.clip(MOST_PIXELS // (height * width), 1, MOST_WINDOWS))
    return [each for each in windows[:most] if 2 * each.mask.sum() >= windows[0].mask.sum()]


def _starts(length: int, side: int) -> list[int]:
    return [round(each) for each in np.linspace(0, length - side, -(-length // side))]
