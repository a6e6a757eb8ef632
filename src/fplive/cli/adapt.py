"""`liveness adapt`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from fplive.cli.datasets import DATA_OPTIONS, open_dataset
from fplive.cli.options import DATA_HELP, OWN_MODELS, Parser, command_line, say, show, whole_number
from fplive.errors import SetupError
from fplive.evaluation.tables import table
from fplive.files.places import name_of, same_file
from fplive.liveness.store import Store, save_into
from fplive.training.adapting import Adaptation, adapt_bundle


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "dataset",
        type=whole_number(0),
        metavar="N",
        help="the dataset number of the bundle to adapt",
    )
    add("data", type=Path, metavar="DATA", help=f"the other unit's prints: {DATA_HELP}")
    add(
        "--from",
        dest="parents",
        type=Path,
        metavar="DIR",
        help="the folder that holds bundle N (default: the bundles that ship)",
    )
    add(
        "--models",
        type=Path,
        default=OWN_MODELS,
        metavar="DIR",
        help="the folder to write the new bundle into (default: %(default)s)",
    )
    add(
        "--sensor",
        metavar="NAME",
        help="the sensor's name, which the bundle's card records (default: the name in bundle N)",
    )
    add("--force", action="store_true", help="replace the dataset's bundle if there is one")
    parser.add_shared("--jobs", *DATA_OPTIONS)


def run(options: Namespace) -> None:
    parents = Store.open(options.parents)
    parent = parents.find(options.dataset)
    if same_file(parents.folder, options.models):
        raise SetupError(
            f"the new bundle would replace its parent in {options.models}; name another --models"
        )
    data = open_dataset(options.data, options)
    Store.open(options.models).place_for(options.dataset, user_specific=False, force=options.force)
    adaptation = adapt_bundle(parent, data.items, name_of(data.source), options.jobs)
    say(*(f"{item.name} is left out: {error}" for item, error in adaptation.left_out))
    card = replace(adaptation.bundle.card, sensor=options.sensor or parent.card.sensor)
    path = save_into(options.models, replace(adaptation.bundle, card=card), force=options.force)
    command = command_line(options.dataset, "list.txt", "scores.txt", "--models", options.models)
    show([*_summary(adaptation), f"Wrote {path}. Score with it:", f"  {command}"])


def _summary(adaptation: Adaptation) -> list[str]:
    pairs = {"live prints not accepted": (adaptation.rejected_before, adaptation.rejected_after)}
    if adaptation.undetected_before.total:
        pairs["fakes not called fake"] = adaptation.undetected_before, adaptation.undetected_after
    rows = [(what, *(f"{r.value:.1f}% ({r})" for r in rates)) for what, rates in pairs.items()]
    lines = [
        *table([("", "before", "after"), *rows]),
        "Each live print was judged by a model that was adapted without its finger.",
    ]
    if not adaptation.bundle.card.grouped:
        lines[-1] = "The file names give no fingers, so the rate after adapting is optimistic."
    if not adaptation.undetected_before.total:
        lines.append("No fake from this unit was tried. Add some to DATA to check the result.")
    return lines
