"""A table of figures, and its forms for the terminal, a spreadsheet and a paper."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import TypeAlias

from fplive import __version__
from fplive.evaluation.scored import Scored
from fplive.files.output_types import MAKER, PROVENANCE_COLUMNS
from fplive.files.table import CsvWriter
from fplive.files.text import printable
from fplive.metrics.bootstrap import Estimate

CSV_DIGITS = 4
IAPAR_LEGEND = (
    "IAPAR, formerly IAPMR, is the share of attacks that the integrated score accepts. The highest "
    "IAPAR is that of a dataset's worst material, and RIAPAR adds FNMR to it."
)

# These shrink a table that is too wide or too tall, and never enlarge one.
FIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
FIT_HEIGHT = r"\resizebox*{!}{\ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}"
ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # \\ would take them as its own
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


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
        """Without its empty columns."""
        rows, numeric = self.text_rows(), self.numeric
        shown = [at for at in range(len(numeric)) if at == 0 or any(row[at] for row in rows[1:])]
        header, *body = (" & ".join(_escaped(row[at]) for at in shown) + r" \\" for row in rows)
        alignment = "".join("r" if numeric[at] else "l" for at in shown)
        caption = _escaped(printable(f"{self.data}: {self.title}"))
        lines = [
            f"% Made by {MAKER} {__version__}",
            r"\begin{table} % needs \usepackage{graphicx}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\label{{tab:{self.name}}}",
            r"\footnotesize",
            FIT_HEIGHT + "{%",
            FIT_WIDTH + "{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", header, r"\hline", *body, r"\hline"),
            r"\end{tabular}}}",
            r"\end{table}",
        ]
        return "".join(f"{line}\n" for line in lines).encode()

    def _text(self, cell: Cell) -> str:
        if isinstance(cell, Estimate):
            return cell.text(self.digits)
        if isinstance(cell, float):
            return number(cell, self.digits)
        return "" if cell is None else printable(str(cell))


def number(value: float, digits: int = 1) -> str:
    return "n/a" if isnan(value) else f"{value:.{digits}f}"


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def table_lines(*tables: Table) -> list[str]:
    """Each under its title, and after an empty line."""
    return [line for each in tables for line in ("", f"{each.title}:", *table(each.text_rows()))]


def materials_table(
    labels: tuple[str, str], results: Mapping[tuple[str, str], Scored], data: str, digits: int = 1
) -> Table:
    """A column for each material. `labels` head the two parts of the results' keys."""
    found = {key: each for key, scored in results.items() if (each := scored.named_materials())}
    materials = sorted(set().union(*found.values()))
    rows: list[list[Cell]] = [
        [*key, *(each[name].errors.value if name in each else None for name in materials)]
        for key, each in found.items()
    ]
    title = "Fakes not detected, by material, in percent"
    return Table("materials", title, data, (*labels, *materials), rows, digits)


def _one_line(text: str) -> str:
    return printable(text).strip()


def _for_spreadsheet(cell: Plain) -> Plain:
    if isinstance(cell, str):
        return _one_line(cell)
    if isinstance(cell, float):
        return None if isnan(cell) else round(cell, CSV_DIGITS)
    return cell


def _escaped(text: str) -> str:
    return text.translate(ESCAPES).replace("--", "-{}-").replace("--", "-{}-")
