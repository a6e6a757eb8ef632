"""The LivDet forms, which are told apart by the count of their arguments."""

import os
from argparse import SUPPRESS, Namespace
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

from fplive.cli.datasets import open_list
from fplive.cli.failures import Failures
from fplive.cli.options import Parser, checked_path, say
from fplive.cli.workers import workers
from fplive.errors import SetupError
from fplive.files.lists import Entry, ImageList
from fplive.files.output_types import DETAILS, PAIR_DETAILS, SCORES
from fplive.files.outputs import Output, check_outputs, replacing
from fplive.images.loading import from_anywhere
from fplive.liveness.embedding_files import writer_for
from fplive.liveness.result import Result, Sheet
from fplive.parallel import LONG_LIST, progress
from fplive.recognition.detector import BATCH, Detector, score_task

ONE_IMAGE = "liveness NDATASET IMAGE -"
FORMS = {
    3: "liveness NDATASET INPUTFILE OUTPUTFILE",
    4: "liveness NDATASET PROBES LIVENESSFILE EMBEDDINGSFILE",
    5: "liveness NDATASET TEMPLATES PROBES LIVENESSFILE IMSFILE",
}
DESCRIPTION = """\
To score one print, or to compare two:

  liveness 1 print.png -
  liveness match a.png b.png -

NDATASET is the number of the sensor's bundle; `liveness models` lists the
bundles. INPUTFILE, PROBES and TEMPLATES are each one image, a folder, or a
text file with one image's path on each line. An output named - is printed.

Each image gets a line with its score, from 0 (fake) to 100 (live), or -1000 if
it cannot be judged. A score of 50 or more means live.

EMBEDDINGSFILE gets a row for each probe. It is text, unless its name ends in
.npy or .mat. IMSFILE gets the integrated scores, where 50 or more means a live
print of the finger on the same line of TEMPLATES."""


def configure(parser: Parser) -> None:
    forms = ONE_IMAGE, *FORMS.values()
    parser.usage = "\n       ".join(f"{form} [options]" for form in forms)
    parser.description = DESCRIPTION
    parser.add_argument("arguments", nargs="*", help=SUPPRESS)
    parser.add_argument(
        "--details",
        type=Path,
        metavar="FILE.csv",
        help="Also write each image's path, unrounded score, reason and advice to this file.",
    )
    parser.add_argument(
        "--enrolment",
        type=Path,
        metavar="FILE",
        help="Score the fingers that are enrolled in this file with the user-specific bundle. "
        "INPUTFILE or PROBES must then be a CSV of path,finger.",
    )
    parser.add_shared(
        "--false-match-rate", "--models", "--jobs", "--scheduler", "--encoding", "--paths-from"
    )


def run(options: Namespace) -> None:
    dataset, paths = _parsed(options.arguments)
    if options.false_match_rate and len(options.arguments) != 5:
        raise SetupError(f"--false-match-rate needs templates: call it as {FORMS[5]}")
    detector = Detector(dataset, options.models, options.enrolment)
    if len(options.arguments) == 5:
        from fplive.cli.match import compare_lists  # the other forms do not wait for the matcher

        details = options.details and Output(options.details, PAIR_DETAILS)
        columns = [Output(path, SCORES) for path in paths[2:]]
        compare_lists(paths[0], paths[1], columns, details, options, detector)
    else:
        _score_list(detector, options, *paths)


def _score_list(
    detector: Detector, options: Namespace, listing: Path, output: Path, embed: Path | None = None
) -> None:
    if embed and detector.model.embedding is None:
        raise SetupError(
            f"the bundle of dataset {detector.card.dataset} holds no "
            "embedding; retrain it with `liveness train`"
        )
    outputs = [Output(output, SCORES)]
    if embed:
        outputs.append(Output(embed, writer_for(embed).kind))
    if options.details:
        outputs.append(Output(options.details, DETAILS))
    images = open_list(listing, options, fingers=options.enrolment is not None)
    total = images.check_against(*outputs, inputs=detector.files)
    check_outputs(*outputs)
    failures = Failures(images)
    with replacing(*outputs) as drafts:
        rows = writer_for(embed)(drafts[1], total) if embed else None
        sheet = Sheet(drafts[-1], ("line", "path")) if options.details else None
        results = _results(detector, images, total, options)
        for entry, result in progress(results, total, "scoring"):
            drafts[0].write(f"{result.degree}{os.linesep}".encode())
            if rows:
                rows.add(result.embedding)
            if sheet:
                sheet.add((entry.line, entry.written), result)
            if result.score is None:
                failures.add(entry, result.cause, result.reason)
        if rows:
            rows.finish()
    say(*failures.foreign_warning(total, detector.card))
    say(f"Model: {detector.card}", failures.summary(total, "scored"))


def _results(
    detector: Detector, images: ImageList, total: int, options: Namespace
) -> Iterator[tuple[Entry, Result]]:
    tasks = ((entry, from_anywhere(entry.path), detector.shift(entry.claim)) for entry in images)
    batch = BATCH if total >= LONG_LIST else 1  # so that a few images still fill the cores
    with workers(options, total, images) as run:
        yield from run(partial(score_task, detector.model), tasks, batch)


def _parsed(arguments: list[str]) -> tuple[int, list[Path]]:
    if arguments and not arguments[0].isdecimal():
        raise SetupError(
            f"{arguments[0]!r} is neither a dataset number nor a command; see `liveness --help`"
        )
    if len(arguments) not in FORMS:
        raise SetupError(
            f"call it as {ONE_IMAGE} or as {FORMS[3]}, or with four or five arguments, and quote "
            "paths that hold spaces; see `liveness --help`"
        )
    if len(arguments) > 3:
        _refuse_a_split_path(arguments[1:])
    return int(arguments[0]), [checked_path(argument) for argument in arguments[1:]]


def _refuse_a_split_path(words: list[str]) -> None:
    """A path with an unquoted space makes one form look like the next."""
    for first, last in combinations(range(len(words)), 2):
        joined = " ".join(words[first : last + 1])
        if any(os.pardir in word for word in words[first + 1 : last + 1]):
            continue  # Windows would take it as a step back out of a folder that is not there
        in_a_folder = os.path.dirname(words[last]) and os.path.isdir(os.path.dirname(joined))
        if os.path.lexists(joined) or in_a_folder:
            raise SetupError(f'"{joined}" looks like one path; quote paths that hold spaces')
    for listing in words[:-2]:
        if listing != "-" and not os.path.lexists(listing):
            raise SetupError(
                f"{listing} does not exist; {len(words) + 1} arguments mean "
                f"{FORMS[len(words) + 1]} (quote paths that hold spaces)"
            )
