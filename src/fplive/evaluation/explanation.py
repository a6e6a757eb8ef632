"""Which parts of a print speak for live and which for fake, as a map and as a picture."""

import os
import textwrap
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from fplive.arrays import Floats, Grey, Mask
from fplive.errors import CannotJudgeError
from fplive.evaluation.plots import FAKE_COLOUR, LIVE_COLOUR, drawing, figure_file
from fplive.files.output_types import EXPLANATION
from fplive.files.outputs import Output, check_apart, check_outputs, write_together
from fplive.images.loading import Source, load_grey
from fplive.liveness.features import Features, shifted
from fplive.liveness.model import Model
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.result import Result
from fplive.liveness.scorers.base import AttackScorer
from fplive.liveness.stages import Describe, Print
from fplive.parallel import ordered_map, progress
from fplive.recognition.detector import Detector
from fplive.ridges.region import Region

TILES = 120  # about this many
TILE_STEP = 16  # pixels; a tile holds whole cells, and whole blocks of HIG's usual size
POOLING = 1 / 7  # the Gaussian's sigma, as a share of the side of a square as large as the finger


@dataclass(frozen=True)
class Explanation:
    """What `explain` found in one print.

    Attributes
    ----------
    image : ndarray of uint8, shape (height, width)
        The grey image, as the model read it.
    finger : ndarray of bool, shape (height, width)
        True on the finger.
    result : Result
        The liveness result of the whole print.
    local_scores : ndarray of float, shape (height, width), or None
        The score of the area around each pixel, from 0 (fake) to 100 (live). It is NaN where the
        model reads nothing, and None if the print gets -1000.
    title : str or None
        What the local scores measure.
    """

    image: Grey
    finger: Mask
    result: Result
    local_scores: Floats | None
    title: str | None = None


def explain(
    detector: Detector,
    image: Source,
    picture: str | os.PathLike[str] | None = None,
    *,
    finger: str | None = None,
    jobs: int | None = None,
) -> Explanation:
    """Maps which parts of a print look live and which look fake.

    Parameters
    ----------
    detector : Detector
        The detector whose decision is explained.
    image : path, bytes or array
        The print, in any form that `Detector.score` takes.
    picture : path, optional
        A PNG file to draw the map in, as `liveness explain` does.
    finger : str, optional
        The enrolled finger that the print claims, if the detector has an enrolment.
    jobs : int, optional
        How many cores to use. The default is all of them.

    Returns
    -------
    Explanation
        The print's `result`, the mask of its `finger`, and the map in `local_scores`.

    Raises
    ------
    CannotJudgeError
        If the image cannot be read, or the finger is not enrolled.
    SetupError
        If the picture cannot be written, or would replace the image.

    Examples
    --------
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
        write_together({output: _picture(explanation)})
    return explanation


def explain_print(
    model: Model, image: Grey, jobs: int | None = None, shift: Features | None = None
) -> Explanation:
    """Maps the evidence that gave the degree. `shift` is an enrolled finger's, as in scoring."""
    result, prints = model.examine(image, shift)
    image = prints[0].image if prints else image  # a stage may have corrected it
    finger, local = np.zeros(image.shape, bool), np.full(image.shape, np.nan)
    for each in prints:
        finger[each.region.box] |= each.region.mask
    if result.score is None:
        return Explanation(image, finger, result, None)
    objecting = (s for s in model.scorers if isinstance(s, AttackScorer) and s.map_title)
    scorer = next((s for s in objecting if s.name == result.objector), model.classifier)
    stages = model.pipeline.head_stages if scorer.reads_heads else model.pipeline.guard_stages
    whole_frame = scorer.reads_heads and model.pipeline.reads_whole_frame
    pipeline = Pipeline(
        tuple(
            replace(s, whole_frame=False, halves=False) if isinstance(s, Describe) else s
            for s in stages
        )
    )
    for each in prints:
        read = replace(each, finger=Region.whole(each.image)) if whole_frame else each
        local[read.region.box][read.region.mask] = _local_scores(
            scorer, pipeline, read, shift, jobs
        )
    return Explanation(image, finger, result, local, scorer.map_title)


def _local_scores(
    scorer: AttackScorer, pipeline: Pipeline, given: Print, shift: Features | None, jobs: int | None
) -> Floats:
    """Leaves out one tile at a time, and pools the changes, since one tile's is mostly noise.

    An area gets the score that would account for its tiles' changes.
    """
    mask = given.region.mask
    area = np.count_nonzero(mask)
    side = TILE_STEP * max(1, round((area / TILES) ** 0.5 / TILE_STEP))
    rows, columns = np.indices(mask.shape) // side
    tiles = (rows * mask.shape[1] + columns)[mask]
    names, places, sizes = np.unique(tiles, return_inverse=True, return_counts=True)
    measure = partial(_margin_within, scorer, pipeline, given, shift)
    margins_without = ordered_map(measure, (tiles != name for name in names), jobs)
    without = list(progress(margins_without, len(names), "mapping"))
    margin = scorer.evidence_in(shifted(given.features, shift))
    drops = margin - np.nan_to_num(without, nan=margin)
    drops -= sizes * drops.sum() / area  # any gap shifts the margin a little
    margins = margin + drops * (area - sizes) / sizes
    pooled = _pooled(margins[places], mask, POOLING * area**0.5)
    return np.array([scorer.calibration.score(each) for each in pooled])


def _pooled(values: Floats, mask: Mask, sigma: float) -> Floats:
    """A Gaussian mean around each pixel of the mask, over the mask's pixels alone."""
    from scipy.ndimage import gaussian_filter

    spread = np.zeros(mask.shape)
    spread[mask] = values
    total, weight = (
        gaussian_filter(each, sigma, mode="constant") for each in (spread, mask.astype(float))
    )
    return np.asarray(total[mask] / weight[mask])


def _margin_within(
    scorer: AttackScorer, pipeline: Pipeline, given: Print, shift: Features | None, kept: Mask
) -> float:
    mask = given.region.mask.copy()
    mask[given.region.mask] = kept
    if not (part := given.region.masked(mask)).cells[0].size:
        return np.nan
    try:
        [rest] = pipeline.resume(replace(given, finger=part))
    except CannotJudgeError:
        return np.nan
    return scorer.evidence_in(shifted(rest.features, shift))


def headline(explanation: Explanation) -> str:
    result = explanation.result
    if result.score is None:
        return f"No liveness degree ({result.degree}): {result.reason}"
    verdict = f"Liveness degree {result.degree}: {'live' if result.accepted else 'fake'}"
    return f"{verdict}, because {result.reason}" if result.reason else verdict


def _picture(explanation: Explanation) -> bytes:
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("verdict", [FAKE_COLOUR, "white", LIVE_COLOUR])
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
                explanation.local_scores, cmap=colours, vmin=0, vmax=100, alpha=0.6
            )
            panels[1].set_title(explanation.title or "", fontsize="medium")
            scale = figure.colorbar(tint, shrink=0.7)
            scale.set_ticks([0, 50, 100], labels=["0, fake", "50", "100, live"])
    return figure_file(figure, "png", EXPLANATION)
