"""The tables of `evaluate`, on one dataset and on a root."""

from fplive.evaluation.audit import Audit
from fplive.evaluation.averages import average
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.findings import MATERIAL_FIGURES, figure_tables
from fplive.evaluation.materials import named_materials
from fplive.evaluation.sensors import Overview
from fplive.evaluation.tables import Cell, Table
from fplive.metrics.bootstrap import Estimate

SENSOR_COLUMNS = {
    "ace": "ACE",
    "ferrlive": "Ferrlive",
    "ferrfake": "Ferrfake",
    "frej": "Frej",
    "eer": "EER",
    "svm_eer": "SVM EER",
}
INTEGRATED_COLUMNS = {"fnmr": "FNMR", "fmr": "FMR", "iapmr": "IAPMR", "accuracy": "accuracy"}
CROSSED = {
    "cross-sensor": ("strict_ace", "Strict ACE"),
    "cross-sensor-frej": ("frej", "Frej"),
    "cross-sensor-svm": ("svm_eer", "The SVM's own EER"),
}
EVALUATION_TABLES = ("figures", "audit", "audit-composites")
OVERVIEW_TABLES = (
    "sensors",
    "sensors-materials",
    "sensors-integrated",
    "sensors-embeddings",
    *CROSSED,
)


def evaluation_tables(evaluation: Evaluation) -> list[Table]:
    rows: list[list[Cell]] = [
        [group, label, estimate, estimate.counts_text()]
        for group, figures in figure_tables(evaluation).items()
        for label, estimate in figures.items()
    ]
    title, header = "Figures in percent, with 95% intervals", ("group", "figure", "value", "counts")
    tables = [Table("figures", title, evaluation.data, header, rows)]
    if evaluation.audit:
        tables += audit_tables(evaluation.audit, evaluation.data)
    return tables


def audit_tables(audit: Audit, data: str) -> list[Table]:
    header = ["change (percent)", "decisions changed", "fakes accepted", "refused"]
    rows: list[list[Cell]] = [
        ["unchanged", None, audit.fakes_accepted, audit.refused, audit.live_not_accepted]
    ]
    rows += [
        [name, each.decisions_changed, each.fakes_accepted, each.refused, each.live_not_accepted]
        for name, each in audit.effects.items()
    ]
    tables = [
        Table("audit", "The same prints, changed", data, [*header, "live not accepted"], rows)
    ]
    if audit.composites:
        header = ["probe", "should pass", "pairs", "accepted (percent)"]
        rows = [
            [name, "yes" if each.should_pass else "no", each.pairs, each.accepted]
            for name, each in audit.composites.items()
        ]
        title = "Composites, by the integrated score"
        tables.append(Table("audit-composites", title, data, header, rows))
    return tables


def overview_tables(overview: Overview) -> list[Table]:
    rows: list[list[Cell]] = []
    for each in overview.results:
        figures = each.evaluation.figures
        values = (figures[key].value for key in SENSOR_COLUMNS)
        rows.append([each.label, each.detector.card.recipe, figures["strict_ace"], *values])
    means = (overview.averages[key] for key in SENSOR_COLUMNS)
    rows.append([f"average of {len(overview.averaged)}", None, overview.strict_ace, *means])
    header = "sensor", "method", "strict ACE", *SENSOR_COLUMNS.values()
    title = "Each sensor's bundle and LivDet's average, in percent with 95% intervals"
    tables = [Table("sensors", title, overview.data, header, rows)]
    tables += filter(None, (_materials(overview), _integrated(overview), _embeddings(overview)))
    if len(overview.results) > 1:
        tables += (_crossed(overview, name) for name in CROSSED)
    return tables


def _materials(overview: Overview) -> Table | None:
    rows: list[list[Cell]] = []
    for each in overview.results:
        for material, fakes in named_materials(each.evaluation.scored).items():
            figures = (each.evaluation.figures[f"{key}/{material}"] for key in MATERIAL_FIGURES)
            rows.append([each.label, material, fakes.total, *figures])
    title = "Each sensor's fakes by material, the worst first, in percent with 95% intervals"
    header = "sensor", "material", "fakes", *MATERIAL_FIGURES.values()
    return Table("sensors-materials", title, overview.data, header, rows) if rows else None


def _integrated(overview: Overview) -> Table | None:
    found = {r.label: i.figures for r in overview.results if (i := r.evaluation.integrated)}
    rows = _with_average(
        {n: [each[key] for key in INTEGRATED_COLUMNS] for n, each in found.items()}
    )
    title = "The integrated score at 50, in percent with 95% intervals"
    header = "sensor", *INTEGRATED_COLUMNS.values()
    return Table("sensors-integrated", title, overview.data, header, rows) if found else None


def _embeddings(overview: Overview) -> Table | None:
    found = {r.label: e for r in overview.results if (e := r.evaluation.representation)}
    rows = _with_average({name: [each.figures["strict_ace"]] for name, each in found.items()})
    for row, size in zip(rows, [*(each.size for each in found.values()), None], strict=True):
        row.append(size)
    title = "A fresh linear classifier on the embeddings, in percent with 95% intervals"
    header = "sensor", "strict ACE", "bytes"
    return Table("sensors-embeddings", title, overview.data, header, rows) if found else None


def _with_average(by_sensor: dict[str, list[Estimate]]) -> list[list[Cell]]:
    means = (average([e.value for e in column]) for column in zip(*by_sensor.values(), strict=True))
    rows: list[list[Cell]] = [[sensor, *figures] for sensor, figures in by_sensor.items()]
    return [*rows, [f"average of {len(rows)}", *means]]


def _crossed(overview: Overview, name: str) -> Table:
    key, figure = CROSSED[name]
    labels = [each.label for each in overview.results]
    rows: list[list[Cell]] = [
        [label, *(figures[key] for figures in tested)]
        for label, tested in zip(labels, overview.crossed, strict=True)
    ]
    title = f"{figure} of each bundle on each sensor's test set, in percent"
    return Table(name, title, overview.data, ("bundle", *labels), rows)
