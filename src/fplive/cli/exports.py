"""Prints a report and writes its files, for every command that measures."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from fplive.cli.options import show
from fplive.errors import SetupError
from fplive.evaluation.plots import figure_file, panel_files
from fplive.evaluation.report import Report, as_json
from fplive.files.output_types import CSV_TABLE, LATEX_TABLE, PLOT
from fplive.files.outputs import Output, check_distinct, check_outputs, write_together
from fplive.files.places import name_of, same_file

EXPORT_OPTIONS = ("--tables", "--plots", "--plot-format", "--single-plots")


class ReportWriter:
    """Knows all the files that the options ask for, so that they can be checked before the work.

    A command keeps its inputs apart from `outputs`, calls `check`, measures, and calls `write`.
    """

    def __init__(self, options: Namespace, tables: Iterable[str], plots: Iterable[str]) -> None:
        if (options.plot_format or options.single_plots) and not options.plots:
            option = "--plot-format" if options.plot_format else "--single-plots"
            raise SetupError(f"{option} is for the plots' files; add --plots DIR")
        self._options, self._format = options, options.plot_format or "png"
        given = vars(options)
        self._page, self._sheet = given.get("report"), given.get("details") or given.get("csv")
        self.outputs: list[Output] = list(filter(None, (options.json, self._sheet, self._page)))
        self.outputs += [each for name in tables if options.tables for each in self._table(name)]
        self.outputs += [self._plot(name) for name in plots if options.plots]
        self.other_files: dict[Output, bytes] = {}  # the command's own, to be written with these

    def check(self) -> None:
        """Refuses outputs that cannot be written, and makes the folders."""
        check_distinct(self.outputs)  # first, so that a wrong call makes no folder
        for folder in filter(None, (self._options.tables, self._options.plots)):
            check_outputs(folder=folder)
        check_outputs(*self.outputs)

    def write(self, report: Report) -> None:
        """Prints the report, and replaces all its files together."""
        show(report.lines)
        options, files = self._options, dict(self.other_files)
        for table in report.tables if options.tables else ():
            files.update(zip(self._table(table.name), (table.csv(), table.latex()), strict=True))
        if options.json:
            files[options.json] = as_json(report.record)
        if self._sheet:
            files[self._sheet] = report.sheet()
        if self._page:
            files[self._page] = report.page()
        for name, figure in report.plots().items() if options.plots else ():
            files[self._plot(name)] = figure_file(figure, self._format)
            panels = panel_files(figure, self._format) if options.single_plots else {}
            for panel, content in panels.items():
                check_outputs(output := self._plot(f"{name}-{panel}"))
                files[output] = content
        write_together(files)

    def _table(self, name: str) -> tuple[Output, Output]:
        path = self._options.tables / f"{name}.csv"
        return Output(path, CSV_TABLE), Output(path.with_suffix(".tex"), LATEX_TABLE)

    def _plot(self, name: str) -> Output:
        return Output(self._options.plots / f"{name}.{self._format}", PLOT)


def data_title(data: Path, test: Path | None) -> str:
    """Namesakes, such as Training/GreenBit and Testing/GreenBit, get their parents' names too."""
    if test is None or same_file(data, test):
        return name_of(data)
    depth = 2 if name_of(data) == name_of(test) else 1
    return ", tested on ".join("/".join(path.resolve().parts[-depth:]) for path in (data, test))
