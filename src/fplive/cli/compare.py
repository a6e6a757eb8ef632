"""`liveness compare`."""

from argparse import Namespace
from pathlib import Path

from fplive.analysis.comparison import SWEEP_SPECS, USUAL_SPECS, Trial, materials, run_trial
from fplive.cli.datasets import open_dataset
from fplive.cli.options import DATA_HELP, Parser, command_line, say, show, whole_number
from fplive.descriptors.banks import Banks
from fplive.descriptors.recipe import Recipe
from fplive.errors import SetupError
from fplive.files import write_whole
from fplive.reports.records import comparison_record
from fplive.reports.text import comparison_lines
from fplive.training.cache import FeatureCache
from fplive.training.samples import Sampler
from fplive.training.trainer import require_both_classes


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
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
    parser.add_shared(
        "--whole-frame", "--filters", "--plots", "--json", "--seed", "--jobs", "--encoding"
    )


def run(options: Namespace) -> None:
    specs = [*options.descriptor, *SWEEP_SPECS * options.sweep] or USUAL_SPECS
    frames = (False, True) if options.both_frames else (options.whole_frame,)
    banks = Banks(options.filters)
    recipes = {
        str(r): r for r in (Recipe.parse(spec, whole, banks) for spec in specs for whole in frames)
    }
    items = open_dataset(options.data, options.encoding, options.json).items
    test = open_dataset(options.test, options.encoding, options.json).items if options.test else []
    require_both_classes(items, f"are in {options.data}")
    if options.leave_material_out and not materials(items):
        raise SetupError(
            "--leave-material-out needs two materials, as subfolders of Fake or a CSV column"
        )
    if options.plots:
        options.plots.mkdir(parents=True, exist_ok=True)

    cache, trials = FeatureCache.at(options.cache), []
    for number, (name, recipe) in enumerate(recipes.items(), 1):
        say(f"{number} of {len(recipes)}: {name}")
        sampler = Sampler(recipe, options.seed, options.jobs, cache)
        trials.append(run_trial(sampler, items, test, by_material=options.leave_material_out))
    trials.sort(key=lambda trial: trial.rank)
    say(*dict.fromkeys(note for trial in trials for note in trial.notes))
    extractions = sum(trial.extractions for trial in trials)
    say(f"{extractions} extractions were new; the features are kept in {options.cache}")

    show(comparison_lines(trials))
    if options.json:
        write_whole(options.json, comparison_record(trials))
    if options.plots:
        _draw(trials, options.plots, frames if options.sweep else ())
    show(["", "Train the winner with:", f"  {_train_command(trials[0].recipe, options)}"])


def _draw(trials: list[Trial], folder: Path, swept_frames: tuple[bool, ...]) -> None:
    from fplive.reports.comparison_plots import comparison_plot, sweep_plot

    write_whole(folder / "comparison.png", comparison_plot(trials))
    for whole in swept_frames:
        write_whole(folder / f"sweep{'-whole-frame' * whole}.png", sweep_plot(trials, whole))


def _train_command(recipe: Recipe, options: Namespace) -> str:
    words = ["train", options.data, "--dataset", options.dataset, "--descriptor", recipe.spec()]
    words += ["--whole-frame"] * recipe.whole_frame
    for name in ("filters", "seed", "encoding"):
        if value := getattr(options, name):
            words += [f"--{name}", value]
    return command_line(*words)
