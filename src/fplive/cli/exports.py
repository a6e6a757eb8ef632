"""Prints a report and writes its files, for every command that measures."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from fplive.cli.options import show
from fplive.errors import SetupError
from fplive.evaluation.plots import figure_file, panel_files
from fplive.evaluation.report import Report, as_json
from fplive.evaluation.tables import Table
from fplive.files.output_types import CSV_TABLE, LATEX_TABLE, PLOT
from fplive.files.outputs import Output, check_distinct, check_outputs, write_together
from fplive.files.places import name_of, same_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPORT_OPTIONS = ("--tables", "--plots", "--plot-format", "--single-plots")


class Exports:
    """Takes the names of all that may be written, so that they can be checked before the work.

    What is added waits for `save`, which replaces it all together.
    """

    def __init__(self, options: Namespace, tables: Iterable[str], plots: Iterable[str]) -> None:
        if (options.plot_format or options.single_plots) and not options.plots:
            option = "--plot-format" if options.plot_format else "--single-plots"
            raise SetupError(f"{option} is for the plots' files; add --plots DIR")
        self._singly: bool = options.single_plots
        self.format: str = options.plot_format or "png"
        self._folders: list[Path] = list(filter(None, (options.tables, options.plots)))
        self._contents: dict[Output, bytes] = {}
        self._tables = {
            name: (
                Output(options.tables / f"{name}.csv", CSV_TABLE),
                Output(options.tables / f"{name}.tex", LATEX_TABLE),
            )
            for name in (tables if options.tables else ())
        }
        self._plots = {
            name: Output(options.plots / f"{name}.{self.format}", PLOT)
            for name in (plots if options.plots else ())
        }

    @property
    def outputs(self) -> list[Output]:
        return [*(each for both in self._tables.values() for each in both), *self._plots.values()]

    def check(self, *others: Output | None, folder: Path | None = None) -> None:
        """Checks the command's other outputs with these, and makes the folders."""
        outputs = *others, *self.outputs
        check_distinct(outputs)  # first, so that a wrong call makes no folder
        for each in filter(None, (*self._folders, folder)):
            check_outputs(folder=each)
        check_outputs(*outputs)

    def add(self, output: Output, content: bytes) -> None:
        self._contents[output] = content

    def add_tables(self, tables: Iterable[Table]) -> None:
        for table in tables if self._tables else ():
            sheet, latex = self._tables[table.name]
            self.add(sheet, table.csv())
            self.add(latex, table.latex())

    def add_plot(self, name: str, plot: "Figure") -> None:
        path = self._plots[name].path
        self.add(self._plots[name], figure_file(plot, self.format))
        for panel, content in panel_files(plot, self.format).items() if self._singly else ():
            output = Output(path.with_name(f"{path.stem}-{panel}{path.suffix}"), PLOT)
            check_outputs(output)
            self.add(output, content)

    def save(self) -> None:
        write_together(self._contents)


class ReportWriter(Exports):
    """Knows all the files that the options ask for, so that they can be checked before the work.

    A command keeps its inputs apart from `outputs`, calls `check`, measures, and calls `write`.
    """

    def __init__(self, options: Namespace, tables: Iterable[str], plots: Iterable[str]) -> None:
        super().__init__(options, tables, plots)
        given = vars(options)
        self._json, self._page = options.json, given.get("report")
        self._sheet = given.get("details") or given.get("csv")

    @property
    def outputs(self) -> list[Output]:
        return [*filter(None, (self._json, self._sheet, self._page)), *super().outputs]

    def write(self, report: Report) -> None:
        """Prints the report, and replaces all its files together."""
        show(report.lines)
        self.add_tables(report.tables)
        if self._json:
            self.add(self._json, as_json(report.record))
        if self._sheet:
            self.add(self._sheet, report.sheet())
        if self._page:
            self.add(self._page, report.page())
        for name, figure in report.plots().items() if self._plots else ():
            self.add_plot(name, figure)
        self.save()


def data_title(data: Path, test: Path | None) -> str:
    """Namesakes, such as Training/GreenBit and Testing/GreenBit, get their parents' names too."""
    if test is None or same_file(data, test):
        return name_of(data)
    depth = 2 if name_of(data) == name_of(test) else 1
    return ", tested on ".join("/".join(path.resolve().parts[-depth:]) for path in (data, test))
