"""A model on disk, with its card. docs/bundles.md describes the format."""

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from fplive.archive import read_archive, write_archive
from fplive.arrays import Array
from fplive.descriptors.banks import Banks
from fplive.descriptors.recipe import Recipe
from fplive.detector.guard import CHECKS, TRAITS, Cloud, Guard, Look, Meter
from fplive.detector.judge import Calibration, Head, Judge
from fplive.detector.model import Model, Reading

KIND = "bundle"
FORMAT = 1
SUFFIX = ".fplive"
BANK = "bank/"


@dataclass(frozen=True)
class Card:
    """What a user should know of a model before trusting it."""

    dataset: int
    sensor: str
    training_data: str
    filters: str
    live_images: int
    fake_images: int
    cross_validated: dict[str, float]  # percent
    grouped: bool  # whether the folds kept each subject or finger together
    user_specific: bool = False
    seed: int = 0
    # Digests that let `evaluate` notice a test set which overlaps the training set.
    seen: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"dataset {self.dataset}, {self.sensor}{', user-specific' * self.user_specific}, "
            f"trained on {self.live_images} live and {self.fake_images} fake images "
            f"from {self.training_data}"
        )


@dataclass(frozen=True)
class Bundle:
    card: Card
    model: Model


def subject_digest(subject: str) -> str:
    return hashlib.sha256(f"subject {subject!a}".encode()).hexdigest()[:16]


def save_bundle(bundle: Bundle, path: Path) -> None:
    recipe, judge, guard = bundle.model.recipe, bundle.model.judge, bundle.model.guard
    header = {
        "recipe": {"spec": recipe.spec(explicit=True), "whole_frame": recipe.whole_frame},
        "biases": [head.bias for head in judge.heads],
        "shares": judge.shares,
        "calibration": asdict(judge.calibration),
        "checks": [check.name for check in CHECKS],
        "card": asdict(bundle.card),
    }
    arrays: dict[str, Array] = {
        **{BANK + name: bank for name, bank in recipe.filters().items()},
        **{f"head/{index}": head.weights for index, head in enumerate(judge.heads)},
        "guard/limits": np.array([guard.low, guard.high]),
        "guard/weights": guard.meter.alteration_weights,
        "guard/biases": guard.meter.alteration_biases,
        "guard/sensor": np.vstack([guard.meter.sensor.mean, guard.meter.sensor.axes]),
        "guard/skin": np.vstack([guard.meter.skin.mean, guard.meter.skin.axes]),
    }
    write_archive(path, KIND, FORMAT, header, arrays)


def load_bundle(path: Path) -> Bundle:
    with read_archive(path, KIND, FORMAT) as (header, arrays):
        banks = {name.removeprefix(BANK): a for name, a in arrays.items() if name.startswith(BANK)}
        recipe = Recipe.parse(**header["recipe"], banks=Banks.stored(banks))
        heads = tuple(
            Head(arrays[f"head/{index}"], header["biases"][index], channel.votes)
            for index, channel in enumerate(recipe.channels)
        )
        judge = Judge(heads, tuple(header["shares"]), Calibration(**header["calibration"]))
        clouds = (
            Cloud(rows[0], rows[1:]) for rows in (arrays["guard/sensor"], arrays["guard/skin"])
        )
        meter = Meter(arrays["guard/weights"], arrays["guard/biases"], *clouds)
        model = Model(recipe, judge, Guard(meter, *arrays["guard/limits"]))
        _rehearse(model)
        return Bundle(Card(**header["card"]), model)


def _rehearse(model: Model) -> None:
    """Arrays that do not fit the recipe fail here, and not in the middle of a list."""
    look = Look(np.zeros(len(TRAITS)), np.zeros(model.recipe.texture.length))
    rows: list[Array] = [np.ones((1, channel.length)) for channel in model.recipe.channels]
    if not np.isfinite(model.decide(Reading(look, rows)).margin or 0):
        raise ValueError("its weights are not finite")
