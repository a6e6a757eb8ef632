"""Two prints side by side, with their minutiae, and lines between those that were paired."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import ConnectionPatch

from fplive.arrays import Grey
from fplive.evaluation.plots import drawing, figure_file
from fplive.files.output_types import PAIR_PICTURE
from fplive.matching.pattern import Minutia
from fplive.matching.results import Match, Template

PAIRED_COLOUR, LONE_COLOUR = "#0072e6", "#f07800"  # apart for colour-blind readers too
TAIL = 8  # a direction's length, in pixels of the canvas: about a ridge and a half


def pair_picture(
    template_image: Grey, probe_image: Grey, template: Template, probe: Template, match: Match
) -> bytes:
    """A PNG. `match` is that of the two templates, and each template is its image's."""
    tallest = max(image.shape[0] / image.shape[1] for image in (template_image, probe_image))
    height = 1.3 + 4.9 * min(tallest, 1.5)
    with drawing(10, height) as figure:
        verdict = "the same finger" if match.accepted else "no match"
        figure.suptitle(f"Match score {match.score:.2f}: {verdict}")
        left, right = figure.subplots(1, 2)
        _draw(left, "Template", template_image, template, [pair[0] for pair in match.pairs])
        _draw(right, "Probe", probe_image, probe, [pair[1] for pair in match.pairs])
        for ours, theirs in match.pairs:
            ends = (ours.column, ours.row), (theirs.column, theirs.row)
            line = ConnectionPatch(*ends, left.transData, right.transData)
            line.set(color=PAIRED_COLOUR, linewidth=0.6, alpha=0.6, in_layout=False)
            figure.add_artist(line)
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure_file(figure, "png", PAIR_PICTURE)


def _draw(axes: Axes, role: str, image: Grey, template: Template, paired: list[Minutia]) -> None:
    axes.imshow(image, cmap="gray", vmin=0, vmax=255, alpha=0.6)
    axes.set_axis_off()
    axes.set_autoscale_on(False)
    minutiae = template.minutiae
    axes.set_title(f"{role}: {len(paired)} of {len(minutiae)} minutiae paired", fontsize="medium")
    lone = [minutia for minutia in minutiae if minutia not in paired]
    tail = TAIL * max(pattern.pitch for pattern in template.patterns if pattern)
    _mark(axes, paired, tail, PAIRED_COLOUR, "paired")
    _mark(axes, lone, tail, LONE_COLOUR, "not paired (a smaller ring is less sure)")


def _mark(axes: Axes, minutiae: Sequence[Minutia], tail: float, colour: str, label: str) -> None:
    rows, columns, directions, quality = np.reshape(minutiae, (-1, 4)).T
    axes.scatter(columns, rows, 10 + 50 * quality, "none", edgecolors=colour, label=label)
    tips = columns + tail * np.cos(directions), rows + tail * np.sin(directions)
    axes.plot([columns, tips[0]], [rows, tips[1]], color=colour, linewidth=1.4)
