"""Where files are: those that ship with the package, and those that a list or manifest names."""

import errno
import os
import sys
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fplive.errors import SetupError

PACKAGE = Path(__file__).resolve().parents[1]

QUOTES = ('""', "''", "\u201c\u201d")
DIRECTION_MARKS = "\u202a\u202c"  # invisible, around a path copied from a Properties dialog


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


@dataclass(frozen=True)
class PathsFrom:
    """The folder that the user named with --paths-from."""

    folder: Path
    files: tuple[Path, ...] = ()  # all the lists or manifests of the call

    @property
    def shared(self) -> bool:
        """If so, it may be meant for another of the files, and must not misdirect a clear one."""
        return len(self.files) > 1

    @property
    def is_elsewhere(self) -> bool:
        """Neither of the folders between which a file can be ambiguous."""
        usual = Path(), *(each.parent for each in self.files)
        return not any(same_file(self.folder, each) for each in usual)


def unquoted(text: str) -> str:
    """A path as it was meant, without the spaces and quotes that came with it."""
    text = text.strip().strip(DIRECTION_MARKS)
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in QUOTES else text


def located(written: str, start: str) -> str:
    """Where a path written on any system points on this one."""
    if "\\" in written and os.path.lexists(literal := os.path.join(start, _native(written))):
        return literal
    written = written.replace("\\", os.sep)
    path = os.path.join(start, _native(written))
    if written.isascii() or os.path.lexists(path):
        return path
    # macOS stores an accent apart from its letter, and each folder may have been named elsewhere.
    found = start
    for part in Path(written).parts:
        forms = part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part)
        candidates = [os.path.join(found, _native(form)) for form in forms]
        found = next(filter(os.path.lexists, candidates), candidates[0])
    return found


def _native(name: str) -> str:
    if sys.getfilesystemencoding() == "ascii":  # a bare locale; file names are still UTF-8
        return os.fsdecode(name.encode(errors="replace"))
    return name


def starting_folder(written: Iterable[str], listing: Path, chosen: PathsFrom | None = None) -> str:
    """The one folder that a file's relative paths start from; "" is the working directory.

    Unless one is chosen, it is the file's own folder when more of the images are only there than
    in the working one. A path that names a different file in each is refused.
    """
    if chosen and not chosen.folder.is_dir():
        raise SetupError(f"--paths-from {chosen.folder} is not a folder; name one")
    if chosen and not chosen.shared:
        return os.fspath(chosen.folder)
    own = os.fspath(listing.parent)
    if not chosen and same_file(own, os.curdir):
        return ""
    elsewhere = os.fspath(chosen.folder) if chosen and chosen.is_elsewhere else None
    in_working = only_in_own = 0
    for path in written:
        if os.path.isabs(path.replace("\\", os.sep)):
            continue
        if elsewhere and os.path.lexists(located(path, elsewhere)):
            return elsewhere
        here, there = located(path, ""), located(path, own)
        if os.path.isfile(here) and os.path.isfile(there) and not same_file(here, there):
            return _settled(path, listing, chosen)
        if os.path.lexists(here):
            in_working += 1
        elif os.path.lexists(there):
            only_in_own += 1
    if chosen and not (in_working or only_in_own):
        return os.fspath(chosen.folder)
    return own if only_in_own > in_working else ""


def _settled(path: str, listing: Path, chosen: PathsFrom | None) -> str:
    working, own = os.getcwd(), os.path.realpath(listing.parent)
    if chosen and (same_file(chosen.folder, working) or same_file(chosen.folder, own)):
        return os.fspath(chosen.folder)
    raise SetupError(
        f"{path} in {listing} names one file in the working directory, {working}, and another in "
        f"its own folder, {own}; pick one of the two with --paths-from DIR"
    )
