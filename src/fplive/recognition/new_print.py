"""What a gallery keeps of an image, and whether the image is fit for that."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from fplive.errors import CannotJudgeError, RefusedPrintError, SetupError
from fplive.images.loading import Source, load_grey
from fplive.liveness.bundle import Card, load_bundle
from fplive.liveness.model import Model
from fplive.liveness.store import BundleName, Store, open_bundle
from fplive.matching.results import Template, make_template, match
from fplive.parallel import one_blas_thread
from fplive.recognition.enrolment import recipe_key, stored_row
from fplive.recognition.reading import require_image
from fplive.ridges.quality import MIN_ENROLMENT_QUALITY
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment

MOST_VOTERS = 5


@dataclass(frozen=True)
class NewPrint:
    template: Template
    rows: dict[str, bytes]  # its liveness features, by recipe, for a user-specific bundle
    sensor: str | None = None  # of the bundle that found it live


@dataclass(frozen=True)
class Voucher:
    """The bundle that vouches for new prints as live."""

    card: Card
    model: Model
    user_specific: Model | None  # of the same dataset; it needs each print's features


def voucher_for(
    dataset: BundleName | None,
    folder: str | os.PathLike[str] | None,
    skip_liveness: bool,
    allow_live_only: bool,
) -> Voucher | None:
    if skip_liveness and dataset is None and folder is None:
        return None
    if skip_liveness or dataset is None:
        raise SetupError(
            "give either --dataset N, to refuse fakes, or else --skip-liveness, for prints that "
            "someone vouches for (in Python, dataset=N or skip_liveness=True)"
        )
    bundle, files = open_bundle(dataset, folder, user_specific=False)
    bundle.card.require_real_fakes(allow_live_only)
    specific = None
    if str(dataset).isdecimal():
        specific = Store.open(files[0].parent).holding(bundle.card.dataset, user_specific=True)
    return Voucher(bundle.card, bundle.model, load_bundle(specific).model if specific else None)


def new_print(voucher: Voucher | None, source: Source | Template) -> NewPrint | RefusedPrintError:
    if voucher is None:
        return _if_fit(NewPrint(make_template(source), {}))
    try:
        image = load_grey(require_image(source))
    except CannotJudgeError as error:
        return RefusedPrintError(str(error))
    with one_blas_thread():
        fingers: list[Region] = []
        with suppress(CannotJudgeError):  # the model then says why
            fingers = segment(image)
        result, prints = voucher.model.examine(image, segmented=fingers)
        if not result:
            why = result.reason if result.cause else f"it looks fake (degree {result.degree})"
            return RefusedPrintError(why, result.advice, result.outcome)
        pipeline = voucher.model.pipeline
        rows = {recipe_key(pipeline): stored_row(pipeline, prints[0].features)}
        if (
            voucher.user_specific
            and recipe_key(other := voucher.user_specific.pipeline) not in rows
        ):
            with suppress(CannotJudgeError):
                rows[recipe_key(other)] = stored_row(other, other.features(image))
        return _if_fit(
            NewPrint(Template.of(image, fingers or None), rows, voucher.card.sensor_kind)
        )


def _if_fit(new: NewPrint) -> NewPrint | RefusedPrintError:
    template = new.template
    if not template:
        return RefusedPrintError(template.reason, template.advice)
    if (fingers := len(list(filter(None, template.patterns)))) > 1:
        return RefusedPrintError(f"it shows {fingers} fingers; give each its own image")
    if template.quality is not None and template.quality < MIN_ENROLMENT_QUALITY:
        why = f"it is too poor to match (quality {template.quality})"
        return RefusedPrintError(why, template.advice)
    return new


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
