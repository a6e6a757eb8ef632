"""Learns the guard: its measures from the training prints, its limits from held-out ones."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from fplive.arrays import Floats, Mask
from fplive.detector.guard import ALTERATIONS, CHECKS, CODE_BINS, SKIN, Cloud, Guard, Look, Meter
from fplive.training.copies import PLAIN, TURNED
from fplive.training.samples import Sample, spread
from fplive.training.scaling import standardising_factors

MOST_ROWS = 3000
SENSOR_AXES = 10
SKIN_AXES = 5  # a few dozen fingers support no more
RIDGE_PENALTY = 0.1  # for features of variance 1
ALTERED_WEIGHT = 1 / 3

TAIL = 0.002  # the share of training prints that may lie beyond the extreme, before the slack
SKIN_TAIL = 0.015  # the very extreme of live skin swings from seed to seed
MIN_ALTERATION_LIMIT = 0.6
SLACK_OF_RANGE = 0.2  # a trait's slack, as a share of the range of the middle 90% of prints
SMALL_SET = 20  # images; a set of this size has seen so little that its slack is doubled
SLACK = {
    "area": 0.7,
    "periodicity": 0.2,
    "coherence": 0.2,
    "straightness": 1.2,
    "period": 0.14,
    **{check.name: 0.05 for check in ALTERATIONS},
    "sensor": 0.3,
    "skin": 0.15,
}


def fit_meter(samples: Sequence[Sample]) -> Meter:
    captured = _textures(samples, PLAIN, TURNED)
    live = _textures([sample for sample in samples if sample.item.live], PLAIN, TURNED)
    weights, biases = zip(
        *(_detector(captured, _textures(samples, check.name)) for check in ALTERATIONS), strict=True
    )
    sensor, skin = _cloud(captured, SENSOR_AXES), _cloud(live[:, :CODE_BINS], SKIN_AXES)
    return Meter(np.array(weights), np.array(biases), sensor, skin)


def measure(meter: Meter, samples: Sequence[Sample]) -> Floats:
    """(samples, checks)."""
    looks = [sample.looks[PLAIN] for sample in samples]
    return meter.measure(Look(*(np.array(parts) for parts in zip(*looks, strict=True))))


def set_limits(meter: Meter, held_out: Floats, live: Mask) -> Guard:
    """`held_out` are measures of prints by meters that had not seen them."""
    lows, highs = [], []
    for check, measures in zip(CHECKS, held_out.T, strict=True):
        values, tail = (measures[live], SKIN_TAIL) if check is SKIN else (measures, TAIL)
        low, inner_low, inner_high, high = np.quantile(values, (tail, 0.05, 0.95, 1 - tail))
        slack = max(
            SLACK[check.name], SLACK_OF_RANGE * (inner_high - inner_low) * bool(check.below)
        )
        slack *= 1 + SMALL_SET / len(values)
        lows.append(low - slack)
        highs.append(max(high + slack, MIN_ALTERATION_LIMIT if check in ALTERATIONS else -np.inf))
    return Guard(meter, np.array(lows), np.array(highs))


def _textures(samples: Sequence[Sample], *names: str) -> Floats:
    looks = [sample.looks[name] for name in names for sample in samples if name in sample.looks]
    return np.array([look.texture for look in spread(looks, MOST_ROWS)], float)


def _detector(captured: Floats, altered: Floats) -> tuple[Floats, float]:
    """Weights and a bias that give about 0 for a print as captured and 1 for an altered one."""
    if not len(altered):  # the change left no finger to find, so the mask refuses such prints
        return np.zeros(captured.shape[1]), 0
    factors = standardising_factors(captured)
    targets = np.repeat([0, 1], [len(captured), len(altered)])
    weights = np.where(targets, ALTERED_WEIGHT / len(altered), (1 - ALTERED_WEIGHT) / len(captured))
    fitted = Ridge(RIDGE_PENALTY).fit(np.vstack([captured, altered]) * factors, targets, weights)
    return fitted.coef_ * factors, float(fitted.intercept_)


def _cloud(rows: Floats, most_axes: int) -> Cloud:
    """Probabilistic PCA (Tipping and Bishop, 1999)."""
    count = min(most_axes, len(rows) // 8)  # with fewer rows an axis, the axes would be the prints
    if not count or not np.ptp(rows, axis=0).any():
        return Cloud(rows.mean(axis=0), np.zeros((0, rows.shape[1])))
    pca = PCA(count, svd_solver="randomized", random_state=0).fit(rows)
    rest = (rows.var(axis=0, ddof=1).sum() - pca.explained_variance_.sum()) / (
        rows.shape[1] - count
    )
    forgiven = np.sqrt((1 - rest / (pca.explained_variance_ + 1e-20)).clip(0, 1))
    return Cloud(pca.mean_, pca.components_ * forgiven[:, None])
