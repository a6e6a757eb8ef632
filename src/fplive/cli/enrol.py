"""`liveness enrol`."""

from argparse import Namespace
from pathlib import Path

from fplive.cli.datasets import open_list
from fplive.cli.failures import Failures
from fplive.cli.options import Parser, command_line, output_of, say, show, whole_number
from fplive.detector.store import Store
from fplive.errors import CannotJudgeError
from fplive.io.output_types import ENROLMENT
from fplive.verification.enrolling import Capture, enrol_captures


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
        type=output_of(ENROLMENT),
        metavar="ENROLMENT",
        help="the file to make, or to add the fingers to",
    )
    add("--force", action="store_true", help="replace fingers that are already enrolled")
    parser.add_shared("--models", "--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    path: Path = options.enrolment.path
    model = Store.open(options.models).find(options.dataset, user_specific=True).model
    images = open_list(options.listing, options, fingers=True)
    images.check_against(path)
    entries, failures = list(images), Failures(images)

    def tell(index: int, why: CannotJudgeError | int) -> None:
        entry = entries[index]
        if isinstance(why, int):
            say(f"line {entry.line}: {entry.written}: the same image as line {entries[why].line}")
        else:
            failures.add(entry, why.cause, str(why))

    captures = [Capture(f"line {each.line}", each.path, str(each.finger)) for each in entries]
    enrolment = enrol_captures(model, captures, path, options.force, options.jobs, tell)
    say(failures.summary(len(entries), "read"))

    models = ["--models", options.models] if options.models else []
    command = command_line(
        options.dataset, "probes.csv", "scores.txt", "--enrolment", path, *models
    )
    show(
        [
            f"{path} holds {len(enrolment.means)} fingers, and is biometric data. Score with it:",
            f"  {command}",
        ]
    )
