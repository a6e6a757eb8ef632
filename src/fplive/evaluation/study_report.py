"""The report of the user studies: the thesis's Tables and Figures 5.5 to 5.11."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from fplive.evaluation.plots import draw_roc, drawing
from fplive.evaluation.report import Report
from fplive.evaluation.studies import ANECDOTAL_BELOW, MIN_USERS, RUNS, Population, Study
from fplive.evaluation.tables import Cell, Table, number, table
from fplive.files.text import printable

STUDY_TABLES = ("study-errors", "study-neighbours", "study-shift")


def study_report(studies: Mapping[str, Study], data: str) -> Report:
    """The studies are by SPEC."""
    return Report(
        lines=[line for spec, study in studies.items() for line in _lines(spec, study)],
        record={spec: _record(study) for spec, study in studies.items()},
        tables=_tables(studies, data),
        plots=lambda: {plot_name(spec): _plot(spec, each, data) for spec, each in studies.items()},
    )


def plot_name(spec: str) -> str:
    return f"study-{re.sub('[:=]', '-', spec)}"


def _record(study: Study) -> dict[str, object]:
    users = len(study.users.names)
    return {
        "fingers": users,
        "error": study.errors,
        "neighbours": study.neighbours,
        "eer": study.eers,
    }


def _lines(spec: str, study: Study) -> list[str]:
    users = len(study.users.names)
    errors = (
        (f"{source} training", *map(number, by.values())) for source, by in study.errors.items()
    )
    heading = (
        f"{spec}: {users} fingers have both live and fake images, and the shift is tested on "
        f"{study.test_users}."
    )
    if min(users, study.test_users) < ANECDOTAL_BELOW:
        heading += " With so few, the figures are anecdotal."
    return [
        heading,
        f" Error in percent, the mean of {RUNS} runs (Tables 5.5 to 5.7)",
        *table([("", *study.errors["external"]), *errors]),
        " Nearest neighbours in percent (Table 5.8)",
        *table((name, number(share)) for name, share in study.neighbours.items()),
        f" EER in percent, the mean of {RUNS} runs (Tables 5.9 to 5.11)",
        *table((name, number(eer)) for name, eer in study.eers.items()),
        "",
    ]


def _tables(studies: Mapping[str, Study], data: str) -> list[Table]:
    errors = {
        spec: {
            f"{classifier}, {source}": error
            for source, by_classifier in study.errors.items()
            for classifier, error in by_classifier.items()
        }
        for spec, study in studies.items()
    }
    neighbours = {spec: study.neighbours for spec, study in studies.items()}
    eers = {spec: study.eers for spec, study in studies.items()}
    contents = (
        (f"Error by training set, in percent, the mean of {RUNS} runs", errors),
        ("Nearest neighbours, in percent", neighbours),
        (f"EER without and with the shift, in percent, the mean of {RUNS} runs", eers),
    )
    tables = []
    for name, (title, by_spec) in zip(STUDY_TABLES, contents, strict=True):
        columns = list(dict.fromkeys(key for figures in by_spec.values() for key in figures))
        rows: list[list[Cell]] = [[spec, *map(each.get, columns)] for spec, each in by_spec.items()]
        tables.append(Table(name, title, data, ("descriptor", *columns), rows))
    return tables


def _plot(spec: str, study: Study, data: str) -> Figure:
    original = replace(study.users, rows=PCA(2, random_state=0).fit_transform(study.users.rows))
    shifted = original.shifted(original.live)
    with drawing(14, 10) as figure:
        title = f"{data}, {spec}; two principal components, with circles live and stars fake"
        figure.suptitle(printable(title))
        grid = figure.add_gridspec(3, 12)
        for user in range(MIN_USERS):
            axes = figure.add_subplot(grid[0, 3 * user : 3 * user + 3])
            _scatter(axes, original, [user], "One finger")
        for pair in range(2):
            axes = figure.add_subplot(grid[1, 6 * pair : 6 * pair + 6])
            _scatter(axes, original, [2 * pair, 2 * pair + 1], "Two fingers")
        _scatter(figure.add_subplot(grid[2, :4]), original, range(MIN_USERS), "All four")
        _scatter(figure.add_subplot(grid[2, 4:8]), shifted, range(MIN_USERS), "All four, shifted")
        curves = {f"{name}, EER {study.eers[name]:.1f}%": c for name, c in study.curves.items()}
        draw_roc(figure.add_subplot(grid[2, 8:]), curves, "ROC of all runs")
    return figure


def _scatter(axes: Axes, points: Population, users: Sequence[int], title: str) -> None:
    for user in users:
        name = points.names[user]
        own = points[points.users == name]
        label = printable(f"finger {name}")
        axes.plot(*own.rows[own.live].T, "o", color=f"C{user}", fillstyle="none", label=label)
        axes.plot(*own.rows[~own.live].T, "*", color=f"C{user}")
    axes.set_title(title)
    axes.locator_params(nbins=5)
    axes.legend()
