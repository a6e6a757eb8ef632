"""The audit's changes to an image, and its images without a finger."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from fplive.arrays import Array, Grey, Mask
from fplive.ridges.imaging import blurred, compressed, to_grey, toned, warped
from fplive.ridges.mask import finger_mask

Change = Callable[[Grey], Grey]
GLASS_MARGIN = 16  # pixels from the mask, which stops short of the finger's rim
SMALL_CONTACT = (0.24, 0.29)  # an ellipse's half axes, of the frame's shorter side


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
