"""One print, with its finger mask and what each part of it says."""

import textwrap

from matplotlib.colors import LinearSegmentedColormap

from fplive.analysis.explanation import Explanation
from fplive.io.output_types import EXPLANATION
from fplive.reports.figure import drawing
from fplive.reports.plots import FAKE_COLOUR, LIVE_COLOUR

VERDICT_COLOURS = LinearSegmentedColormap.from_list("verdict", [FAKE_COLOUR, "white", LIVE_COLOUR])


def headline(explanation: Explanation) -> str:
    result = explanation.result
    if result.score is None:
        return f"{result.degree}, {result.reason}"
    verdict = f"Liveness degree {result.degree}: {'live' if result.accepted else 'fake'}"
    return f"{verdict}, as {result.reason}" if result.reason else verdict


def explanation_picture(explanation: Explanation) -> bytes:
    judged = explanation.local_scores is not None
    with drawing(9.5 if judged else 6, 6, output_type=EXPLANATION) as (figure, png):
        figure.suptitle(textwrap.fill(headline(explanation), 60))
        panels = figure.subplots(1, 2 if judged else 1, squeeze=False)[0]
        for axes in panels:
            axes.imshow(explanation.image, cmap="gray", vmin=0, vmax=255)
            axes.set_axis_off()
        found = explanation.finger.any()
        panels[0].set_title(
            "The finger mask" if found else "No finger was found", fontsize="medium"
        )
        if found:
            panels[0].contour(explanation.finger, [0.5], colors="#19c37d", linewidths=2)
        if explanation.local_scores is not None:
            tint = panels[1].imshow(
                explanation.local_scores, cmap=VERDICT_COLOURS, vmin=0, vmax=100, alpha=0.6
            )
            panels[1].set_title(explanation.title or "", fontsize="medium")
            scale = figure.colorbar(tint, shrink=0.7)
            scale.set_ticks([0, 50, 100], labels=["0, fake", "50", "100, live"])
    return png.whole()
