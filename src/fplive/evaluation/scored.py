"""Labelled images with their results, and the figures of one dataset or of several."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.datasets.labelled import UNSTATED, Item
from fplive.limits import DECISION_POINT
from fplive.liveness.result import Result
from fplive.metrics.bootstrap import Estimate, bootstrap
from fplive.metrics.counts import Figure, Rate
from fplive.metrics.curves import Curve
from fplive.metrics.paired import Mistakes, PairedBootstrap
from fplive.metrics.rates import counted_figures, equal_error, fakes_by_material


@dataclass(frozen=True)
class Outcomes:
    """What became of some images of one class."""

    total: int
    misjudged: int
    refused: int

    @property
    def errors(self) -> Rate:
        """A refused fake is not a detected one, nor a refused live print an accepted one."""
        return Rate(self.misjudged + self.refused, self.total)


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

    def estimates(self, *, svm: bool = False) -> dict[str, Estimate]:
        """Every figure, in percent, with its 95% interval and its counts.

        With `svm`, also `svm_eer`: that of the margins alone, before any other scorer.
        """
        made_of, margins = self._made_of(), self.margins

        def measure(drawn: Ints) -> dict[str, Figure]:
            fakes = {material: marked[drawn] for material, marked in made_of.items()}
            figures = counted_figures(self.scores[drawn], self.live[drawn], fakes)
            if svm:
                figures["svm_eer"] = equal_error(margins[drawn], self.live[drawn])
            return figures

        return bootstrap(measure, self.units, self.live, evidence=self.images)

    def values(self) -> dict[str, float]:
        """The figures without their intervals, which take far longer."""
        figures = counted_figures(self.scores, self.live, self._made_of())
        return {name: figure.value for name, figure in figures.items()}

    @property
    def images(self) -> list[Hashable]:
        """Equal where a line repeats an image."""
        return [item.path or index for index, (item, _) in enumerate(self.pairs)]

    @property
    def units(self) -> list[Hashable]:
        """What a bootstrap draws with each image: its subject or finger, or else its repeats."""
        return [item.group or item.path or index for index, (item, _) in enumerate(self.pairs)]

    @property
    def margins(self) -> Floats:
        return np.array([result.margin for _, result in self.pairs], float)

    @property
    def wrong(self) -> Mask:
        """Misjudged, or without a score."""
        return np.asarray(((self.scores >= DECISION_POINT) != self.live) | np.isnan(self.scores))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.live.any() and not self.live.all())

    def groups(self, live: bool) -> int:
        """How many fingers or subjects got a score in this class; 0 where the names do not say."""
        judged = (item for item, result in self.pairs if result.score is not None)
        return len({item.group for item in judged if item.live == live} - {None})

    def outcomes(self, live: bool) -> Outcomes:
        return self._outcomes(self.live == live)

    def materials(self) -> dict[str, Outcomes]:
        """The worst first."""
        return worst_first({name: self._outcomes(fakes) for name, fakes in self._made_of().items()})

    def named_materials(self) -> dict[str, Outcomes]:
        """The worst first. Empty where no fake names its material."""
        materials = self.materials()
        return {} if set(materials) == {UNSTATED} else materials

    def curve(self) -> Curve | None:
        judged = ~np.isnan(self.scores)
        both = 0 < self.live[judged].sum() < judged.sum()
        return Curve.of(self.scores[judged], self.live[judged]) if both else None

    def by_kind(self) -> dict[str, Floats]:
        """The scores of the live prints, then of each material."""
        kinds = np.array([item.kind for item, _ in self.pairs])
        order = sorted(set(kinds.tolist()), key=lambda kind: (kind != "live", kind))
        return {kind: self.scores[kinds == kind] for kind in order}

    def refusals(self) -> dict[str, Rate]:
        return {kind: Rate.of(np.isnan(scores)) for kind, scores in self.by_kind().items()}

    def worst_errors(self, live: bool) -> list[tuple[Item, Result]]:
        """The misjudged images of a class, the most confident mistake first."""
        wrong = [
            (item, result)
            for item, result in self.pairs
            if item.live == live and result.score is not None and result.accepted != live
        ]
        return sorted(wrong, key=lambda pair: pair[1].score or 0, reverse=not live)

    def _made_of(self) -> dict[str, Mask]:
        materials = np.array([item.material or UNSTATED for item, _ in self.pairs])
        return fakes_by_material(self.live, materials)

    def _outcomes(self, chosen: Mask) -> Outcomes:
        scores = self.scores[chosen]
        misjudged = np.where(self.live[chosen], scores < DECISION_POINT, scores >= DECISION_POINT)
        return Outcomes(len(scores), int(misjudged.sum()), int(np.isnan(scores).sum()))


def worst_first(materials: Mapping[str, Outcomes]) -> dict[str, Outcomes]:
    """Sorts materials by the share of their fakes that went undetected, then that passed."""

    def harm(material: str) -> tuple[float, float, int]:
        fakes = materials[material]
        return fakes.errors.value, fakes.misjudged / fakes.total, fakes.total

    return {name: materials[name] for name in sorted(materials, key=harm, reverse=True)}


def paired_strict_errors(methods: Sequence[Sequence[Scored]]) -> PairedBootstrap:
    """Each method has results for the same datasets, of both classes, image for image.

    A subject's number is taken for one person in every dataset, as LivDet's often is.
    """
    parts = []
    for place, results in enumerate(zip(*methods, strict=True)):
        first, wrong = results[0], np.array([each.wrong for each in results])
        units = [
            item.group or (place, unit)
            for (item, _), unit in zip(first.pairs, first.units, strict=True)
        ]
        images = first.images
        for chosen in map(np.flatnonzero, (first.live, ~first.live)):
            parts.append(
                Mistakes(wrong[:, chosen], [units[i] for i in chosen], [images[i] for i in chosen])
            )
    return PairedBootstrap(parts)


def average_strict_ace(datasets: Sequence[Scored]) -> Estimate:
    """LivDet's average, which weighs each dataset the same. NaN if any lacks a class."""
    if not datasets or not all(scored.has_both_classes for scored in datasets):
        return Estimate(nan, nan, nan)
    return paired_strict_errors([datasets]).mean(0)


def average(values: Sequence[float]) -> float:
    """NaN if any is, since an average of the others would pass for one of all."""
    return sum(values) / len(values) if values else nan
