"""Centres, scales and reduces features, in a way that folds back into one weight vector."""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.recipe import Channel

SPREAD_FLOOR = 0.1  # of the median spread, so that a nearly empty bin is not blown up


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
    """Gives each block the same total variance, and all of them together a variance of 1."""

    blocks: list[Block]

    @classmethod
    def fit(cls, rows: Floats, channel: Channel) -> "Scaling":
        layout = [(n, each.kept_energy) for each in channel.descriptors for n in each.blocks]
        blocks, start = [], 0
        for length, energy in layout:
            part = rows[:, start : start + length]
            if energy:
                projection, variance = principal_axes(part, energy)
            else:
                projection = standardising_factors(part)
                variance = float(part.var(axis=0) @ projection**2)
            scale = 1 / float(np.sqrt(len(layout) * variance)) if variance else 0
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


def standardising_factors(rows: Floats) -> Floats:
    spreads = rows.std(axis=0)
    varying = np.ptp(rows, axis=0) > 0
    floor = SPREAD_FLOOR * np.median(spreads[varying]) if varying.any() else 1
    return np.asarray(varying / (spreads + floor), rows.dtype)


def principal_axes(rows: Floats, energy: float) -> tuple[Floats, float]:
    """The fewest axes, as columns, that hold this share of the variance; and their variance."""
    centred = rows - rows.mean(axis=0)
    wide = len(rows) < rows.shape[1]  # then the rows' products are the far smaller problem
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    values, vectors = values[::-1].clip(1e-20), vectors[:, ::-1]
    count = 1 + np.searchsorted(values.cumsum(), energy * values.sum())
    axes = centred.T @ vectors[:, :count] / np.sqrt(values[:count]) if wide else vectors[:, :count]
    return np.ascontiguousarray(axes), float(values[:count].sum() / len(rows))
