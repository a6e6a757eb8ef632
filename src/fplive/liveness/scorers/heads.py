"""A linear function of one descriptor's features, and how it is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats, Ints, Mask, evenly_spaced
from fplive.liveness.features import WEDGES, Features
from fplive.liveness.parameters import (
    C_CHOICES,
    HISTOGRAM_FLOOR,
    LEAST_SQUARES_FLOOR,
    LIVE_WEIGHT,
    MOST_PRINTS_FOR_TUNING,
    MOST_PRINTS_IN_WEDGES,
    SYNTHETIC_WEIGHT,
    WEDGE,
)
from fplive.liveness.parts import Part, learnt, setting
from fplive.liveness.scorers.examples import MATERIALS, PLAIN, Examples
from fplive.liveness.scorers.svm import BlockSettings, Scaling, fit_least_squares, fit_svms
from fplive.metrics.curves import Curve, separation
from fplive.parallel import ordered_map

FAKE, LIVE, SYNTHETIC = range(3)  # what a row is of


@dataclass(frozen=True)
class Head(Part):
    """A linear SVM, with its scaling and PCA folded in."""

    name = "head"

    feature: str
    weights: Floats = learnt()
    bias: float = learnt()
    blocks: tuple[BlockSettings, ...] = setting(())
    least_squares: bool = setting(False)  # if not, the papers' hinge loss
    c_choices: tuple[float, ...] = setting(C_CHOICES)  # of the hinge loss
    augmentations: frozenset[str] = setting(frozenset())

    def margin(self, features: Features) -> float:
        return float((features[self.feature] @ self.weights + self.bias)[0])

    def tuned(self, examples: Examples) -> Self:
        """With the C whose out-of-fold margins lie furthest apart."""
        if self.least_squares or len(self.c_choices) == 1:
            return self
        some = examples.subset(_sample_for_tuning(examples))
        rests = [some.subset(~held) for held in some.held_out]
        fits = list(ordered_map(self._fit_each_c, rests, some.jobs))
        pairs = zip(some.plain, some.folds, strict=True)
        margins = np.array([[fit.margin(each) for fit in fits[fold]] for each, fold in pairs])
        best = np.argmax([separation(column, some.live) for column in margins.T])
        return replace(self, c_choices=(self.c_choices[best],))

    def fit(self, examples: Examples) -> Self:
        if not self.least_squares:
            [fitted] = self._fit_each_c(examples)
            return fitted
        rows, kinds = self._rows(examples)
        counts = np.bincount(kinds, minlength=3)
        totals = np.array([1, LIVE_WEIGHT, SYNTHETIC_WEIGHT if counts[FAKE] else 1])
        scaling = Scaling.fit(rows, self.blocks, LEAST_SQUARES_FLOOR)
        shares = (totals / counts.clip(1))[kinds]
        fit = fit_least_squares(scaling.apply(rows), kinds == LIVE, shares / shares.sum())
        return self._with(*scaling.fold_in(*fit))

    def out_of_fold(self, examples: Examples) -> Floats:
        """Each print's margin by a fit that had not seen it."""
        rests = [examples.subset(~held) for held in examples.held_out]
        fits = list(ordered_map(self.fit, rests, examples.jobs))
        pairs = zip(examples.plain, examples.folds, strict=True)
        return np.array([fits[fold].margin(features) for features, fold in pairs])

    def _with(self, weights: Floats, bias: float) -> Self:
        return replace(self, weights=weights, bias=bias)

    def _fit_each_c(self, examples: Examples) -> list[Self]:
        rows, kinds = self._rows(examples)
        scaling = Scaling.fit(rows, self.blocks, HISTOGRAM_FLOOR)
        svms = fit_svms(scaling.apply(rows), kinds == LIVE, self.c_choices)
        return [self._with(*scaling.fold_in(*svm)) for svm in svms]

    def _rows(self, examples: Examples) -> tuple[Floats, Ints]:
        """Of the prints, of their augmentations and of their wedges; and what each row is of."""
        prints = list(zip(examples.prints, examples.live.astype(int).tolist(), strict=True))
        parts = [
            (features[self.feature], SYNTHETIC if name in MATERIALS else kind)
            for versions, kind in prints
            for name, features in versions.items()
            if self.feature in features and (name == PLAIN or name in self.augmentations)
        ]
        # What tells the classes apart in every part of a finger carries over to other fingers.
        parts += [
            (versions[PLAIN][self.feature + WEDGES][::WEDGE], kind)
            for versions, kind in evenly_spaced(prints, MOST_PRINTS_IN_WEDGES)
            if self.feature + WEDGES in versions[PLAIN]
        ]
        kinds = np.repeat([kind for _, kind in parts], [len(rows) for rows, _ in parts])
        return np.vstack([rows for rows, _ in parts]), kinds


@dataclass(frozen=True)
class VotingHead(Head):
    """The HIG paper's: each of a print's many rows votes, and the share for live is the margin."""

    name = "voting-head"

    widths: Sequence[int] = setting(())  # how many of the columns to try; the fewest errors win

    def margin(self, features: Features) -> float:
        return float(np.mean(features[self.feature] @ self.weights + self.bias > 0))

    def tuned(self, examples: Examples) -> Self:
        return self

    def fit(self, examples: Examples) -> Self:
        rows, kinds = self._rows(examples)
        live, fits = kinds == LIVE, []
        for width in self.widths:
            [(weights, bias)] = fit_svms(rows[:, :width], live, self.c_choices, balanced=False)
            fits.append(self._with(np.pad(weights, (0, rows.shape[1] - width)), bias))

        def training_error(head: Head) -> float:
            curve = Curve.of(np.array([head.margin(e) for e in examples.plain]), examples.live)
            return float(np.min(curve.far + curve.frr))

        return min(fits, key=training_error) if len(fits) > 1 else fits[0]


def _sample_for_tuning(examples: Examples) -> Mask:
    chosen, folds = np.zeros(len(examples.live), bool), examples.held_out
    for held in folds:
        for side in (examples.live, ~examples.live):
            members = np.flatnonzero(held & side).tolist()
            chosen[evenly_spaced(members, MOST_PRINTS_FOR_TUNING // len(folds))] = True
    return chosen
