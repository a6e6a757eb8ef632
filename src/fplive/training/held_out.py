"""Calibration on held-out data, for a network that has learnt from the training prints.

No fold is new to such a network, so its cross-validated margins are too wide.
"""

from collections.abc import Sequence
from contextlib import suppress

from fplive.datasets.labelled import Item
from fplive.descriptors.own import OwnNetwork
from fplive.errors import CannotJudgeError, SetupError
from fplive.images.loading import load_grey, pixel_digest
from fplive.parallel import ordered_map
from fplive.training.recipe import Recipe
from fplive.training.samples import Samples, labels

FLATTERED = (
    "If the network learnt from these prints, cross-validation flatters it and the threshold is "
    "wrong: name prints of other people with train's --calibrate-on."
)


def flattery_notes(recipe: Recipe) -> list[str]:
    own = any(isinstance(each, OwnNetwork) for each in recipe.pipeline().networks)
    return [FLATTERED] if own else []


def calibration_notes(training: Samples, held_out: Samples) -> list[str]:
    """Fingers' numbers often start again in each folder, so shared ones prove no overlap."""
    live = labels(held_out.usable)
    own, others = ({s.item.finger for s in each.usable} - {None} for each in (training, held_out))
    notes = [
        f"Calibrated on held-out data: {live.sum()} live and {(~live).sum()} fake images give the "
        "classifier's thresholds and these errors. They hold if no network learnt from those."
    ]
    if shared := len(own & others):
        notes.append(
            f"{shared} held-out fingers have the names of training fingers. If they are the same "
            "fingers, the errors are optimistic: hold out others."
        )
    return notes


def require_apart(training: Sequence[Item], held_out: Sequence[Item], jobs: int | None) -> None:
    """By subject first, which needs no image; then by pixels, which finds a renamed copy."""
    subjects = {item.subject for item in training} - {None}
    if shared := [item for item in held_out if item.subject in subjects]:
        raise SetupError(
            f"{len(shared)} held-out images are of subjects in the training data, such "
            f"as {shared[0].name} ({shared[0].subject}); hold out others, or if only the names are "
            "the same, give them other subjects in a manifest"
        )
    known = set(ordered_map(_digest, training, jobs)) - {None}
    digests = zip(ordered_map(_digest, held_out, jobs), held_out, strict=True)
    if copies := [item for digest, item in digests if digest in known]:
        raise SetupError(
            f"{len(copies)} held-out images are also in the training data, such as "
            f"{copies[0].name}; remove them from one of the two"
        )


def _digest(item: Item) -> str | None:
    with suppress(CannotJudgeError):  # training names it, and leaves it out
        return pixel_digest(load_grey(item.image))
    return None
