"""`liveness evaluate`."""

from argparse import Namespace
from pathlib import Path

from fplive.analysis.entries import evaluate_output
from fplive.analysis.evaluation import Evaluation, evaluate_bundle
from fplive.cli.datasets import open_dataset
from fplive.cli.options import DATA_HELP, Parser, say, show, whole_number
from fplive.detector.store import Store
from fplive.errors import SetupError
from fplive.files import check_outputs, replacing, write_whole
from fplive.inputs.datasets import read_dataset
from fplive.inputs.lists import ImageList
from fplive.inputs.text import TextFile
from fplive.reports.records import evaluation_record
from fplive.reports.sheet import Sheet
from fplive.reports.text import evaluation_lines


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("dataset", type=whole_number(0), nargs="?", metavar="N", help="the bundle's dataset number")
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add("--scores", type=Path, metavar="FILE", help="in place of N: any entry's output file")
    add("--list", type=Path, metavar="FILE", help="the list that the entry scored")
    add(
        "--report",
        type=Path,
        metavar="FILE.html",
        help="write a self-contained page, with the audit",
    )
    add("--thumbnails", action="store_true", help="show the misjudged prints in the page")
    add("--details", type=Path, metavar="FILE.csv", help="write each image's label and score")
    add(
        "--audit",
        action="store_true",
        help="look for shortcuts, and score changed and foreign images",
    )
    add(
        "--foreign", type=Path, metavar="DATA", help="audit with these fakes from other sensors too"
    )
    parser.add_shared("--json", "--models", "--jobs", "--encoding")


def run(options: Namespace) -> None:
    outputs = options.json, options.details, options.report
    if options.thumbnails and not options.report:
        raise SetupError("--thumbnails go into the page; add --report FILE.html")
    if options.dataset is not None and not (options.scores or options.list):
        evaluation = _of_bundle(options, outputs)
    elif options.dataset is None and options.scores and options.list:
        evaluation = _of_entry(options, outputs)
    else:
        raise SetupError(
            "call `liveness evaluate N DATA`, or `liveness evaluate DATA --scores FILE --list FILE`"
        )
    say(*(f"{item.name}: {r.reason}" for item, r in evaluation.scored.pairs if r.cause))
    show(evaluation_lines(evaluation))
    if options.json:
        write_whole(options.json, evaluation_record(evaluation))
    if options.details:
        with replacing(options.details) as (file,):
            sheet = Sheet(file, ("path", "label", "material", "subject", "finger"))
            for item, result in evaluation.scored.pairs:
                label = "live" if item.live else "fake"
                sheet.add((item.name, label, item.material, item.subject, item.finger), result)
    if options.report:
        from fplive.reports.page import evaluation_page

        write_whole(options.report, evaluation_page(evaluation, thumbnails=options.thumbnails))


def _of_bundle(options: Namespace, outputs: tuple[Path | None, ...]) -> Evaluation:
    store = Store.open(options.models)
    bundle = store.find(options.dataset)
    others = read_dataset(options.foreign, options.encoding).items if options.foreign else []
    check_outputs(
        outputs, [*store.bundles, *filter(None, [options.foreign]), *(i.path for i in others)]
    )
    dataset = open_dataset(options.data, options.encoding, *outputs)
    audited = bool(options.audit or options.report or options.foreign)
    fakes = [item for item in others if not item.live]
    if options.foreign and not fakes:
        raise SetupError(f"--foreign {options.foreign} holds no fakes; put them in a Fake folder")
    return evaluate_bundle(bundle, dataset, audited=audited, foreign=fakes, jobs=options.jobs)


def _of_entry(options: Namespace, outputs: tuple[Path | None, ...]) -> Evaluation:
    if options.audit or options.foreign:
        raise SetupError(
            "the audit scores changed images, so it needs a bundle: give N in place of --scores"
        )
    check_outputs(outputs, [options.scores, options.list])
    dataset = open_dataset(options.data, options.encoding, *outputs)
    return evaluate_output(
        TextFile.open(options.scores), ImageList(options.list, options.encoding), dataset
    )
