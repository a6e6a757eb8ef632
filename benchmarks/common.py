"""What the benchmarks share: images to work on, timing, and the table."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from fplive.arrays import Grey
from fplive.training.synthetic import synthetic_print

BIOMETRIKA_FRAME = (372, 312)


def prints_in(folder: Path | None, scratch: Path) -> list[Path]:
    """The PNGs of a Live/Fake folder or, with none, drawn ones of the same size and kind."""
    print(f"{os.cpu_count()} cores, {'real' if folder else 'synthetic'} prints")
    if folder is None:
        folder = scratch / "synthetic"
        for finger in range(60):
            path = folder / ("Live" if finger % 2 else "Fake") / f"{finger}_1.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            image = synthetic_print(finger, 1, bool(finger % 2), BIOMETRIKA_FRAME)
            Image.fromarray(image).convert("RGB").save(path)
    return sorted(folder.resolve().rglob("*.png"))


def spare(image: Grey) -> list[tuple[int, int]]:
    """The padding that centres it in 500 x 500 pixels."""
    return [(max(0, 500 - side) // 2, max(0, 501 - side) // 2) for side in image.shape]


def best_seconds(rounds: int, **jobs: Callable[[], object]) -> dict[str, float]:
    """Takes turns between the jobs, so that a busy moment hits them alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def report(
    what: str, detail: str, value: float, *, most: float = float("inf"), least: float = 0
) -> None:
    target = f"at least {least:g}" if least else f"at most {most:g}"
    verdict = "met" if least <= value <= most else "MISSED"
    judged = f"  {target}: {verdict}" if least or most < float("inf") else ""
    print(f"{what:58}{detail:26}{value:8.2f}{judged}", flush=True)
