"""The subcommands. Each is a module of this package, with `configure` and `run`."""

import sys
from collections.abc import Sequence

COMMANDS = {
    "train": "Train a sensor's bundle from labelled images.",
    "evaluate": "Measure a bundle, or any entry's output, on labelled images.",
    "compare": "Rank descriptors by cross-validation.",
    "explain": "Draw what the model sees in one print.",
    "extract": "Write the features of listed images to an .npz file.",
    "models": "List and verify the bundles.",
    "filters": "Learn BSIF filter banks by ICA.",
    "enrol": "Enrol fingers for the user-specific mode.",
    "study": "Run the user studies of Ghiani's thesis.",
}
FROZEN = getattr(sys, "frozen", False)
FROZEN_COMMANDS = ("models",)


def command_in(arguments: Sequence[str]) -> str | None:
    """The subcommand, also after options and their values. None means the LivDet form."""
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith("-"):
            return argument if argument in COMMANDS else None
        if "=" not in argument:
            next(rest, None)
    return None


def command_help() -> str:
    lines = [f"  {name:10}{COMMANDS[name]}" for name in (FROZEN_COMMANDS if FROZEN else COMMANDS)]
    lines += ["", "--licences prints the notices of the libraries inside this file."] * FROZEN
    return "\n".join(["other commands, each with its own --help:", *lines])
