"""Finds how another unit's images differ, from its live prints and a model of live skin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fplive.arrays import Floats, Grey, evenly_spaced
from fplive.errors import CannotJudgeError
from fplive.liveness.features import AREA, TEXTURE
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.scorers.one_class import OneClassScorer
from fplive.liveness.stages import MOST_ZOOM, CorrectUnit
from fplive.parallel import ordered_map
from fplive.ridges.scales import sensor_period

MOST_IMAGES = 16
FINGER_PERIODS = 0.09  # how fingers differ: the deviation of the logarithm of their ridge period
SURE = 2.5  # standard errors
STEPS = {"fine": 0.2, "coarse": 0.2, "black": 10.0}  # by which each is tried
MOST_STEPS = 5  # at once
ROUNDS = 3


@dataclass(frozen=True)
class Correction:
    stage: CorrectUnit
    left_over: float  # the mean texture's squared distance from live skin's; a live print's is 1


def fit_correction(
    images: Sequence[Grey],
    fingers: int,
    pipeline: Pipeline,
    skin: OneClassScorer,
    ridge_period: float,
    jobs: int | None,
) -> Correction:
    """Gauss and Newton's method, on the distance of the mean texture from live skin's.

    That distance forgives the ways in which fingers differ, so a few fingers are enough.
    """
    images = evenly_spaced(images, MOST_IMAGES)
    zoom = float(np.clip(ridge_period / sensor_period(images), 1 / MOST_ZOOM, MOST_ZOOM))
    if abs(math.log(zoom)) < SURE * FINGER_PERIODS / math.sqrt(fingers):
        zoom = 1
    reading = Pipeline((*pipeline.preparations, *pipeline.guard_stages))

    def residual(stage: CorrectUnit) -> Floats:
        return _residual(reading.corrected_by(stage), images, skin, jobs)

    stage = CorrectUnit(zoom, scale=pipeline.finding.scale)
    error = residual(stage)
    for _ in range(ROUNDS):
        slopes = np.array([residual(_moved(stage, each)) - error for each in np.eye(len(STEPS))])
        tried = _moved(stage, np.linalg.lstsq(slopes.T, -error)[0].clip(-MOST_STEPS, MOST_STEPS))
        if (smaller := residual(tried)) @ smaller >= error @ error:
            break
        stage, error = tried, smaller
    return Correction(stage, float(error @ error))


def _moved(stage: CorrectUnit, steps: Floats) -> CorrectUnit:
    moves = zip(STEPS.items(), steps.tolist(), strict=True)
    return replace(stage, **{name: getattr(stage, name) + size * n for (name, size), n in moves})


def _residual(
    pipeline: Pipeline, images: Sequence[Grey], skin: OneClassScorer, jobs: int | None
) -> Floats:
    def whitened(image: Grey) -> Floats:
        try:
            features = pipeline.features(image)
        except CannotJudgeError:
            return np.zeros_like(skin.skin.mean)
        usual = skin.usual_distance + skin.skin.allowance(float(features[AREA]))
        return skin.skin.whitened(features[TEXTURE][0]) / math.exp(usual / 2)

    return np.asarray(np.mean(list(ordered_map(whitened, images, jobs)), axis=0))
