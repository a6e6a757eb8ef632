"""Options and output that several commands share."""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from fplive.errors import SetupError
from fplive.files.output_types import OutputType
from fplive.files.outputs import STANDARD_STREAM, Output
from fplive.files.places import is_link_loop
from fplive.files.text import printable
from fplive.limits import FALSE_MATCH_RATE, MAX_NUMBER, STRANGER_RATE

DATA_HELP = "Read this dataset folder, as LivDet ships it, or this CSV of path,label."


class _StoreOnce(argparse.Action):
    """argparse's own action keeps the last of a repeated option, and drops the rest unsaid."""

    given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if option_string and self.given and getattr(namespace, self.dest) != values:
            parser.error(f"{option_string} is given twice, but takes one value")
        self.given = True
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog,
            description=description,
            formatter_class=formatter,
            allow_abbrev=False,
            add_help=False,
        )
        self.add_argument("-h", "--help", action="help", help="Show this help and exit.")
        self.register("action", None, _StoreOnce)
        self.register("type", Path, checked_path)

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message}; see `{self.prog} --help`")

    def add_shared(self, *names: str) -> None:
        for name in names:
            self.add_argument(name, **SHARED[name])

    def add_json(self, kind: OutputType) -> None:
        self.add_argument(
            "--json",
            type=output_of(kind),
            metavar="FILE",
            help="Write the figures to this file as JSON.",
        )


def checked_path(text: str) -> Path:
    if is_link_loop(text):
        raise SetupError(f"{text} leads into a loop of symbolic links; mend or remove the link")
    if text != "-" and Path(text) == STANDARD_STREAM:  # pathlib would drop the ./ of ./-
        return STANDARD_STREAM.absolute()
    return Path(text)


def claimed(output: Output) -> Output:
    """Standard output then holds that output alone, and what would be shown goes beside errors."""
    if not output.is_file:
        sys.stdout = sys.stderr
    return output


def output_of(kind: OutputType) -> Callable[[str], Output]:
    """The `type` of an argument that names an output."""
    return lambda text: claimed(Output(checked_path(text), kind))


def whole_number(least: int, most: int = MAX_NUMBER) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(text)

    return parse


def false_match_rate(text: str) -> float:
    from fplive.matching.evidence import require_rate  # most runs never load the matcher

    try:
        rate = float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share, such as 1e-6") from None
    try:
        return require_rate(rate)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


OWN_MODELS = Path("my-models")  # where new bundles go by default
SHARED: dict[str, dict[str, Any]] = {
    "dataset": {
        "type": whole_number(0),
        "metavar": "N",
        "help": "Use the bundle with this dataset number.",
    },
    "--models": {
        "type": Path,
        "metavar": "DIR",
        "help": "Look for bundles in this folder (default: those that ship with fplive).",
    },
    "--jobs": {
        "type": whole_number(1, 1024),
        "metavar": "N",
        "help": "Use this many cores (default: all).",
    },
    "--scheduler": {
        "metavar": "ADDRESS",
        "help": "Work on the Dask cluster at this address, such as tcp://HOST:8786.",
    },
    "--false-match-rate": {
        "type": false_match_rate,
        "metavar": "SHARE",
        "help": "Let this share of impostor pairs reach a match score of 50, such as 1e-6 for one "
        f"in a million (default: {FALSE_MATCH_RATE:g}).",
    },
    "--encoding": {
        "metavar": "NAME",
        "help": "Read lists and CSV files in this encoding, such as cp850. By default, the "
        "encoding is detected.",
    },
    "--paths-from": {
        "type": Path,
        "metavar": "DIR",
        "help": "Start the relative paths in a list or CSV from this folder (default: the working "
        "directory or the file's own folder, whichever holds the images).",
    },
    "--stranger-rate": {
        "type": float,
        "default": STRANGER_RATE,
        "metavar": "SHARE",
        "help": "When a finger that is not enrolled is searched for, allow a wrong match in this "
        "share of the searches (default: %(default)s).",
    },
    "--allow-live-only": {
        "action": "store_true",
        "help": "Accept a bundle that was trained without real fakes, although many fakes will "
        "pass it.",
    },
    "--skip": {
        "action": "append",
        "default": [],
        "metavar": "FOLDER",
        "help": "Leave out this folder or file of the dataset. You can repeat this option.",
    },
    "--seed": {
        "type": whole_number(0),
        "default": 0,
        "metavar": "N",
        "help": "Use this seed for every random choice (default: 0).",
    },
    "--whole-frame": {
        "action": "store_true",
        "help": "Describe the whole image, as the papers do, instead of the finger alone.",
    },
    "--filters": {
        "type": Path,
        "metavar": "PATH",
        "help": "Take the filters from this BSIF bank (.npy or Oulu .mat), network (.safetensors "
        "or .onnx) or folder.",
    },
    "--plots": {"type": Path, "metavar": "DIR", "help": "Draw the plots into this folder."},
    "--plot-format": {
        "type": str.lower,
        "choices": ("png", "pdf", "svg"),
        "help": "Save the plots in this format (default: png).",
    },
    "--single-plots": {
        "action": "store_true",
        "help": "Also save each panel of a plot as a file of its own.",
    },
    "--tables": {
        "type": Path,
        "metavar": "DIR",
        "help": "Write each table into this folder, as CSV and as LaTeX.",
    },
}


def say(*lines: str) -> None:
    """Progress and reasons, on standard error."""
    bars = sys.modules.get("tqdm")
    for line in map(printable, lines):
        if bars:
            bars.tqdm.write(line, file=sys.stderr)
        else:
            print(line, file=sys.stderr)


def show(lines: Iterable[str]) -> None:
    """Results, on standard output."""
    print("\n".join(map(printable, lines)), flush=True)


def command_line(*words: object) -> str:
    """A command that the user can paste."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    dashed = (
        f".{os.sep}{w}" if isinstance(w, Path) and str(w).startswith("-") else str(w) for w in words
    )
    return join(["liveness", *dashed])
