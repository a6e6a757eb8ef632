"""LivDet's five-argument form."""

import os
from argparse import Namespace
from pathlib import Path

from fplive.cli.failures import PairFailures
from fplive.cli.options import say
from fplive.cli.pairs import Lines, compare_lines, open_pairs
from fplive.files.output_types import PAIR_COLUMNS, PAIR_DETAILS, SCORES
from fplive.files.outputs import Output, replacing
from fplive.files.table import CsvWriter
from fplive.liveness.result import result_cells
from fplive.recognition.detector import Detector


def verify_lists(detector: Detector, paths: list[Path], options: Namespace) -> None:
    templates, probes, *written = paths
    outputs = [Output(path, SCORES) for path in written]
    if options.details:
        outputs.append(Output(options.details, PAIR_DETAILS))
    fingers = options.enrolment is not None
    lists = open_pairs(templates, probes, options, *outputs, inputs=detector.files, fingers=fingers)
    failures, lines, total = PairFailures(lists.templates, lists.probes), Lines(lists), 0
    results = compare_lines(lists, options, detector.model, detector.shift)
    with replacing(*outputs) as (liveness, integrated, *details):
        tables = [CsvWriter(file, PAIR_COLUMNS.split(",")) for file in details]
        for total, result in enumerate(results, 1):
            liveness.write(f"{result.liveness.degree}{os.linesep}".encode())
            integrated.write(f"{result.degree}{os.linesep}".encode())
            if tables or result.cause:
                template, probe = lines.at(total)
            for table in tables:
                table.add_row(
                    *(probe.line, template.written, probe.written),
                    *result_cells(result.liveness),
                    *(result.match, result.degree, result.reason, result.quality, result.advice),
                )
            if result.cause:
                failures.add(template, probe, result)
    say(*failures.probes.foreign_warning(total, detector.card))
    say(f"Model: {detector.card}", failures.summary(total))
