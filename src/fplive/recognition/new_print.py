"""What a gallery keeps of an image, and whether the image is fit for that."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from fplive.errors import CannotJudgeError, RefusedPrintError, SetupError
from fplive.images.loading import Source, load_grey, taken
from fplive.liveness.bundle import load_bundle
from fplive.liveness.store import BundleName, Store
from fplive.matching.results import Template, make_template, match
from fplive.parallel import one_blas_thread
from fplive.recognition.detector import Detector
from fplive.recognition.enrolment import recipe_key, stored_row
from fplive.recognition.verification import read, require_image
from fplive.ridges.quality import MIN_ENROLMENT_QUALITY

MOST_VOTERS = 5


@dataclass(frozen=True)
class NewPrint:
    template: Template
    rows: dict[str, bytes]  # its liveness features, by recipe, for a user-specific bundle
    sensor: str | None = None  # of the bundle that found it live


class Voucher:
    """Reads new prints with the detector that vouches for them as live, or without one."""

    def __init__(self, detector: Detector | None, allow_live_only: bool = False) -> None:
        self.detector, self._pipelines = detector, {}
        if detector:
            detector.card.require_real_fakes(allow_live_only)
            # The user-specific bundle beside it needs each print's features.
            store = Store.open(detector.files[0].parent)
            if other := store.holding(detector.card.dataset, user_specific=True):
                pipeline = load_bundle(other).model.pipeline
                self._pipelines[recipe_key(pipeline)] = pipeline

    @classmethod
    def named(
        cls,
        dataset: BundleName | None,
        models: str | os.PathLike[str] | None,
        skip_liveness: bool,
        allow_live_only: bool,
    ) -> "Voucher":
        if skip_liveness != (dataset is None) or (skip_liveness and models):
            raise SetupError(
                "give either --dataset N, to refuse fakes, or else --skip-liveness, for prints "
                "that someone vouches for (in Python, dataset=N or skip_liveness=True)"
            )
        return cls(None if dataset is None else Detector(dataset, models), allow_live_only)

    def read(self, source: Source | Template) -> NewPrint | RefusedPrintError:
        if self.detector is None:
            template = make_template(source)
            return _unfit(template) or NewPrint(template, {})
        source, model = taken(require_image(source)), self.detector.model
        with one_blas_thread():
            reading = read(model, source)
            result = reading.liveness
            assert result is not None
            if not result:
                why = result.reason if result.cause else f"it looks fake (degree {result.degree})"
                return RefusedPrintError(why, result.advice, result.outcome)
            rows = {
                recipe_key(model.pipeline): stored_row(model.pipeline, reading.prints[0].features)
            }
            for key, other in self._pipelines.items():
                with suppress(CannotJudgeError):
                    rows[key] = rows.get(key) or stored_row(
                        other, other.features(load_grey(source))
                    )
        sensor = self.detector.card.sensor_kind
        return _unfit(reading.template) or NewPrint(reading.template, rows, sensor)


def _unfit(template: Template) -> RefusedPrintError | None:
    if not template:
        return RefusedPrintError(template.reason, template.advice)
    if (fingers := len(list(filter(None, template.patterns)))) > 1:
        return RefusedPrintError(f"it shows {fingers} fingers; give each its own image")
    if template.quality is not None and template.quality < MIN_ENROLMENT_QUALITY:
        why = f"it is too poor to match (quality {template.quality})"
        return RefusedPrintError(why, template.advice)
    return None


def most_agreed(prints: Sequence[NewPrint | RefusedPrintError]) -> int:
    """The index of the print that most of the others match, so that a stray one cannot lead."""
    fit = [(n, each.template) for n, each in enumerate(prints) if isinstance(each, NewPrint)]
    if len(fit) < 3:
        return 0
    votes: Counter[int] = Counter()
    for (first, ours), (second, theirs) in combinations(fit[:MOST_VOTERS], 2):
        if match(ours, theirs):
            votes.update([first, second])
    return max(sorted(votes), key=votes.__getitem__, default=0)
