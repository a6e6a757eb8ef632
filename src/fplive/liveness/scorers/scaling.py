"""Centres, scales and reduces features, in a way that folds back into one weight vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fplive.arrays import Floats
from fplive.liveness.parameters import DEVIATION_FLOOR, HISTOGRAM_FLOOR
from fplive.liveness.statistics import standardising_factors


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
    """Gives each block a total variance by its weight, and all of them together one of 1."""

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
