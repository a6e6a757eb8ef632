"""The one interface of every part of the decision."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from fplive.arrays import Floats
from fplive.errors import Cause
from fplive.liveness.features import Features
from fplive.liveness.parameters import ONE_CLASS_SHARE
from fplive.liveness.parts import Part, learnt, setting
from fplive.liveness.scorers.examples import Examples, HeldOut, UnitPrints
from fplive.liveness.scorers.thresholds import Calibration, LiveShare, ThresholdRule


class Verdict(NamedTuple):
    score: float | None  # 0 to 100, or None for "cannot judge"
    reason: str = ""  # given only by a scorer that objects
    cause: Cause | None = None


@dataclass(frozen=True, kw_only=True)
class Scorer(Part, ABC):
    """As a recipe lists it, a scorer holds only its settings. Each step returns a new one:

    `tuned` once; `fit` for each fold and for all the prints; `calibrated` on held-out measures.
    """

    reads_heads: ClassVar[bool] = False  # if not, it is the same for every descriptor
    judges_areas: ClassVar[bool] = False  # whether it can judge any part of a finger by itself

    notes: tuple[str, ...] = setting(())  # what its training has to tell the user

    def tuned(self, examples: Examples) -> Self:
        """Chooses its hyperparameters by cross-validation."""
        return self

    def fit(self, examples: Examples, earlier: "tuple[Scorer, ...]") -> Self:
        """`earlier` are the scorers before it in the recipe, fitted to the same prints."""
        return self

    @abstractmethod
    def measure(self, features: Features) -> Floats:
        """Its raw measurements of a print, which calibration does not change."""

    @abstractmethod
    def calibrated(self, held_out: HeldOut) -> Self: ...

    @abstractmethod
    def margin(self, measures: Floats) -> float:
        """How far they lie within its limits. Below 0, it objects."""

    @abstractmethod
    def judge(self, features: Features) -> Verdict: ...

    def adapted(self, unit: UnitPrints) -> Self:
        """The scorer, adapted to another unit of the same scanner model."""
        return self


@dataclass(frozen=True, kw_only=True)
class AttackScorer(Scorer):
    """Gives a degree, and calls a print to which it objects a presentation attack."""

    reason: ClassVar[str]
    embedded: ClassVar[bool] = False  # whether its degree is part of the embedding
    map_title: ClassVar[str | None] = None  # of its own map in `explain`; else the SVM's is drawn

    calibration: Calibration = learnt()
    rule: ThresholdRule = setting(LiveShare(ONE_CLASS_SHARE))

    def evidence(self, measures: Floats) -> float:
        """The uncalibrated liveness score. Higher is more like a live finger."""
        return float(measures[0])

    def evidence_in(self, features: Features) -> float:
        return self.evidence(self.measure(features))

    def calibrated(self, held_out: HeldOut) -> Self:
        evidence = np.array([self.evidence(each) for each in held_out.measures()])
        return replace(self, calibration=self.rule.place(evidence, held_out))

    def margin(self, measures: Floats) -> float:
        return self.evidence(measures) - self.calibration.threshold

    def judge(self, features: Features) -> Verdict:
        evidence = self.evidence_in(features)
        objects = evidence < self.calibration.threshold
        return Verdict(self.calibration.score(evidence), self.reason if objects else "")
