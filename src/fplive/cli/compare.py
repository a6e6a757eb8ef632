"""`liveness compare`."""

from argparse import Namespace
from pathlib import Path

from fplive.cli.datasets import DATA_OPTIONS, open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, ReportWriter, data_title
from fplive.cli.options import Parser, command_line, say, show, whole_number
from fplive.cli.roots import DATA_OR_ROOT_HELP, add_root_options, names_root, open_root, root_words
from fplive.datasets.editions import Sensor
from fplive.errors import SetupError
from fplive.evaluation.comparison import (
    ONLY_SENSOR,
    SWEEP_SPECS,
    USUAL_SPECS,
    Experiment,
    distinct_recipes,
    materials,
)
from fplive.evaluation.comparison_report import COMPARISON_TABLES, METHOD_TABLES, comparison_report
from fplive.evaluation.splits import MIN_SPLITS, MOST_SPLITS
from fplive.files.output_types import COMPARISON
from fplive.parallel import workers_for
from fplive.training.recipe import Recipe

SWEEPS = {False: "sweep", True: "sweep-whole-frame"}  # the plots' names, by the frame
NO_MATERIALS = "--leave-material-out needs two materials, as subfolders of Fake or a CSV column"


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_OR_ROOT_HELP)
    add(
        "--test",
        type=Path,
        metavar="DATA",
        help="also measure each recipe on this test set, which does not affect the ranking",
    )
    add(
        "--descriptor",
        nargs="+",
        action="extend",
        default=[],
        metavar="SPEC",
        help=f"the descriptors to compare (default: {' '.join(USUAL_SPECS)})",
    )
    add(
        "--sweep",
        action="store_true",
        help="try BSIF with all 60 combinations of window size and bit count",
    )
    add(
        "--both-frames",
        action="store_true",
        help="try each descriptor both on the finger and on the whole frame",
    )
    add(
        "--leave-material-out",
        action="store_true",
        help="measure each material with a model that was trained without it",
    )
    add(
        "--splits",
        type=whole_number(MIN_SPLITS, MOST_SPLITS),
        metavar="N",
        help="split the subjects or fingers N times (try 15), rank by the mean error, and test "
        "which recipes really differ",
    )
    add(
        "--split-fingers",
        type=whole_number(2),
        metavar="N",
        help="train each split on only N fingers of each class",
    )
    add(
        "--cache",
        type=Path,
        default=Path(".fplive-cache"),
        metavar="DIR",
        help="the folder that keeps the features for later runs (default: %(default)s)",
    )
    add(
        "--dataset",
        type=whole_number(0),
        default=1,
        metavar="N",
        help="the dataset number in the train command that is printed at the end (default: 1)",
    )
    add_root_options(parser)
    parser.add_json(COMPARISON)
    parser.add_shared(
        "--whole-frame", "--filters", *EXPORT_OPTIONS, "--seed", "--jobs", *DATA_OPTIONS
    )


def run(options: Namespace) -> None:
    if options.split_fingers and not options.splits:
        raise SetupError("--split-fingers limits what each split trains on; add --splits N")
    specs = [*options.descriptor, *(SWEEP_SPECS if options.sweep else ())] or USUAL_SPECS
    frames = (False, True) if options.both_frames else (options.whole_frame,)
    experiment = Experiment(
        distinct_recipes(specs, frames, options.filters),
        options.seed,
        options.jobs,
        options.cache,
        options.leave_material_out,
        options.splits,
        options.split_fingers,
        say,
    )
    edition, title = names_root(options), data_title(options.data, options.test)
    sensors, tests, spare = _sensors(options)
    sweeps = {
        SWEEPS[whole] + (f"-{sensor.number}" if edition else ""): (label, whole, sensor.name)
        for label, sensor in sensors.items()
        for whole in (frames if options.sweep else ())
    }
    tables = METHOD_TABLES if edition else COMPARISON_TABLES
    writer = ReportWriter(options, tables, ["comparison", *sweeps])
    sets, notes = {}, []
    for label, sensor in sensors.items():
        if sensor.live_only:
            notes.append(f"{label} is left out: it has no fakes to compare recipes on.")
            continue
        data, test = open_dataset(sensor.folder, options, *writer.outputs), tests.get(sensor.number)
        sets[label] = data.items, open_dataset(test, options, *writer.outputs).items if test else []
        if options.test and not test:
            notes.append(f"{label} has no test set in {options.test}.")
    if not edition:
        experiment.require_enough(data.items, options.data)
    if options.leave_material_out and not any(materials(items) for items, _ in sets.values()):
        raise SetupError(NO_MATERIALS)
    writer.check()

    count = sum(len(items) + len(probes) for items, probes in sets.values())
    with workers_for(count, options.jobs) as workers:
        methods, left_out = experiment.run(sets, workers)
    notes += left_out
    if not methods:
        raise SetupError(" ".join([f"no sensor in {options.data} can be compared.", *notes]))
    writer.write(comparison_report(methods, title, notes, sweeps))
    command = _train_command(methods[0].recipe, options, spare, Path(data.start))
    show(["", "Train the winner with:", f"  {command}"])


def _sensors(options: Namespace) -> tuple[dict[str, Sensor], dict[int, Path], list[str]]:
    """The sensors by label, their test sets by number, and the mappings for test sets alone."""
    if not names_root(options):
        only = Sensor(options.dataset, data_title(options.data, options.test), options.data)
        return {ONLY_SENSOR: only}, {only.number: options.test}, []
    root, folders = open_root(options.data, options, "train", spare_maps=bool(options.test)), {}
    if options.test:
        tests = open_root(options.test, options, "test", spare_maps=True)
        folders = {sensor.number: sensor.folder for sensor in tests.sensors}
        if spare := [name for name in root.spare if name in tests.spare]:
            raise SetupError(
                f"--map names {spare[0]}, which is no sensor's folder in either DATA or --test"
            )
    return {sensor.label: sensor for sensor in root.sensors}, folders, root.spare


def _train_command(recipe: Recipe, options: Namespace, spare: list[str], start: Path) -> str:
    how = ["--descriptor", recipe.spec(), *(["--whole-frame"] if recipe.whole_frame else [])]
    if names_root(options):
        words = [*root_words(options, spare), *how]
    else:
        paths = ["--paths-from", start] if options.paths_from and options.data.is_file() else []
        words = ["--dataset", options.dataset, *paths, *how, *root_words(options)]
    for name in ("filters", "seed", "encoding"):
        if value := getattr(options, name):
            words += [f"--{name}", value]
    return command_line("train", options.data, *words)
