"""A linear function of one descriptor's features, and how it is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.detector.features import Features
from fplive.detector.parameters import (
    C_CHOICES,
    MIN_ATTACK_LIKENESS,
    MOST_ADDED_ERRORS,
    MOST_PRINTS_FOR_TUNING,
)
from fplive.detector.parts import Part, learnt, setting
from fplive.detector.scorers.examples import CAST, MATERIALS, PLAIN, SHRUNKEN_FAKE, Examples
from fplive.detector.scorers.scaling import BlockSettings, Scaling
from fplive.detector.scorers.svm import fit_svms
from fplive.metrics.curves import Curve, separation
from fplive.runtime.parallel import ordered_map
from fplive.runtime.sampling import evenly_spaced


@dataclass(frozen=True)
class Head(Part):
    """A linear SVM, with its scaling and PCA folded in."""

    name = "head"

    feature: str
    weights: Floats = learnt()
    bias: float = learnt()
    blocks: tuple[BlockSettings, ...] = setting(())
    whiten: bool = setting(False)
    c_choices: tuple[float, ...] = setting(C_CHOICES)
    augmentations: frozenset[str] = setting(frozenset())
    attacks_on_trial: bool = setting(False)  # synthetic ones stay only if they help

    def margin(self, features: Features) -> float:
        return float((features[self.feature] @ self.weights + self.bias)[0])

    def tuned(self, examples: Examples) -> Self:
        tuned = self._with_best_c(examples)
        if self.attacks_on_trial and not tuned._attacks_help(examples):
            return self._without_attacks()._with_best_c(examples)
        return tuned

    def fit(self, examples: Examples) -> Self:
        [fitted] = self._fit_each_c(examples)
        return fitted

    def out_of_fold(self, examples: Examples) -> tuple[list[Self], Floats]:
        """The fit without each fold, and each print's margin by the one that had not seen it."""
        rests = [examples.subset(~held) for held in examples.held_out]
        fits = list(ordered_map(self.fit, rests, examples.jobs))
        pairs = zip(examples.plain, examples.folds, strict=True)
        return fits, np.array([fits[fold].margin(features) for features, fold in pairs])

    def _fit_each_c(self, examples: Examples) -> list[Self]:
        rows, live = self._rows(examples)
        scaling = Scaling.fit(rows, live, self.blocks, whiten=self.whiten)
        folded = (
            scaling.fold_in(*svm) for svm in fit_svms(scaling.apply(rows), live, self.c_choices)
        )
        return [replace(self, weights=weights, bias=bias) for weights, bias in folded]

    def _rows(self, examples: Examples) -> tuple[Floats, Mask]:
        parts = [
            (features[self.feature], live and name not in MATERIALS)
            for versions, live in zip(examples.prints, examples.live, strict=True)
            for name, features in versions.items()
            if self.feature in features and (name == PLAIN or name in self.augmentations)
        ]
        live = np.repeat([label for _, label in parts], [len(rows) for rows, _ in parts])
        return np.vstack([rows for rows, _ in parts]), live

    def _with_best_c(self, examples: Examples) -> Self:
        """The C whose out-of-fold margins lie furthest apart."""
        if len(self.c_choices) == 1:
            return self
        some = examples.subset(_sample_for_tuning(examples))
        rests = [some.subset(~held) for held in some.held_out]
        fits = list(ordered_map(self._fit_each_c, rests, some.jobs))
        pairs = zip(some.plain, some.folds, strict=True)
        margins = np.array([[fit.margin(each) for fit in fits[fold]] for each, fold in pairs])
        best = np.argmax([separation(column, some.live) for column in margins.T])
        return replace(self, c_choices=(self.c_choices[best],))

    def _without_attacks(self) -> Self:
        return replace(self, augmentations=self.augmentations - {CAST, SHRUNKEN_FAKE})

    def _attacks_help(self, examples: Examples) -> bool:
        """Whether they resemble this sensor's real fakes, and add no errors out of fold."""
        (fits, margins), live = self._without_attacks().out_of_fold(examples), examples.live
        drops = [
            margin - fits[fold].margin(versions[CAST])
            for versions, fold, margin in zip(examples.prints, examples.folds, margins, strict=True)
            if self.feature in versions.get(CAST, {})
        ]
        gap = np.median(margins[live]) - np.median(margins[~live])
        if not drops or np.median(drops) < MIN_ATTACK_LIKENESS * gap:
            return False
        added = _errors(self.out_of_fold(examples)[1], live) - _errors(margins, live)
        return added <= MOST_ADDED_ERRORS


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
        rows, live = self._rows(examples)
        fits = []
        for width in self.widths:
            [(weights, bias)] = fit_svms(rows[:, :width], live, self.c_choices, balanced=False)
            fits.append(
                replace(self, weights=np.pad(weights, (0, rows.shape[1] - width)), bias=bias)
            )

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


def _errors(margins: Floats, live: Mask) -> int:
    return int(np.count_nonzero((margins >= Curve.of(margins, live).eer_threshold) != live))
