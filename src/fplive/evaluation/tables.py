"""A table of figures, and its forms for a spreadsheet and for a paper."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import TypeAlias

from fplive import __version__
from fplive.evaluation.latex import latex_table
from fplive.files.output_types import MAKER, PROVENANCE_COLUMNS
from fplive.files.table import CsvWriter
from fplive.files.text import printable
from fplive.metrics.bootstrap import Estimate

CSV_DIGITS = 4

Plain: TypeAlias = str | int | float | None
Cell: TypeAlias = Plain | Estimate


@dataclass(frozen=True)
class Table:
    name: str  # of its files, and its label in LaTeX
    title: str
    data: str  # what was measured on
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    digits: int = 1

    def text_rows(self) -> list[list[str]]:
        """With the header first."""
        return [list(map(self._text, row)) for row in (self.header, *self.rows)]

    def holding(self, kind: type | tuple[type, ...]) -> list[bool]:
        """For each column, whether it has a cell of this kind."""
        columns = range(len(self.header))
        return [any(isinstance(row[at], kind) for row in self.rows) for at in columns]

    @property
    def numeric(self) -> list[bool]:
        return self.holding((int, float, Estimate))

    def csv(self) -> bytes:
        """Numbers are plain, with a column for each end of an interval, and empty if not known."""
        intervals = self.holding(Estimate)
        header = []
        for name, interval in zip(self.header, intervals, strict=True):
            header += [name, f"{name} low", f"{name} high"] if interval else [name]
        file = io.BytesIO()
        writer = CsvWriter(file, [*map(_one_line, header), *PROVENANCE_COLUMNS])
        for row in self.rows:
            cells: list[Plain] = []
            for cell, interval in zip(row, intervals, strict=True):
                gaps = [None, None] if interval else []
                cells += list(cell) if isinstance(cell, Estimate) else [cell, *gaps]
            writer.add_row(*map(_for_spreadsheet, [*cells, self.data, f"{MAKER} {__version__}"]))
        return file.getvalue()

    def latex(self) -> bytes:
        caption = printable(f"{self.data}: {self.title}")
        lines = [f"% Made by {MAKER} {__version__}"]
        lines += latex_table(self.name, caption, self.text_rows(), self.numeric)
        return "".join(f"{line}\n" for line in lines).encode()

    def _text(self, cell: Cell) -> str:
        if isinstance(cell, Estimate):
            return cell.text(self.digits)
        if isinstance(cell, float):
            return "n/a" if isnan(cell) else f"{cell:.{self.digits}f}"
        return "" if cell is None else printable(str(cell))


def _one_line(text: str) -> str:
    return printable(text).strip()


def _for_spreadsheet(cell: Plain) -> Plain:
    if isinstance(cell, str):
        return _one_line(cell)
    if isinstance(cell, float):
        return None if isnan(cell) else round(cell, CSV_DIGITS)
    return cell
