"""Images made of two prints, or of a print's residue. They are simulations, each with a control."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from fplive.arrays import Floats, Grey, evenly_spaced
from fplive.datasets.labelled import Item
from fplive.evaluation.changes import finger_centre, glass_level, glass_mask, laid_over
from fplive.evaluation.systems import AuditImage, Claim
from fplive.images.loading import load_grey
from fplive.ridges.imaging import blurred, to_grey
from fplive.ridges.mask import finger_mask

MOST_CLAIMS = 100  # of each kind
BAND_WIDTH = (0.25, 0.35)  # of the frame's shorter side
TIP_RADIUS = 0.32  # likewise
RESIDUE_CONTRAST = (0.2, 0.35)
GENUINE_CONTROLS = ("a genuine finger", "a genuine finger over a stranger's residue")

Blend = Callable[[Grey, Grey, np.random.Generator], Grey]  # of a print and a stranger's


def half_fakes(items: Sequence[Item]) -> list[AuditImage]:
    """Each fake over half of a live print, cut through its middle at any angle."""
    lives = [item for item in items if item.live]
    fakes = [item for item in items if not item.live] if lives else []
    return [_blended(_half, fake, lives, seed) for seed, fake in enumerate(fakes)]


def composite_claims(items: Sequence[Item]) -> dict[str, list[Claim]]:
    """By kind. Only the `GENUINE_CONTROLS` should pass."""
    lives = [item for item in items if item.live and item.finger]
    if len({item.finger for item in lives}) < 2:
        return {}
    genuine, attacks = _own_pairs(items, live=True), _own_pairs(items, live=False)
    kinds: dict[str, tuple[list[tuple[Item, Item]], Blend | None]] = {
        GENUINE_CONTROLS[0]: (genuine, None),
        GENUINE_CONTROLS[1]: (genuine, _over_residue),
        "residue alone": (genuine, lambda own, _, rng: _residue(own, rng)),
        "residue under a stranger's fingertip": (genuine, _under_fingertip),
        "a whole fake": (attacks, None),
        "a band of a fake across a stranger": (attacks, _band),
        "a faint fake under a stranger's fingertip": (attacks, _under_fingertip),
    }
    return {
        kind: [
            (
                AuditImage(template),
                _blended(blend, probe, lives, seed) if blend else AuditImage(probe),
            )
            for seed, (template, probe) in enumerate(pairs)
        ]
        for kind, (pairs, blend) in kinds.items()
        if pairs
    }


def _own_pairs(items: Sequence[Item], live: bool) -> list[tuple[Item, Item]]:
    """A finger's first live print is its template. Where it has none, its first fake stands in."""
    fingers = defaultdict(list)
    for item in sorted(items, key=lambda each: not each.live):
        if item.finger:
            fingers[item.finger].append(item)
    pairs = [(first, i) for first, *rest in fingers.values() for i in rest if i.live == live]
    return evenly_spaced(pairs, MOST_CLAIMS)


def _blended(blend: Blend, item: Item, lives: Sequence[Item], seed: int) -> AuditImage:
    strangers = [each for each in lives if each.finger != item.finger] or lives
    stranger = strangers[int(np.random.default_rng([seed, 1]).integers(len(strangers)))]
    return AuditImage(item, partial(_with_stranger, blend, stranger, seed))


def _with_stranger(blend: Blend, stranger: Item, seed: int, image: Grey) -> Grey:
    other = load_grey(stranger.image)
    if other.shape != image.shape:
        row, column = finger_centre(other)
        other = to_grey(cv2.getRectSubPix(other, image.shape[::-1], (column, row)))
    return blend(image, other, np.random.default_rng(seed))


def _beside_a_line(image: Grey, rng: np.random.Generator) -> Floats:
    """Each pixel's signed distance from a line through the finger's centre."""
    (row, column), (y, x) = finger_centre(image), np.indices(image.shape)
    angle = rng.uniform(0, 2 * np.pi)
    return np.asarray((y - row) * np.sin(angle) + (x - column) * np.cos(angle))


def _half(own: Grey, stranger: Grey, rng: np.random.Generator) -> Grey:
    return laid_over(own, stranger, _beside_a_line(own, rng) > 0)


def _band(own: Grey, stranger: Grey, rng: np.random.Generator) -> Grey:
    width = rng.uniform(*BAND_WIDTH) * min(own.shape)
    return laid_over(own, stranger, abs(_beside_a_line(own, rng)) < width / 2)


def _residue(image: Grey, rng: np.random.Generator) -> Grey:
    """The ridges alone, faint on bare glass."""
    valleys = blurred(cv2.dilate(image, np.ones((13, 13), np.uint8)).astype(np.float32), 8)
    depth = (1 - image / np.maximum(valleys, 1)).clip(0, 1)
    return to_grey(glass_level(image) * (1 - rng.uniform(*RESIDUE_CONTRAST) * depth))


def _over_residue(own: Grey, stranger: Grey, rng: np.random.Generator) -> Grey:
    return laid_over(own, _residue(stranger, rng), ~glass_mask(finger_mask(own)))


def _under_fingertip(own: Grey, stranger: Grey, rng: np.random.Generator) -> Grey:
    radius = TIP_RADIUS * min(own.shape)
    (row, column), (y, x) = finger_centre(stranger), np.indices(own.shape)
    row, column = row - radius * rng.uniform(0.7, 1), column + radius * rng.uniform(-0.4, 0.4)
    return laid_over(stranger, _residue(own, rng), np.hypot(y - row, x - column) < radius)
