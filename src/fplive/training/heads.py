"""Fits one channel's head, and picks its C by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.descriptors.recipe import Channel
from fplive.detector.judge import Head
from fplive.metrics.curves import Curve, separation
from fplive.parallel import ordered_map
from fplive.training.copies import CAST, PLAIN
from fplive.training.folds import Folds
from fplive.training.samples import spread
from fplive.training.scaling import Scaling
from fplive.training.svm import fit_svms

COSTS = (0.3, 1.0, 3.0, 10.0, 30.0)  # for rows whose total variance is 1
VOTING_COST = 1.0  # the HIG paper's
MOST_FOR_SEARCH = 500  # images of each class that take part in picking C


@dataclass(frozen=True)
class HeadTrainer:
    channel: Channel
    rows: Sequence[dict[str, Floats]]  # for each image, by the copy's name
    live: Mask

    def pick_cost(self, folds: Folds, jobs: int | None) -> float:
        """The C whose out-of-fold margins lie furthest apart."""
        if self.channel.votes:
            return VOTING_COST
        searched = np.zeros(len(self.live), bool)
        for held in folds.held_out:
            for side in (self.live, ~self.live):
                members = np.flatnonzero(held & side).tolist()
                searched[spread(members, MOST_FOR_SEARCH // len(folds.held_out))] = True
        margins = np.zeros((len(COSTS), len(self.live)))
        fitted = ordered_map(lambda held: self.fit(searched & ~held, COSTS), folds.held_out, jobs)
        for heads, held in zip(fitted, folds.held_out, strict=True):
            margins[:, searched & held] = [self.margins(head, searched & held) for head in heads]
        return COSTS[np.argmax([separation(m[searched], self.live[searched]) for m in margins])]

    def fit(self, chosen: Mask, costs: Sequence[float]) -> list[Head]:
        """A head for each C, from the chosen images and their copies."""
        parts = [
            (rows, self.live[index] and name != CAST)
            for index in np.flatnonzero(chosen).tolist()
            for name, rows in self.rows[index].items()
        ]
        live = np.repeat([label for _, label in parts], [len(rows) for rows, _ in parts])
        rows = np.vstack([rows for rows, _ in parts])
        if self.channel.votes:
            return [self._fit_voting(rows, live, cost, chosen) for cost in costs]
        scaling = Scaling.fit(rows, self.channel)
        rows = scaling.apply(rows)
        return [Head(*scaling.fold_in(*svm), votes=False) for svm in fit_svms(rows, live, costs)]

    def margins(self, head: Head, chosen: Mask) -> Floats:
        return np.array(
            [head.margin(self.rows[index][PLAIN]) for index in np.flatnonzero(chosen).tolist()]
        )

    def _fit_voting(self, rows: Floats, live: Mask, cost: float, chosen: Mask) -> Head:
        def fit(width: int) -> Head:
            [(weights, bias)] = fit_svms(rows[:, :width], live, [cost], balanced=False)
            return Head(np.pad(weights, (0, rows.shape[1] - width)), bias, votes=True)

        def training_error(head: Head) -> float:
            curve = Curve.of(self.margins(head, chosen), self.live[chosen])
            return float(np.min(curve.far + curve.frr))

        return min(map(fit, self.channel.descriptors[0].width_choices), key=training_error)
