"""The entry point: picks the command, and turns failures into exit statuses.

Each command is a module of this package, with `configure` and `run`.
"""

import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import NoReturn

from fplive import __version__
from fplive.cli.options import Parser, say
from fplive.errors import SetupError
from fplive.files.outputs import replaced
from fplive.files.places import PACKAGE
from fplive.parallel import heartbeat

COMMANDS = {
    "match": "Compare two prints, or the prints of two lists line by line.",
    "gallery": "Enrol people into a gallery, and list, remove, back up or export them.",
    "identify": "Find the enrolled person and finger for each live print.",
    "serve": "Answer another program's JSON requests on standard input.",
    "train": "Train a sensor's bundle (its model file) from labelled images.",
    "adapt": "Fit a bundle to another unit of its scanner, from live prints.",
    "evaluate": "Measure a bundle, or any entry's output, on labelled images.",
    "compare": "Rank descriptors by cross-validation.",
    "rank": "Rank many entries' output files over several datasets.",
    "explain": "Draw what the model sees in a print, or the matcher in a pair.",
    "extract": "Write the features of images to an .npz file.",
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
    return "\n".join(["These are the other commands. Each has its own --help.", *lines])


WRONG_CALL = 2
INTERRUPTED = 130


def main() -> int:
    try:
        _prepare_process()
        _serve_if_a_worker()
        heartbeat.start()
        _run(sys.argv[1:])
    except SetupError as error:
        _fail(WRONG_CALL, str(error))
    except OSError as error:
        _fail(WRONG_CALL, f"{error.filename or 'cannot finish'}: {error.strerror or error}")
    except KeyboardInterrupt:
        _fail(INTERRUPTED, f"interrupted; {_what_was_written()}")
    return 0


def _what_was_written() -> str:
    if not replaced:
        return "earlier files are as they were"
    return f"these were finished and replaced: {', '.join(map(str, replaced))}"


def _fail(status: int, message: str) -> NoReturn:
    """Exits at once: Python's own exit would wait for busy workers, or crash under them."""
    try:
        say(f"liveness: {message}")
        sys.stderr.flush()
    finally:
        os._exit(status)


def _prepare_process() -> None:
    # Our own threads already fill the cores. NumPy reads this when it loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ["MPLBACKEND"] = "agg"  # a notebook names one that this environment may lack
    warnings.filterwarnings("ignore", module="PIL")  # each failure gets a line of its own
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a legacy console cannot show every path
            stream.reconfigure(errors="backslashreplace")


def _serve_if_a_worker() -> None:
    """On Windows, the executable's workers are further runs of it. They never return."""
    if FROZEN and sys.argv[1:2] == ["--multiprocessing-fork"]:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        from multiprocessing import freeze_support

        freeze_support()


def _run(arguments: list[str]) -> None:
    if FROZEN and arguments == ["--licences"]:
        print((PACKAGE / "LICENCES.txt").read_text("utf-8"))
        return
    name, arguments = split_command(arguments)
    if FROZEN and name and name not in FROZEN_COMMANDS:
        raise SetupError(f"this executable only scores; `{name}` needs the fplive Python package")
    command = import_module(f"fplive.cli.{name or 'score'}")
    import_module("cv2").setNumThreads(1)  # only now, since it loads NumPy
    parser = Parser(prog=f"liveness {name or ''}".strip(), description=COMMANDS.get(name or ""))
    parser.add_argument(
        "--version",
        action="version",
        version=f"fplive {__version__}",
        help="Show the version and exit.",
    )
    parser.epilog = None if name else command_help()
    command.configure(parser)
    command.run(parser.parse_intermixed_args(arguments))
