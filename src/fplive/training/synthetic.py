"""Drawn prints for the demo, the tests and the build's checks. They prove the plumbing only.

`python -m fplive.training.synthetic FOLDER` writes a small dataset, and lists to score.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from fplive.arrays import Array, Grey

FRAME, LARGE_FRAME = (224, 192), (340, 300)
MINUTIAE = 8
GLASS, RIDGE_DEPTH = 200, 130  # grey levels


def synthetic_print(finger: int, capture: int, live: bool, frame: tuple[int, int] = FRAME) -> Grey:
    """A whorl with minutiae. Live ones have pores, and fakes have ragged ridges."""
    skin, press = np.random.default_rng(finger), np.random.default_rng([finger, capture, live])
    rows, columns = np.indices(frame, np.float32)
    y, x = rows - frame[0] / 2 - press.uniform(-6, 6), columns - frame[1] / 2 - press.uniform(-6, 6)
    radius = np.hypot(
        x - skin.uniform(-25, 25), skin.uniform(0.75, 0.95) * (y - skin.uniform(-40, 40))
    )
    phase = 2 * np.pi * radius / skin.uniform(7, 9) + 0.9 * _field(skin, frame, 7)
    for index, (v, u) in enumerate(skin.uniform(-0.3, 0.3, (MINUTIAE, 2)) * frame):
        phase += (-1) ** index * np.arctan2(y - v, x - u)
    relief = np.cos(phase) + press.uniform(-0.1, 0.4) + 0.15 * _field(press, frame, 3)
    if live:
        relief -= 9 * _blur(press.random(frame) < press.uniform(0.012, 0.02), 0.9) * (relief > 0)
    else:
        relief += press.uniform(0.4, 0.55) * _field(press, frame, 0.8)
    reach = np.hypot(y / frame[0], x / frame[1]) / press.uniform(0.4, 0.46)
    ink = (0.5 + 0.5 * np.tanh(2 * relief)) * np.clip(12 * (1 - reach), 0, 1)
    pixels = (
        GLASS
        - RIDGE_DEPTH * press.uniform(0.7, 1.1) * _blur(ink, 0.6)
        + press.normal(0, 1.5, frame)
    )
    return np.asarray(np.rint(pixels).clip(0, 255), np.uint8)


def write_dataset(
    folder: Path, fingers: range, captures: int = 3, frame: tuple[int, int] = FRAME
) -> list[Path]:
    """Writes `Live` and `Fake` folders of `<finger>_<capture>.png`."""
    paths = []
    for label in ("Live", "Fake"):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for finger in fingers:
            for capture in range(1, captures + 1):
                paths.append(folder / label / f"{finger}_{capture}.png")
                image = synthetic_print(finger, capture, label == "Live", frame)
                Image.fromarray(image).save(paths[-1])
    return paths


def _blur(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), sigma)


def _field(rng: Generator, frame: tuple[int, int], sigma: float) -> Array:
    noise = _blur(rng.standard_normal(frame), sigma)
    return np.asarray(noise / noise.std())


def main(folder: Path) -> None:
    write_dataset(folder / "train", range(1, 25), captures=2)
    write_dataset(folder / "new", range(25, 28), captures=2)
    Image.new("L", FRAME, GLASS).save(folder / "blank.png")
    live, fake = (synthetic_print(28, 1, each, LARGE_FRAME) for each in (True, False))
    live[:, LARGE_FRAME[1] // 2 :] = fake[:, LARGE_FRAME[1] // 2 :]
    Image.fromarray(live).save(folder / "half-fake.png")
    new = [f"new/{label}/{finger}_1" for label in ("Live", "Fake") for finger in range(25, 28)]
    lists = {
        "list": [*new, "blank"],
        # The same finger again, another finger, and a fake of the same finger.
        "templates": ["new/Live/25_1"] * 3,
        "probes": ["new/Live/25_2", "new/Live/26_1", "new/Fake/25_2"],
    }
    for name, stems in lists.items():
        (folder / f"{name}.txt").write_text("".join(f"{s}.png\n" for s in stems), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
