"""`liveness evaluate`."""

import io
import signal
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from fplive.cli.datasets import open_dataset, open_scored_list
from fplive.cli.exports import EXPORT_OPTIONS, Exports
from fplive.cli.options import Parser, output_of, say, show, whole_number
from fplive.cli.roots import DATA_OR_ROOT_HELP, add_root_options, names_root, open_root
from fplive.datasets.labelled import Dataset
from fplive.errors import SetupError
from fplive.evaluation.entries import Exam, evaluate_entry
from fplive.evaluation.evaluation import Evaluation, evaluate
from fplive.evaluation.evaluation_tables import (
    EVALUATION_TABLES,
    OVERVIEW_TABLES,
    evaluation_tables,
    overview_tables,
)
from fplive.evaluation.findings import overview_cautions, overview_verdict
from fplive.evaluation.pair_lists import pair_lists
from fplive.evaluation.pairs import build_pairs
from fplive.evaluation.programs import ProgramJudge
from fplive.evaluation.records import evaluation_record, overview_record
from fplive.evaluation.sensors import SensorResult, detectors_for, overview
from fplive.evaluation.supervision import command_words
from fplive.evaluation.text import evaluation_lines, summary_lines
from fplive.files.output_types import EVALUATION, LABELLED_DETAILS, PAGE, PAGE_WITH_PRINTS
from fplive.files.outputs import Output, check_apart, check_outputs
from fplive.files.places import name_of
from fplive.limits import ENTRY_LINE_SECONDS, ENTRY_START_SECONDS
from fplive.liveness.result import Sheet
from fplive.recognition.detector import Detector

PLOTS = ("scores", "curves", "integrated")
FORMS = """\
the forms:
  liveness evaluate N DATA                              a bundle
  liveness evaluate N DATA --command "entry.exe"        any entry's program
  liveness evaluate ROOT --edition YEAR                 each sensor's bundle
  liveness evaluate DATA --scores FILE --list FILE      any entry's files
  liveness evaluate DATA --write-pairs DIR              lists for the five-argument form"""
