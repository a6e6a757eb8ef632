"""The subcommands. Each is a module of this package, with `configure` and `run`."""

import sys

COMMANDS = {
    "match": "Compare the prints of two lists, line by line.",
    "gallery": "Enrol people into a gallery, and list, remove, back up or export them.",
    "identify": "Name the enrolled person and finger of which each probe is a live print.",
    "serve": "Answer JSON lines on standard input, with a bundle and a gallery.",
    "train": "Train a sensor's bundle from labelled images.",
    "adapt": "Fit a bundle to another unit of its scanner, from live prints.",
    "evaluate": "Measure a bundle, or any entry's output, on labelled images.",
    "compare": "Rank descriptors by cross-validation.",
    "rank": "Rank many entries' output files over several datasets.",
    "explain": "Draw what the model sees in a print, or the matcher in a pair.",
    "extract": "Write the features of listed images to an .npz file.",
    "models": "List and verify the bundles.",
    "filters": "Learn BSIF filter banks by ICA.",
    "study": "Run the user studies of Ghiani's thesis.",
}
FROZEN = getattr(sys, "frozen", False)
FROZEN_COMMANDS = ("match", "gallery", "identify", "serve", "models")


def split_command(arguments: list[str]) -> tuple[str | None, list[str]]:
    """The subcommand, which may follow options, and the rest. None means the LivDet form."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-") and arguments[at] != "-":
        at += 1 if "=" in arguments[at] else 2
    if at < len(arguments) and arguments[at] in COMMANDS:
        return arguments[at], arguments[:at] + arguments[at + 1 :]
    return None, arguments


def command_help() -> str:
    lines = [f"  {name:10}{COMMANDS[name]}" for name in (FROZEN_COMMANDS if FROZEN else COMMANDS)]
    if FROZEN:
        lines += ["", "--licences prints the notices of the libraries inside this file."]
    return "\n".join(["other commands, each with its own --help:", *lines])
