"""`liveness filters learn`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from fplive.arrays import evenly_spaced
from fplive.cli.options import Parser, command_line, say, show
from fplive.descriptors.banks import SHAPE_RULE, SHAPES, bank_name
from fplive.errors import CannotJudgeError, SetupError
from fplive.files.folders import contents
from fplive.files.output_types import BANK
from fplive.files.outputs import Output, check_outputs, locked, replacing
from fplive.files.text import counted
from fplive.images.loading import load_grey
from fplive.parallel import ordered_map, progress
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.training.ica import learn_bank

MOST_IMAGES = 250


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("action", choices=["learn"], help="learn filter banks from IMAGES")
    add("images", type=Path, metavar="IMAGES", help="a folder of photographs or of prints")
    add("output", type=Path, metavar="DIR", help="the folder to write the banks into")
    add(
        "--window",
        type=int,
        default=5,
        help="the side of each filter in pixels (default: %(default)s)",
    )
    add(
        "--bits",
        type=int,
        default=12,
        help="the number of filters in the bank (default: %(default)s)",
    )
    add(
        "--all",
        action="store_true",
        help="learn the banks of all 60 combinations of window size and bit count",
    )
    add(
        "--prints",
        action="store_true",
        help="treat the images as fingerprints, and learn from the finger only",
    )
    add("--force", action="store_true", help="replace banks that already exist")
    parser.add_shared("--seed", "--jobs")


def run(options: Namespace) -> None:
    shapes = SHAPES if options.all else [(options.window, options.bits)]
    if shapes[0] not in SHAPES:
        raise SetupError(f"there is no such bank: {SHAPE_RULE}")
    outputs = [Output(options.output / f"{bank_name(*shape)}.npy", BANK) for shape in shapes]
    _refuse_taken(outputs, options.force)
    regions = _regions(options.images, options.prints)
    check_outputs(*outputs, folder=options.output)
    learning = ordered_map(partial(learn_bank, regions, seed=options.seed), shapes, options.jobs)
    banks = list(progress(learning, len(shapes), "learning"))
    with locked(options.output):
        _refuse_taken(outputs, options.force)  # again: another run may have finished meanwhile
        with replacing(*outputs) as files:
            for file, bank in zip(files, banks, strict=True):
                np.save(file, bank.astype(np.float32))
    spec = "bsif" if options.all else f"bsif:window={options.window}:bits={options.bits}"
    command = command_line(
        "train", "DATA", "--dataset", "N", "--descriptor", spec, "--filters", options.output
    )
    learnt = f"Learnt {counted(len(banks), 'bank')} from {counted(len(regions), 'image')}"
    show([f"{learnt}, and wrote to {options.output}. Train with:", f"  {command}"])


def _refuse_taken(outputs: list[Output], force: bool) -> None:
    if not force and (taken := [output.path for output in outputs if output.path.exists()]):
        raise SetupError(f"{taken[0]} already exists; add --force to replace it")


def _regions(folder: Path, prints: bool) -> list[Region]:
    regions, there = [], contents(folder)
    say(*there.notes())
    for parts in evenly_spaced(there.images, MOST_IMAGES):
        try:
            image = load_grey(folder.joinpath(*parts))
            regions.append(find_finger(image) if prints else Region.whole(image))
        except CannotJudgeError as error:
            say(f"{'/'.join(parts)} is left out: {error}")
    if not regions:
        raise SetupError(f"{folder} holds no usable image; name a folder of photographs or prints")
    return regions
