"""Poor captures, simulated from good ones at 500 dpi. Each draws its own severity."""

from collections.abc import Callable
from functools import wraps

import cv2
import numpy as np
from numpy.random import Generator

from fplive.arrays import Floats, Grey
from fplive.ridges.imaging import blurred, to_grey
from fplive.ridges.mask import finger_mask


def dry(image: Grey, rng: Generator) -> Grey:
    """Thin, pale ridges that touch the glass in dots."""
    glass, ink = _parted(image)
    thin = (ink + cv2.erode(ink, _disc(3))) / 2
    touching = (rng.uniform(0.35, 0.7) + 0.6 * _noise(image, 1.5, rng)).clip(0, 1)
    return to_grey(glass * (1 - thin * touching * rng.uniform(0.6, 0.9)))


def light(image: Grey, rng: Generator) -> Grey:
    """Thin, pale ridges that are not yet broken."""
    glass, ink = _parted(image)
    return to_grey(glass * (1 - cv2.erode(ink, np.ones((3, 3))) * rng.uniform(0.5, 0.8)))


def wet(image: Grey, rng: Generator) -> Grey:
    """Thick ridges, and pools that fill the valleys."""
    glass, ink = _parted(image)
    thick, full = cv2.dilate(ink, _disc(3)), blurred(cv2.dilate(ink, _disc(11)), 2)
    pools = (rng.uniform(0.5, 0.9) + 0.4 * _noise(image, 8, rng)).clip(0, 1)
    return to_grey(glass * (1 - thick - pools * (full - thick)) + _noise(image, 0.6, rng))


def sweaty(image: Grey, rng: Generator) -> Grey:
    """A light touch, whose pale ridges lie between dark drops that bridge them."""
    glass, ink = _parted(image)
    ridges = ink / (blurred(cv2.dilate(ink, _disc(11)), 4) + 0.1)
    damp = _noise(image, 2.5, rng) + 0.6 * _noise(image, 20, rng) + 1.2 * ridges
    drops = (4 * (damp - rng.uniform(1.1, 1.8))).clip(0, 1) * _touching(image)
    pale = cv2.erode(ink, _disc(3)) * rng.uniform(0.3, 0.6)
    return to_grey(glass * (1 - np.maximum(pale, 0.8 * drops)) + 2 * _noise(image, 0.6, rng))


def uneven(image: Grey, rng: Generator) -> Grey:
    """Pressed hard on one side, and hardly touching on the other."""
    rows, columns = np.indices(image.shape)
    row, column = np.argwhere(finger_mask(image)).mean(axis=0)
    angle = rng.uniform(0, 2 * np.pi)
    across = (columns - column) * np.cos(angle) + (rows - row) * np.sin(angle)
    pressure = (0.5 + across / 80 + 0.3 * _noise(image, 20, rng)).clip(0, 1)
    glass, _ = _parted(image)
    faint = glass + 0.6 * (dry(image, rng) - glass)
    return to_grey(pressure * wet(image, rng) + (1 - pressure) * faint + _noise(image, 0.6, rng))


def smeared(image: Grey, rng: Generator) -> Grey:
    """The finger slides by one or two ridges, in any direction."""
    reach = rng.uniform(4.5, 9) * np.exp(1j * rng.uniform(0, np.pi))
    path = np.zeros((21, 21), np.float32)
    steps = reach * np.linspace(-1, 1, 99)
    np.add.at(path, (10 + steps.imag.round().astype(int), 10 + steps.real.round().astype(int)), 1)
    return to_grey(cv2.filter2D(image, cv2.CV_32F, path / path.sum()) + _noise(image, 0.6, rng))


def tip(image: Grey, rng: Generator) -> Grey:
    """A contact 3 to 7 mm across."""
    glass, ink = _parted(image)
    return to_grey(glass * (1 - ink * _contact(image, rng.uniform(30, 70))))


def residue(image: Grey, rng: Generator) -> Grey:
    """What the finger leaves behind, with no finger on it."""
    glass, ink = _parted(image)
    return to_grey(glass * (1 - rng.uniform(0.15, 0.3) * ink))


def dirty(image: Grey, rng: Generator) -> Grey:
    """Two earlier touches and specks, under and around the finger."""
    _, ink = _parted(image)
    height, width = image.shape
    light = 1 - 0.4 * (_noise(image, 2, rng) - 1.6).clip(0, 1)
    for side in (-1, 1):
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(30, 150), 1)
        matrix[:, 2] += side * rng.uniform(50, 100, 2)
        light *= 1 - rng.uniform(0.2, 0.4) * cv2.warpAffine(ink, matrix, (width, height))
    return to_grey(image * light)


def grainy(change: Callable[[Grey, Generator], Grey]) -> Callable[[Grey, Generator], Grey]:
    """With a sensor's noise on top, so that what the change made faint cannot just be raised."""

    @wraps(change)
    def changed(image: Grey, rng: Generator) -> Grey:
        return to_grey(change(image, rng) + 3 * _noise(image, 0.8, rng))

    return changed


def _parted(image: Grey) -> tuple[Floats, Floats]:
    """The bare glass, and the share of its light that the finger takes."""
    bright = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((91, 91), np.uint8))
    glass = blurred(bright.astype(np.float32), 8) + 1
    return glass, (1 - image / glass).clip(0, 1)


def _contact(image: Grey, radius: float) -> Floats:
    row, column = np.argwhere(finger_mask(image)).mean(axis=0)
    rows, columns = np.indices(image.shape)
    return ((radius - np.hypot(rows - row, columns - column)) / 8 + 0.5).clip(0, 1)


def _touching(image: Grey) -> Floats:
    return blurred(finger_mask(image).astype(np.float32), 4)


def _noise(image: Grey, sigma: float, rng: Generator) -> Floats:
    field = blurred(rng.standard_normal(image.shape, np.float32), sigma)
    return field / field.std()


def _disc(width: int) -> Grey:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
