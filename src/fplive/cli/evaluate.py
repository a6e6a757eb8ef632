"""`liveness evaluate`."""

import signal
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fplive.cli.datasets import open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, ReportWriter
from fplive.cli.options import Parser, output_of, say, whole_number
from fplive.cli.roots import DATA_OR_ROOT_HELP, add_root_options, names_root, open_root
from fplive.datasets.labelled import Dataset
from fplive.errors import SetupError
from fplive.evaluation.entries import Protocol, evaluate_entry
from fplive.evaluation.evaluation import Evaluation, evaluate
from fplive.evaluation.evaluation_report import (
    EVALUATION_PLOTS,
    EVALUATION_TABLES,
    evaluation_report,
)
from fplive.evaluation.pairs import build_pairs, pair_lists
from fplive.evaluation.programs import ProgramSystem
from fplive.evaluation.sensors import OVERVIEW_TABLES, detectors_for, evaluate_root, overview_report
from fplive.evaluation.supervision import command_words
from fplive.files.lists import scored_list
from fplive.files.output_types import EVALUATION, LABELLED_DETAILS, PAGE, PAGE_WITH_PRINTS
from fplive.files.outputs import Output, check_apart, check_outputs, write_together
from fplive.files.places import name_of
from fplive.files.text import counted
from fplive.limits import ENTRY_LINE_SECONDS, ENTRY_START_SECONDS
from fplive.recognition.detector import Detector

FORMS = """\
the forms:
  liveness evaluate N DATA                           measures a bundle
  liveness evaluate N DATA --command "entry.exe"     runs and measures any entry's program
  liveness evaluate ROOT --edition YEAR              measures the bundle of each sensor
  liveness evaluate DATA --scores FILE --list FILE   measures any entry's output files
  liveness evaluate DATA --write-pairs DIR           writes lists for the five-argument form"""
# The options that only some forms take, by their names in the parsed arguments.
OF_BUNDLES = ("integrated", "representation", "audit")
OF_ONE_BUNDLE = ("fit_on", "foreign", "enrolment")
NOT_OF_PROGRAMS = ("representation", "fit_on", "enrolment", "models")
OF_ENTRIES = ("scores", "list", "templates", "ims", "embeddings")
OF_RESULTS = ("json", "details", "report", "tables", "plots")
PASSED_ON = ("integrated", "representation", "audit", "seed", "jobs")  # to `evaluate`


def configure(parser: Parser) -> None:
    parser.epilog = FORMS
    add = parser.add_argument
    add("dataset", type=whole_number(0), nargs="?", metavar="N", help="the dataset number")
    add("data", type=Path, metavar="DATA", help=DATA_OR_ROOT_HELP)
    add(
        "--write-pairs",
        type=Path,
        metavar="DIR",
        help="write DATA's pairs as templates.txt and probes.txt",
    )
    add_root_options(parser)
    parser.add_shared("--models", "--seed", "--jobs", "--encoding", "--paths-from", "--skip")

    add = parser.add_argument_group("for a bundle or a program").add_argument
    add("--integrated", action="store_true", help="also verify genuine, impostor and attack pairs")
    add("--representation", action="store_true", help="also measure the embeddings")
    add(
        "--fit-on",
        type=Path,
        metavar="DATA",
        help="fit the embeddings' classifier to this dataset (default: cross-validate it)",
    )
    add(
        "--enrolment",
        type=Path,
        metavar="FILE",
        help="measure the user-specific bundle with the fingers enrolled in this file",
    )
    add(
        "--audit",
        action="store_true",
        help="look for cues other than the finger, and score altered prints and non-fingerprints",
    )
    add(
        "--foreign",
        type=Path,
        metavar="DATA",
        help="also audit with the fakes in this dataset, which come from other sensors",
    )

    add("--command", metavar="TEXT", help="run this LivDet program in place of a bundle")
    add(
        "--time-limit",
        type=whole_number(1),
        metavar="SECONDS",
        help=f"stop each run of the program after this time (default: {ENTRY_START_SECONDS}, "
        f"plus {ENTRY_LINE_SECONDS} for each line of its list)",
    )

    add = parser.add_argument_group("for any entry, in place of N").add_argument
    add(
        "--scores",
        type=Path,
        metavar="FILE",
        help="read the entry's liveness scores from this file",
    )
    add(
        "--list",
        type=Path,
        metavar="FILE",
        help="read the probes that the entry scored from this list",
    )
    add(
        "--templates",
        type=Path,
        metavar="FILE",
        help="read the template of each probe from this list",
    )
    add(
        "--ims", type=Path, metavar="FILE", help="read the entry's integrated scores from this file"
    )
    add(
        "--embeddings",
        type=Path,
        metavar="FILE",
        help="read the entry's embeddings from this .npy, .mat or text file",
    )

    add = parser.add_argument
    add(
        "--report",
        type=output_of(PAGE),
        metavar="FILE.html",
        help="run a quick audit, and write the report as one HTML page",
    )
    add("--thumbnails", action="store_true", help="show the misjudged prints in the page")
    add(
        "--details",
        type=output_of(LABELLED_DETAILS),
        metavar="FILE.csv",
        help="write each image's label and score",
    )
    parser.add_json(EVALUATION)
    parser.add_shared(*EXPORT_OPTIONS)


