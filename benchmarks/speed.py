"""Times each piece of work beside its baseline, in one run."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import argparse
import compileall
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from common import best_seconds, prints_in, report
from joblib import parallel_config
from scipy.signal import convolve2d
from skimage.feature import local_binary_pattern
from sklearn.svm import LinearSVC

from fplive import Detector
from fplive.arrays import Array, Grey
from fplive.descriptors.banks import Banks
from fplive.descriptors.lbp import SCALES
from fplive.descriptors.registry import parse_descriptor
from fplive.files import PACKAGE
from fplive.ridges.region import Region

LONG_LIST = 2000
PARTS = 5  # timed in turns, since a shared machine's speed drifts
SHORT_LIST = 40  # for the slow baselines
BANKS = Banks()


def usual_bsif(image: Grey) -> Array:
    codes = np.zeros(image.shape, int)
    for kernel in BANKS.bsif(5, 12).astype(float):
        codes = 2 * codes + (convolve2d(image, kernel[::-1, ::-1], "same", "wrap") > 0)
    return np.bincount(codes.ravel(), minlength=4096) / codes.size


def usual_lbp(image: Grey) -> list[Array]:
    labels = (local_binary_pattern(image, p, r, "uniform") for p, r in SCALES)
    return [np.bincount(each.astype(int).ravel()) for each in labels]


def decode(path: Path) -> Grey:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def versus(what: str, slower: float, faster: float, **target: float) -> None:
    report(what, f"{1000 * slower:.1f} / {1000 * faster:.1f} ms", slower / faster, **target)


def scoring(paths: list[Path]) -> None:
    detector, many = Detector(1), list(islice(cycle(paths), LONG_LIST))
    svm = LinearSVC().fit([usual_bsif(decode(path)) for path in paths[:4]], [0, 1, 0, 1])

    def processes(part: list[Path]) -> None:
        with parallel_config(backend="loky"):
            deque(detector.score_many(part, jobs=2), 0)

    def each_image(part: list[Path]) -> dict[str, float]:
        few = part[: SHORT_LIST // PARTS]
        took = best_seconds(
            2,
            decoding=lambda: deque(map(decode, part), 0),
            one=lambda: deque(detector.score_many(part, jobs=1), 0),
            two=lambda: deque(detector.score_many(part, jobs=2), 0),
            processes=lambda: processes(part),
            port=lambda: [svm.decision_function([usual_bsif(decode(path))]) for path in few],
        )
        return {name: total / len(few if name == "port" else part) for name, total in took.items()}

    parts = [each_image(many[start::PARTS]) for start in range(PARTS)]
    each = {name: float(np.mean([part[name] for part in parts])) for name in parts[0]}
    versus("default recipe / decoding alone", each["one"], each["decoding"], most=4)
    versus("the usual port / default recipe", each["port"], each["one"], least=8)
    versus("one thread / two threads", each["one"], each["two"], least=1.7)
    versus(
        "one thread / two processes (joblib's loky backend)",
        each["one"],
        each["processes"],
        least=1.7,
    )


def descriptors(paths: list[Path]) -> None:
    """On the whole frame, as the baselines are."""
    images = [decode(path) for path in paths[:: max(1, len(paths) // SHORT_LIST)]]

    def ours(spec: str) -> Callable[[Grey], Array]:
        descriptor = parse_descriptor(spec, BANKS)
        return lambda image: descriptor.describe(Region.whole(image))

    work = {spec: ours(spec) for spec in ("bsif", "lbp", "rilpq", "hig-blocks")}
    work |= {"scipy": usual_bsif, "skimage": usual_lbp}
    jobs = {name: lambda f=f: deque(map(f, images), 0) for name, f in work.items()}
    each = {name: total / len(images) for name, total in best_seconds(3, **jobs).items()}
    versus("BSIF 5x5x12: convolve2d / ours", each["scipy"], each["bsif"], least=25)
    versus("LBP: scikit-image / ours", each["skimage"], each["lbp"], least=8)
    versus("rotation-invariant LPQ / our BSIF", each["rilpq"], each["bsif"], most=10)
    versus("HIG blocks / our BSIF", each["hig-blocks"], each["bsif"], most=4)


def start_up(path: Path, scratch: Path) -> None:
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip does when it installs
    (scratch / "one.txt").write_text(f"{path}\n", encoding="utf-8")
    run = partial(subprocess.run, check=True, capture_output=True, cwd=scratch)
    took = best_seconds(
        15,
        ours=lambda: run([Path(sys.executable).with_name("liveness"), "1", "one.txt", "out.txt"]),
        imports=lambda: run([sys.executable, "-c", "import numpy, cv2"]),
    )
    versus("a run on one image / import numpy, cv2", took["ours"], took["imports"], most=2.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prints", type=Path, help="a folder of real PNG prints")
    with tempfile.TemporaryDirectory() as scratch:
        paths = prints_in(parser.parse_args().prints, Path(scratch))
        scoring(paths)
        descriptors(paths)
        start_up(paths[0], Path(scratch))


if __name__ == "__main__":
    main()
