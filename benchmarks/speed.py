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
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import nbis
import numpy as np
from common import best_seconds, prints_in, report, spare
from lock import share_holding_lock
from PIL import Image
from runs import call, run
from scipy.signal import convolve2d
from skimage.feature import local_binary_pattern
from sklearn.svm import LinearSVC

from fplive import Detector, extract
from fplive.arrays import Array, Grey
from fplive.descriptors.banks import Banks
from fplive.descriptors.lbp import SCALES
from fplive.descriptors.registry import parse_descriptor
from fplive.files.places import PACKAGE
from fplive.liveness.bundle import save_bundle
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import FindFingers
from fplive.liveness.store import Store
from fplive.ridges.imaging import to_grey
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region

ROUNDS = 2  # of each long run; the best counts
SHORT_LIST = 20  # for the slow baselines
RIVALS = {"hig-minutiae": 8, "msbsif": 10, "rilpq": 4}  # their limits, against bsif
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


def on_eight_cores(serial_share: float) -> float:
    """Amdahl's law. It knows nothing of shared caches, or of a lower clock when all are busy."""
    return 1 / (serial_share + (1 - serial_share) / 8)


def scoring(paths: list[Path]) -> None:
    detector, some = Detector(1), paths[:: max(1, len(paths) // 100)]
    few = some[:8]
    svm = LinearSVC().fit([usual_bsif(decode(path)) for path in paths[:4]], [0, 1, 0, 1])
    took = best_seconds(
        4,
        decoding=lambda: deque(map(decode, some), 0),
        one=lambda: deque(detector.score_many(some, jobs=1), 0),
        port=lambda: [svm.decision_function([usual_bsif(decode(path))]) for path in few],
    )
    each = {name: total / len(few if name == "port" else some) for name, total in took.items()}
    versus("default recipe / decoding alone", each["one"], each["decoding"], most=3.3)
    versus("the usual port / default recipe", each["port"], each["one"], least=8)
    for count in (100, 200, 400, 1600):
        many = list(islice(cycle(paths), count))
        jobs = {
            str(n): lambda n=n, m=many: deque(detector.score_many(m, jobs=n), 0) for n in (1, 2)
        }
        one, two = best_seconds(ROUNDS, **jobs).values()
        versus(f"score_many of {count}: one core / two", one, two, least=1.6)
    share = share_holding_lock(lambda: deque(map(detector.score, some), 0))
    report("share of an image's time that holds the lock", "", share)
    report("  which predicts, for threads on eight cores", "", on_eight_cores(share))


def larger_frames(paths: list[Path], scratch: Path) -> None:
    """500 x 500 grey PNGs: a print on noisy glass, and its middle mirrored to fill the frame."""
    detector, rng = Detector(1), np.random.default_rng(0)

    def on_glass(image: Grey) -> Array:
        glass = to_grey(rng.normal(np.percentile(image, 90), 1, (500, 500)))
        inside = np.pad(np.ones(image.shape, bool), spare(image))[:500, :500]
        return np.where(inside, np.pad(image, spare(image))[:500, :500], glass)

    def filled(image: Grey) -> Array:
        middle = image[tuple(slice(side // 4, -side // 4) for side in image.shape)]
        mirrored = np.pad(middle, spare(middle), "reflect")[:500, :500]
        return to_grey(rng.normal(mirrored, 1))  # or the PNG would shrink by its repeats

    for change in on_glass, filled:
        files = [scratch / f"{change.__name__}-{index}.png" for index in range(SHORT_LIST)]
        for path, file in zip(cycle(paths[::7]), files, strict=False):
            Image.fromarray(change(decode(path))).save(file)
        ours, decoding = best_seconds(
            4,
            ours=lambda f=files: deque(map(detector.score, f), 0),
            decoding=lambda f=files: deque(map(decode, f), 0),
        ).values()
        versus(f"500 x 500, {change.__name__} / decoding", ours / len(files), decoding / len(files))


def cores(
    title: str, form: str, paths: list[Path], lines: int, scratch: Path, *options: object
) -> None:
    """Whole runs of the command, start-up included."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    whole = [*call(form, paths, lines, folder / "whole"), *options]
    halves = [
        [*call(form, paths, lines // 2, folder / name), *options, "--jobs", 1] for name in "ab"
    ]
    costs = []
    took = best_seconds(
        ROUNDS,
        one=lambda: run([*whole, "--jobs", 1]),
        two=lambda: costs.append(run([*whole, "--jobs", 2])),
        apart=lambda: run(*halves),
    )
    versus(f"{title}: one core / two", took["one"], took["two"], least=1.75)
    versus("  two cores / two separate runs on its halves", took["two"], took["apart"])
    start = run([*call(form, paths, 1, folder / "start"), *options]).parent_cpu
    cost = min(costs, key=lambda each: each.parent_cpu)
    serial = max(cost.parent_cpu - start, 0)
    share = serial / (serial + cost.workers_cpu)
    detail = f"{share:.1%} in the parent"
    report("  predicted for eight cores, less the start-up", detail, on_eight_cores(share), least=6)


def enlarged(paths: list[Path], scratch: Path) -> tuple[list[Path], Path]:
    """1000 x 1000 prints at twice the resolution, and a folder with a bundle. For timing only."""
    large = [scratch / f"large-{index}.png" for index in range(10)]
    for path, target in zip(cycle(paths), large, strict=False):
        image = cv2.resize(decode(path), None, fx=2, fy=2)[:1000, :1000]
        spare = [1000 - side for side in image.shape]
        cv2.imwrite(str(target), np.pad(image, [(n // 2, n - n // 2) for n in spare], "edge"))
    bundle = Store.open(None).find(1)
    stages = tuple(
        replace(stage, scale=2 * stage.scale) if isinstance(stage, FindFingers) else stage
        for stage in bundle.model.pipeline.stages
    )
    model = replace(bundle.model, pipeline=Pipeline(stages))
    models = scratch / "large-models"
    models.mkdir()
    save_bundle(replace(bundle, model=model), models / "dataset-1.fplive")
    return large, models


def forms(paths: list[Path], scratch: Path) -> None:
    """On one core, start-up included."""
    pairs = 50
    lines = {"three": 400, "four": 400, "five": 400}
    calls = {form: call(form, paths, count, scratch / form) for form, count in lines.items()}
    jobs = {form: partial(run, [*arguments, "--jobs", 1]) for form, arguments in calls.items()}
    settings = nbis.NbisExtractorSettings(
        min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    extractor = nbis.new_nbis_extractor(settings)

    def theirs() -> None:
        some = islice(cycle(paths[:: max(1, len(paths) // (2 * pairs))]), 2 * pairs)
        found = [extractor.extract_minutiae(path.read_bytes()) for path in some]
        deque(map(nbis.Minutiae.compare, found[::2], found[1::2]), 0)

    took = best_seconds(3, **jobs, theirs=theirs)
    each, baseline = {form: took[form] / lines[form] for form in lines}, took["theirs"] / pairs
    versus("four arguments / three", each["four"], each["three"], most=1.05)
    versus("five arguments, all-new images / nbis-py matching", each["five"], baseline, most=0.25)


def descriptors(paths: list[Path]) -> None:
    """On the whole frame, as the baselines are."""
    images = [decode(path) for path in paths[:: max(1, len(paths) // SHORT_LIST)]]

    def ours(spec: str) -> Callable[[Grey], Array]:
        descriptor = parse_descriptor(spec, BANKS)
        return lambda image: descriptor.describe(Region.whole(image))

    work = {spec: ours(spec) for spec in ("bsif", "lbp", "hig-blocks")}
    work |= {"scipy": usual_bsif, "skimage": usual_lbp}
    jobs = {name: lambda f=f: deque(map(f, images), 0) for name, f in work.items()}
    each = {name: total / len(images) for name, total in best_seconds(3, **jobs).items()}
    versus("BSIF 5x5x12: convolve2d / ours", each["scipy"], each["bsif"], least=25)
    versus("LBP: scikit-image / ours", each["skimage"], each["lbp"], least=8)
    versus("HIG blocks / our BSIF", each["hig-blocks"], each["bsif"], most=4)
    extracting(paths[:: max(1, len(paths) // SHORT_LIST)])
    against_bsif("whole frame", [Region.whole(image) for image in images])
    against_bsif("finger", [find_finger(image) for image in images])


def extracting(paths: list[Path]) -> None:
    """As users call it, from the file."""
    jobs = {spec: lambda s=spec: list(extract(paths, s, jobs=1)) for spec in ("bsif", *RIVALS)}
    each = {spec: total / len(paths) for spec, total in best_seconds(3, **jobs).items()}
    for spec, limit in RIVALS.items():
        versus(f"{spec} / bsif, by `extract`", each[spec], each["bsif"], most=limit)


def against_bsif(where: str, regions: list[Region]) -> None:
    def describe(spec: str) -> Callable[[], object]:
        descriptor = parse_descriptor(spec, BANKS)
        # A fresh region each time, since a region keeps what was derived from it.
        return lambda: [descriptor.describe(replace(region)) for region in regions]

    took = best_seconds(3, **{spec: describe(spec) for spec in ("bsif", *RIVALS)})
    each = {spec: total / len(regions) for spec, total in took.items()}
    for spec, limit in RIVALS.items():
        versus(f"{spec} / bsif, {where}", each[spec], each["bsif"], most=limit)


def start_up(path: Path, scratch: Path) -> None:
    (scratch / "one.txt").write_text(f"{path}\n", encoding="utf-8")
    launch = partial(subprocess.run, check=True, capture_output=True, cwd=scratch)
    took = best_seconds(
        15,
        ours=lambda: launch(
            [Path(sys.executable).with_name("liveness"), "1", "one.txt", "out.txt"]
        ),
        imports=lambda: launch([sys.executable, "-c", "import numpy, cv2"]),
    )
    versus("a run on one image / import numpy, cv2", took["ours"], took["imports"], most=3.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prints", type=Path, help="a folder of real PNG prints")
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        paths = prints_in(parser.parse_args().prints, scratch)
        scoring(paths)
        larger_frames(paths, scratch)
        descriptors(paths)
        start_up(paths[0], scratch)
        forms(paths, scratch)
        cores("three arguments", "three", paths, 800, scratch)
        large, models = enlarged(paths, scratch)
        cores("1000 x 1000 prints", "three", large, 400, scratch, "--models", models)
        cores("five arguments, all-new images", "five", paths, 400, scratch)
        cores("match, 60 images over and over", "match", paths, 20_000, scratch)


if __name__ == "__main__":
    main()