# The options that only some forms take, by their names in the parsed arguments.
OF_BUNDLES = ("integrated", "representation", "audit")
OF_ONE_BUNDLE = ("fit_on", "foreign", "enrolment")
NOT_OF_PROGRAMS = ("representation", "fit_on", "enrolment", "models")
OF_ENTRIES = ("scores", "list", "templates", "ims", "embeddings")
OF_RESULTS = ("json", "details", "report", "tables", "plots")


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
        help="fit their classifier here (default: cross-validate)",
    )
    add("--enrolment", type=Path, metavar="FILE", help="measure the user-specific bundle")
    add(
        "--audit",
        action="store_true",
        help="look for shortcuts, and score changed and foreign images",
    )
    add(
        "--foreign", type=Path, metavar="DATA", help="audit with these fakes from other sensors too"
    )

    add("--command", metavar="TEXT", help="run this LivDet program in place of a bundle")
    add(
        "--time-limit",
        type=whole_number(1),
        metavar="SECONDS",
        help=f"for each of its runs (default: {ENTRY_START_SECONDS}, and {ENTRY_LINE_SECONDS} "
        "more a line)",
    )

    add = parser.add_argument_group("for any entry, in place of N").add_argument
    add("--scores", type=Path, metavar="FILE", help="its liveness output")
    add("--list", type=Path, metavar="FILE", help="the list of probes that it scored")
    add("--templates", type=Path, metavar="FILE", help="the list of their templates")
    add("--ims", type=Path, metavar="FILE", help="its integrated scores")
    add("--embeddings", type=Path, metavar="FILE", help="its embeddings, as .npy, .mat or text")

    add = parser.add_argument
    add(
        "--report",
        type=output_of(PAGE),
        metavar="FILE.html",
        help="write a self-contained page, with a quick audit",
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
        raise SetupError("--thumbnails go into the page; add --report FILE.html")
    if options.command is None:
        _refuse(options, ["time_limit"], "is for a program; add --command, or drop it")
    elif options.dataset is None:
        raise SetupError("--command needs the dataset number: `evaluate N DATA --command ...`")
    else:
        _refuse(options, NOT_OF_PROGRAMS, "is for a bundle; drop it, or put it inside --command")
    if names_root(options):
        if options.dataset is not None:
            raise SetupError(
                "a root's folders give the dataset numbers; drop N, or --edition and --map"
            )
        _refuse(
            options,
            (*OF_ONE_BUNDLE, *OF_ENTRIES, "thumbnails", "write_pairs"),
            "is for one dataset; name that sensor's folder",
        )
        _of_root(options)
    elif options.dataset is not None:
        _refuse(options, OF_ENTRIES, "is for an entry's files; drop it, or N")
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
        exports = Exports(options, (), ())
        _add_pairs(open_dataset(options.data, options), options, exports)
        exports.save()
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
    exports = Exports(options, EVALUATION_TABLES, PLOTS)
    page = Output(options.report.path, PAGE_WITH_PRINTS) if options.thumbnails else options.report
    outputs = options.json, options.details, page, *exports.outputs
    exports.check(options.json, options.details, page)
    of_number = _of_bundle if options.command is None else _of_program
    evaluation = (_of_entry if options.dataset is None else of_number)(options, exports, outputs)
    say(*(f"{item.name}: {r.reason}" for item, r in evaluation.scored.pairs if r.cause))
    show(evaluation_lines(evaluation))
    exports.add_tables(evaluation_tables(evaluation))
    if options.json:
        exports.add(options.json, evaluation_record(evaluation))
    if options.details:
        exports.add(options.details, _details({"": evaluation}))
    if page:
        from fplive.evaluation.page import evaluation_page

        exports.add(page, evaluation_page(evaluation, thumbnails=options.thumbnails))
    if options.plots:
        from fplive.evaluation.evaluation_plots import evaluation_plots

        for name, picture in evaluation_plots(evaluation).items():
            exports.add_plot(name, picture)
    exports.save()


def _of_bundle(
    options: Namespace, exports: Exports, outputs: tuple[Output | None, ...]
) -> Evaluation:
    detector = Detector(options.dataset, options.models, options.enrolment)
    check_apart(outputs, detector.files)
    dataset = open_dataset(options.data, options, *outputs)
    fit_on, foreign = (
        open_dataset(source, options, *outputs) if source else None
        for source in (options.fit_on, options.foreign)
    )
    _add_pairs(dataset, options, exports, *outputs)
    return _as_asked(options)(
        detector,
        dataset,
        fit_on=fit_on,
        foreign=foreign,
        audit=_audit(options),
    )


def _of_program(
    options: Namespace, exports: Exports, outputs: tuple[Output | None, ...]
) -> Evaluation:
    words = command_words(options.command)
    dataset = open_dataset(options.data, options, *outputs)
    foreign = open_dataset(options.foreign, options, *outputs) if options.foreign else None
    _add_pairs(dataset, options, exports, *outputs)
    # The program has a session of its own, so only we can end it and remove the copies.
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    program = ProgramJudge(
        words,
        options.dataset,
        dataset,
        five_arguments=options.integrated,
        seconds=options.time_limit,
        jobs=options.jobs,
    )
    return _as_asked(options)(program, dataset, foreign=foreign, audit=_audit(options))


def _audit(options: Namespace) -> bool | Literal["quick"]:
    return True if options.audit else "quick" if options.report else False


def _as_asked(options: Namespace) -> partial[Evaluation]:
    names = "integrated", "representation", "audit", "seed", "jobs"
    return partial(evaluate, **{name: getattr(options, name) for name in names})


def _of_entry(
    options: Namespace, exports: Exports, outputs: tuple[Output | None, ...]
) -> Evaluation:
    check_apart(outputs, [getattr(options, name) for name in OF_ENTRIES])
    dataset = open_dataset(options.data, options, *outputs)
    templates = open_scored_list(options.templates, options) if options.templates else None
    exam = Exam.of(dataset, open_scored_list(options.list, options), templates)
    _add_pairs(dataset, options, exports, *outputs)
    files = options.scores, options.ims, options.embeddings
    return evaluate_entry(exam, name_of(dataset.source), *files, options.seed)


def _of_root(options: Namespace) -> None:
    exports = Exports(options, OVERVIEW_TABLES, ["det"])
    files = options.json, options.details, options.report
    outputs = *files, *exports.outputs
    detectors, notes = detectors_for(open_root(options.data, options, "test"), options.models)
    check_apart(outputs, (path for detector in detectors.values() for path in detector.files))
    datasets = {sensor: open_dataset(sensor.folder, options, *outputs) for sensor in detectors}
    exports.check(*files)

    results = [
        SensorResult(sensor, detector, _as_asked(options)(detector, datasets[sensor]))
        for sensor, detector in detectors.items()
    ]
    found = overview(name_of(options.data), results, notes, options.jobs)
    tables = overview_tables(found)
    show(summary_lines(overview_verdict(found), overview_cautions(found), *tables))
    exports.add_tables(tables)
    if options.json:
        exports.add(options.json, overview_record(found))
    if options.details:
        below = {r.sensor.folder.relative_to(options.data).as_posix(): r for r in results}
        exports.add(
            options.details, _details({f"{name}/": r.evaluation for name, r in below.items()})
        )
    if options.report:
        from fplive.evaluation.page import overview_page

        exports.add(options.report, overview_page(found))
    if options.plots:
        from fplive.evaluation.det_plots import overview_plot

        exports.add_plot("det", overview_plot(found))
    exports.save()


def _details(by_folder: Mapping[str, Evaluation]) -> bytes:
    file = io.BytesIO()
    sheet = Sheet(file, ("path", "label", "material", "subject", "finger"))
    for folder, evaluation in by_folder.items():
        for item, result in evaluation.scored.pairs:
            label = "live" if item.live else "fake"
            sheet.add((folder + item.name, label, item.material, item.subject, item.finger), result)
    return file.getvalue()


def _add_pairs(
    dataset: Dataset, options: Namespace, exports: Exports, *others: Output | None
) -> None:
    if not options.write_pairs:
        return
    pairs = build_pairs(dataset, options.seed)
    lists = pair_lists(pairs, options.write_pairs)
    check_outputs(*others, *lists, folder=options.write_pairs)
    for output, content in lists.items():
        exports.add(output, content)
    counts = ", ".join(f"{n} {kind}" for kind, n in Counter(pair.kind for pair in pairs).items())
    say(f"For {' and '.join(str(output.path) for output in lists)}: {counts} pairs")