def run(options: Namespace) -> None:
    if options.thumbnails and not options.report:
        raise SetupError("--thumbnails needs a page to show them in; add --report FILE.html")
    if options.command is None:
        _refuse(options, ["time_limit"], "is for a program; add --command, or drop it")
    elif options.dataset is None:
        raise SetupError("--command needs the dataset number: `evaluate N DATA --command ...`")
    else:
        _refuse(options, NOT_OF_PROGRAMS, "is for a bundle; drop it, or put it inside --command")
    if names_root(options):
        if options.dataset is not None:
            raise SetupError(
                "the sensors' folders already give the dataset numbers; leave out N, or else "
                "--edition and --map"
            )
        _refuse(
            options,
            (*OF_ONE_BUNDLE, *OF_ENTRIES, "thumbnails", "write_pairs"),
            "is for one dataset; name that sensor's folder",
        )
        _of_root(options)
    elif options.dataset is not None:
        _refuse(options, OF_ENTRIES, "is for an entry's files; leave out either it or N")
        _of_dataset(options)
    elif options.scores and options.list:
        _refuse(options, OF_BUNDLES + OF_ONE_BUNDLE, "needs a bundle: give N in place of --scores")
        if bool(options.templates) != bool(options.ims):
            raise SetupError("the integrated score needs both --templates FILE and --ims FILE")
        _of_dataset(options)
    elif options.write_pairs:
        _refuse(
            options,
            OF_BUNDLES + OF_ONE_BUNDLE + OF_ENTRIES + OF_RESULTS,
            "needs N, or --scores and --list",
        )
        writer = ReportWriter(options, (), ())
        _add_pairs(open_dataset(options.data, options), options, writer)
        write_together(writer.other_files)
    else:
        raise SetupError(
            "call `liveness evaluate N DATA`, `liveness evaluate ROOT --edition YEAR`, or "
            "`liveness evaluate DATA --scores FILE --list FILE`"
        )


def _refuse(options: Namespace, names: Iterable[str], why: str) -> None:
    for name in names:
        if getattr(options, name):
            raise SetupError(f"--{name.replace('_', '-')} {why}")


def _of_dataset(options: Namespace) -> None:
    if options.thumbnails:
        options.report = Output(options.report.path, PAGE_WITH_PRINTS)
    writer = ReportWriter(options, EVALUATION_TABLES, EVALUATION_PLOTS)
    writer.check()
    evaluation = (_of_files if options.dataset is None else _of_system)(options, writer)
    say(*(f"{item.name}: {r.reason}" for item, r in evaluation.scored.pairs if r.cause))
    writer.write(evaluation_report(evaluation, thumbnails=options.thumbnails))


def _of_system(options: Namespace, writer: ReportWriter) -> Evaluation:
    system: Detector | ProgramSystem
    if options.command is None:
        system = Detector(options.dataset, options.models, options.enrolment)
        check_apart(writer.outputs, system.files)
    else:
        words = command_words(options.command)
    dataset = open_dataset(options.data, options, *writer.outputs)
    fit_on, foreign = (
        open_dataset(source, options, *writer.outputs) if source else None
        for source in (options.fit_on, options.foreign)
    )
    _add_pairs(dataset, options, writer)
    if options.command is not None:
        system = _program(words, dataset, options)
    asked = {name: getattr(options, name) for name in PASSED_ON}
    if options.report and not options.audit:
        asked["audit"] = "quick"
    return evaluate(system, dataset, fit_on=fit_on, foreign=foreign, **asked)


def _program(words: list[str], dataset: Dataset, options: Namespace) -> ProgramSystem:
    # The program has a session of its own, so only we can end it and remove the copies.
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    return ProgramSystem(
        words,
        options.dataset,
        dataset,
        five_arguments=options.integrated,
        seconds=options.time_limit,
        jobs=options.jobs,
    )


def _of_files(options: Namespace, writer: ReportWriter) -> Evaluation:
    check_apart(writer.outputs, [getattr(options, name) for name in OF_ENTRIES])
    dataset = open_dataset(options.data, options, *writer.outputs)
    templates = scored_list(options.templates, options.encoding) if options.templates else None
    protocol = Protocol.of(dataset, scored_list(options.list, options.encoding), templates)
    _add_pairs(dataset, options, writer)
    files = options.scores, options.ims, options.embeddings
    return evaluate_entry(protocol, name_of(dataset.source), *files, options.seed)


def _of_root(options: Namespace) -> None:
    writer = ReportWriter(options, OVERVIEW_TABLES, ["det"])
    detectors, notes = detectors_for(open_root(options.data, options, "test"), options.models)
    check_apart(writer.outputs, (path for each in detectors.values() for path in each.files))
    tests = {
        sensor: (detector, open_dataset(sensor.folder, options, *writer.outputs))
        for sensor, detector in detectors.items()
    }
    writer.check()
    asked = {name: getattr(options, name) for name in PASSED_ON}
    writer.write(overview_report(evaluate_root(options.data, tests, notes, **asked)))


def _add_pairs(dataset: Dataset, options: Namespace, writer: ReportWriter) -> None:
    if not options.write_pairs:
        return
    pairs = build_pairs(dataset, options.seed)
    lists = pair_lists(pairs, options.write_pairs)
    check_outputs(*writer.outputs, *lists, folder=options.write_pairs)
    writer.other_files |= lists
    counts = ", ".join(
        counted(n, f"{kind} pair") for kind, n in Counter(pair.kind for pair in pairs).items()
    )
    say(f"{' and '.join(str(output.path) for output in lists)} will list {counts}.")
