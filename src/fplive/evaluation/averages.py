"""LivDet's average: each dataset has the same weight, whatever its size."""

from collections.abc import Sequence
from math import nan

import numpy as np

from fplive.evaluation.scored import Scored
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.paired import Mistakes, PairedBootstrap


def paired_strict_errors(methods: Sequence[Sequence[Scored]]) -> PairedBootstrap:
    """Each method has results for the same datasets, of both classes, image for image.

    A subject's number is taken for one person in every dataset, as LivDet's often is.
    """
    parts = []
    for place, results in enumerate(zip(*methods, strict=True)):
        first, wrong = results[0], np.array([each.wrong for each in results])
        units = [
            item.group or (place, unit)
            for (item, _), unit in zip(first.pairs, first.units, strict=True)
        ]
        images = first.images
        for chosen in map(np.flatnonzero, (first.live, ~first.live)):
            parts.append(
                Mistakes(wrong[:, chosen], [units[i] for i in chosen], [images[i] for i in chosen])
            )
    return PairedBootstrap(parts)


def average_strict_ace(datasets: Sequence[Scored]) -> Estimate:
    """Not available unless every dataset has both classes."""
    if not datasets or not all(scored.has_both_classes for scored in datasets):
        return Estimate(nan, nan, nan)
    return paired_strict_errors([datasets]).mean(0)


def average(values: Sequence[float]) -> float:
    """NaN if any is, since an average of the others would pass for one of all."""
    return sum(values) / len(values) if values else nan
