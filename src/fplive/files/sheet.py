"""CSV files that are safe to open in a spreadsheet."""

import codecs
import csv
import re
from collections.abc import Sequence
from typing import IO

# Also after a semicolon, where Excel splits cells in much of the world.
FORMULA_START = re.compile(r"(^|;)(?=[=+\-@\t\r])")


class CsvWriter:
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
