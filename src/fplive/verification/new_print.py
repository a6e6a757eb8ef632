"""What a gallery keeps of an image, and whether the image is fit for that."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fplive.detector.bundle import load_bundle
from fplive.detector.model import Model
from fplive.detector.store import BundleName, Store, open_bundle
from fplive.errors import CannotJudgeError, RefusedPrintError, SetupError
from fplive.io.images import Source, load_grey
from fplive.matching.results import Template, make_template
from fplive.ridges.quality import MIN_ENROLMENT_QUALITY
from fplive.ridges.region import Region
from fplive.ridges.segmentation import segment
from fplive.runtime.blas import one_blas_thread
from fplive.verification.enrolment import recipe_key, stored_row
from fplive.verification.reading import require_image


@dataclass(frozen=True)
class NewPrint:
    template: Template
    rows: dict[str, bytes]  # its liveness features, by recipe, for a user-specific bundle


def models_for(dataset: BundleName | None, folder: str | os.PathLike[str] | None) -> list[Model]:
    """The plain model, which judges a new print, and the dataset's user-specific one if any."""
    if dataset is None:
        if folder is not None:
            raise SetupError("the models serve only to refuse fakes; name a dataset number too")
        return []
    bundle, files = open_bundle(dataset, folder, user_specific=False)
    if not str(dataset).isdecimal():
        return [bundle.model]
    specific = Store.open(files[0].parent).holding(bundle.card.dataset, user_specific=True)
    return [bundle.model, *([load_bundle(specific).model] if specific else [])]


def new_print(models: Sequence[Model], source: Source | Template) -> NewPrint | RefusedPrintError:
    if not models:
        return _if_matchable(make_template(source), {})
    try:
        image = load_grey(require_image(source))
    except CannotJudgeError as error:
        return RefusedPrintError(str(error))
    with one_blas_thread():
        fingers: list[Region] = []
        with suppress(CannotJudgeError):  # the model then says why
            fingers = segment(image)
        result, prints = models[0].examine(image, segmented=fingers)
        if not result:
            why = result.reason if result.cause else f"it looks fake (degree {result.degree})"
            return RefusedPrintError(why, result.advice)
        rows = {recipe_key(models[0].pipeline): stored_row(models[0].pipeline, prints[0].features)}
        for pipeline in (model.pipeline for model in models[1:]):
            if recipe_key(pipeline) not in rows:
                with suppress(CannotJudgeError):
                    rows[recipe_key(pipeline)] = stored_row(pipeline, pipeline.features(image))
        return _if_matchable(Template.of(image, fingers or None), rows)


def _if_matchable(template: Template, rows: dict[str, bytes]) -> NewPrint | RefusedPrintError:
    if not template:
        return RefusedPrintError(template.reason, template.advice)
    if template.quality is not None and template.quality < MIN_ENROLMENT_QUALITY:
        why = f"it is too poor to match (quality {template.quality})"
        return RefusedPrintError(why, template.advice)
    return NewPrint(template, rows)
