"""CSV files with named columns, as spreadsheets save and open them."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import IO

from fplive.errors import SetupError
from fplive.files.text import TextFile

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines; titles and notes may stand above the header
# What people, R, pandas, databases and spreadsheets put in a cell to say that nothing is known.
PLACEHOLDER = re.compile(
    r"[-\u2010-\u2015_?.]*|#?n[/.]?a\.?|<na>|\\n|nan|nil|\(?(none|null|blank|empty)\)?"
    r"|unknown|missing|undefined|unspecified|not (available|applicable|known)|tbd"
    r"|#(div/0|ref|value|num|null|name)[!?]",
    re.IGNORECASE,
)
# A long number that was rounded, an error value in any language, or a column too narrow to show.
MANGLED = re.compile(
    r"[+-]?\d([.,]\d+)?e[+-]\d+|#(\S+[!?]|n/?[a-z]|\u043d/\u0434|#+)|err:\d{3}", re.IGNORECASE
)
FILE_NAME = re.compile(r".+\.[a-z]\w{1,3}", re.IGNORECASE)

# Also after a semicolon, where Excel splits cells in much of the world.
FORMULA_START = re.compile(r"(^|;)(?=[=+\-@\t\r])")


def read_table(
    text: TextFile, required: Sequence[str], optional: Sequence[str] = (), *, filled: bool = False
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells in the named columns. Empty rows are skipped.

    If `filled`, an optional column that is there must have a value in every row.
    """
    skipped, delimiter, header = _find_header(text, required)
    wanted = [*required, *optional]
    needed = [name for name in wanted if name in header] if filled else required
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise SetupError(f"{text.path} has two columns named {twice[0]}; remove one")
    for line, row in _rows(text, skipped, delimiter):
        place = f"line {line} of {text.path}"
        if _names(row) == header or not any(map(str.strip, row)):
            continue
        if any(map(str.strip, row[len(header) :])):
            raise SetupError(f"{place} has too many cells; quote those that hold {delimiter!r}")
        found = dict(zip(header, row, strict=False))
        cells = {name: _cell(name, found.get(name, "")) for name in wanted}
        if any("\n" in cell for cell in cells.values()):
            raise _open_quote(text, line)
        if empty := [name for name in needed if not cells[name]]:
            raise SetupError(f"{place} has no {empty[0]}; fill it in or remove the row")
        yield line, cells


def is_placeholder(cell: str) -> bool:
    """Whether a cell is empty, or says that it is, as NA does."""
    return bool(PLACEHOLDER.fullmatch(cell))


def is_mangled(cell: str) -> bool:
    """Whether a spreadsheet has replaced what was typed, as with 1.23457E+11 or #N/A."""
    return bool(MANGLED.fullmatch(cell))


def _rows(text: TextFile, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row and its first line. A note may span lines, but may not swallow other rows."""
    lines, again = tee(line.rstrip("\n") + "\n" for line in islice(text.lines(), skipped, None))
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for row in rows:
            source = list(islice(again, rows.line_num - done))
            if spanning := [cell for cell in row if "\n" in cell]:
                # Only here: strict would also refuse a harmless space after a closing quote.
                next(csv.reader(source, rows.dialect, strict=True))
                if any(_holds_a_row(cell, delimiter) for cell in spanning):
                    raise _open_quote(text, skipped + done + 1)
            yield skipped + done + 1, row
            done = rows.line_num
    except csv.Error as error:
        raise _open_quote(text, skipped + done + 1) from error


def _holds_a_row(cell: str, delimiter: str) -> bool:
    """Two stray quotes make valid CSV of the rows between them."""
    lines = [line.split(delimiter) for line in cell.splitlines() if delimiter in line]
    return any(FILE_NAME.fullmatch(piece.strip()) for line in lines for piece in line)


def _open_quote(text: TextFile, line: int) -> SetupError:
    return SetupError(f"a cell on line {line} of {text.path} runs past the line; close its quote")


def _find_header(text: TextFile, required: Sequence[str]) -> tuple[int, str, list[str]]:
    partial_headers = []
    for number, line in enumerate(islice(text.lines(), HEADER_WITHIN), 1):
        for delimiter in DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if set(required) <= set(names):
                return number, delimiter, names
            if set(required) & set(names):
                partial_headers.append(names)
    if names := max(partial_headers, key=len, default=[]):
        missing = next(name for name in required if name not in names)
        raise SetupError(
            f"{text.path} has no column named {missing}; its header must name {','.join(required)}"
        )
    raise SetupError(
        f"{text.path} needs a header row with the columns {','.join(required)}, and commas between "
        f"its cells: lines of `{' '.join(required)}`, with only a space, are not CSV"
    )


def _cell(column: str, text: str) -> str:
    """Pasted spaces and full-width letters mean the plain ones, except in a file's name."""
    return (text if column == "path" else unicodedata.normalize("NFKC", text)).strip()


def _names(row: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in row]


class CsvWriter:
    """Writes a file that is safe to open in a spreadsheet."""

    def __init__(
        self, file: IO[bytes], columns: Sequence[str], encoding: str = "utf-8-sig"
    ) -> None:
        # Without the byte-order mark, Excel reads UTF-8 as a code page.
        self._writer = csv.writer(codecs.getwriter(encoding)(file, "backslashreplace"))
        self.add_row(*columns)

    def add_row(self, *cells: str | float | None) -> None:
        self._writer.writerow(
            FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells
        )
