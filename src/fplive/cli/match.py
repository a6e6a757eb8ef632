"""`liveness match`."""

import os
from argparse import Namespace
from pathlib import Path

from fplive.cli.failures import PairFailures
from fplive.cli.options import Parser, output_of, say
from fplive.cli.pairs import Lines, compare_lines, open_pairs
from fplive.files.output_types import MATCH_COLUMNS, MATCH_DETAILS, MATCH_SCORES
from fplive.files.outputs import replacing
from fplive.files.table import CsvWriter
from fplive.limits import FAILURE


def configure(parser: Parser) -> None:
    parser.epilog = (
        "Writes a line for each pair: 0 to 100, or -1000 if either image is no print.\n"
        "50 and above means the same finger. It needs no bundle, and does not judge liveness."
    )
    parser.add_argument("templates", type=Path, metavar="TEMPLATES", help="a list of images")
    parser.add_argument("probes", type=Path, metavar="PROBES", help="a list of as many")
    parser.add_argument("output", type=output_of(MATCH_SCORES), metavar="OUTPUT")
    parser.add_argument(
        "--details",
        type=output_of(MATCH_DETAILS),
        metavar="FILE.csv",
        help="write each pair's paths, score, reason and advice",
    )
    parser.add_shared("--false-match-rate", "--jobs", "--scheduler", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    outputs = list(filter(None, [options.output, options.details]))
    lists = open_pairs(options.templates, options.probes, options, *outputs)
    failures, lines, total = PairFailures(lists.templates, lists.probes), Lines(lists), 0
    with replacing(*outputs) as (scores, *details):
        tables = [CsvWriter(file, MATCH_COLUMNS.split(",")) for file in details]
        for total, match in enumerate(compare_lines(lists, options), 1):
            score = FAILURE if match.score is None else f"{match.score:.2f}"
            scores.write(f"{score}{os.linesep}".encode())
            if tables or match.cause:
                template, probe = lines.at(total)
            for table in tables:
                paths = template.written, probe.written
                table.add_row(
                    probe.line, *paths, match.score, match.reason, match.quality, match.advice
                )
            if match.cause:
                failures.add(template, probe, match)
    say(failures.summary(total))
