"""The user-specific shift of a training set (Ghiani's thesis, 5.4.3)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fplive.arrays import Floats
from fplive.detector.enrolment import MIN_IMAGES, mean_rows
from fplive.errors import CannotJudgeError, Cause
from fplive.training.samples import Sample, Samples


def shift_samples(samples: Samples) -> Samples:
    """Subtracts each finger's live mean. Fingers with too few live images are left out."""
    captures = defaultdict(list)
    for sample in samples.usable:
        if sample.item.live and sample.item.finger:
            captures[sample.item.finger].append(sample)
    shifted = Samples(left_out=list(samples.left_out))
    for sample in samples.usable:
        own = captures.get(sample.item.finger or "", [])
        if len(own) >= MIN_IMAGES:
            # A probe is never part of its enrolment, so no training image is part of its own mean.
            others = [each.reading.rows for each in own if each is not sample]
            shifted.usable.append(_minus(sample, mean_rows(others)))
        else:
            detail = f"its finger is not named, or has fewer than {MIN_IMAGES} live images"
            shifted.left_out.append((sample.item, CannotJudgeError(Cause.NOT_ENROLLED, detail)))
    return shifted


def _minus(sample: Sample, means: Sequence[Floats]) -> Sample:
    heads = zip(sample.rows, means, strict=True)
    return replace(
        sample, rows=[{n: rows - mean for n, rows in by.items()} for by, mean in heads], shift=means
    )
