"""How well quality predicts the matcher's errors, and how often advice is right.

Takes folders of live prints at 500 dpi, one a scanner, named `<finger>_<capture>`.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import poor_captures
from common import report
from match_trials import pairs_of

from fplive import Advice, Detector, Result, Template, make_template, match
from fplive.arrays import Grey
from fplive.images.loading import load_grey
from fplive.ridges.quality import assess

FAULTS = {
    poor_captures.dry: Advice.PRESS_HARDER,
    poor_captures.light: Advice.PRESS_HARDER,
    poor_captures.wet: Advice.DRY_THE_FINGER,
    poor_captures.smeared: Advice.HOLD_STILL,
    poor_captures.tip: Advice.COVER_MORE,
    poor_captures.residue: Advice.CLEAN_THE_GLASS,
    poor_captures.dirty: Advice.CLEAN_THE_GLASS,
}
MOST_PRINTS = 200  # of each scanner
SIMULATED = 20  # of each fault


def measure_rejections(paths: list[Path], templates: list[Template]) -> None:
    ranked = np.argsort([each.quality for each in templates], kind="stable")
    worst = set(ranked[: len(ranked) // 10].tolist())
    rejected = {(i, j): not match(templates[i], templates[j]) for i, j in pairs_of(paths)[0]}
    kept = [lost for pair, lost in rejected.items() if worst.isdisjoint(pair)]
    print(
        f"  genuine pairs rejected: {sum(rejected.values())} of {len(rejected)}; "
        f"without the worst tenth of prints, {sum(kept)} of {len(kept)}"
    )


def measure_advice(judge: Callable[[Grey], Result | Template], images: list[Grey]) -> None:
    advised = sum(judge(image).advice is not None for image in images)
    print(f"  advice as taken: {advised} of {len(images)}")
    rng = np.random.default_rng(0)
    chosen = [images[index] for index in rng.permutation(len(images))[:SIMULATED]]
    for fault, right in FAULTS.items():
        given = [judge(fault(image, rng)).advice for image in chosen]
        counts = given.count(right), given.count(None)
        print(
            f"  {fault.__name__:8} right {counts[0]:2}, none {counts[1]:2}, "
            f"other {len(given) - sum(counts):2}",
            flush=True,
        )


def measure_cost(detector: Detector, images: list[Grey]) -> None:
    scoring = assessing = 0.0
    for image in images:
        scoring += _seconds(partial(detector.score, image))
        if detector.score(image).cause is None:
            fingers = [each.region for each in detector.model.pipeline.run(image)]
            assessing += _seconds(partial(assess, image, fingers))
    report("  share of scoring's CPU time, in percent", "", 100 * assessing / scoring, most=5)


def _seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--dataset", type=int, help="judge with this bundle, not the matcher")
    options = parser.parse_args()
    for folder in options.folders:
        print(folder)
        paths = sorted(folder.rglob("*.png"))[:MOST_PRINTS]
        images = list(map(load_grey, paths))
        if options.dataset is None:
            measure_rejections(paths, list(map(make_template, images)))
            measure_advice(make_template, images)
        else:
            detector = Detector(options.dataset)
            measure_advice(detector.score, images)
            measure_cost(detector, images)


if __name__ == "__main__":
    main()
