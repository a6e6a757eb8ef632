"""LivDet's, the thesis's and ISO/IEC 30107-3's figures, in percent. NaN scores are failures."""

from collections.abc import Mapping

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.limits import DECISION_POINT
from fplive.metrics.counts import Figure, Highest, Mean, Rate, Sum
from fplive.metrics.curves import Curve

CURVE_FIGURES = ("eer", "frr_at_1pct_far", "far_at_1pct_frr", "zero_far", "zero_frr")
GENUINE, IMPOSTOR, ATTACK = PAIR_KINDS = "genuine", "impostor", "attack"


def percent(events: Mask) -> float:
    """NaN when there is nothing to count."""
    return Rate.of(events).value


def figures(scores: Floats, live: Mask, materials: Array | None = None) -> dict[str, float]:
    """The values of `counted_figures`, given each image's material."""
    made_of = {} if materials is None else fakes_by_material(live, materials)
    return {name: figure.value for name, figure in counted_figures(scores, live, made_of).items()}


def fakes_by_material(live: Mask, materials: Array) -> dict[str, Mask]:
    return {str(name): ~live & (materials == name) for name in np.unique(materials[~live])}


def counted_figures(scores: Floats, live: Mask, made_of: Mapping[str, Mask]) -> dict[str, Figure]:
    """Every figure by name. `made_of` marks the fakes of each material.

    Failures are left out, except of the strict figures, which count them as errors, and of the
    failure rates themselves.
    """
    failed = np.isnan(scores)
    judged = ~failed
    wrong = ((scores >= DECISION_POINT) != live) | failed
    ferrlive, ferrfake = Rate.of(wrong[live & judged]), Rate.of(wrong[~live & judged])
    strict_ferrlive, strict_ferrfake = Rate.of(wrong[live]), Rate.of(wrong[~live])
    ace = Mean((ferrlive, ferrfake))
    apcers = {f"apcer/{name}": Rate.of(wrong[fakes & judged]) for name, fakes in made_of.items()}
    return {
        "strict_ace": Mean((strict_ferrlive, strict_ferrfake)),
        "strict_ferrlive": strict_ferrlive,
        "strict_ferrfake": strict_ferrfake,
        "ace": ace,
        "accuracy": Rate.of(~wrong[judged]),
        "frej": Rate.of(failed),
        "ferrlive": ferrlive,
        "ferrfake": ferrfake,
        "fcorrlive": ferrlive.complement(),
        "fcorrfake": ferrfake.complement(),
        "hter": ace,
        "gar": ferrlive.complement(),
        **_curve_figures(scores[judged], live[judged]),
        "apcer": Highest(tuple(apcers.values()) or (ferrfake,)),
        **apcers,
        "bpcer": ferrlive,
        "apnrr": Rate.of(failed[~live]),
        **{f"apnrr/{name}": Rate.of(failed[fakes]) for name, fakes in made_of.items()},
        "bpnrr": Rate.of(failed[live]),
        **{f"strict_ferrfake/{name}": Rate.of(wrong[fakes]) for name, fakes in made_of.items()},
    }


def equal_error(scores: Floats, live: Mask) -> Figure:
    """The EER of any scores, such as an SVM's margins. NaN ones are left out."""
    judged = ~np.isnan(scores)
    return _curve_figures(scores[judged], live[judged])["eer"]


def _curve_figures(scores: Floats, live: Mask) -> dict[str, Figure]:
    if live.all() or not live.any():
        return dict.fromkeys(CURVE_FIGURES, Rate(0, 0))
    curve, lives, fakes = Curve.of(scores, live), scores[live], scores[~live]

    def rejected(threshold: float) -> Rate:
        return Rate.of(lives < threshold)

    def accepted(threshold: float) -> Rate:
        return Rate.of(fakes >= threshold)

    balance = curve.eer_threshold
    found: tuple[Figure, ...] = (
        Mean((rejected(balance), accepted(balance))),
        rejected(curve.threshold_for_far(0.01)),
        accepted(curve.threshold_for_frr(0.01)),
        rejected(curve.threshold_for_far(0)),
        accepted(curve.threshold_for_frr(0)),
    )
    return dict(zip(CURVE_FIGURES, found, strict=True))


def integrated_figures(
    scores: Floats, kinds: Array, made_of: Mapping[str, Mask]
) -> dict[str, Figure]:
    """Every figure by name. `made_of` marks the attacks of each material.

    A failure lets nobody in, so it counts as a rejection. Only the strict accuracy counts it as
    an error whatever the pair. So `fnmr` is the whole system's false reject rate, which `riapar`
    adds to the worst material's IAPAR. The `iapmr` keys hold IAPAR under its name before 2023.
    """
    accepted, failed, genuine = scores >= DECISION_POINT, np.isnan(scores), kinds == GENUINE
    right = accepted == genuine
    fnmr, iapars = Rate.of(~accepted[genuine]), iapar_by_material(scores, made_of)
    worst_iapar = Highest(tuple(iapars.values()))
    return {
        "fnmr": fnmr,
        "fmr": Rate.of(accepted[kinds == IMPOSTOR]),
        "iapmr": Rate.of(accepted[kinds == ATTACK]),
        "worst_iapar": worst_iapar,
        "riapar": Sum((worst_iapar, fnmr)),
        "accuracy": Rate.of(right),
        "strict_accuracy": Rate.of(right & ~failed),
        "frej": Rate.of(failed),
        **{f"iapmr/{name}": rate for name, rate in iapars.items()},
    }


def iapar_by_material(scores: Floats, made_of: Mapping[str, Mask]) -> dict[str, Rate]:
    """The attacks of each material that the integrated score accepts."""
    return {name: Rate.of(scores[attacks] >= DECISION_POINT) for name, attacks in made_of.items()}
