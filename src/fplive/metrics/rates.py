"""LivDet's, the thesis's and ISO/IEC 30107-3's figures, in percent. NaN scores are failures."""

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.detector.judge import DECISION_POINT
from fplive.metrics.curves import Curve

CURVE_FIGURES = ("eer", "frr_at_1pct_far", "far_at_1pct_frr", "zero_far", "zero_frr")
PER_MATERIAL = "apcer/"


def percent(events: Mask) -> float:
    """NaN when there is nothing to count."""
    return 100 * np.count_nonzero(events) / events.size if events.size else np.nan


def figures(scores: Floats, live: Mask, materials: Array | None = None) -> dict[str, float]:
    """Every figure by name; NaN where the data cannot give it.

    Failures are left out, except of `strict_ace`, which counts them as errors, and of the
    failure rates themselves.
    """
    judged = ~np.isnan(scores)
    accepted = scores >= DECISION_POINT
    wrong = (accepted != live) | ~judged
    ferrlive, ferrfake = percent(wrong[live & judged]), percent(wrong[~live & judged])
    ace = (ferrlive + ferrfake) / 2
    apcers = {
        f"{PER_MATERIAL}{name}": percent(accepted[~live & judged & (materials == name)])
        for name in ([] if materials is None else np.unique(materials[~live]))
    }
    return {
        "ace": ace,
        "strict_ace": (percent(wrong[live]) + percent(wrong[~live])) / 2,
        "accuracy": percent(~wrong[judged]),
        "frej": percent(~judged),
        "ferrlive": ferrlive,
        "ferrfake": ferrfake,
        "fcorrlive": 100 - ferrlive,
        "fcorrfake": 100 - ferrfake,
        "hter": ace,
        "gar": 100 - ferrlive,
        **_curve_figures(scores[judged], live[judged]),
        "apcer": max((rate for rate in apcers.values() if not np.isnan(rate)), default=ferrfake),
        **apcers,
        "bpcer": ferrlive,
        "apnrr": percent(~judged[~live]),
        "bpnrr": percent(~judged[live]),
    }


def _curve_figures(scores: Floats, live: Mask) -> dict[str, float]:
    if live.all() or not live.any():
        return dict.fromkeys(CURVE_FIGURES, np.nan)
    curve = Curve.of(scores, live)
    rates = (
        curve.eer,
        curve.frr_at_far(0.01),
        curve.far_at_frr(0.01),
        curve.frr_at_far(0),
        curve.far_at_frr(0),
    )
    return {name: 100 * rate for name, rate in zip(CURVE_FIGURES, rates, strict=True)}
