"""Results for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan

from fplive.evaluation.audit import Audit
from fplive.evaluation.comparison import Method, Trial, placings_of
from fplive.evaluation.comparison_tables import comparison_tables, method_tables
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.evaluation_tables import audit_tables
from fplive.evaluation.findings import (
    UNGROUPED,
    audit_findings,
    cautions,
    cost,
    figure_tables,
    full_verdict,
)
from fplive.evaluation.splits import Placing
from fplive.evaluation.studies import ANECDOTAL_BELOW, RUNS, Study
from fplive.evaluation.tables import Table
from fplive.metrics.bootstrap import Estimate

SVM_ALONE = (
    "Every recipe shares the checks that catch fakes by themselves. The SVM's EER leaves them out, "
    "so it is the one that compares the descriptors, and with published figures."
)
PAIRED_TEST = (
    "p is the chance of so wide a gap between equally good recipes, allowing for the splits' "
    "overlap and the number of recipes. Under 5%, the gap is called real."
)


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


def comparison_lines(trials: Sequence[Trial]) -> list[str]:
    """The trials come best first."""
    errors = {str(trial.recipe): trial.cross_validated["strict_ace"] for trial in trials}
    _, *tables = table_lines(*comparison_tables(trials, ""))
    return tables + _advice(errors, [{"": trial} for trial in trials])


def method_lines(methods: Sequence[Method]) -> list[str]:
    """The methods come best first."""
    errors = {str(method.recipe): method.cross_validated for method in methods}
    recipes = [method.trials for method in methods]
    by = "strict ACE over the splits" if placings_of(recipes) else "cross-validated strict ACE"
    heading = f"Ranked by LivDet's average of the {by}."
    tables = table_lines(*method_tables(methods, ""))
    return [heading, *tables, *_advice(errors, recipes)]


def _advice(errors: Mapping[str, Estimate], recipes: Sequence[Mapping[str, Trial]]) -> list[str]:
    """Both come best first. Each recipe has its trials by sensor."""
    winning = list(recipes[0].values())
    (_, best), *others = errors.items()
    lines = ["", SVM_ALONE]
    if placings := placings_of(recipes):
        lines += _paired_test(placings)
    elif close := [recipe for recipe, error in others if error.value <= best.high]:
        lines.append(f"Within the winner's interval, so not shown to be worse: {', '.join(close)}.")
    if winning[0].recipe.whole_frame:
        lines.append("The winner reads the glass too: check the audit that `train` prints for it.")
    if not all(trial.grouped for trial in winning):
        lines.append(UNGROUPED)
    return lines


def _paired_test(placings: Mapping[str, Placing]) -> list[str]:
    best, *others = placings
    worse = [recipe for recipe in others if placings[recipe].really_worse]
    lines = [f"Really worse than {best}: {', '.join(worse)}."] if worse else []
    if close := [recipe for recipe in others if recipe not in worse]:
        lines.append(f"These data cannot tell {best} apart from: {', '.join(close)}.")
    return [PAIRED_TEST, *lines] if others else []


def study_lines(spec: str, study: Study) -> list[str]:
    users = len(study.users.names)
    errors = (
        (f"{source} training", *map(number, by.values())) for source, by in study.errors.items()
    )
    heading = f"{spec}: {users} fingers with both classes, {study.test_users} tested with the shift"
    if min(users, study.test_users) < ANECDOTAL_BELOW:
        heading += "; with so few, the figures are anecdotal"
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
