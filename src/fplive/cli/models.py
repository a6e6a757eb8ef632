"""`liveness models`."""

from argparse import Namespace

from fplive.cli.options import Parser, show
from fplive.liveness.store import Store


def configure(parser: Parser) -> None:
    parser.add_shared("--models")


def run(options: Namespace) -> None:
    store = Store.open(options.models)
    for path, bundle in store.bundles.items():
        card = bundle.card
        errors = ", ".join(f"{name} {rate:.1f}%" for name, rate in card.cross_validated.items())
        caveat = "" if card.grouped else " (optimistic, as the fingers were not named)"
        show(
            [
                f"{path.name}: {card}",
                f"  recipe: {card.recipe}, seed {card.seed}",
                f"  filters: {card.filters}",
                f"  cross-validated{caveat}: {errors}",
                *(f"  {note}" for note in card.notes),
                "  checksum: verified",
            ]
        )
    store.verify()
