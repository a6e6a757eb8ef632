"""Text files that name images: their lines, and where their paths start."""

import codecs
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from fplive.errors import SetupError
from fplive.limits import MAX_LINE_LENGTH

SAMPLE_BYTES = 200_000
# What Notepad, Excel, PowerShell and cmd write. Other candidates only add wrong guesses.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp850", "cp866"),
    *("cp932", "cp949", "gb18030", "big5"),
)
QUOTES = ('""', "''", "\u201c\u201d")
DIRECTION_MARKS = "\u202a\u202c"  # invisible, around a path copied from a Properties dialog


@dataclass(frozen=True)
class TextFile:
    """Read a line at a time, as often as needed, so that its length costs no memory."""

    path: Path
    encoding: str
    guessed: bool  # a code page, which bytes alone cannot settle

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> Self:
        if not path.is_file():
            problem = "is a folder or a pipe" if path.exists() else "does not exist"
            raise SetupError(f"{path} {problem}; name a text file that lists the images")
        if encoding:
            try:
                "".encode(encoding)
            except LookupError:
                raise SetupError(f"unknown --encoding {encoding}; try utf-8 or cp1252") from None
            return cls(path, encoding, guessed=False)
        detected = _detect(path)
        return cls(path, detected, guessed=not detected.startswith(("utf", "ascii")))

    @property
    def encoding_hint(self) -> str:
        return f"{self.path.name} was read as {self.encoding}; --encoding sets another"

    def lines(self) -> Iterator[str]:
        """Each line with its newline."""
        try:
            with self.path.open(encoding=self.encoding) as file:
                for number, line in enumerate(
                    iter(partial(file.readline, MAX_LINE_LENGTH + 1), "")
                ):
                    if "\0" in line:
                        raise _not_text(self.path)
                    if len(line.rstrip("\n")) > MAX_LINE_LENGTH:
                        raise SetupError(
                            f"line {number + 1} of {self.path} is longer than {MAX_LINE_LENGTH} "
                            "characters; put one image on each line"
                        )
                    yield line.lstrip("\ufeff")
        except UnicodeError as error:
            raise SetupError(f"cannot decode {self.path}: {self.encoding_hint}") from error


def _detect(path: Path) -> str:
    """Shows chardet the lines that are not plain ASCII, wherever in the file they stand."""
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < SAMPLE_BYTES and (line := file.readline(SAMPLE_BYTES)):
            if b"\0" in line or not line.isascii():
                sample += line
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise _not_text(path)
    return codecs.lookup(found).name


def _not_text(path: Path) -> SetupError:
    return SetupError(f"{path} is not a text file; name a list with one image on each line")


def unquoted(text: str) -> str:
    """A path as it was meant, without the spaces and quotes that came with it."""
    text = text.strip().strip(DIRECTION_MARKS)
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in QUOTES else text


def located(written: str, start: str) -> str:
    """Where a path written on any system points on this one."""
    if sys.getfilesystemencoding() == "ascii":  # a bare locale; file names are still UTF-8
        written = os.fsdecode(written.encode(errors="replace"))
    path = os.path.join(start, written.replace("\\", os.sep))
    if "\\" in written and os.path.lexists(literal := os.path.join(start, written)):
        return literal
    return path


def starting_folder(written: Iterable[str], listing: Path) -> str:
    """The one folder that a file's relative paths start from; "" is the working directory.

    It is the file's own folder when more of the images are only there than in the working one.
    """
    own = os.fspath(listing.parent)
    if os.path.samefile(own, os.curdir):
        return ""
    lead = 0
    for path in written:
        if os.path.isabs(path.replace("\\", os.sep)):
            continue
        if os.path.lexists(located(path, "")):
            lead -= 1
        elif os.path.lexists(located(path, own)):
            lead += 1
    return own if lead > 0 else ""
