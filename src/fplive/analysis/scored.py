"""Labelled images with their results, and the figures that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.detector.model import Result
from fplive.inputs.datasets import UNSTATED, Item
from fplive.metrics.bootstrap import Estimate, bootstrap
from fplive.metrics.curves import Curve
from fplive.metrics.rates import figures, percent


@dataclass(frozen=True)
class Scored:
    pairs: list[tuple[Item, Result]]
    scores: Floats  # NaN for a failure
    live: Mask

    @classmethod
    def of(cls, results: Iterable[tuple[Item, Result]]) -> "Scored":
        pairs = list(results)
        scores = np.array([np.nan if result.score is None else result.score for _, result in pairs])
        return cls(pairs, scores, np.array([item.live for item, _ in pairs], bool))

    def estimates(self) -> dict[str, Estimate]:
        """Every figure, in percent, with its 95% interval."""
        materials = np.array([item.material or UNSTATED for item, _ in self.pairs])
        groups = [item.group or f"#{index}" for index, (item, _) in enumerate(self.pairs)]

        def measure(drawn: Ints) -> dict[str, float]:
            return figures(self.scores[drawn], self.live[drawn], materials[drawn])

        return bootstrap(measure, groups, self.live)

    def groups(self, live: bool) -> int:
        """How many fingers or subjects gave this class; 0 where the names do not say."""
        return len({item.group for item, _ in self.pairs if item.live == live} - {None})

    def curve(self) -> Curve | None:
        judged = ~np.isnan(self.scores)
        both = 0 < self.live[judged].sum() < judged.sum()
        return Curve.of(self.scores[judged], self.live[judged]) if both else None

    def by_kind(self) -> dict[str, Floats]:
        """The scores of the live prints, then of each material."""
        kinds = np.array([item.kind for item, _ in self.pairs])
        order = sorted(set(kinds.tolist()), key=lambda kind: (kind != "live", kind))
        return {kind: self.scores[kinds == kind] for kind in order}

    def refusals(self) -> dict[str, float]:
        return {kind: percent(np.isnan(scores)) for kind, scores in self.by_kind().items()}

    def worst_errors(self, live: bool) -> list[tuple[Item, Result]]:
        """The misjudged images of a class, the most confident mistake first."""
        wrong = [
            (item, result)
            for item, result in self.pairs
            if item.live == live and result.score is not None and result.accepted != live
        ]
        return sorted(wrong, key=lambda pair: pair[1].score or 0, reverse=not live)
