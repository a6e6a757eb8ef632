"""Adds fingers to an enrolment file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fplive.detector.features import Features
from fplive.detector.model import Model
from fplive.detector.store import BundleName, open_bundle
from fplive.errors import CannotJudgeError, SetupError
from fplive.io.images import Source, load_grey, pixel_digest, queued_each
from fplive.io.locks import locked
from fplive.io.output_types import ENROLMENT
from fplive.io.outputs import Output, check_outputs
from fplive.io.sources import require_names
from fplive.io.table import is_placeholder
from fplive.runtime.parallel import ordered_map, progress
from fplive.verification.enrolment import MIN_IMAGES, Enrolment, enrolment_features, mean_rows


class Capture(NamedTuple):
    place: str  # for messages, such as "line 3"
    image: Source
    finger: str


# Hears of each image that is left out: its index, and the error or the index of its twin.
Listener = Callable[[int, CannotJudgeError | int], None]


def enrol(
    dataset: BundleName,
    images: Iterable[Source],
    fingers: Iterable[object],
    enrolment: str | os.PathLike[str],
    *,
    models: str | os.PathLike[str] | None = None,
    force: bool = False,
    jobs: int | None = None,
) -> dict[int, str]:
    """Adds live images of these fingers to an enrolment file, for a user-specific bundle.

    Returns why each image that was left out was, by its index. Raises `SetupError`, and enrols
    nothing, if a finger has fewer than two usable images, or is there already without `force`.

    >>> prints = sorted(Path("test/Live").glob("21_*.png"))
    >>> enrol(1, prints, ["thumb"] * len(prints), "fingers.enrolment", models="my-models")
    {}
    """
    taken = queued_each(images)
    require_names(fingers)
    bundle, _ = open_bundle(dataset, models, user_specific=True)
    captures = [
        Capture(f"image {index}", image, unicodedata.normalize("NFKC", str(finger)))
        for index, (image, finger) in enumerate(zip(taken, fingers, strict=True))
    ]
    left_out = {}

    def note(index: int, why: CannotJudgeError | int) -> None:
        left_out[index] = f"the same as image {why}" if isinstance(why, int) else str(why)

    enrol_captures(bundle.model, captures, Path(enrolment), force, jobs, note)
    return left_out


def enrol_captures(
    model: Model,
    captures: Sequence[Capture],
    path: Path,
    force: bool,
    jobs: int | None,
    listener: Listener,
) -> Enrolment:
    output = Output(path, ENROLMENT)
    check_outputs(output)
    for capture in captures:
        if is_placeholder(capture.finger):
            raise SetupError(
                f"{capture.place} has {capture.finger!r} for its finger, which names none; "
                "fill it in or remove the row"
            )
    fingers = list(dict.fromkeys(capture.finger for capture in captures))
    _with_room_for(fingers, path, model, force)
    usable = _usable(model, captures, jobs, listener)
    short = [repr(finger) for finger in fingers if len(usable[finger]) < MIN_IMAGES]
    if short or not fingers:
        which = ", ".join(short) or "any finger"
        raise SetupError(
            f"nothing was enrolled: list {MIN_IMAGES} different, usable live images of {which}"
        )
    with locked(output.target.parent):
        # Read again: another run may have added fingers meanwhile.
        enrolment = _with_room_for(fingers, path, model, force)
        enrolment.means |= {name: mean_rows(model.pipeline, usable[name]) for name in fingers}
        enrolment.save(path)
    return enrolment


def _with_room_for(fingers: list[str], path: Path, model: Model, force: bool) -> Enrolment:
    if not path.exists() or not path.stat().st_size:
        return Enrolment(model.pipeline)
    enrolment = Enrolment.load(path, model.pipeline)
    if not force and (known := [finger for finger in fingers if finger in enrolment.means]):
        raise SetupError(f"{known[0]!r} is already in {path}; add --force to replace it")
    return enrolment


def _usable(
    model: Model, captures: Sequence[Capture], jobs: int | None, listener: Listener
) -> defaultdict[str, list[Features]]:
    """Each finger's usable images. Equal pixels count once, whatever their files."""
    usable, seen = defaultdict(list), dict[str, int]()
    results = ordered_map(partial(_read, model), [capture.image for capture in captures], jobs)
    for index, result in enumerate(progress(results, len(captures), "enrolling")):
        if isinstance(result, CannotJudgeError):
            listener(index, result)
            continue
        digest, features = result
        twin = seen.setdefault(digest, index)
        first, capture = captures[twin], captures[index]
        if twin == index:
            usable[capture.finger].append(features)
        elif first.finger == capture.finger:
            listener(index, twin)
        else:
            raise SetupError(
                f"nothing was enrolled: {first.place} and {capture.place} give one image to "
                f"both {first.finger!r} and {capture.finger!r}; remove the wrong one"
            )
    return usable


def _read(model: Model, source: Source) -> tuple[str, Features] | CannotJudgeError:
    try:
        image = load_grey(source)
        features = enrolment_features(model, image)
    except CannotJudgeError as error:
        return error.bare()
    return pixel_digest(image), {s.output: features[s.output] for s in model.pipeline.head_stages}
