"""Pairs with their integrated scores, and the figures that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.datasets.labelled import UNSTATED
from fplive.evaluation.pairs import Pair
from fplive.metrics.bootstrap import Estimate, bootstrap
from fplive.metrics.counts import Figure
from fplive.metrics.rates import fakes_by_material
from fplive.metrics.verification import ATTACK, IMPOSTOR, PAIR_KINDS, integrated_figures


@dataclass(frozen=True)
class Integrated:
    pairs: Sequence[Pair]
    scores: Floats  # NaN for a failure

    @classmethod
    def of(cls, pairs: Sequence[Pair], scores: Iterable[float | None]) -> "Integrated":
        return cls(pairs, np.array(list(scores), float))

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """`fnmr`, `fmr`, `iapmr`, `accuracy` and more, in percent with 95% intervals."""
        made_of = self._made_of()

        def measure(drawn: Ints) -> dict[str, Figure]:
            attacks = {material: marked[drawn] for material, marked in made_of.items()}
            return integrated_figures(self.scores[drawn], self._kinds[drawn], attacks)

        enrolled = [pair.template.group or pair.template.name for pair in self.pairs]
        presented = [pair.probe.group or pair.probe.name for pair in self.pairs]
        # One verdict on a probe's liveness can settle all its genuine pairs, or all its attacks.
        evidence = [pair if pair.kind == IMPOSTOR else pair.probe for pair in self.pairs]
        return bootstrap(measure, enrolled, self._kinds, presented, evidence)

    def values(self) -> dict[str, float]:
        """The figures without their intervals, which take far longer."""
        figures = integrated_figures(self.scores, self._kinds, self._made_of())
        return {name: figure.value for name, figure in figures.items()}

    def by_kind(self) -> dict[str, Floats]:
        return {kind: self.scores[self._kinds == kind] for kind in PAIR_KINDS}

    @cached_property
    def _kinds(self) -> Array:
        return np.array([pair.kind for pair in self.pairs])

    def _made_of(self) -> dict[str, Mask]:
        materials = np.array([pair.probe.material or UNSTATED for pair in self.pairs])
        return fakes_by_material(self._kinds != ATTACK, materials)
