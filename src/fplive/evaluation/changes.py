"""The audit's images: changed prints, non-fingerprints, and composites of two prints."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey, Mask, evenly_spaced
from fplive.datasets.labelled import Item
from fplive.evaluation.systems import AuditImage, Change, Claim
from fplive.images.loading import load_grey
from fplive.ridges.imaging import blurred, compressed, to_grey, toned, warped
from fplive.ridges.mask import finger_mask

GLASS_MARGIN = 16  # pixels from the mask, which stops short of the finger's rim
SMALL_CONTACT = (0.24, 0.29)  # an ellipse's half axes, of the frame's shorter side
MOST_CLAIMS = 100  # of each kind
BAND_WIDTH = (0.25, 0.35)  # of the frame's shorter side
TIP_RADIUS = 0.32  # likewise
RESIDUE_CONTRAST = (0.2, 0.35)
GENUINE_CONTROLS = ("a genuine finger", "a genuine finger over a stranger's residue")

Blend = Callable[[Grey, Grey, np.random.Generator], Grey]  # of a print and a stranger's


def glass_mask(mask: Mask) -> Array:
    """True well clear of a finger's mask."""
    finger = mask.astype(np.uint8)
    if outlines := cv2.findContours(finger, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(finger, cv2.convexHull(np.concatenate(outlines)), (1,))
    return cv2.distanceTransform(1 - finger, cv2.DIST_L2, cv2.DIST_MASK_5) > GLASS_MARGIN


def clean_glass(image: Grey) -> Grey:
    glass = blurred(glass_mask(finger_mask(image)).astype(np.float32), 2)
    return to_grey(image + glass * (blurred(image, 4).astype(np.float32) - image))


def finger_centre(image: Grey) -> tuple[float, float]:
    """Its row and column, or those of the frame's centre."""
    finger = finger_mask(image)
    row, column = np.argwhere(finger).mean(axis=0) if finger.any() else np.divide(image.shape, 2)
    return float(row), float(column)


def glass_level(image: Grey) -> float:
    return float(np.percentile(image, 90))


def laid_over(top: Grey, bottom: Grey | float, where: Array) -> Grey:
    """With a soft seam."""
    weight = blurred(where.astype(np.float32), 3)
    return to_grey(weight * top + (1 - weight) * bottom)


def small_contact(image: Grey) -> Grey:
    """A light touch, in the same frame."""
    (row, column), (y, x) = finger_centre(image), np.indices(image.shape)
    across, along = np.multiply(SMALL_CONTACT, min(image.shape))
    touched = np.hypot((x - column) / across, (y - row) / along) < 1
    return laid_over(image, glass_level(image), touched)


def small_sensor(side: int, image: Grey) -> Grey:
    top, left = (
        max(0, min(round(centre) - side // 2, length - side))
        for centre, length in zip(finger_centre(image), image.shape, strict=True)
    )
    return image[top : top + side, left : left + side].copy()


def noisy(image: Grey) -> Grey:
    return to_grey(image + np.random.default_rng(int(image.sum())).normal(0, 4, image.shape))


def turned(quarters: int, image: Grey) -> Grey:
    return np.rot90(image, quarters).copy()


def dimmed(image: Grey) -> Grey:
    return to_grey(image * 0.8)


def cropped(image: Grey) -> Grey:
    return image[tuple(slice(n // 4, n - n // 4) for n in image.shape)].copy()


def sharpened(image: Grey) -> Grey:
    return to_grey(1.5 * image - 0.5 * blurred(image, 1))


# No lambdas, since these go to worker processes.
TURNS: dict[str, Change] = {
    "half turn": partial(turned, 2),
    "quarter turn": partial(turned, 1),
    "30 degree turn": partial(warped, degrees=30, method=cv2.INTER_LANCZOS4),
}
HARMLESS: dict[str, Change] = {
    "clean glass": clean_glass,
    **TURNS,
    "dimmer by 20%": dimmed,
}
DAMAGING: dict[str, Change] = {
    "inverted": np.invert,
    "blurred": partial(blurred, sigma=1.5),
    "compressed": partial(compressed, quality=25),
    "scaled down": partial(warped, scale=0.7),
    "scaled up": partial(warped, scale=1.4),
}
# The guard lets most of these through, so they show what the SVM does alone.
MILD: dict[str, Change] = {
    "slightly shrunk": partial(warped, scale=0.8, method=cv2.INTER_LANCZOS4),
    "cropped": cropped,
    "small contact": small_contact,
    "cut to 160 px": partial(small_sensor, 160),
    "cut to 128 px": partial(small_sensor, 128),
    "gamma 0.5": partial(toned, gamma=0.5),
    "JPEG 90": partial(compressed, quality=90),
    "sharpened": sharpened,
    "noisy": noisy,
}


def in_greys_of(sensor: Sequence[Grey], images: Sequence[Grey]) -> list[Grey]:
    """Stretches foreign images to a sensor's grey levels, so that brightness is no clue."""
    dark, bright = np.mean([np.percentile(each, (2, 98)) for each in sensor], axis=0)

    def stretched(image: Grey) -> Grey:
        low, high = np.percentile(image, (2, 98))
        return to_grey(dark + (image - low) * (bright - dark) / max(high - low, 1))

    return [stretched(image) for image in images]


def non_fingerprints(sensor: Sequence[Grey]) -> dict[str, Grey]:
    """Images with no finger, in the sensor's frame and greys."""
    frame = sensor[0].shape
    dark, bright = np.percentile(sensor[0], (2, 98))
    rng = np.random.default_rng(0)
    y, x = np.indices(frame)
    page = np.ones(frame, np.uint8)
    for line in range(20, frame[0], 18):
        cv2.putText(page, "ridges and valleys " * 6, (3, line), cv2.FONT_HERSHEY_PLAIN, 1.0, (0,))
    clouds = blurred(rng.standard_normal(frame), 2.5)
    patterns = {
        "blank": np.ones(frame),
        "noise": rng.random(frame),
        "clouds": 0.5 + clouds / (4 * clouds.std()),
        "chequers": (y // 4 + x // 4) % 2,
        "stripes": 0.5 + np.sin(0.6 * x + 0.4 * y) / 2,
        "rings": 0.5 + np.sin(0.7 * np.hypot(y - frame[0] / 2, x - frame[1] / 2)) / 2,
        "text": page,
    }
    images = {name: to_grey(dark + (bright - dark) * pattern) for name, pattern in patterns.items()}
    alike = [image for image in sensor if image.shape == frame]
    if len(alike) >= 20:  # with fewer, the fingers still show through
        images["empty glass"] = to_grey(np.percentile(alike, 95, axis=0))
    return images


def half_fakes(items: Sequence[Item]) -> list[AuditImage]:
    """Each fake over half of a live print, cut through its middle at any angle."""
    lives = [item for item in items if item.live]
    fakes = [item for item in items if not item.live] if lives else []
    return [_blended(_half, fake, lives, seed) for seed, fake in enumerate(fakes)]


def composite_claims(items: Sequence[Item]) -> dict[str, list[Claim]]:
    """Simulated attacks and their controls, by kind. Only the `GENUINE_CONTROLS` should pass."""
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
