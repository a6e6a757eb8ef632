"""The options of commands that take a root: a folder with a dataset for each sensor."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Collection
from pathlib import Path

from fplive.cli.options import DATA_HELP, Parser, say, whole_number
from fplive.datasets.editions import EDITIONS, SKIP, Role, Root, find_sensors
from fplive.errors import SetupError
from fplive.evaluation.tables import table

FIRST_EDITION, LAST_EDITION = 2009, 2099
DATA_OR_ROOT_HELP = f"{DATA_HELP}; with --edition or --map, a folder of datasets"


def add_root_options(parser: Parser) -> None:
    parser.add_argument(
        "--edition",
        type=whole_number(FIRST_EDITION, LAST_EDITION),
        metavar="YEAR",
        help="treat DATA as holding a folder for each sensor, and number the sensors as LivDet did "
        f"in this year (known years: {', '.join(map(str, EDITIONS))})",
    )
    parser.add_argument(
        "--map",
        type=_mapping,
        action="append",
        default=[],
        metavar="FOLDER=N",
        help=f"give a sensor's folder the dataset number N, or leave it out with FOLDER={SKIP}; "
        "you may repeat this option",
    )


def names_root(options: Namespace) -> bool:
    return options.edition is not None or bool(options.map)


def open_root(folder: Path, options: Namespace, role: Role, *, spare_maps: bool = False) -> Root:
    """Finds the sensors, and shows their numbers for the user to check."""
    mapped: dict[str, int | None] = {}
    for name, number in options.map:
        if mapped.setdefault(name, number) != number:
            raise SetupError(f"--map gives {name} two numbers; keep one")
    root = find_sensors(
        folder, options.edition, mapped, role, spare_maps=spare_maps, skip=options.skip
    )
    rows = [("dataset", "sensor", "folder", "live", "fake")]
    for sensor in root.sensors:
        fakes = "none: live only" if sensor.live_only else str(sensor.fakes)
        rows.append((str(sensor.number), sensor.name, str(sensor.folder), str(sensor.live), fakes))
    missing = [
        f"There is no folder for dataset {number} of LivDet {options.edition}, {name}."
        for number, name in root.missing.items()
    ]
    say(f"Sensors in {root.folder}:", *table(rows), *(f"  {n}" for n in missing + root.notes))
    return root


def root_words(options: Namespace, spare: Collection[str] = ()) -> list[object]:
    """These options again, for a command that the user can paste."""
    words: list[object] = ["--edition", options.edition] if options.edition else []
    needed = ((name, number) for name, number in options.map if name not in spare)
    words += [f"--map={name}={SKIP if n is None else n}" for name, n in needed]
    return words + [f"--skip={name}" for name in options.skip]


def _mapping(text: str) -> tuple[str, int | None]:
    folder, _, number = (part.strip() for part in text.rpartition("="))
    if not folder:
        raise ArgumentTypeError(f"{text!r} is not FOLDER=N, such as GreenBit=1")
    return folder, None if number.casefold() == SKIP else whole_number(0)(number)
