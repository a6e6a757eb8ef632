"""Results for the terminal."""

from collections.abc import Iterable, Sequence
from math import isnan

from fplive.evaluation.audit import Audit
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.evaluation_tables import audit_tables
from fplive.evaluation.findings import (
    audit_findings,
    cautions,
    cost,
    figure_tables,
    full_verdict,
)
from fplive.evaluation.tables import Table


def number(value: float) -> str:
    return "n/a" if isnan(value) else f"{value:.1f}"


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def table_lines(*tables: Table) -> list[str]:
    """Each under its title, and after an empty line."""
    return [line for each in tables for line in ("", f"{each.title}:", *table(each.text_rows()))]


def summary_lines(verdict: Sequence[str], notes: Sequence[str], *tables: Table) -> list[str]:
    return [*verdict, *(f"  - {note}" for note in notes), *table_lines(*tables)]


def audit_lines(audit: Audit) -> list[str]:
    return [
        f"Shortcut audit, on {audit.images} images:",
        *(f"  - {f}" for f in audit_findings(audit)),
    ]


def evaluation_lines(evaluation: Evaluation) -> list[str]:
    lines = full_verdict(evaluation)
    lines += [f"  - {caution}" for caution in cautions(evaluation)]
    for title, figures in figure_tables(evaluation).items():
        lines += ["", f"{title} (percent, with 95% intervals and counts)"]
        lines += table(
            (label.ljust(33), str(estimate).ljust(22), estimate.counts_text())
            for label, estimate in figures.items()
        )
    if costs := cost(evaluation):
        lines += ["", *costs]
    if audit := evaluation.audit:
        lines += ["", *audit_lines(audit), *table_lines(*audit_tables(audit, evaluation.data))]
    return lines
