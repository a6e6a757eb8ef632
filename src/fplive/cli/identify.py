"""`liveness identify`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from fplive.cli.datasets import open_list
from fplive.cli.failures import Failures
from fplive.cli.options import Parser, output_of, say
from fplive.files.output_types import IDENTITIES, IDENTITY_COLUMNS
from fplive.files.outputs import check_outputs, replacing
from fplive.files.table import CsvWriter
from fplive.files.text import counted
from fplive.parallel import progress, workers_for
from fplive.recognition.detector import Detector
from fplive.recognition.gallery import Gallery

# Each process has its own index of the gallery, 2 kB a print, while threads share one.
MOST_PRINTS_FOR_PROCESSES = 20_000


def configure(parser: Parser) -> None:
    parser.epilog = "The `person` and `finger` columns are empty unless the probe is accepted."
    add = parser.add_argument
    parser.add_shared("dataset")
    add("gallery", type=Path, metavar="GALLERY", help="Search this gallery file.")
    add(
        "probes",
        type=Path,
        metavar="PROBES",
        help="Identify this image, or those in this list or folder.",
    )
    add(
        "output",
        type=output_of(IDENTITIES),
        metavar="OUTPUT.csv",
        help="Write a row for each probe to this file, or print the rows if it is -.",
    )
    parser.add_shared("--stranger-rate", "--models", "--allow-live-only")
    parser.add_shared("--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    detector, images = Detector(options.dataset, options.models), open_list(options.probes, options)
    total = images.check_against(options.output, inputs=[options.gallery, *detector.files])
    check_outputs(options.output)
    failures, named = Failures(images), 0
    gallery = Gallery(options.gallery, create=False)
    detector.card.require_real_fakes(options.allow_live_only)
    gallery.require_bundle(detector.card)
    small = gallery.count() <= MOST_PRINTS_FOR_PROCESSES
    with (
        workers_for(total if small else 0, options.jobs) as workers,
        replacing(options.output) as [file],
    ):
        sheet = CsvWriter(file, IDENTITY_COLUMNS.split(","))
        work = partial(
            detector.identify, gallery, stranger_rate=options.stranger_rate, allow_live_only=True
        )
        results = zip(images, workers(work, (entry.path for entry in images), 1), strict=True)
        for entry, found in progress(results, total, "identifying"):
            cells = found.name, found.score, found.liveness.degree, found.reason
            sheet.add_row(
                entry.line,
                entry.written,
                *cells,
                found.quality,
                found.advice,
                found.person,
                found.outcome,
            )
            named += found.accepted
            if found.cause:
                failures.add(entry, found.cause, found.reason)
    say(*failures.foreign_warning(total, detector.card))
    say(f"Model: {detector.card}", failures.summary(total, "judged"))
    say(f"Found the person for {counted(named, 'image')}.")
