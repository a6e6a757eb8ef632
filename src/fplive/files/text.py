"""Users' text: files as people save them, and names made fit to show."""

import codecs
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from fplive.errors import FileError, SetupError
from fplive.limits import ENCODING_BYTES, MAX_LINE_LENGTH, MEBIBYTE

# What Notepad, Excel, PowerShell and cmd write: Unicode, and Windows' ANSI and OEM code pages.
# Other candidates only add wrong guesses.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp437", "cp720", "cp737", "cp775", "cp850", "cp852", "cp855", "cp857", "cp862", "cp866"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)
STANDARD_INPUT = Path("-")
MAX_PIPED_BYTES = 256 * MEBIBYTE
PACKED = frozenset({".zip", ".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz"})
WORKBOOKS = frozenset({".xlsx", ".xls", ".ods"})


@dataclass(frozen=True)
class TextFile:
    """Read a line at a time, as often as needed, so that its length costs no memory."""

    path: Path
    encoding: str
    guessed: bool  # a code page, which bytes alone cannot settle
    piped: bytes | None = field(default=None, repr=False)  # a pipe can be read only once

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> Self:
        if not path.is_file():
            problem = "is a folder or a pipe" if path.exists() else "does not exist"
            raise FileError(f"{path} {problem}", "name a text file that lists the images")
        refuse_packed(path)
        return cls._of(path, encoding)

    @classmethod
    def from_standard_input(cls, encoding: str | None = None) -> Self:
        if sys.stdin is None or sys.stdin.closed:
            raise SetupError("only one list can be -, and it needs standard input; name a file")
        with sys.stdin:
            piped = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
        if len(piped) > MAX_PIPED_BYTES:
            raise SetupError(
                f"standard input is over {MAX_PIPED_BYTES // MEBIBYTE} MiB; save the list as a "
                "file, and name that"
            )
        return cls._of(Path("standard input"), encoding, piped)

    @classmethod
    def _of(cls, path: Path, encoding: str | None, piped: bytes | None = None) -> Self:
        if encoding:
            try:
                "".encode(encoding)
            except LookupError:
                raise SetupError(f"unknown --encoding {encoding}; try utf-8 or cp1252") from None
            return cls(path, encoding, guessed=False, piped=piped)
        with _bytes_of(path, piped) as file:
            detected = _detect(file)
        return cls(path, detected, guessed=not detected.startswith("utf"), piped=piped)

    @property
    def encoding_hint(self) -> str:
        return f"{self.path.name} was read as {self.encoding}; --encoding NAME sets another"

    def lines(self) -> Iterator[str]:
        """Each line with its newline."""
        try:
            with io.TextIOWrapper(_bytes_of(self.path, self.piped), self.encoding) as file:
                for number, line in enumerate(
                    iter(partial(file.readline, MAX_LINE_LENGTH + 1), "")
                ):
                    if "\0" in line:
                        raise self._not_text()
                    if len(line) > MAX_LINE_LENGTH and not line.endswith("\n"):
                        raise FileError(
                            f"line {number + 1} of {self.path} is longer than {MAX_LINE_LENGTH} "
                            "characters",
                            "put one image on each line",
                        )
                    yield line.lstrip("\ufeff")
        except UnicodeError as error:
            raise self._not_text() from error

    def _not_text(self) -> SetupError:
        return FileError(
            f"{self.path} is not a text file, or not when read as {self.encoding}",
            "name a list with one image on each line, or set its --encoding",
        )


def _bytes_of(path: Path, piped: bytes | None) -> BinaryIO:
    return path.open("rb") if piped is None else io.BytesIO(piped)


def _detect(file: BinaryIO) -> str:
    import chardet

    head = file.read(ENCODING_BYTES + 1)  # the extra byte tells chardet that there is more
    found = chardet.detect(head, max_bytes=ENCODING_BYTES, include_encodings=ENCODINGS)["encoding"]
    return "utf-8" if found is None or found == "ascii" else codecs.lookup(found).name


def refuse_packed(path: Path) -> None:
    if path.suffix.lower() in PACKED and path.is_file():
        raise FileError(f"{path} is a packed archive", "unpack it, and name what comes out")
    if path.suffix.lower() in WORKBOOKS and path.is_file():
        raise FileError(f"{path} is a workbook", "save it as CSV, and name that")


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """The count with its words, such as "1 image is" or "2 images are". The default adds an s."""
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def printable(text: str) -> str:
    """A file's name may hold control characters, which would steer a terminal or break a file."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
