"""CSV files that are safe to open in a spreadsheet."""

import codecs
import csv
import re
from collections.abc import Sequence
from typing import IO

from fplive.detector.result import Result
from fplive.io.output_types import RESULT_COLUMNS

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


class Sheet(CsvWriter):
    """A row for each image's result."""

    def __init__(self, file: IO[bytes], columns: Sequence[str]) -> None:
        """`columns` name the cells that stand before each result's."""
        super().__init__(file, [*columns, *RESULT_COLUMNS.split(",")])

    def add(self, cells: Sequence[str | int | None], result: Result) -> None:
        self.add_row(*cells, *result_cells(result), result.quality, result.advice)


def result_cells(result: Result) -> tuple[str | float | None, ...]:
    return result.degree, result.score, result.margin, result.reason
