"""Figures as PNG, PDF or SVG, and the curves that several reports draw."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from fplive.arrays import Floats
from fplive.evaluation.scored import Scored
from fplive.files.output_types import MAKER, PLOT, OutputType, signature
from fplive.files.text import printable
from fplive.limits import DECISION_POINT
from fplive.metrics.curves import Curve
from fplive.metrics.rates import GENUINE, IMPOSTOR

if TYPE_CHECKING:  # Matplotlib is slow to load, so it waits for the first drawing
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.typing import LineStyleType

DPI = 130
STYLE = {
    "text.parse_math": False,  # a folder's name may hold a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.fontsize": "small",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # the viewer has fonts for names in any script
    "svg.hashsalt": MAKER,
}
LIVE_COLOUR, FAKE_COLOUR = "#1f6fb2", "#d1600f"  # apart for colour-blind readers too
COLOURS = {"live": LIVE_COLOUR, GENUINE: LIVE_COLOUR, IMPOSTOR: "#6b7480"}  # the rest are fakes
WIDTH = 11  # inches
DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
LINE_COLOURS = 10  # Matplotlib's
DASHES: "tuple[LineStyleType, ...]" = ("-", "--", "-.", ":")
ENTRIES_A_DASH = 5
LONGEST_LABEL = 30  # characters
LEGEND_COLUMNS = 4
PANEL_HEIGHT, LEGEND_ROW_HEIGHT = 4.6, 0.25  # inches
STRICTLY = "a -1000 is an error at every threshold, and dots mark 50"


@contextmanager
def drawing(width: float, height: float) -> Iterator["Figure"]:
    """A figure of this size in inches."""
    from matplotlib.figure import Figure

    with _styled():
        yield Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def figure_file(
    figure: "Figure", image_format: str, output_type: OutputType = PLOT, *, cropped: bool = False
) -> bytes:
    # Without a date, the same results give the same file.
    metadata: dict[str, dict[str, str | None]] = {
        "png": {"Software": signature(output_type.name)},
        "pdf": {"Creator": MAKER, "CreationDate": None},
        "svg": {"Creator": MAKER, "Date": None},
    }
    file, box = io.BytesIO(), "tight" if cropped else None
    with _styled():
        figure.savefig(file, format=image_format, metadata=metadata[image_format], bbox_inches=box)
    return file.getvalue()


def panel_files(figure: "Figure", image_format: str) -> dict[str, bytes]:
    """Each titled panel by itself, with the figure's title and key. It spoils the figure."""
    files = {}
    with _styled():
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        heading = figure.get_suptitle().split("; ")[0]
        keys = [key for legend in figure.legends for key in legend.legend_handles if key]
        for each in (*figure.axes, *figure.legends, *figure.texts):
            each.set_visible(False)
        for number, axes in enumerate((a for a in figure.axes if a.get_title()), 1):
            name = "-".join(re.findall(r"\w+", f"{number} {axes.get_title()[:50].lower()}"))
            axes.set(visible=True, title=f"{heading}\n{axes.get_title()}")
            axes.tick_params(labelleft=True)
            if keys and not axes.get_legend():
                axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.02, 1))
            files[name] = figure_file(figure, image_format, cropped=True)
            axes.set_visible(False)
    return files


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib as mpl

    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # a user's settings could spoil the layout, or flip a print
        mpl.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw_roc(axes: "Axes", curves: Mapping[str, Curve], title: str, showing: float = 0) -> None:
    """Zoomed to the corner where the curves differ, but still `showing` this rate of errors."""
    for label, curve in curves.items():
        axes.plot(100 * curve.far, 100 * (1 - curve.frr), label=printable(label), linewidth=1.5)
    eer = max((curve.eer for curve in curves.values()), default=1)
    reach = float(np.clip(max(300 * eer, 110 * showing), 10, 100))
    axes.set(xlim=(-reach / 50, reach), ylim=(100 - reach, 100 + reach / 50), title=title)
    axes.set(xlabel="fakes accepted (%)", ylabel="live prints accepted (%)")
    if len(curves) > 1:
        axes.legend(loc="lower right")


def det_axes(axes: "Axes", title: str) -> None:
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


def det_dot(axes: "Axes", rates: Floats, colour: str, label: str = "") -> None:
    """Pinned to the edge where it lies beyond the axes."""
    at = deviates(rates.clip(max=DET_TICKS[-1] / 100))
    axes.plot(*at, "o", color=colour, markeredgecolor="white", label=label, zorder=3, clip_on=False)


def det_curves(
    data: str, panels: list[str], curves: Mapping[str, Mapping[str, Scored]]
) -> "Figure":
    """DET curves laid over each other. `curves` are by label and then by panel."""
    from matplotlib.lines import Line2D

    panels = [panel for panel in panels if any(panel in each for each in curves.values())]
    if not panels:
        with drawing(WIDTH, 0.5) as figure:
            figure.suptitle(printable(f"{data}: no results with both live prints and fakes"))
        return figure
    columns = min(2, len(panels))
    rows = ceil(len(panels) / columns)
    height = 0.5 + rows * PANEL_HEIGHT + ceil(len(curves) / LEGEND_COLUMNS) * LEGEND_ROW_HEIGHT
    with drawing(WIDTH, height) as figure:
        figure.suptitle(printable(f"{data}: DET curves; {STRICTLY}"))
        axes = {panel: figure.add_subplot(rows, columns, n) for n, panel in enumerate(panels, 1)}
        for panel, each in axes.items():
            det_axes(each, printable(panel))
        keys = []
        for index, (label, by_panel) in enumerate(curves.items()):
            colour, dash = f"C{index % LINE_COLOURS}", DASHES[index // ENTRIES_A_DASH % len(DASHES)]
            for panel, scored in by_panel.items():
                _draw_strict_det(axes[panel], scored, colour, dash)
            keys.append(Line2D([], [], color=colour, linestyle=dash, label=_shortened(label)))
        figure.legend(
            handles=keys, loc="outside lower center", ncols=LEGEND_COLUMNS, handlelength=3
        )
    return figure


def _draw_strict_det(axes: "Axes", scored: Scored, colour: str, dash: "LineStyleType") -> None:
    failed = np.isnan(scored.scores)
    if curve := scored.curve():
        fakes_lost, lives_lost = failed[~scored.live].mean(), failed[scored.live].mean()
        far = fakes_lost + (1 - fakes_lost) * curve.far
        frr = lives_lost + (1 - lives_lost) * curve.frr
        axes.plot(deviates(far), deviates(frr), color=colour, linestyle=dash, linewidth=1.3)
    at_50 = np.array([scored.wrong[~scored.live].mean(), scored.wrong[scored.live].mean()])
    det_dot(axes, at_50, colour)


def _shortened(label: str) -> str:
    shown = printable(label)
    return shown if len(shown) <= LONGEST_LABEL else f"{shown[: LONGEST_LABEL - 1]}\u2026"


def error_curves(curve: Curve, at_50: tuple[float, float], data: str) -> "Figure":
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


def score_histograms(
    by_kind: Mapping[str, Floats], counted: str, score: str, data: str
) -> "Figure":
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
