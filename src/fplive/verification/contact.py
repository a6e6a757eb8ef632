"""A finger of a probe, kept so that the part of it that matches can be judged by itself.

A piece of a fake that touches a live finger joins its outline, and the whole may still read live.
"""

from dataclasses import dataclass

import numpy as np

from fplive.arrays import Grey
from fplive.detector.features import Features
from fplive.detector.model import Model
from fplive.limits import MIN_SIDE
from fplive.matching.results import Match, Template

MARGIN = 12  # pixels around the paired minutiae, at the reference period
MOST_OF_IT = 0.55  # of the finger: a larger part is judged well enough by its halves


@dataclass(frozen=True)
class Contact:
    template: Template
    pixels: Grey | None = None  # only of a live probe, since no other can pass
    corner: tuple[int, int] = (0, 0)  # of `pixels`, where the template's minutiae are measured
    area: int = 0
    scale: float = 1

    def matched_part_score(
        self, match: Match, model: Model, shift: Features | None
    ) -> float | None:
        """The liveness score of the box around the paired minutiae; None if it needs none."""
        if self.pixels is None or not match:
            return None
        points = np.array([theirs[:2] for _, theirs in match.pairs]) - self.corner
        margin = MARGIN * self.scale
        corners = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
        (top, left), (bottom, right) = corners.clip(0).astype(int)
        part = np.ascontiguousarray(self.pixels[top:bottom, left:right])
        if part.size >= MOST_OF_IT * self.area:
            return None
        if min(part.shape) < MIN_SIDE:
            return 0.0
        result = model.examine(part, shift)[0]
        if result.score is not None:
            return result.score
        # The guard is made for whole fingers, and has passed this one, so the SVM alone decides.
        return 0.0 if result.margin is None else model.classifier.calibration.score(result.margin)
