"""`liveness enrol`."""

from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path

from fplive.cli.failures import Failures
from fplive.cli.options import Parser, command_line, say, show, whole_number
from fplive.detector.enrolment import MIN_IMAGES, Enrolment, enrolment_rows, mean_rows
from fplive.detector.store import Store
from fplive.errors import CannotJudgeError, SetupError
from fplive.inputs.lists import ImageList
from fplive.parallel import ordered_map, progress


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "dataset",
        type=whole_number(0),
        metavar="N",
        help="the user-specific bundle's dataset number",
    )
    add(
        "listing",
        type=Path,
        metavar="LIVE.csv",
        help="path,finger: a few live images of each finger",
    )
    add(
        "enrolment",
        type=Path,
        metavar="ENROLMENT",
        help="the file to make, or to add the fingers to",
    )
    add("--force", action="store_true", help="replace fingers that are already enrolled")
    parser.add_shared("--models", "--jobs", "--encoding")


def run(options: Namespace) -> None:
    path: Path = options.enrolment
    model = Store.open(options.models).find(options.dataset, user_specific=True).model
    images = ImageList(options.listing, options.encoding, fingers=True)
    total, failures = images.check_against(path), Failures(images)
    enrolment = Enrolment.load(path, model.recipe) if path.exists() else Enrolment(model.recipe)
    fingers = list(dict.fromkeys(str(entry.finger) for entry in images))
    if not options.force and (known := [finger for finger in fingers if finger in enrolment.means]):
        raise SetupError(f"{known[0]!r} is already in {path}; add --force to replace it")

    captures = defaultdict(list)
    results = ordered_map(
        partial(enrolment_rows, model), (entry.path for entry in images), options.jobs
    )
    for rows, entry in zip(progress(results, total, "enrolling"), images, strict=True):
        if isinstance(rows, CannotJudgeError):
            failures.add(entry, rows.cause, str(rows))
        else:
            captures[entry.finger].append(rows)
    say(failures.summary(total, "read"))
    short = [repr(finger) for finger in fingers if len(captures[finger]) < MIN_IMAGES]
    if short or not fingers:
        which = ", ".join(short) or "any finger"
        raise SetupError(f"nothing was enrolled: list {MIN_IMAGES} usable live images of {which}")
    enrolment.means.update({finger: mean_rows(captures[finger]) for finger in fingers})
    enrolment.save(path)

    models = ["--models", options.models] * bool(options.models)
    command = command_line(
        options.dataset, "probes.csv", "scores.txt", "--enrolment", path, *models
    )
    show(
        [
            f"{path} holds {len(enrolment.means)} fingers, and is biometric data. Score with it:",
            f"  {command}",
        ]
    )
