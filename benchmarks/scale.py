"""Time and peak memory of the real command as lists and training sets grow. Linux only."""

import argparse
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import prints_in, report, spare
from PIL import Image
from runs import call, run

from fplive.images.loading import load_grey
from fplive.parallel import ordered_map
from fplive.ridges.imaging import to_grey, warped

# The shorter list of each form. It is long enough for worker processes.
LINES = {"three": 200, "four": 200, "five": 100, "match": 3000}


def scoring(form: str, paths: list[Path], scratch: Path, lines: int) -> None:
    counts = lines, 10 * lines
    short, long = (run(call(form, paths, n, scratch / f"{form}-{n}")) for n in counts)
    what = f"{form}, {10 * lines:,} lines / {lines:,}"
    detail = f"{long.seconds:.1f} / {short.seconds:.1f} s"
    report(f"{what}: time a line", detail, long.seconds / short.seconds / 10, most=1.2)
    for whose, after, before in (
        ("the parent's", long.parent_megabytes, short.parent_megabytes),
        ("a worker's", long.worker_megabytes, short.worker_megabytes),
    ):
        if before:  # one core has no workers
            report(
                f"  {whose} peak memory", f"{after:.0f} / {before:.0f} MB", after / before, most=1.2
            )
    report(
        "  the largest process, MB", "", max(long.parent_megabytes, long.worker_megabytes), most=150
    )


def write_variant(folder: Path, task: tuple[int, Path]) -> None:
    """A moved and noisy copy in a 500 x 500 frame, so that no two are equal. For timing only."""
    index, path = task
    rng = np.random.default_rng(index)
    image = warped(load_grey(path), rng.uniform(-20, 20), rng.uniform(0.95, 1.05))
    image = np.pad(image, spare(image), constant_values=np.percentile(image, 90))
    target = folder / path.parent.name / f"{path.stem.partition('_')[0]}_{index}.png"
    target.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(to_grey(image + rng.normal(0, 0.7, image.shape))).save(target, compress_level=1)


def train(paths: list[Path], scratch: Path, count: int, spec: str) -> tuple[float, float]:
    folder = scratch / f"train-{count}"
    if not folder.exists():
        list(ordered_map(partial(write_variant, folder), enumerate(islice(cycle(paths), count))))
    options = "--descriptor", spec, "--models", scratch / "models", "--force"
    cost = run(["train", folder, "--dataset", 1, *options])
    return cost.seconds, cost.parent_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prints", type=Path, help="a folder of real PNG prints, in Live and Fake")
    parser.add_argument(
        "--full", action="store_true", help="lists 50 times as long, and training: slow"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        paths = prints_in(options.prints, scratch)
        for form, lines in LINES.items():
            scoring(form, paths, scratch, 50 * lines if options.full else lines)
        if options.full:
            seconds, peak = train(paths, scratch, 2000, "steered")
            report("training on 2,000: seconds", f"{peak:.0f} MB", seconds, most=120)
            longer, peak = train(paths, scratch, 20_000, "steered")
            report(
                "training on 20,000 / on 2,000: time",
                f"{longer:.0f} / {seconds:.0f} s",
                longer / seconds,
                most=12,
            )
            report("training on 20,000: peak GB", "", peak / 1000, most=4)
            seconds, peak = train(paths, scratch, 2000, "msbsif")
            report("multi-scale BSIF on 2,000: peak GB", f"{seconds:.0f} s", peak / 1000, most=4)


if __name__ == "__main__":
    main()
