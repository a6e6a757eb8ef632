"""Curves and histograms, as PNG, PDF or SVG."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fplive.arrays import Floats
from fplive.evaluation.figure import drawing
from fplive.files.text import printable
from fplive.limits import DECISION_POINT
from fplive.metrics.curves import Curve
from fplive.metrics.verification import GENUINE, IMPOSTOR

LIVE_COLOUR, FAKE_COLOUR = "#1f6fb2", "#d1600f"  # apart for colour-blind readers too
COLOURS = {"live": LIVE_COLOUR, GENUINE: LIVE_COLOUR, IMPOSTOR: "#6b7480"}  # the rest are fakes
WIDTH = 11  # inches
DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60)


def draw_roc(axes: Axes, curves: Mapping[str, Curve], title: str, showing: float = 0) -> None:
    """Zoomed to the corner where the curves differ, but still `showing` this rate of errors."""
    for label, curve in curves.items():
        axes.plot(100 * curve.far, 100 * (1 - curve.frr), label=printable(label), linewidth=1.5)
    eer = max((curve.eer for curve in curves.values()), default=1)
    reach = float(np.clip(max(300 * eer, 110 * showing), 10, 100))
    axes.set(xlim=(-reach / 50, reach), ylim=(100 - reach, 100 + reach / 50), title=title)
    axes.set(xlabel="fakes accepted (%)", ylabel="live prints accepted (%)")
    if len(curves) > 1:
        axes.legend(loc="lower right")


def det_axes(axes: Axes, title: str) -> None:
    """Both rates on the normal deviate scale, with the line on which they are equal."""
    ticks, names = deviates(np.array(DET_TICKS) / 100), [f"{tick:g}" for tick in DET_TICKS]
    names[0], names[-1] = f"\u2264{names[0]}", f"\u2265{names[-1]}"
    axes.set_xticks(ticks, names)
    axes.set_yticks(ticks, names)
    limits = ticks[0] - 0.1, ticks[-1]
    axes.plot(limits, limits, ":", color="grey", linewidth=1)
    axes.set(xlim=limits, ylim=limits, title=title)
    axes.set(xlabel="fakes accepted (%)", ylabel="live prints rejected (%)")


def deviates(rates: Floats) -> Floats:
    least = DET_TICKS[0] / 100
    return np.array([NormalDist().inv_cdf(rate) for rate in rates.clip(least, 1 - least)])


def det_dot(axes: Axes, rates: Floats, colour: str, label: str = "") -> None:
    """Pinned to the edge where it lies beyond the axes."""
    at = deviates(rates.clip(max=DET_TICKS[-1] / 100))
    axes.plot(*at, "o", color=colour, markeredgecolor="white", label=label, zorder=3, clip_on=False)


def error_curves(curve: Curve, at_50: tuple[float, float], data: str) -> Figure:
    """DET and ROC. `at_50` holds the shares of fakes accepted and of live prints rejected."""
    far, frr = at_50
    with drawing(WIDTH, 5) as figure:
        figure.suptitle(printable(data))
        det, roc = figure.subplots(1, 2)
        det_axes(det, "DET")
        det.plot(deviates(curve.far), deviates(curve.frr), label=f"EER {100 * curve.eer:.1f}%")
        det_dot(det, np.array(at_50), "black", "the decision point, 50")
        det.legend(loc="upper right")
        draw_roc(roc, {"": curve}, "ROC", max(at_50))
        roc.plot(100 * far, 100 * (1 - frr), "o", color="black", mec="white", clip_on=False)
    return figure


def score_histograms(by_kind: Mapping[str, Floats], counted: str, score: str, data: str) -> Figure:
    """`counted` names what has a score, such as images, and `score` names the axis."""
    by_kind = {kind: scores for kind, scores in by_kind.items() if len(scores)}
    with drawing(WIDTH, 0.9 + 1.35 * len(by_kind)) as figure:
        figure.suptitle(printable(data))
        panels = figure.subplots(len(by_kind), sharex=True, squeeze=False)[:, 0]
        for axes, (kind, scores) in zip(panels, by_kind.items(), strict=True):
            judged = scores[~np.isnan(scores)]
            axes.hist(judged, np.arange(0, 101, 2), color=COLOURS.get(kind, FAKE_COLOUR))
            axes.axvline(DECISION_POINT, color="black", linewidth=1)
            title = f"{kind}: {len(scores)} {counted}"
            if refused := len(scores) - len(judged):
                title += f", {refused} without a score"
            axes.set_title(printable(title), loc="left", fontsize="medium")
            axes.set(xlim=(0, 100), ylim=(0, None if len(judged) else 1), ylabel=counted)
            axes.locator_params("y", integer=True, nbins=3)
        panels[-1].set_xlabel(score)
    return figure
