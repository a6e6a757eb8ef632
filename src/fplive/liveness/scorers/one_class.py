"""Detects spoof materials that were not in the training set. It learns from live prints alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fplive.arrays import Floats
from fplive.liveness.features import AREA, TEXTURE, Features
from fplive.liveness.parameters import (
    AREA_ALLOWANCE,
    MEAN_SHARES,
    NUISANCE_AXES,
    NUISANCE_FLOOR,
    ONE_CLASS_AXES,
    OUTLIER_RANGES,
)
from fplive.liveness.parts import learnt, setting
from fplive.liveness.scorers.base import AttackScorer, Scorer
from fplive.liveness.scorers.examples import ETCHED, PLAIN, Examples, HeldOut, UnitPrints
from fplive.liveness.statistics import Gaussian, leading_axes, standardising_factors, winsorised


@dataclass(frozen=True, kw_only=True)
class OneClassScorer(AttackScorer):
    """Adds two measures, each in standard deviations of new live prints.

    They are how far the texture lies from live skin's, and how far it has gone towards
    synthetic materials.
    """

    name = "unlike-skin"
    reason = "its texture is unlike live skin"
    judges_areas = True
    embedded = True
    map_title = "How like live skin each region is"

    skin: Gaussian = learnt()
    material_weights: Floats | None = learnt()  # a row for each material; the highest counts
    material_biases: Floats | None = learnt()
    scales: Floats = learnt()  # these two standardise the measures
    offsets: Floats = learnt()
    columns: tuple[int, int] = setting((0, 0))  # of the texture, which the distance reads
    materials: tuple[str, ...] = setting((ETCHED,))  # the SVM learns the rest from real fakes
    nuisance_floor: float = setting(NUISANCE_FLOOR)
    winsorise: bool = setting(False)  # where a fake among the live prints would go unnoticed

    def fit(self, examples: Examples, earlier: tuple[Scorer, ...]) -> Self:
        live = examples.subset(examples.live)
        rows, areas = live.textures()
        blend = np.mean([_step_to(name, live) for name in self.materials], axis=0)
        weights = _discriminant(rows, blend, self.nuisance_floor)[None]
        skin = Gaussian.fit(rows, areas, ONE_CLASS_AXES, *self.columns)
        return replace(
            self,
            skin=replace(skin, area_slope=AREA_ALLOWANCE * skin.area_slope),
            material_weights=weights,
            material_biases=-weights @ rows.mean(axis=0),
        )

    def measure(self, features: Features) -> Floats:
        """The distance, and then how far it has gone towards the materials."""
        texture, materials = features[TEXTURE][0], np.zeros(1)
        if self.material_weights is not None:
            materials = self.material_weights @ texture + self.material_biases
        return np.array([self.skin.log_distance(texture, float(features[AREA])), *materials])

    def evidence(self, measures: Floats) -> float:
        deviations = measures * self.scales + self.offsets
        return float(-deviations[0] - deviations[1:].max())

    @property
    def usual_distance(self) -> float:
        """The mean distance of held-out live prints."""
        return float(-self.offsets[0] / self.scales[0])

    def calibrated(self, held_out: HeldOut) -> Self:
        live = held_out.measures()[held_out.live]
        usual = winsorised(live) if self.winsorise else live
        scales = 1 / (usual.std(axis=0) + 1e-6)
        scaled = replace(self, scales=scales, offsets=-scales * usual.mean(axis=0))
        if self.winsorise:
            scaled = replace(scaled, notes=scaled._outlier_notes(live))
        return super(OneClassScorer, scaled).calibrated(held_out)

    def adapted(self, unit: UnitPrints) -> Self:
        rows = np.array([self.skin.covered(each[TEXTURE][0]) for each in unit.features])

        def towards(chosen: Floats, share: float) -> Gaussian:
            mean = self.skin.mean + share * (chosen.mean(axis=0) - self.skin.mean)
            return replace(self.skin, mean=mean)

        def left_out_distance(share: float) -> float:
            pairs = zip(unit.features, unit.fingers, strict=True)
            distances = [
                towards(rows[unit.fingers != n], share).log_distance(f[TEXTURE][0], float(f[AREA]))
                for f, n in pairs
            ]
            return float(np.mean(distances))

        distance, share = min((left_out_distance(share), share) for share in MEAN_SHARES)
        means = np.mean([self.measure(each) for each in unit.features], axis=0)
        means[0] = max(distance, self.usual_distance)
        shifts = means * self.scales + self.offsets
        # Shrinks each shift towards 0, the more so the nearer it is to its standard error.
        shrunk = shifts**3 / (shifts**2 + unit.error**2)
        calibration = self.calibration.moved(-unit.error)
        return replace(
            self,
            skin=towards(rows, share),
            offsets=self.offsets - shrunk,
            calibration=calibration,
        )

    def _outlier_notes(self, measures: Floats) -> tuple[str, ...]:
        """Counted and not named, since the card goes wherever the bundle does."""
        evidence = np.array([self.evidence(each) for each in measures])
        low, middle, high = np.quantile(evidence, (0.25, 0.5, 0.75))
        if not (count := np.count_nonzero(evidence < middle - OUTLIER_RANGES * (high - low))):
            return ()
        return (
            f"Some prints are far from all the others ({count} of them), which lets more fakes "
            "pass. Check that every print is a clean, live one.",
        )


def _step_to(material: str, live: Examples) -> Floats:
    """How the material changes a print's texture, on average."""
    pairs = [each for each in live.prints if TEXTURE in each.get(material, {})]
    steps = [each[material][TEXTURE][0] - each[PLAIN][TEXTURE][0] for each in pairs]
    return np.asarray(np.mean(steps or [0 * live.plain[0][TEXTURE][0]], axis=0))


def _discriminant(live_rows: Floats, step: Floats, floor: float) -> Floats:
    """Fisher's, for this step, with a deviation of 1 over the live prints."""
    factors = standardising_factors(live_rows)
    axes, variances = leading_axes(live_rows * factors, NUISANCE_AXES)
    scaled = step * factors
    weights = (scaled - (scaled @ axes.T * variances / (variances + floor)) @ axes) * factors
    return np.asarray(weights / ((live_rows @ weights).std() + 1e-12))
