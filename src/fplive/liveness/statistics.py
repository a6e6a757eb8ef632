"""Summaries of many feature rows. None of them holds a sample."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Array, Floats
from fplive.liveness.parameters import DEVIATION_FLOOR, ROWS_AN_AXIS, WINSOR_RANGES
from fplive.liveness.parts import Part


def standardising_factors(rows: Floats, least: float = DEVIATION_FLOOR) -> Floats:
    deviations = rows.std(axis=0)
    varying = np.ptp(rows, axis=0) > 0
    floor = least * np.median(deviations[varying]) if varying.any() else 1
    return np.asarray(varying / (deviations + floor), rows.dtype)


def ridge_regression(
    rows: Floats, targets: Array, penalty: float, usual: Floats, counts: Floats | None = None
) -> tuple[Floats, float]:
    """Weights and a bias. The penalty is for features that have a variance of 1 in `usual`."""
    from sklearn.linear_model import Ridge

    factors = standardising_factors(usual)
    fitted = Ridge(penalty).fit(rows * factors, targets, counts)
    return (fitted.coef_ * factors).astype(np.float32), float(fitted.intercept_)


def leading_axes(rows: Floats, most: int) -> tuple[Floats, Floats]:
    """The principal axes, a row each, and the variance along each."""
    from sklearn.decomposition import PCA

    count = min(most, len(rows) // ROWS_AN_AXIS, rows.shape[1] - 1)
    if not count or not np.ptp(rows, axis=0).any():
        return np.zeros((0, rows.shape[1]), rows.dtype), np.zeros(0, rows.dtype)
    pca = PCA(count, svd_solver="randomized", iterated_power=3, random_state=0).fit(rows)
    return pca.components_, pca.explained_variance_


@dataclass(frozen=True)
class Gaussian(Part):
    """Probabilistic PCA (Tipping and Bishop, 1999): a few axes, and one variance for the rest."""

    name = "gaussian"

    mean: Floats
    axes: Floats  # each scaled by the share of its direction that the distance forgives
    start: int = 0  # the first of the features that it covers
    area_slope: float = 0  # how the distance falls as more of the finger is seen
    usual_area: float = 0  # where that has no effect, so that fits with other slopes compare

    @classmethod
    def fit(
        cls, rows: Floats, areas: Floats, most_axes: int, start: int = 0, stop: int | None = None
    ) -> Self:
        covered = rows[:, start:stop]
        axes, variances = leading_axes(covered, most_axes)
        rest = (covered.var(axis=0, ddof=1).sum() - variances.sum()) / (axes.shape[1] - len(axes))
        forgiven = np.sqrt(np.clip(1 - float(rest) / (variances + 1e-20), 0, 1))
        fitted = cls(covered.mean(axis=0), axes * forgiven[:, None], start)
        # A small contact's histograms are noisier, which must not count against it.
        distances, offsets = [fitted.log_distance(row, 0) for row in rows], areas - areas.mean()
        slope = float(offsets @ distances / (offsets @ offsets + 1e-6))
        return replace(fitted, area_slope=min(0, max(-1, slope)), usual_area=float(areas.mean()))

    def log_distance(self, row: Floats, area: float) -> float:
        """The logarithm of the squared Mahalanobis distance, up to a constant."""
        offset = self.covered(row) - self.mean
        forgiven = self.axes @ offset
        squared = max(float(offset @ offset - forgiven @ forgiven), 1e-12)
        return math.log(squared) - self.allowance(area)

    def allowance(self, area: float) -> float:
        return self.area_slope * (area - self.usual_area)

    def covered(self, row: Floats) -> Floats:
        return row[self.start : self.start + len(self.mean)]

    def whitened(self, row: Floats) -> Floats:
        """The row's offset from the mean, as a vector whose squared length is that distance."""
        offset, forgiven = self.covered(row) - self.mean, np.square(self.axes).sum(axis=1)
        lost = 1 / (1 + np.sqrt((1 - forgiven).clip(0)))
        return np.asarray(offset - (self.axes @ offset * lost) @ self.axes)


def winsorised(values: Floats) -> Floats:
    """Each column clipped to a few times its own spread, so that one odd finger cannot set it."""
    low, middle, high = np.quantile(values, (0.25, 0.5, 0.75), axis=0)
    reach = WINSOR_RANGES * (high - low)
    return np.asarray(np.clip(values, middle - reach, middle + reach))
