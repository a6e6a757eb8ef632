"""Finds the files that ship with the package, and says what is wrong with a path."""

import errno
import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def shipped(folder: str) -> Path:
    """`models` or `filters`: inside the package once installed, at the top of a checkout."""
    packaged = PACKAGE / folder
    return packaged if packaged.is_dir() else PACKAGE.parents[1] / folder


def is_link_loop(path: str | Path) -> bool:
    """`Path.exists` says only that such a path is not there, and `Path.resolve` raises."""
    try:
        os.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


def same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    try:
        return os.path.samefile(first, second)
    except ValueError:  # a NUL in the name
        return False
    except OSError:  # not there yet, so only its name can tell
        paths = os.fspath(first), os.fspath(second)
        names = {os.path.normcase(os.path.basename(path)) for path in paths}
        if len(names) > 1 and not any(map(os.path.islink, paths)):
            return False
        return len({os.path.normcase(os.path.realpath(path)) for path in paths}) == 1


def name_of(source: Path) -> str:
    """What a report or a card calls its data: not the path, which is not for every reader."""
    return source.resolve().name
