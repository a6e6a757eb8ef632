"""What each part of the default recipe earns, on Biometrika and on stand-ins for other sensors.

Takes the Biometrika folder, and optionally the names of some stand-ins. Prints the tables of
docs/model.md.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from stand_ins import SENSORS, Sensor

from fplive.arrays import Grey
from fplive.detector.model import Model
from fplive.io.datasets import Item, read_dataset
from fplive.io.images import load_grey
from fplive.ridges.imaging import blurred, to_grey
from fplive.runtime.parallel import ordered_map
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, Samples
from fplive.training.trainer import train

CAPTURES = 5  # of a finger; a stand-in is trained on three of each five, which is 120 a class
# Each keeps the default's features, and so its changed copies need be described only once.
WITHOUT = {
    "no simulated fakes": "steered:casts=no",
    "no whitening": "steered:whiten=no",
    "no JPEG or small copies": "steered:varied=no",
}
OTHER_FEATURES = {"one scale": "steered:scales=1", "plain greys": "steered:log=no"}


def through(sensor: Sensor, items: Sequence[Item]) -> list[Item]:
    rng = np.random.default_rng(0)
    return [replace(item, content=sensor(load_grey(item.path), rng)) for item in items]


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


def with_recipe(samples: Samples, spec: str) -> Samples:
    recipe = replace(Recipe.parse(spec), ridge_period=samples.recipe.ridge_period)
    changed = Samples(recipe, samples.usable)
    changed.shared = samples.shared
    return changed


def models(items: Sequence[Item]) -> Iterator[tuple[str, Model]]:
    sampler = Sampler(Recipe.parse("steered"))
    samples = sampler.read(items)
    trained = train(samples)
    refused = sum(result.score is None for _, result in trained.out_of_fold())
    print(f"  refused out of fold: {refused} of {len(items)}", *trained.notes, file=sys.stderr)
    model = trained.model
    yield "the default", model
    for scorer in model.scorers[-2:]:
        others = tuple(each for each in model.scorers if each is not scorer)
        yield f"no {type(scorer).__name__}", replace(model, scorers=others)
    for name, spec in WITHOUT.items():
        yield name, train(with_recipe(samples, spec)).model
    for name, spec in OTHER_FEATURES.items():
        yield name, train(replace(sampler, recipe=Recipe.parse(spec)).read(items)).model


def main(folder: Path, names: Sequence[str]) -> None:
    training, test, glue = (
        read_dataset(folder / name).items for name in ("train", "validation", "unseen-material")
    )
    fewer = [item for index, item in enumerate(training) if index % CAPTURES < 3]
    print("| sensor | recipe | strict ACE | wood glue not called fake | half a fake accepted |")
    for name in names or SENSORS:
        probes, unseen = through(SENSORS[name], test), through(SENSORS[name], glue)
        images = [*(item.image for item in probes + unseen), *half_fakes(probes)]
        live = np.array([item.live for item in probes + unseen])
        pipeline, features = None, []
        for part, model in models(
            through(SENSORS[name], training if name == "Biometrika" else fewer)
        ):
            if model.pipeline != pipeline:
                pipeline = model.pipeline
                features = [prints for _, prints in ordered_map(model.examine, images)]
            degrees = np.array([model.decide(p[0].features).degree if p else -1 for p in features])
            wrong = (degrees[: len(live)] < 0) | ((degrees[: len(live)] >= 50) != live)
            rates = wrong[: len(probes)], wrong[len(probes) :], degrees[len(live) :] >= 50
            cells = (f"{100 * each.mean():.1f}" for each in rates)
            print(f"| {name} | {part} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
