"""CSV files with named columns, as spreadsheets save them."""

import csv
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from fplive.errors import SetupError
from fplive.inputs.text import TextFile

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines; titles and notes may stand above the header


def read_table(
    text: TextFile, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells in the named columns. Empty rows are skipped."""
    skipped, delimiter, header = _find_header(text, required)
    wanted = [*required, *optional]
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise SetupError(f"{text.path} has two columns named {twice[0]}; remove one")
    rows = csv.reader(
        islice(text.lines(), skipped, None), delimiter=delimiter, skipinitialspace=True
    )
    try:
        for row in rows:
            place = f"line {skipped + rows.line_num} of {text.path}"
            if _names(row) == header or not any(map(str.strip, row)):
                continue
            if any(map(str.strip, row[len(header) :])):
                raise SetupError(f"{place} has too many cells; quote those that hold {delimiter!r}")
            found = dict(zip(header, row, strict=False))
            cells = {name: _cell(name, found.get(name, "")) for name in wanted}
            if any("\n" in cell for cell in cells.values()):
                raise SetupError(f"a cell that ends on {place} spans lines; close its quote")
            if empty := [name for name in required if not cells[name]]:
                raise SetupError(f"{place} has no {empty[0]}; fill it in or remove the row")
            yield skipped + rows.line_num, cells
    except csv.Error as error:
        raise SetupError(f"{text.path} is not valid CSV ({error}); check its quotes") from error


def _find_header(text: TextFile, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(text.lines(), HEADER_WITHIN), 1):
        for delimiter in DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if set(required) <= set(names):
                return number, delimiter, names
    raise SetupError(f"{text.path} needs a header row with the columns {','.join(required)}")


def _cell(column: str, text: str) -> str:
    """Pasted spaces and full-width letters mean the plain ones, except in a file's name."""
    return (text if column == "path" else unicodedata.normalize("NFKC", text)).strip()


def _names(row: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in row]
