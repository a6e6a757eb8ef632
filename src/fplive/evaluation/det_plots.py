"""DET curves laid over each other: entries on each dataset, or the sensors of a root."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from fplive.evaluation.figure import drawing
from fplive.evaluation.plots import WIDTH, det_axes, det_dot, deviates
from fplive.evaluation.ranking import Ranking
from fplive.evaluation.scored import Scored
from fplive.evaluation.sensors import Overview
from fplive.files.text import printable

COLOURS = 10  # Matplotlib's
DASHES: tuple[LineStyleType, ...] = ("-", "--", "-.", ":")
ENTRIES_A_DASH = 5
LONGEST_LABEL = 30  # characters
LEGEND_COLUMNS = 4
PANEL_HEIGHT, LEGEND_ROW_HEIGHT = 4.6, 0.25  # inches
STRICTLY = "a -1000 is an error at every threshold, and dots mark 50"


def ranking_plot(ranking: Ranking) -> Figure:
    entries = {
        f"{standing.rank or 'unranked'}: {standing.name}": standing.liveness
        for standing in ranking.standings
        if standing.liveness
    }
    return _overlaid(ranking.data, list(ranking.exams), entries)


def overview_plot(overview: Overview) -> Figure:
    panel = "Each bundle on its own sensor"
    sensors = {each.label: {panel: each.evaluation.scored} for each in overview.averaged}
    return _overlaid(overview.data, [panel], sensors)


def _overlaid(data: str, panels: list[str], curves: Mapping[str, Mapping[str, Scored]]) -> Figure:
    """`curves` are by label and then by panel. A label looks the same in every panel."""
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
            colour, dash = f"C{index % COLOURS}", DASHES[index // ENTRIES_A_DASH % len(DASHES)]
            for panel, scored in by_panel.items():
                _draw(axes[panel], scored, colour, dash)
            keys.append(Line2D([], [], color=colour, linestyle=dash, label=_shortened(label)))
        figure.legend(
            handles=keys, loc="outside lower center", ncols=LEGEND_COLUMNS, handlelength=3
        )
    return figure


def _draw(axes: Axes, scored: Scored, colour: str, dash: LineStyleType) -> None:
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
