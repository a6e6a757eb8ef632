"""What each part of the default recipe earns, as a mean over six splits of the Biometrika prints.

Takes the Biometrika folder, and prints the figures of docs/accuracy.md. SPECs after it are measured
instead of the default's parts.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fplive.arrays import Grey
from fplive.datasets.labelled import Item, labelled_items, read_dataset
from fplive.images.loading import load_grey
from fplive.liveness.model import Model
from fplive.liveness.result import Result
from fplive.ridges.imaging import blurred, to_grey
from fplive.training.cache import FeatureCache
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler
from fplive.training.trainer import train

FEW_FINGERS = {True: 12, False: 6}  # live and fake
DRAWS = 4
SPECS = {
    "no synthetic attacks": "steered:casts=no",
    "no JPEG, noise or crops": "steered:varied=no",
    "no wedges": "steered:halves=no",
    "the hinge loss": "steered:whiten=no",
}


def is_wrong(item: Item, result: Result) -> bool:
    return result.score is None or result.accepted != item.live


def half_fakes(items: Sequence[Item]) -> list[Grey]:
    """Each live print with a fake over one side of a line through the frame, at any angle."""
    rng, spliced = np.random.default_rng(0), []
    live, fakes = ([load_grey(i.image) for i in items if i.live == side] for side in (True, False))
    for image, fake in zip(live, rng.permutation(fakes), strict=True):
        angle = rng.uniform(0, 2 * np.pi)
        y, x = (each - each.mean() for each in np.indices(image.shape))
        share = blurred((x * np.cos(angle) + y * np.sin(angle) > 0).astype(np.float32), 2)
        spliced.append(to_grey(image * share + fake * (1 - share)))
    return spliced


def few_fingers(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    chosen = []
    for live, count in FEW_FINGERS.items():
        fingers = list(dict.fromkeys(item.finger for item in items if item.live == live))
        drawn = rng.choice(fingers, count, replace=False)
        chosen += [item for item in items if item.live == live and item.finger in drawn]
    return chosen


def models(
    items: Sequence[Item], cache: FeatureCache, specs: Sequence[str]
) -> Iterator[tuple[str, Model]]:
    def trained(spec: str) -> Model:
        return train(Sampler(Recipe.parse(spec), cache=cache).read(items)).model

    if specs:
        yield from ((spec, trained(spec)) for spec in specs)
        return
    model = trained("steered")
    yield "the default", model
    for scorer in model.scorers[-2:]:
        others = tuple(each for each in model.scorers if each is not scorer)
        yield f"no {type(scorer).__name__}", replace(model, scorers=others)
    yield from ((name, trained(spec)) for name, spec in SPECS.items())


def main(folder: Path, specs: Sequence[str], cache: FeatureCache) -> None:
    first, second, glue = (
        sorted(read_dataset(folder / name).items, key=lambda item: item.path)
        for name in ("train", "validation", "unseen-material")
    )
    rng, sides = np.random.default_rng(0), [(first, second), (second, first)]
    draws = [(few_fingers(sides[n % 2][0], rng), sides[n % 2][1]) for n in range(DRAWS)]
    errors = defaultdict(list)
    for training, test in sides + draws:
        live, fake = ([item for item in test if item.live == side] for side in (True, False))
        sets, probes = (live, fake, glue, labelled_items(half_fakes(test), False)), {}
        for name, model in models(training, cache, specs):
            if (spec := name if specs else "steered") not in probes:
                sampler = Sampler(Recipe.parse(spec), cache=cache)
                probes[spec] = [sampler.read(items, augment=False).usable for items in sets]
            wrong = ([is_wrong(s.item, model.decide(s.features)) for s in p] for p in probes[spec])
            errors[name].append([100 * np.mean(each) for each in wrong])
    print("| recipe | strict ACE | range | live | fakes | wood glue | half a fake |")
    for name, rates in errors.items():
        aces, means = np.array(rates)[:, :2].mean(axis=1), np.mean(rates, axis=0)
        ace = f"{aces.mean():.1f} | {aces.min():.1f} to {aces.max():.1f}"
        print(f"| {name} | {ace} | {' | '.join(f'{rate:.1f}' for rate in means)} |")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:], FeatureCache.at(Path(scratch)))
