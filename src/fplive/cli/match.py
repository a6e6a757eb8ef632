"""`liveness match`, and LivDet's five-argument form, which is the same with a detector."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from fplive.cli.datasets import open_list
from fplive.cli.failures import PairFailures
from fplive.cli.options import Parser, output_of, say
from fplive.cli.workers import workers
from fplive.errors import SetupError
from fplive.files.lists import PairedLists
from fplive.files.output_types import MATCH_COLUMNS, MATCH_DETAILS, MATCH_SCORES, PAIR_COLUMNS
from fplive.files.outputs import Output, check_outputs, replacing
from fplive.files.table import CsvWriter
from fplive.images.loading import from_anywhere
from fplive.limits import FAILURE, FALSE_MATCH_RATE
from fplive.liveness.result import result_cells
from fplive.parallel import progress
from fplive.recognition.detector import Detector
from fplive.recognition.pairs import compare_pairs

EPILOG = """\
To compare two prints: liveness match a.png b.png -

Each pair gets a line with its score, from 0 to 100, or -1000 if either image
is not a print. A score of 50 or more means the same finger. This command needs
no bundle, and it does not judge liveness."""


def configure(parser: Parser) -> None:
    parser.epilog = EPILOG
    parser.add_argument(
        "templates",
        type=Path,
        metavar="TEMPLATES",
        help="Read the templates from this image, stored template, list or folder.",
    )
    parser.add_argument(
        "probes", type=Path, metavar="PROBES", help="Read one probe for each template from here."
    )
    parser.add_argument(
        "output",
        type=output_of(MATCH_SCORES),
        metavar="OUTPUT",
        help="Write the scores to this file, or print them if it is -.",
    )
    parser.add_argument(
        "--details",
        type=output_of(MATCH_DETAILS),
        metavar="FILE.csv",
        help="Also write each pair's paths, score, reason and advice to this file.",
    )
    parser.add_shared("--false-match-rate", "--jobs", "--scheduler", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    compare_lists(options.templates, options.probes, [options.output], options.details, options)


def compare_lists(
    templates: Path,
    probes: Path,
    columns: list[Output],
    details: Output | None,
    options: Namespace,
    detector: Detector | None = None,
) -> None:
    """Writes a line for each pair to each of `columns`, and a row to `details`."""
    outputs = [*columns, details] if details else columns
    lists = PairedLists(
        open_list(templates, options, probes),
        open_list(probes, options, templates, fingers=bool(detector and options.enrolment)),
    )
    lists.templates.refuse_as_outputs(*outputs, inputs=detector.files if detector else ())
    lists.probes.refuse_as_outputs(*outputs)
    check_outputs(*outputs)
    total, failures = sum(1 for _ in lists), PairFailures(lists.templates, lists.probes)
    pairs = ((from_anywhere(a.path), from_anywhere(b.path), b.claim) for a, b in lists)
    rate, entries = options.false_match_rate or FALSE_MATCH_RATE, enumerate(lists)
    with workers(options, total, lists.probes) as run, replacing(*outputs) as drafts:
        header = (PAIR_COLUMNS if detector else MATCH_COLUMNS).split(",")
        sheet = CsvWriter(drafts[-1], header) if details else None
        results = compare_pairs([pairs], run, detector, false_match_rate=rate, watch=progress)
        for number, result in enumerate(results):
            lines, cells = _integrated(result) if detector else _matched(result)
            for draft, line in zip(drafts, lines, strict=False):
                draft.write(f"{line}{os.linesep}".encode())
            if not (sheet or result.cause):  # most runs save a further pass over the lists
                continue
            template, probe = next((pair for at, pair in entries if at == number), (None, None))
            if template is None or probe is None:
                raise SetupError("a list changed while it was read; run the command again")
            if sheet:
                paths = template.written, probe.written
                sheet.add_row(
                    probe.line, *paths, *cells, result.reason, result.quality, result.advice
                )
            if result.cause:
                failures.add(template, probe, result)
    if detector:
        say(*failures.probes.foreign_warning(total, detector.card), f"Model: {detector.card}")
    say(failures.summary(total))


def _matched(found: Any) -> tuple[list[object], list[Any]]:
    return [FAILURE if found.score is None else f"{found.score:.2f}"], [found.score]


def _integrated(found: Any) -> tuple[list[object], list[Any]]:
    cells = [*result_cells(found.liveness), found.match, found.degree]
    return [found.liveness.degree, found.degree], cells
