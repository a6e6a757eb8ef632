"""The report of `evaluate` on one dataset."""

import io
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from PIL import Image

from fplive.datasets.labelled import Item
from fplive.errors import CannotJudgeError
from fplive.evaluation.audit_report import (
    AUDIT_LEGENDS,
    audit_findings,
    audit_lines,
    audit_record,
    audit_tables,
)
from fplive.evaluation.embeddings import Representation
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.findings import cautions, cost, full_verdict, worst_material
from fplive.evaluation.pairs import Integrated
from fplive.evaluation.plots import error_curves, figure_file, score_histograms
from fplive.evaluation.report import Report, figures_record, html_page
from fplive.evaluation.tables import Cell, Table, table, table_lines
from fplive.images.loading import load_grey
from fplive.limits import MEBIBYTE
from fplive.liveness.result import Result, Sheet
from fplive.metrics.bootstrap import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVALUATION_TABLES = ("figures", "audit", "audit-composites")
EVALUATION_PLOTS = ("scores", "curves", "integrated")
MOST_ERRORS = 12  # of each class, on the page
THUMBNAIL = (160, 160)
FIGURE_NAMES = {
    "LivDet, at 50": {
        "strict_ace": "Strict ACE (a -1000 is an error)",
        "ace": "ACE (HTER)",
        "accuracy": "Accuracy",
        "frej": "Frej",
        "ferrlive": "Ferrlive (BPCER)",
        "ferrfake": "Ferrfake",
        "fcorrlive": "Fcorrlive (GAR)",
        "fcorrfake": "Fcorrfake",
    },
    "Biometric error rates": {
        "eer": "EER",
        "svm_eer": "EER of the SVM alone",
        "frr_at_1pct_far": "1%FAR (live rejected)",
        "far_at_1pct_frr": "1%FRR (fakes accepted)",
        "zero_far": "ZeroFAR (live rejected)",
        "zero_frr": "ZeroFRR (fakes accepted)",
    },
    "ISO/IEC 30107-3, at 50": {
        "bpnrr": "BPNRR",
        "apnrr": "APNRR",
        "apcer": "APCER, the highest of a material",
    },
}
MATERIAL_FIGURES = {
    "strict_ferrfake": "Not detected",
    "apcer": "APCER (accepted, of those scored)",
    "apnrr": "APNRR (no score)",
}
INTEGRATED_FIGURES = {
    "fnmr": "FNMR (genuine rejected)",
    "fmr": "FMR (impostors accepted)",
    "iapmr": "IAPAR (IAPMR, attacks accepted)",
    "worst_iapar": "IAPAR, the highest of a material",
    "riapar": "RIAPAR (highest IAPAR plus FNMR)",
    "accuracy": "Integrated accuracy",
    "strict_accuracy": "Strict integrated accuracy",
    "frej": "Pairs without a score",
}
EMBEDDING_FIGURES = {
    "strict_ace": "Strict ACE",
    "ferrlive": "Ferrlive",
    "ferrfake": "Ferrfake",
    "eer": "EER",
}


def evaluation_report(evaluation: Evaluation, *, thumbnails: bool = False) -> Report:
    scored, audit, groups = evaluation.scored, evaluation.audit, _figure_groups(evaluation)
    verdict, warnings, costs = full_verdict(evaluation), cautions(evaluation), cost(evaluation)
    audits = audit_tables(audit, evaluation.data) if audit else []

    lines = [*verdict, *(f"  - {warning}" for warning in warnings)]
    rows: list[list[Cell]] = []
    for group, figures in groups.items():
        rows += [[group, label, each, each.counts_text()] for label, each in figures.items()]
        lines += ["", f"{group} (percent, with 95% intervals and counts)"]
        lines += table(
            (label.ljust(33), str(each).ljust(22), each.counts_text())
            for label, each in figures.items()
        )
    if costs:
        lines += ["", *costs]
    if audit:
        lines += ["", *audit_lines(audit), *table_lines(*audits)]

    def page() -> bytes:
        classes = {"Fakes accepted": False, "Live prints rejected": True}
        return html_page(
            "page.html",
            f"Liveness evaluation: {evaluation.data}",
            verdict,
            evaluation=evaluation,
            live=int(scored.live.sum()),
            fake=int((~scored.live).sum()),
            cautions=warnings + (audit_findings(audit) if audit else []),
            costs=costs,
            audits=audits,
            legends=AUDIT_LEGENDS,
            tables=groups,
            plots={name: figure_file(plot, "png") for name, plot in _plots(evaluation).items()},
            errors={
                n: scored.worst_errors(live) for n, live in classes.items() if live in scored.live
            },
            most_errors=MOST_ERRORS,
            failures=Counter(result.reason for _, result in scored.pairs if result.score is None),
            thumbnail=_thumbnail if thumbnails else None,
        )

    title, header = "Figures in percent, with 95% intervals", ("group", "figure", "value", "counts")
    tables = [Table("figures", title, evaluation.data, header, rows), *audits]
    sheet = partial(details_sheet, [(item.name, item, result) for item, result in scored.pairs])
    plots = partial(_plots, evaluation)
    return Report(lines, evaluation_record(evaluation), tables, plots, page, sheet)


