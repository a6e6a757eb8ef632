"""Learns the doubts from live prints, and places their thresholds on held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.steered import CODES, Steered
from fplive.detector.doubts import UnlikeSkin
from fplive.detector.features import TEXTURE
from fplive.detector.statistics import Gaussian, leading_axes, standardising_factors, winsorised
from fplive.runtime.parallel import ordered_map
from fplive.training.calibration import UNCALIBRATED
from fplive.training.copies import PLAIN
from fplive.training.folds import Folds
from fplive.training.guarding import Textures
from fplive.training.materials import LOSING_DETAIL, MATERIALS
from fplive.training.samples import Sample, labels

SKIN_AXES = 20
NUISANCE_AXES = 60  # the ways in which live prints differ, which a material's direction avoids
# Axes with less variance than this, in features that each have 1, are hardly avoided. A low floor
# tells fakes that are close to skin; where an SVM has learnt those, a high one reaches further.
FLOOR, LIVE_ONLY_FLOOR = 20, 0.3


@dataclass(frozen=True)
class SkinFit:
    doubt: UnlikeSkin  # with no threshold yet
    held_out: Floats  # each image's margin, from measures that had not seen its group


def fit_skin(
    samples: Sequence[Sample],
    folds: Folds,
    texture: Steered,
    borrowed: Sequence[Floats],
    jobs: int | None,
) -> list[SkinFit]:
    """One for each of `folds.training_sets`. `borrowed` are other sensors' steps to their fakes."""
    live = labels(samples)
    floor = LIVE_ONLY_FLOOR if live.all() else FLOOR
    learnt = list(
        ordered_map(
            lambda chosen: _learn(list(compress(samples, chosen & live)), texture, borrowed, floor),
            folds.training_sets,
            jobs,
        )
    )
    measures = np.array(
        [
            [learnt[fold].distance(sample.features), *learnt[fold].materials(sample.features)]
            for sample, fold in zip(samples, folds.index, strict=True)
        ]
    )
    return [
        _standardised(
            doubt, measures, winsorised(measures[chosen]) if live.all() else measures[chosen & live]
        )
        for doubt, chosen in zip(learnt, folds.training_sets, strict=True)
    ]


def _learn(
    live: Sequence[Sample], texture: Steered, borrowed: Sequence[Floats], floor: float
) -> UnlikeSkin:
    rows, areas = Textures(live).captured()
    # The codes at the reference period: the scale before the coarsest.
    start = texture.length - 2 * texture.length // texture.scales
    skin = Gaussian.fit(rows, areas, SKIN_AXES, start, start + 2 * CODES)
    by_material = {name: _step_to(name, live) for name in MATERIALS}
    blend = np.mean([by_material[name] for name in LOSING_DETAIL], axis=0)
    steps = np.array([*by_material.values(), blend, *borrowed])
    weights = _directions(rows, steps, floor)
    biases = -weights @ rows.mean(axis=0)
    return UnlikeSkin(UNCALIBRATED, skin, material_weights=weights, material_biases=biases)


def _step_to(material: str, live: Sequence[Sample]) -> Floats:
    """How the material changes a print's texture, on average."""
    pairs = [sample.copies for sample in live if TEXTURE in sample.copies.get(material, {})]
    steps = [each[material][TEXTURE][0] - each[PLAIN][TEXTURE][0] for each in pairs]
    return np.asarray(np.mean(steps or [0 * live[0].features[TEXTURE][0]], axis=0))


def _directions(live_rows: Floats, steps: Floats, floor: float) -> Floats:
    """Fisher's discriminant for each step, by the live prints' covariance. A whole step reads 1."""
    factors = standardising_factors(live_rows)
    axes, variances = leading_axes(live_rows * factors, NUISANCE_AXES)
    scaled = steps * factors
    weights = (scaled - (scaled @ axes.T * variances / (variances + floor)) @ axes) * factors
    return np.asarray(weights / ((weights * steps).sum(axis=1, keepdims=True) + 1e-12))


def _standardised(doubt: UnlikeSkin, measures: Floats, usual: Floats) -> SkinFit:
    weights = 1 / (usual.std(axis=0) + 1e-6)
    biases = -weights * usual.mean(axis=0)
    deviations = measures * weights + biases
    assert doubt.material_weights is not None
    scaled = replace(
        doubt,
        distance_weight=float(weights[0]),
        distance_bias=float(biases[0]),
        material_weights=(doubt.material_weights * weights[1:, None]).astype(np.float32),
        material_biases=doubt.material_biases * weights[1:] + biases[1:],
    )
    return SkinFit(scaled, -deviations[:, 0] - deviations[:, 1:].max(axis=1))
