"""The learning curves and the adaptation figures of docs/accuracy.md.

Takes the folder that holds `biometrika` and `live-sets`.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from ablation import is_wrong
from stand_ins import UNITS, Sensor

from fplive.datasets.labelled import Item, labelled_items, read_dataset
from fplive.images.loading import load_grey
from fplive.liveness.model import Model
from fplive.liveness.store import Store
from fplive.parallel import ordered_map
from fplive.training.adapting import adapt_bundle
from fplive.training.recipe import LiveOnlyRecipe
from fplive.training.samples import Sample, Sampler, Samples
from fplive.training.trainer import train

LIVE_ONLY = LiveOnlyRecipe.parse("steered")
DRAWS = 5


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()


def through(unit: Sensor, items: Sequence[Item]) -> list[Item]:
    rng = np.random.default_rng(0)
    return [replace(item, content=unit(load_grey(item.path), rng)) for item in items]


def errors(model: Model, samples: Sequence[Sample]) -> float:
    return 100 * float(np.mean([is_wrong(s.item, model.decide(s.features)) for s in samples]))


def split(samples: Samples, count: int, seed: int) -> tuple[Model, list[Sample], int]:
    """A model from so many random groups, the other groups' prints, and how many it had."""
    groups = sorted({str(sample.item.group) for sample in samples.usable})
    chosen = set(np.random.default_rng(seed).permutation(groups)[:count])
    inside = [sample for sample in samples.usable if sample.item.group in chosen]
    outside = [sample for sample in samples.usable if sample.item.group not in chosen]
    model = train(Samples(samples.recipe, inside)).model
    return model, outside, len(inside)


def by_fingers(folder: Path) -> None:
    training = Sampler(LIVE_ONLY).read([i for i in read_dataset(folder / "train").items if i.live])
    validation, glue = (
        Sampler(training.recipe).read(read_dataset(folder / name).items, augment=False).usable
        for name in ("validation", "unseen-material")
    )
    sets = [[s for s in validation if s.item.live == live] for live in (True, False)] + [glue]
    row("fingers", "live not accepted", "fakes not called fake", "wood glue", "strict ACE")
    for count in (20, 40):
        models = [split(training, count, seed)[0] for seed in range(DRAWS if count < 40 else 1)]
        rates = np.mean([[errors(model, each) for each in sets] for model in models], axis=0)
        row(count, *rates.tolist(), float(rates[:2].mean()))


def by_people(folder: Path) -> None:
    row("scanner", "people or fingers", "prints", "new ones' prints not accepted", "worst draw")
    for each in [folder / "uareu-4000"]:  # the other sets have too few fingers
        paths = sorted(each.rglob("*.png"))
        samples = Sampler(LIVE_ONLY).read(labelled_items(paths[::2], True))
        for count in (3, 4, 6):
            splits = [split(samples, count, seed) for seed in range(DRAWS)]
            rates = [errors(model, outside) for model, outside, _ in splits]
            prints = round(np.mean([size for _, _, size in splits]))
            row(each.name, count, prints, float(np.mean(rates)), max(rates))


def by_unit(folder: Path) -> None:
    parent, items = Store.open().find(1), read_dataset(folder / "validation").items
    fingers = sorted({item.finger for item in items if item.live}, key=str)
    row("unit", "strict ACE before", "after")
    for seed, (name, unit) in enumerate(UNITS.items()):
        chosen = set(np.random.default_rng(seed).permutation(fingers)[:3])
        changed = through(unit, items)
        given = [item for item in changed if item.live and item.finger in chosen]
        rest = [item for item in changed if item not in given]
        live = np.array([item.live for item in rest])
        aces = []
        for model in (parent.model, adapt_bundle(parent, given, name, None).bundle.model):
            results = ordered_map(model.score, [item.image for item in rest])
            wrong = np.array(list(map(is_wrong, rest, results)))
            aces.append(50 * float(wrong[live].mean() + wrong[~live].mean()))
        row(name, *aces)
    real = adapt_bundle(parent, read_dataset(folder / "other-scanner").items, "", None)
    row("other-scanner, live not accepted", real.rejected_before.value, real.rejected_after.value)


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    by_fingers(data / "biometrika")
    by_people(data / "live-sets")
    by_unit(data / "biometrika")
