"""The user-specific shift of a training set (Ghiani's thesis, 5.4.3)."""

from collections import defaultdict
from dataclasses import replace

from fplive.errors import CannotJudgeError, Cause
from fplive.liveness.features import Features, shifted
from fplive.recognition.enrolment import MIN_IMAGES, mean_rows
from fplive.training.samples import Sample, Samples


def shift_samples(samples: Samples) -> Samples:
    """Subtracts each finger's live mean. Fingers with too few live images are left out."""
    captures = defaultdict(list)
    for sample in samples.usable:
        if sample.item.live and sample.item.finger:
            captures[sample.item.finger].append(sample)
    moved = Samples(samples.recipe, left_out=list(samples.left_out))
    for sample in samples.usable:
        own = captures.get(sample.item.finger or "", [])
        if len(own) >= MIN_IMAGES:
            # A probe is never part of its enrolment, so no training image is part of its own mean.
            others = [each.features for each in own if each is not sample]
            moved.usable.append(_minus(sample, mean_rows(samples.pipeline, others)))
        else:
            detail = f"its finger is not named, or has fewer than {MIN_IMAGES} live images"
            moved.left_out.append((sample.item, CannotJudgeError(Cause.NOT_ENROLLED, detail)))
    return moved


def _minus(sample: Sample, means: Features) -> Sample:
    versions = {name: shifted(features, means) for name, features in sample.versions.items()}
    return replace(sample, versions=versions, shift=means)
