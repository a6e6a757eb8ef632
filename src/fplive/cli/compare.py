"""`liveness compare`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from fplive.cli.datasets import open_dataset
from fplive.cli.exports import EXPORT_OPTIONS, Exports, data_title
from fplive.cli.options import Parser, command_line, say, show, whole_number
from fplive.cli.roots import DATA_OR_ROOT_HELP, add_root_options, names_root, open_root, root_words
from fplive.datasets.editions import Sensor
from fplive.datasets.labelled import Item
from fplive.descriptors.banks import Banks
from fplive.errors import SetupError
from fplive.evaluation.comparison import (
    SWEEP_SPECS,
    USUAL_SPECS,
    Trial,
    materials,
    rank_methods,
    run_trials,
)
from fplive.evaluation.comparison_tables import (
    COMPARISON_TABLES,
    METHOD_TABLES,
    comparison_lines,
    comparison_record,
    comparison_tables,
    method_lines,
    method_tables,
    methods_record,
)
from fplive.evaluation.splits import MIN_SPLITS, MOST_SPLITS, Splits
from fplive.files.output_types import COMPARISON
from fplive.parallel import Map, workers_for
from fplive.training.cache import FeatureCache
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler

SWEEPS = {False: "sweep", True: "sweep-whole-frame"}  # the plots' names, by the frame
NO_MATERIALS = "--leave-material-out needs two materials, as subfolders of Fake or a CSV column"


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_OR_ROOT_HELP)
    add(
        "--test",
        type=Path,
        metavar="DATA",
        help="also measure on this set; it has no say in the ranking",
    )
    add(
        "--descriptor",
        nargs="+",
        action="extend",
        default=[],
        metavar="SPEC",
        help=f"default: {' '.join(USUAL_SPECS)}",
    )
    add("--sweep", action="store_true", help="try all 60 windows and bit counts of BSIF")
    add("--both-frames", action="store_true", help="try each on the finger and on the whole frame")
    add(
        "--leave-material-out",
        action="store_true",
        help="measure each material when training lacks it",
    )
    add(
        "--splits",
        type=whole_number(MIN_SPLITS, MOST_SPLITS),
        metavar="N",
        help="rank by N splits by subject or finger, and test which recipes really differ (try 15)",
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
        help="keeps the features (default: %(default)s)",
    )
    add(
        "--dataset",
        type=whole_number(0),
        default=1,
        metavar="N",
        help="for the closing train command (default: 1)",
    )
    add_root_options(parser)
    parser.add_json(COMPARISON)
    parser.add_shared(
        "--whole-frame",
        "--filters",
        *EXPORT_OPTIONS,
        "--seed",
        "--jobs",
        "--encoding",
        "--paths-from",
        "--skip",
    )


def run(options: Namespace) -> None:
    if options.split_fingers and not options.splits:
        raise SetupError("--split-fingers limits what each split trains on; add --splits N")
    specs = [*options.descriptor, *(SWEEP_SPECS if options.sweep else ())] or USUAL_SPECS
    frames = (False, True) if options.both_frames else (options.whole_frame,)
    banks = Banks(options.filters)
    recipes = {
        str(r): r for r in (Recipe.parse(spec, whole, banks) for spec in specs for whole in frames)
    }
    sweeps = {whole: SWEEPS[whole] for whole in frames if options.sweep}
    compare = _of_root if names_root(options) else _of_dataset
    command = compare(options, list(recipes.values()), sweeps)
    show(["", "Train the winner with:", f"  {command}"])


def _of_dataset(options: Namespace, recipes: Sequence[Recipe], sweeps: dict[bool, str]) -> str:
    """Gives the command that trains the winner."""
    exports = Exports(options, COMPARISON_TABLES, ["comparison", *sweeps.values()])
    outputs = options.json, *exports.outputs
    data = open_dataset(options.data, options, *outputs)
    test = open_dataset(options.test, options, *outputs).items if options.test else []
    recipes[0].require_enough(data.items, f"are in {options.data}")
    if options.leave_material_out and not materials(data.items):
        raise SetupError(NO_MATERIALS)
    splits = _splits(data.items, options)
    exports.check(options.json)

    with workers_for(len(data.items) + len(test), options.jobs) as workers:
        trials = _trials(recipes, data.items, test, splits, workers, options)
    title = data_title(options.data, options.test)
    show(comparison_lines(trials))
    if options.json:
        exports.add(options.json, comparison_record(trials))
    exports.add_tables(comparison_tables(trials, title))
    if options.plots:
        from fplive.evaluation.comparison_plots import comparison_plot, sweep_plot

        exports.add_plot("comparison", comparison_plot(trials, title))
        for whole, name in sweeps.items():
            exports.add_plot(name, sweep_plot(trials, whole, title))
    exports.save()
    words = ["--dataset", options.dataset]
    if options.paths_from and options.data.is_file():
        words += ["--paths-from", Path(data.start)]
    return _train_command(trials[0].recipe, options, words)


def _of_root(options: Namespace, recipes: Sequence[Recipe], sweeps: dict[bool, str]) -> str:
    """Gives the command that trains the winner."""
    root = open_root(options.data, options, "train", spare_maps=bool(options.test))
    sensors, test_folders = root.sensors, {}
    if options.test:
        tests = open_root(options.test, options, "test", spare_maps=True)
        test_folders = {sensor.number: sensor.folder for sensor in tests.sensors}
        if spare := [name for name in root.spare if name in tests.spare]:
            raise SetupError(f"--map names {spare[0]}, which is no sensor's folder in either root")
    swept = {f"{name}-{s.number}": (s, whole) for s in sensors for whole, name in sweeps.items()}
    exports = Exports(options, METHOD_TABLES, ["comparison", *swept])
    outputs = options.json, *exports.outputs
    sets: dict[Sensor, tuple[list[Item], list[Item]]] = {}
    notes = []
    for sensor in sensors:
        if sensor.live_only:
            notes.append(f"{sensor.label} is left out: it has no fakes to compare recipes on.")
            continue
        items, test = open_dataset(sensor.folder, options, *outputs).items, []
        if sensor.number in test_folders:
            test = open_dataset(test_folders[sensor.number], options, *outputs).items
        elif options.test:
            notes.append(f"{sensor.label} has no test set in {options.test}.")
        sets[sensor] = items, test
    if options.leave_material_out and not any(materials(items) for items, _ in sets.values()):
        raise SetupError(NO_MATERIALS)
    exports.check(options.json)

    by_sensor = {}
    count = sum(len(items) + len(test) for items, test in sets.values())
    with workers_for(count, options.jobs) as workers:
        for sensor, (items, test) in sets.items():
            say(f"{sensor.label}:")
            try:
                splits = _splits(items, options)
                by_sensor[sensor.label] = _trials(recipes, items, test, splits, workers, options)
            except SetupError as error:  # it has too few usable images, or too few groups
                notes.append(f"{sensor.label} is left out: {error}.")
    if not by_sensor:
        raise SetupError(" ".join([f"no sensor in {options.data} can be compared.", *notes]))
    methods, title = rank_methods(by_sensor), data_title(options.data, options.test)
    show([*method_lines(methods), *notes])
    if options.json:
        exports.add(options.json, methods_record(methods))
    exports.add_tables(method_tables(methods, title))
    if options.plots:
        from fplive.evaluation.comparison_plots import methods_plot, sweep_plot

        exports.add_plot("comparison", methods_plot(methods, title))
        for name, (sensor, whole) in swept.items():
            if trials := by_sensor.get(sensor.label):
                exports.add_plot(name, sweep_plot(trials, whole, sensor.name))
    exports.save()
    return _train_command(methods[0].recipe, options, root_words(options, root.spare))


def _splits(items: Sequence[Item], options: Namespace) -> Splits | None:
    if not options.splits:
        return None
    return Splits.draw(items, options.splits, options.seed, options.split_fingers)


def _trials(
    recipes: Sequence[Recipe],
    items: Sequence[Item],
    test: Sequence[Item],
    splits: Splits | None,
    workers: Map,
    options: Namespace,
) -> list[Trial]:
    """The best first."""
    cache = FeatureCache.at(options.cache)

    def samplers() -> Iterator[Sampler]:
        for number, recipe in enumerate(recipes, 1):
            say(f"{number} of {len(recipes)}: {recipe}")
            yield Sampler(recipe, options.seed, options.jobs, cache, workers)

    by_material = options.leave_material_out
    trials = run_trials(samplers(), items, test, by_material=by_material, splits=splits)
    say(*dict.fromkeys(note for trial in trials for note in trial.notes))
    say(f"{len(cache.added)} extractions were new; the features are kept in {options.cache}")
    return trials


def _train_command(recipe: Recipe, options: Namespace, data_words: Sequence[object]) -> str:
    words = ["train", options.data, *data_words, "--descriptor", recipe.spec()]
    if recipe.whole_frame:
        words.append("--whole-frame")
    if not names_root(options):
        words += [f"--skip={folder}" for folder in options.skip]
    for name in ("filters", "seed", "encoding"):
        if value := getattr(options, name):
            words += [f"--{name}", value]
    return command_line(*words)
