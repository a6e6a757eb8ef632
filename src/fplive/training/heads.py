"""Fits one head, and picks its SVM's C by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.descriptors.hig import HigCombined
from fplive.detector.classifier import Head
from fplive.detector.features import rows_name
from fplive.metrics.curves import Curve, separation
from fplive.runtime.parallel import ordered_map
from fplive.runtime.sampling import evenly_spaced
from fplive.training.copies import CAST, COPIES, FINER, OTHER_UNIT, PLAIN, Purpose
from fplive.training.folds import Folds
from fplive.training.recipe import HeadRecipe
from fplive.training.samples import Sample, labels
from fplive.training.scaling import Scaling
from fplive.training.svm import fit_svms

C_CHOICES = (0.3, 1.0, 3.0, 10.0, 30.0)  # for rows whose total variance is 1
VOTING_C = 1.0  # the HIG paper's
LIVE_ONLY_C = 1.0
MOST_FOR_SEARCH = 500  # images of each class that take part in picking C
MIN_LIKENESS = 0.25  # how far casts must take a print along the way from live to the real fakes
NOISE = 2  # images


@dataclass(frozen=True)
class HeadTrainer:
    recipe: HeadRecipe
    rows: Sequence[dict[str, Floats]]  # for each image, by the copy's name
    live: Mask

    @classmethod
    def of(cls, recipe: HeadRecipe, index: int, samples: Sequence[Sample]) -> "HeadTrainer":
        name = rows_name(index)
        rows = [
            {
                copy: features[name]
                for copy, features in sample.copies.items()
                if name in features and copy != OTHER_UNIT
            }
            for sample in samples
        ]
        return cls(recipe, rows, labels(samples))

    def without_casts(self) -> "HeadTrainer":
        rows = [{n: r for n, r in each.items() if n not in (CAST, FINER)} for each in self.rows]
        return replace(self, rows=rows)

    def casts_help(self, folds: Folds, c: float, jobs: int | None) -> bool:
        """Whether casts resemble this sensor's real fakes, and add no errors out of fold."""
        plain = self.without_casts()
        heads, margins = plain._out_of_fold(folds, c, jobs)
        drops = [
            margins[index] - heads[folds.index[index]].margin(rows[CAST])
            for index, rows in enumerate(self.rows)
            if CAST in rows
        ]
        gap = np.median(margins[self.live]) - np.median(margins[~self.live])
        if not drops or np.median(drops) < MIN_LIKENESS * gap:
            return False
        return self._errors(self._out_of_fold(folds, c, jobs)[1]) <= self._errors(margins) + NOISE

    def _out_of_fold(self, folds: Folds, c: float, jobs: int | None) -> tuple[list[Head], Floats]:
        heads = list(ordered_map(lambda held: self.fit(~held, [c])[0], folds.held_out, jobs))
        margins = np.empty(len(self.live))
        for head, held in zip(heads, folds.held_out, strict=True):
            margins[held] = self.margins(head, held)
        return heads, margins

    def _errors(self, margins: Floats) -> int:
        threshold = Curve.of(margins, self.live).eer_threshold
        return int(np.count_nonzero((margins >= threshold) != self.live))

    def pick_c(self, folds: Folds, jobs: int | None) -> float:
        """The C whose out-of-fold margins lie furthest apart."""
        if self.recipe.channel.votes:
            return VOTING_C
        if self.live.all():  # there is no real fake to choose by
            return LIVE_ONLY_C
        searched = np.zeros(len(self.live), bool)
        for held in folds.held_out:
            for side in (self.live, ~self.live):
                members = np.flatnonzero(held & side).tolist()
                searched[evenly_spaced(members, MOST_FOR_SEARCH // len(folds.held_out))] = True
        margins = np.zeros((len(C_CHOICES), len(self.live)))
        fitted = ordered_map(
            lambda held: self.fit(searched & ~held, C_CHOICES), folds.held_out, jobs
        )
        for heads, held in zip(fitted, folds.held_out, strict=True):
            margins[:, searched & held] = [self.margins(head, searched & held) for head in heads]
        return C_CHOICES[np.argmax([separation(m[searched], self.live[searched]) for m in margins])]

    def fit(self, chosen: Mask, c_values: Sequence[float]) -> list[Head]:
        """A head for each C, from the chosen images and their copies."""
        parts = [
            (rows, self.live[index] and (name == PLAIN or COPIES[name].purpose is not Purpose.FAKE))
            for index in np.flatnonzero(chosen).tolist()
            for name, rows in self.rows[index].items()
        ]
        live = np.repeat([label for _, label in parts], [len(rows) for rows, _ in parts])
        rows = np.vstack([rows for rows, _ in parts])
        if self.recipe.channel.votes:
            return [self._fit_voting(rows, live, c, chosen) for c in c_values]
        scaling = Scaling.fit(rows, live, self.recipe)
        svms = fit_svms(scaling.apply(rows), live, c_values)
        return [Head(*scaling.fold_in(*svm), votes=False) for svm in svms]

    def margins(self, head: Head, chosen: Mask) -> Floats:
        return np.array(
            [head.margin(self.rows[index][PLAIN]) for index in np.flatnonzero(chosen).tolist()]
        )

    def _fit_voting(self, rows: Floats, live: Mask, c: float, chosen: Mask) -> Head:
        def fit(width: int) -> Head:
            [(weights, bias)] = fit_svms(rows[:, :width], live, [c], balanced=False)
            return Head(np.pad(weights, (0, rows.shape[1] - width)), bias, votes=True)

        def training_error(head: Head) -> float:
            curve = Curve.of(self.margins(head, chosen), self.live[chosen])
            return float(np.min(curve.far + curve.frr))

        descriptor = self.recipe.terms[0].descriptor
        if isinstance(descriptor, HigCombined) and not self.live.all():
            return min(fit(descriptor.bins), fit(descriptor.length), key=training_error)
        return fit(descriptor.length)
