"""What each part of the default recipe earns: the table in docs/model.md.

Takes the Biometrika folder, which holds train, validation, unseen-material and other-scanner,
and has other-sensors beside it.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fplive.analysis.changes import TURNS
from fplive.analysis.scored import Scored
from fplive.descriptors.banks import Banks, bank_name
from fplive.descriptors.recipe import Recipe
from fplive.detector.guard import CHECKS, SKIN
from fplive.detector.model import Model, Reading
from fplive.inputs.datasets import read_dataset
from fplive.inputs.images import load_grey
from fplive.metrics.curves import Curve
from fplive.parallel import ordered_map
from fplive.ridges.mask import find_finger
from fplive.training.cache import FeatureCache
from fplive.training.calibration import OperatingPoint
from fplive.training.ica import learn_bank
from fplive.training.samples import Sampler, spread
from fplive.training.trainer import Trained, train

SEEDS = range(5)
RECIPES = {
    "the default": "steered",
    "ridges and valleys together": "steered:valleys=no",
    "no strength histograms": "steered:strengths=no",
    "no turned copies": "steered:turns=no",
    "no simulated fakes": "steered:casts=no",
    "fused with LBP": "steered+lbp",
    "BSIF in place of the steered bank": "bsif",
}
COLUMNS = (
    "CV EER",
    "validation ACE",
    "fakes accepted",
    "at 30 degrees",
    "other sensors",
    "unseen material",
    "other scanner's live not accepted",
)


def variants(name: str, trained: Trained, seed: int) -> Iterator[tuple[str, Model]]:
    model = trained.model
    yield name, model
    if name == "the default":
        level = OperatingPoint(live_quantile=None)
        yield "threshold at the EER", train(trained.samples, model.recipe, level, seed).model
        for label, off in (("no live-skin check", [SKIN]), ("no guard", CHECKS)):
            slack = np.array([np.inf if check in off else 0 for check in CHECKS])
            guard = replace(model.guard, low=model.guard.low - slack, high=model.guard.high + slack)
            yield label, replace(model, guard=guard)


def rates(model: Model, readings: dict[str, list[Reading]]) -> list[float]:
    accepted = {
        name: 100 * float(np.mean([model.decide(reading).accepted for reading in each]))
        for name, each in readings.items()
    }
    ace = (100 - accepted["live"] + accepted["fake"]) / 2
    return [
        ace,
        *(accepted[n] for n in ("fake", "turned", "foreign", "unseen")),
        100 - accepted["scanner"],
    ]


def main(folder: Path, scratch: Path) -> None:
    def images(path: Path, live: bool) -> list[np.ndarray]:
        return [load_grey(item.path) for item in read_dataset(path).items if item.live == live]

    items = read_dataset(folder / "train").items
    sets = {
        "live": images(folder / "validation", True),
        "fake": images(folder / "validation", False),
        "foreign": images(folder.parent / "other-sensors", False),
        "unseen": images(folder / "unseen-material", False),
        "scanner": images(folder / "other-scanner", True),
    }
    sets["turned"] = [TURNS["30 degree turn"](image) for image in sets["fake"]]
    fingers = [find_finger(load_grey(item.path)) for item in spread(items, 250)]
    np.save(scratch / bank_name(5, 12), learn_bank(fingers, (5, 12), seed=0))
    recipes = {name: Recipe.parse(spec) for name, spec in RECIPES.items()}
    recipes["BSIF learnt from the prints"] = Recipe.parse("bsif", banks=Banks(scratch))

    print("| recipe | " + " | ".join(COLUMNS) + " |\n" + "| --- " * (1 + len(COLUMNS)) + "|")
    for name, recipe in recipes.items():
        rows, readings = defaultdict(list), {}
        for seed in SEEDS:
            samples = Sampler(recipe, seed, cache=FeatureCache.at(scratch / "cache")).read(items)
            trained = train(samples, recipe, seed=seed)
            readings = readings or {
                n: list(ordered_map(trained.model.read, s)) for n, s in sets.items()
            }
            held_out = Scored.of(trained.out_of_fold())
            margins = np.array([result.margin for _, result in held_out.pairs])
            for label, model in variants(name, trained, seed):
                rows[label].append(
                    [100 * Curve.of(margins, held_out.live).eer, *rates(model, readings)]
                )
        for label, runs in rows.items():
            print(
                f"| {label} | " + " | ".join(f"{m:.1f}" for m in np.median(runs, axis=0)) + " |",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))
