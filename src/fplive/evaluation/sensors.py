"""`evaluate` on a root: each sensor's bundle on its own test set and the others', side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fplive.datasets.editions import Root, Sensor, sensor_key
from fplive.datasets.labelled import Dataset
from fplive.errors import SetupError
from fplive.evaluation.audit_report import audit_findings
from fplive.evaluation.evaluation import Evaluation, evaluate
from fplive.evaluation.evaluation_report import MATERIAL_FIGURES, details_sheet, evaluation_record
from fplive.evaluation.findings import (
    cautions,
    worst_iapar_findings,
    worst_material_findings,
)
from fplive.evaluation.plots import det_curves
from fplive.evaluation.report import Report, summary_report
from fplive.evaluation.scored import Outcomes, Scored, average, average_strict_ace
from fplive.evaluation.tables import IAPAR_LEGEND, Cell, Table
from fplive.files.places import name_of
from fplive.files.text import counted
from fplive.liveness.store import Store
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.counts import Rate
from fplive.metrics.rates import equal_error
from fplive.parallel import progress
from fplive.recognition.detector import Detector

SENSOR_COLUMNS = {
    "ace": "ACE",
    "ferrlive": "Ferrlive",
    "ferrfake": "Ferrfake",
    "frej": "Frej",
    "eer": "EER",
    "svm_eer": "SVM EER",
}
INTEGRATED_COLUMNS = {
    "fnmr": "FNMR",
    "fmr": "FMR",
    "iapmr": "IAPAR",
    "worst_iapar": "highest IAPAR",
    "riapar": "RIAPAR",
    "accuracy": "accuracy",
}
CROSSED = {
    "cross-sensor": ("strict_ace", "Strict ACE"),
    "cross-sensor-frej": ("frej", "Frej"),
    "cross-sensor-svm": ("svm_eer", "The SVM's own EER"),
}
OVERVIEW_TABLES = (
    "sensors",
    "sensors-materials",
    "sensors-integrated",
    "sensors-iapar",
    "sensors-embeddings",
    *CROSSED,
)
LEGENDS = {
    "sensors-integrated": IAPAR_LEGEND,
    "cross-sensor": (
        "A bundle should give -1000 for another sensor's prints, which counts as an error here. "
        "The next tables show how often it did so, and the EER of its SVM alone on those prints."
    ),
}


@dataclass(frozen=True)
class Overview:
    root: Path
    by_sensor: dict[Sensor, Evaluation]
    crossed: dict[str, dict[str, dict[str, float]]]  # the figures by bundle, then by test set
    notes: list[str]

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        """By the sensors' labels."""
        return {sensor.label: each for sensor, each in self.by_sensor.items()}

    @property
    def averaged(self) -> dict[str, Evaluation]:
        """Those whose test set has both classes."""
        return {n: each for n, each in self.evaluations.items() if each.scored.has_both_classes}

    @cached_property
    def strict_ace(self) -> Estimate:
        return average_strict_ace([each.scored for each in self.averaged.values()])

    def mean(self, figure: str) -> float:
        return average([each.figures[figure].value for each in self.averaged.values()])


def detectors_for(root: Root, models: Path | None) -> tuple[dict[Sensor, Detector], list[str]]:
    """Of the sensors that have a bundle, and cautions about the others and about odd ones."""
    store, detectors = Store.open(models), {}
    notes = [f"There is no test set for {n} {name}." for n, name in root.missing.items()]
    store.verify()
    for sensor in root.sensors:
        if path := store.holding(sensor.number, user_specific=False):
            detectors[sensor] = Detector(path)
            if sensor_key(named := detectors[sensor].card.sensor) != sensor_key(sensor.name):
                notes.append(f"The bundle for {sensor.label} names its sensor {named!r}.")
        else:
            notes.append(f"{sensor.label} has no bundle, so it is not in the average.")
    if not detectors:
        raise SetupError(
            f"no sensor in {root.folder} has a bundle; train them with `liveness train ROOT "
            "--edition YEAR --models DIR`, and name that `--models DIR` here"
        )
    return detectors, notes


def evaluate_root(
    root: Path,
    tests: Mapping[Sensor, tuple[Detector, Dataset]],
    notes: Sequence[str],
    jobs: int | None,
    **options: Any,
) -> Overview:
    """Calls `evaluate` with the `options` for each sensor, and then crosses bundles and sensors."""
    results = {sensor: evaluate(*test, jobs=jobs, **options) for sensor, test in tests.items()}

    def crossed(trained: Sensor, tested: Sensor) -> dict[str, float]:
        scored, (detector, _) = results[tested].scored, tests[trained]
        if trained != tested:
            items = [item for item, _ in scored.pairs]
            found = detector.score_many([item.image for item in items], jobs=jobs)
            label = f"{trained.label} on {tested.label}"
            scored = Scored.of(zip(items, progress(found, len(items), label), strict=True))
        return {**scored.values(), "svm_eer": equal_error(scored.margins, scored.live).value}

    lacking = [
        f"{sensor.label} lacks live prints or fakes, so it is not in the average."
        for sensor, each in results.items()
        if not each.scored.has_both_classes
    ]
    figures = {a.label: {b.label: crossed(a, b) for b in results} for a in results}
    return Overview(root, results, figures, [*notes, *lacking])


