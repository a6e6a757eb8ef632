"""What the matcher's benchmarks share: pairs of prints, changed copies, and error rates."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import poor_captures
from numpy.random import Generator

from fplive.arrays import Grey
from fplive.errors import CannotJudgeError
from fplive.images.loading import load_grey
from fplive.matching.comparison import compare_each
from fplive.matching.pattern import Pattern, read_pattern
from fplive.ridges.mask import find_finger

MOST_IMPOSTORS = 3000
SMALL_FRAME = np.array([170, 140])
RATES = ("EER", "FNMR at 0.1% FMR", "FNMR at 50", "FMR at 50")

Change = Callable[[Grey, Generator], Grey]


class Trial(NamedTuple):
    """A row a pair. A refused print scores 0."""

    genuine: np.ndarray
    scores: np.ndarray


def as_taken(image: Grey, rng: Generator) -> Grey:
    return image


def small(image: Grey, rng: Generator) -> Grey:
    """A window of 7 by 9 mm, somewhere near the middle of the finger."""
    return _window(image, SMALL_FRAME, rng.normal(0, 18, 2))


def square(image: Grey, rng: Generator) -> Grey:
    """As a small capacitive sensor gives it: 192 pixels each way, in 16 greys."""
    return (_window(image, np.array([192, 192]), 0) >> 4) * 17


def strip(image: Grey, rng: Generator) -> Grey:
    """96 by 300 pixels."""
    return _window(image, np.array([300, 96]), 0)


def _window(image: Grey, frame: np.ndarray, off_centre: np.ndarray | float) -> Grey:
    finger = find_finger(image)
    centre = np.argwhere(finger.mask).mean(axis=0) + finger.corner + off_centre
    top, left = np.maximum(centre - frame / 2, 0).astype(int)
    return image[top : top + frame[0], left : left + frame[1]]


def noisy(image: Grey, rng: Generator) -> Grey:
    """Uneven contrast, blotches, and grain of about the ridges' own size."""

    def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(values.astype(np.float32), (0, 0), sigma)

    def noise(sigma: float) -> np.ndarray:
        field = blurred(rng.standard_normal(image.shape), sigma)
        return field / field.std()

    level = blurred(image, 6)
    ridges = image - level
    contrast = np.sqrt(blurred(ridges**2, 10))
    ridges *= (0.75 + 0.35 * noise(14)).clip(0.1, 1.2)
    ridges += (0.6 * contrast + 2) * noise(1.6) + 0.4 * contrast * noise(4)
    return (50 + 0.6 * (level + ridges)).clip(0, 255).astype(np.uint8)


POOR = [
    *map(poor_captures.grainy, (poor_captures.wet, poor_captures.dry, poor_captures.uneven)),
    poor_captures.sweaty,
]


def poor(image: Grey, rng: Generator) -> Grey:
    """Any of the poor captures."""
    return POOR[rng.integers(len(POOR))](image, rng)


def enlarged(dpi: int) -> Change:
    return lambda image, _: cv2.resize(image, None, None, dpi / 500, dpi / 500, cv2.INTER_CUBIC)


def turned(image: Grey, rng: Generator) -> Grey:
    """By any angle, in a frame that holds all of it."""
    height, width = image.shape
    side = int(np.hypot(height, width))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    glass = np.median(image[:, [0, -1]])
    return cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_CUBIC, borderValue=glass)


def pairs_of(
    paths: list[Path], most: int = MOST_IMPOSTORS
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Every pair of one finger, and a fixed sample of the others."""
    fingers = [path.stem.rpartition("_")[0] for path in paths]
    pairs = list(combinations(range(len(paths)), 2))
    genuine = [(i, j) for i, j in pairs if fingers[i] == fingers[j]]
    others = [(i, j) for i, j in pairs if fingers[i] != fingers[j]]
    chosen = np.random.default_rng(0).permutation(len(others))[:most]
    return genuine, [others[index] for index in chosen]


def run_trial(paths: list[Path], to_template: Change, to_probe: Change) -> Trial:
    made = {
        change: [template_of(path, change, seed) for seed, path in enumerate(paths)]
        for change in {to_template, to_probe}
    }
    genuine, impostors = pairs_of(paths)
    sides = [(made[to_template][i], made[to_probe][j]) for i, j in genuine + impostors]
    compared = compare_each(filter(all, sides))
    matches = [next(compared) if all(pair) else None for pair in sides]
    return Trial(
        genuine=np.arange(len(matches)) < len(genuine),
        scores=np.array([match.score if match else 0 for match in matches]),
    )


def template_of(path: Path, change: Change, seed: int) -> Pattern | None:
    try:
        return read_pattern(change(load_grey(path), np.random.default_rng(seed)))
    except CannotJudgeError:
        return None


def error_rates(scores: np.ndarray, genuine: np.ndarray, decisive: float) -> np.ndarray:
    """`RATES`, in percent. A score at a threshold is accepted."""
    own, others = np.sort(scores[genuine]), np.sort(scores[~genuine])
    thresholds = np.append(np.unique(scores), np.inf)
    fnmr = np.searchsorted(own, thresholds) / len(own)
    fmr = 1 - np.searchsorted(others, thresholds) / len(others)
    crossing = np.abs(fnmr - fmr).argmin()
    eer, strict = (fnmr[crossing] + fmr[crossing]) / 2, fnmr[fmr <= 0.001 + 1e-9].min()
    return 100 * np.array([eer, strict, np.mean(own < decisive), np.mean(others >= decisive)])


def print_rates(title: str, by_set: dict[str, np.ndarray]) -> None:
    print(f"\n{title:46}" + "".join(f"{name:>18}" for name in RATES))
    for name, rates in {**by_set, "mean": np.mean(list(by_set.values()), axis=0)}.items():
        print(f"{name:46}" + "".join(f"{rate:18.2f}" for rate in rates), flush=True)
