"""What a measurement has to say, in each form that a command can print or write."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fplive import __version__
from fplive.evaluation.plots import figure_file
from fplive.evaluation.tables import Table, table_lines
from fplive.metrics.bootstrap import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    """The slow forms are functions, which the writer calls only if their files are asked for."""

    lines: Sequence[str]  # for the terminal
    record: object  # for JSON, with figures in percent and NaN for what was not measured
    tables: Sequence[Table]
    plots: Callable[[], Mapping[str, "Figure"]]  # by their files' names
    page: Callable[[], bytes] = bytes  # self-contained HTML
    sheet: Callable[[], bytes] = bytes  # CSV, with a row for each image or entry


def summary_report(
    title: str,
    verdict: Sequence[str],
    cautions: Sequence[str],
    tables: Sequence[Table],
    *,
    legends: Mapping[str, str],
    det: Callable[[], "Figure"],
    record: object,
    sheet: Callable[[], bytes],
) -> Report:
    """Of several results side by side. `legends` stand below the page's tables, by their names."""

    def page() -> bytes:
        curves = figure_file(figure, "svg") if (figure := det()).axes else None
        values = {"cautions": cautions, "tables": tables, "legends": legends, "curves": curves}
        return html_page("tables.html", title, verdict, **values)

    lines = [*verdict, *(f"  - {note}" for note in cautions), *table_lines(*tables)]
    return Report(lines, record, tables, lambda: {"det": det()}, page, sheet)


def html_page(template: str, title: str, verdict: Sequence[str], **values: object) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fplive.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["embedded"] = _embedded
    environment.globals.update(version=__version__, title=title, verdict=verdict, thumbnail=None)
    return environment.get_template(template).render(values).encode(errors="backslashreplace")


def _embedded(picture: bytes, subtype: str = "png") -> str:
    return f"data:image/{subtype};base64,{base64.b64encode(picture).decode()}"


def figures_record(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    return {
        **{name: estimate.value for name, estimate in figures.items()},
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in figures.items()},
        "counts": {
            name: [[rate.events, rate.total] for rate in estimate.counts]
            for name, estimate in figures.items()
        },
    }


def as_json(record: object) -> bytes:
    """With null in place of NaN, which JSON lacks."""
    plain = json.loads(json.dumps(record), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2).encode() + b"\n"