def overview_report(overview: Overview) -> Report:
    data, verdict, strict = name_of(overview.root), _verdict(overview), overview.strict_ace
    first, *_ = overview.evaluations.values()
    record = {
        "data": data,
        "verdict": " ".join(verdict),
        "sensors": {name: evaluation_record(each) for name, each in overview.evaluations.items()},
        "average": {
            "of": list(overview.averaged),
            **{name: overview.mean(name) for name in first.figures if "/" not in name},
            "intervals": {"strict_ace": [strict.low, strict.high]},
        },
        "cross_sensor": overview.crossed,
        "cautions": overview.notes,
    }
    panel = "Each bundle on its own sensor"
    curves = {label: {panel: each.scored} for label, each in overview.averaged.items()}
    rows = (
        (f"{sensor.folder.relative_to(overview.root).as_posix()}/{item.name}", item, result)
        for sensor, each in overview.by_sensor.items()
        for item, result in each.scored.pairs
    )
    return summary_report(
        f"Liveness evaluation: {data}",
        verdict,
        _cautions(overview),
        [each for each in _tables(overview, data) if each.rows],
        legends=LEGENDS,
        det=partial(det_curves, data, [panel], curves),
        record=record,
        sheet=partial(details_sheet, list(rows)),
    )


def _verdict(overview: Overview) -> list[str]:
    """Each sensor's materials are judged apart, since an attacker needs only one that passes."""
    fakes: dict[str, Outcomes] = {}
    attacks: dict[str, Rate] = {}
    for label, each in overview.evaluations.items():
        fakes |= {f"{name} on {label}": n for name, n in each.scored.named_materials().items()}
        accepted = each.integrated.named_materials() if each.integrated else {}
        attacks |= {f"{name} on {label}": rate for name, rate in accepted.items()}
    return (
        _average_verdict(overview) + worst_material_findings(fakes) + worst_iapar_findings(attacks)
    )


def _average_verdict(overview: Overview) -> list[str]:
    errors = {label: each.figures["strict_ace"].value for label, each in overview.averaged.items()}
    if not errors:
        return ["No sensor has both live prints and fakes, so there is no average."]
    strict, worst = overview.strict_ace, max(errors, key=errors.__getitem__)
    sentences = [
        f"Average strict ACE {strict.value:.1f}% (95% interval {strict.interval_text()}) over "
        f"{counted(len(errors), 'sensor')}, which counts an image without a score as an error."
    ]
    if len(errors) > 1 and errors[worst]:
        sentences.append(f"The worst sensor is {worst}, with a strict ACE of {errors[worst]:.1f}%.")
    return sentences


def _cautions(overview: Overview) -> list[str]:
    """The root's own, then the sensors', with their audits. One that several share stands once."""
    sensors: dict[str, list[str]] = {}
    for label, each in overview.evaluations.items():
        for note in cautions(each) + (audit_findings(each.audit) if each.audit else []):
            sensors.setdefault(note, []).append(label)
    return overview.notes + [f"{', '.join(labels)}: {note}" for note, labels in sensors.items()]


def _tables(overview: Overview, data: str) -> Iterator[Table]:
    """Those of what was not measured have no rows."""
    sensors: list[list[Cell]] = []
    materials: list[list[Cell]] = []
    attacks: list[list[Cell]] = []
    integrated, embeddings = {}, {}
    for label, each in overview.evaluations.items():
        values = (each.figures[key].value for key in SENSOR_COLUMNS)
        recipe = each.card.recipe if each.card else None
        sensors.append([label, recipe, each.figures["strict_ace"], *values])
        for material, fakes in each.scored.named_materials().items():
            figures = (each.figures[f"{key}/{material}"] for key in MATERIAL_FIGURES)
            materials.append([label, material, fakes.total, *figures])
        if each.integrated:
            integrated[label] = [each.integrated.figures[key] for key in INTEGRATED_COLUMNS]
            for material, rate in each.integrated.named_materials().items():
                iapar = each.integrated.figures[f"iapmr/{material}"]
                attacks.append([label, material, rate.total, iapar])
        if each.representation:
            embeddings[label] = each.representation

    means = map(overview.mean, SENSOR_COLUMNS)
    sensors.append([f"average of {len(overview.averaged)}", None, overview.strict_ace, *means])
    title = "Each sensor's bundle and LivDet's average, in percent with 95% intervals"
    header = ["sensor", "method", "strict ACE", *SENSOR_COLUMNS.values()]
    yield Table("sensors", title, data, header, sensors)

    title = "Each sensor's fakes by material, the worst first, in percent with 95% intervals"
    header = ["sensor", "material", "fakes", *MATERIAL_FIGURES.values()]
    yield Table("sensors-materials", title, data, header, materials)

    title = "The integrated score at 50, in percent with 95% intervals"
    header = ["sensor", *INTEGRATED_COLUMNS.values()]
    yield Table("sensors-integrated", title, data, header, _with_average(integrated))

    title = "Attacks that the integrated score accepts, by material, in percent with 95% intervals"
    yield Table("sensors-iapar", title, data, ("sensor", "material", "attacks", "IAPAR"), attacks)

    rows = _with_average({name: [each.figures["strict_ace"]] for name, each in embeddings.items()})
    sizes = [*(each.size for each in embeddings.values()), None]
    rows = [[*row, size] for row, size in zip(rows, sizes, strict=False)]
    title = "A fresh linear classifier on the embeddings, in percent with 95% intervals"
    yield Table("sensors-embeddings", title, data, ("sensor", "strict ACE", "bytes"), rows)

    for name, (key, figure) in CROSSED.items() if len(overview.crossed) > 1 else ():
        rows = [[n, *(each[key] for each in on.values())] for n, on in overview.crossed.items()]
        title = f"{figure} of each bundle on each sensor's test set, in percent"
        yield Table(name, title, data, ("bundle", *overview.crossed), rows)


def _with_average(by_sensor: dict[str, list[Estimate]]) -> list[list[Cell]]:
    means = (average([e.value for e in column]) for column in zip(*by_sensor.values(), strict=True))
    rows: list[list[Cell]] = [[sensor, *figures] for sensor, figures in by_sensor.items()]
    return rows and [*rows, [f"average of {len(rows)}", *means]]
