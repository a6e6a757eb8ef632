"""One print, with its finger mask and what each part of it says."""

import os
import textwrap
from pathlib import Path

from matplotlib.colors import LinearSegmentedColormap

from fplive.errors import CannotJudgeError
from fplive.evaluation.explanation import Explanation, explain_print
from fplive.evaluation.figure import drawing, figure_file
from fplive.evaluation.plots import FAKE_COLOUR, LIVE_COLOUR
from fplive.files.output_types import EXPLANATION
from fplive.files.outputs import Output, check_apart, check_outputs, write_together
from fplive.images.loading import Source, load_grey
from fplive.recognition.detector import Detector

VERDICT_COLOURS = LinearSegmentedColormap.from_list("verdict", [FAKE_COLOUR, "white", LIVE_COLOUR])


def explain(
    detector: Detector,
    image: Source,
    picture: str | os.PathLike[str] | None = None,
    *,
    finger: str | None = None,
    jobs: int | None = None,
) -> Explanation:
    """Which parts of a print speak for live. `picture` names a PNG to draw, as the command does.

    It has the `result`, the `finger`'s mask, and `local_scores` from 0 to 100 for each pixel: NaN
    off the finger, and None for -1000. Raises `CannotJudgeError` if the image cannot be read.

    >>> found = explain(Detector(1, "my-models"), "fake.png", "why.png")
    >>> found.result.accepted, bool(found.local_scores[found.finger].mean() < 50)
    (False, True)
    """
    output = None if picture is None else Output(Path(picture), EXPLANATION)
    check_apart([output], [Path(image)] if isinstance(image, str | os.PathLike) else [])
    check_outputs(output)
    if isinstance(shift := detector.shift(finger), CannotJudgeError):
        raise shift
    explanation = explain_print(detector.model, load_grey(image), jobs, shift)
    if output:
        write_together({output: explanation_picture(explanation)})
    return explanation


def headline(explanation: Explanation) -> str:
    result = explanation.result
    if result.score is None:
        return f"{result.degree}, {result.reason}"
    verdict = f"Liveness degree {result.degree}: {'live' if result.accepted else 'fake'}"
    return f"{verdict}, as {result.reason}" if result.reason else verdict


def explanation_picture(explanation: Explanation) -> bytes:
    judged = explanation.local_scores is not None
    with drawing(9.5 if judged else 6, 6) as figure:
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
    return figure_file(figure, "png", EXPLANATION)
