"""`liveness rank`."""

from argparse import Namespace
from pathlib import Path

from fplive.cli.datasets import open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, ReportWriter
from fplive.cli.options import Parser, output_of
from fplive.datasets.competition import DatasetFiles, find_datasets, find_entries
from fplive.evaluation.entries import Protocol
from fplive.evaluation.ranking import rank_entries
from fplive.evaluation.ranking_report import RANKING_TABLES, ranking_report
from fplive.files.output_types import CSV_TABLE, RANKING, RANKING_PAGE
from fplive.files.outputs import Output, check_apart
from fplive.files.places import name_of

LAYOUT = """\
the layout:
  DATASETS/GreenBit/list.txt        the probes, as the entries got them
  DATASETS/GreenBit/labels.csv      the labels as path,label, unless there are Live and Fake folders
  DATASETS/GreenBit/templates.txt   the templates, needed only for the integrated score
  ENTRIES/TeamA/GreenBit.txt        the liveness output
  ENTRIES/TeamA/GreenBit_ims.txt    the integrated scores
  ENTRIES/TeamA/GreenBit.json       an optional audit, from `evaluate --command --audit --json`"""


def configure(parser: Parser) -> None:
    parser.epilog = LAYOUT
    add = parser.add_argument
    add("datasets", type=Path, metavar="DATASETS", help="the folder of lists and labels")
    add("entries", type=Path, metavar="ENTRIES", help="a folder with a subfolder for each entry")
    add(
        "--title",
        metavar="TEXT",
        help="give the data this name in the outputs (default: the name of DATASETS)",
    )
    add("--csv", type=output_of(CSV_TABLE), metavar="FILE.csv", help="write a row for each entry")
    add(
        "--report",
        type=output_of(RANKING_PAGE),
        metavar="FILE.html",
        help="write the ranking and its DET curves as one HTML page",
    )
    parser.add_json(RANKING)
    parser.add_shared(*EXPORT_OPTIONS, "--encoding", "--skip")
    parser.set_defaults(paths_from=None)


def run(options: Namespace) -> None:
    writer = ReportWriter(options, RANKING_TABLES, ["det"])
    outputs = writer.outputs
    datasets, notes = find_datasets(options.datasets)
    entries, entry_notes = find_entries(options.entries, [each.name for each in datasets])
    check_apart(outputs, (p for each in entries for paths in each.outputs.values() for p in paths))
    protocols = {each.name: _protocol(each, options, outputs) for each in datasets}
    writer.check()

    title = options.title or name_of(options.datasets)
    writer.write(ranking_report(rank_entries(title, protocols, entries, notes + entry_notes)))


def _protocol(files: DatasetFiles, options: Namespace, outputs: list[Output]) -> Protocol:
    check_apart(outputs, [files.probes, files.templates])
    return Protocol.read(files, open_dataset(files.labels, options, *outputs), options.encoding)
