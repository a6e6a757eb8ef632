"""Linear SVMs by scikit-learn, on scaled features, folded back into one weight vector."""

import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.liveness.parameters import DEVIATION_FLOOR, HISTOGRAM_FLOOR, LEAST_SQUARES_PENALTY
from fplive.liveness.statistics import standardising_factors

MOST_KERNEL_ROWS = 5000  # up to here LIBSVM on the rows' products is the quicker solver
MOST_PASSES = 300  # bounds LIBLINEAR's time; later passes barely move the boundary

_LIBLINEAR = threading.Lock()  # it has one random generator for all threads


class BlockSettings(NamedTuple):
    length: int
    is_histogram: bool
    energy: int  # percent of the variance that PCA keeps; 100 is no PCA
    weight: int  # its variance, against the other blocks'


@dataclass(frozen=True)
class Block:
    columns: slice
    mean: Floats
    projection: Floats  # one factor a feature, or a matrix of principal axes

    def apply(self, rows: Floats) -> Floats:
        centred = rows[:, self.columns] - self.mean
        return centred * self.projection if self.projection.ndim == 1 else centred @ self.projection

    def undo(self, weights: Floats) -> Floats:
        return weights * self.projection if self.projection.ndim == 1 else self.projection @ weights


@dataclass(frozen=True)
class Scaling:
    """Centres, scales and reduces features: each block's variance by its weight, and 1 in all."""

    blocks: list[Block]

    @classmethod
    def fit(
        cls, rows: Floats, layout: Sequence[BlockSettings], histogram_floor: float = HISTOGRAM_FLOOR
    ) -> "Scaling":
        blocks, start, total = [], 0, sum(each.weight for each in layout)
        for length, is_histogram, energy, weight in layout:
            part = rows[:, start : start + length]
            if energy < 100:
                projection, variance = principal_axes(part, energy / 100)
            else:
                floor = histogram_floor if is_histogram else DEVIATION_FLOOR
                projection = standardising_factors(part, floor)
                variance = float(part.var(axis=0) @ projection**2)
            scale = 1 / float(np.sqrt(total / weight * variance)) if variance else 0
            blocks.append(
                Block(slice(start, start + length), part.mean(axis=0), projection * scale)
            )
            start += length
        return cls(blocks)

    def apply(self, rows: Floats) -> Floats:
        return np.hstack([block.apply(rows) for block in self.blocks])

    def fold_in(self, weights: Floats, bias: float) -> tuple[Floats, float]:
        """The weights and bias that give the same margins from unscaled rows."""
        ends = np.cumsum([block.projection.shape[-1] for block in self.blocks])
        parts = zip(self.blocks, np.split(weights, ends[:-1]), strict=True)
        raw = np.concatenate([block.undo(part) for block, part in parts])
        return raw, bias - float(np.concatenate([block.mean for block in self.blocks]) @ raw)


def principal_axes(rows: Floats, energy: float) -> tuple[Floats, float]:
    """The fewest axes, as columns, that hold this share of the variance; and their variance."""
    from sklearn.decomposition import PCA

    if not np.ptp(rows, axis=0).any():
        return np.zeros((rows.shape[1], 1), rows.dtype), 0
    pca = PCA(energy).fit(rows)
    return pca.components_.T, float(pca.explained_variance_.sum()) * (1 - 1 / len(rows))


def fit_least_squares(rows: Floats, live: Mask, shares: Floats) -> tuple[Floats, float]:
    """Suykens and Vandewalle's (1999) least-squares SVM, as a weighted ridge regression."""
    from sklearn.linear_model import Ridge

    svm = Ridge(LEAST_SQUARES_PENALTY, copy_X=False).fit(rows, 2.0 * live - 1, shares)
    return svm.coef_, float(svm.intercept_)


def fit_svms(
    rows: Floats, live: Mask, c_values: Sequence[float], *, balanced: bool = True
) -> list[tuple[Floats, float]]:
    """The weights and bias for each value of C. `balanced` gives both classes the same weight."""
    from sklearn.svm import SVC

    class_weight = "balanced" if balanced else None
    if len(rows) > MOST_KERNEL_ROWS:
        return [_by_liblinear(rows, live, c, class_weight) for c in c_values]
    products = (rows @ rows.T).astype(float)
    fitted = (
        SVC(kernel="precomputed", C=c, class_weight=class_weight).fit(products, live)
        for c in c_values
    )
    return [(svm.dual_coef_[0] @ rows[svm.support_], float(svm.intercept_[0])) for svm in fitted]


def _by_liblinear(
    rows: Floats, live: Mask, c: float, class_weight: str | None
) -> tuple[Floats, float]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    svm = LinearSVC(
        C=c, loss="hinge", class_weight=class_weight, max_iter=MOST_PASSES, random_state=0
    )
    with _LIBLINEAR, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(rows, live)
    return svm.coef_[0], float(svm.intercept_[0])
