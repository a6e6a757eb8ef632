"""The entry point: picks the command, and turns failures into exit statuses."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from fplive import __version__
from fplive.cli.commands import COMMANDS, FROZEN, FROZEN_COMMANDS, command_in
from fplive.cli.options import Parser, say
from fplive.errors import SetupError
from fplive.files import PACKAGE

WRONG_CALL = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _prepare_process()
        _run(list(sys.argv[1:] if arguments is None else arguments))
    except SetupError as error:
        say(f"liveness: {error}")
        return WRONG_CALL
    except OSError as error:
        say(f"liveness: {error.filename or 'cannot finish'}: {error.strerror or error}")
        return WRONG_CALL
    except KeyboardInterrupt:
        say("liveness: interrupted; earlier files are as they were")
        return INTERRUPTED
    return 0


def _prepare_process() -> None:
    # Our own threads already fill the cores. NumPy and OpenCV read these when they load.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    warnings.filterwarnings("ignore", module="PIL|joblib")  # each failure gets a line of its own
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a legacy console cannot show every path
            stream.reconfigure(errors="backslashreplace")


def _run(arguments: list[str]) -> None:
    if FROZEN and arguments == ["--licences"]:
        print((PACKAGE / "LICENCES.txt").read_text("utf-8"))
        return
    name = command_in(arguments)
    if name:
        arguments.remove(name)
        if FROZEN and name not in FROZEN_COMMANDS:
            raise SetupError(
                f"this executable only scores; `{name}` needs the fplive Python package"
            )
    command = import_module(f"fplive.cli.{name or 'score'}")
    parser = Parser(prog=f"liveness {name or ''}".strip(), description=COMMANDS.get(name or ""))
    parser.add_argument("--version", action="version", version=f"fplive {__version__}")
    command.configure(parser)
    command.run(parser.parse_intermixed_args(arguments))