def evaluation_record(evaluation: Evaluation) -> dict[str, Any]:
    seconds = evaluation.seconds_per_image
    return {
        "model": evaluation.subject,
        "data": evaluation.data,
        "live_images": int(evaluation.scored.live.sum()),
        "fake_images": int((~evaluation.scored.live).sum()),
        "verdict": " ".join(full_verdict(evaluation)),
        "worst_material": worst_material(evaluation.scored),
        **figures_record(evaluation.figures),
        "ms_per_image": None if seconds is None else 1000 * seconds,
        "peak_mib": evaluation.peak_bytes and evaluation.peak_bytes / MEBIBYTE,
        "problems": evaluation.problems,
        "cautions": cautions(evaluation),
        "audit": evaluation.audit and audit_record(evaluation.audit),
        "integrated": evaluation.integrated and figures_record(evaluation.integrated.figures),
        "embeddings": evaluation.representation and _embeddings_record(evaluation.representation),
    }


def _embeddings_record(found: Representation) -> dict[str, Any]:
    return {
        "values": found.values,
        "type": found.value_type,
        "bytes": found.size,
        "within_limit": found.within_limit,
        "classifier": found.fitted,
        **figures_record(found.figures),
    }


def details_sheet(rows: Iterable[tuple[str, Item, Result]]) -> bytes:
    """A CSV row for each image, which starts with the name that is given for it."""
    file = io.BytesIO()
    sheet = Sheet(file, ("path", "label", "material", "subject", "finger"))
    for name, item, result in rows:
        label = "live" if item.live else "fake"
        sheet.add((name, label, item.material, item.subject, item.finger), result)
    return file.getvalue()


def _figure_groups(evaluation: Evaluation) -> dict[str, dict[str, Estimate]]:
    figures = evaluation.figures
    tables = {
        title: {label: figures[key] for key, label in names.items() if key in figures}
        for title, names in FIGURE_NAMES.items()
    }
    for material in evaluation.scored.materials():
        tables[f"Material: {material}"] = {
            label: figures[f"{key}/{material}"] for key, label in MATERIAL_FIGURES.items()
        }
    if evaluation.integrated:
        tables["Integrated score, at 50"] = _integrated_rows(evaluation.integrated)
    if evaluation.representation:
        found = evaluation.representation.figures
        tables["A linear classifier on the embeddings"] = {
            label: found[key] for key, label in EMBEDDING_FIGURES.items()
        }
    return tables


def _integrated_rows(integrated: Integrated) -> dict[str, Estimate]:
    """With only one material, its IAPAR is that of all attacks, and is not repeated."""
    figures, materials = integrated.figures, integrated.named_materials()
    rows = {label: figures[key] for key, label in INTEGRATED_FIGURES.items()}
    if len(materials) > 1:
        return rows | {f"IAPAR, {name}": figures[f"iapmr/{name}"] for name in materials}
    del rows[INTEGRATED_FIGURES["worst_iapar"]]
    return rows


def _plots(evaluation: Evaluation) -> dict[str, "Figure"]:
    """By name, and only those that the data can give."""
    scored, figures = evaluation.scored, evaluation.figures
    sensor = evaluation.card.sensor if evaluation.card else None
    data = ", ".join(dict.fromkeys(filter(None, (sensor, evaluation.data))))
    plots = {"scores": score_histograms(scored.by_kind(), "images", "liveness degree", data)}
    if curve := scored.curve():
        at_50 = figures["ferrfake"].value / 100, figures["ferrlive"].value / 100
        plots["curves"] = error_curves(curve, at_50, data)
    if evaluation.integrated:
        by_kind = evaluation.integrated.by_kind()
        plots["integrated"] = score_histograms(by_kind, "pairs", "integrated score", data)
    return plots


def _thumbnail(path: str) -> bytes:
    try:
        image = Image.fromarray(load_grey(path))
    except CannotJudgeError:  # an organiser may hold the labels but not the images
        return b""
    image.thumbnail(THUMBNAIL)
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()
