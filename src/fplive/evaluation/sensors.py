"""Several sensors' bundles, each on its own test set and on the others'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fplive.datasets.editions import Root, Sensor, sensor_key
from fplive.errors import SetupError
from fplive.evaluation.averages import average, average_strict_ace
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.scored import Scored
from fplive.liveness.store import Store
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.rates import equal_error
from fplive.parallel import progress
from fplive.recognition.detector import Detector


@dataclass(frozen=True)
class SensorResult:
    sensor: Sensor
    detector: Detector
    evaluation: Evaluation

    @property
    def label(self) -> str:
        return self.sensor.label


@dataclass(frozen=True)
class Overview:
    data: str
    results: list[SensorResult]
    averaged: list[SensorResult]  # those whose test set has both classes
    strict_ace: Estimate  # LivDet's average
    averages: dict[str, float]
    crossed: list[list[dict[str, float]]]  # the figures by bundle, then by test set
    notes: list[str]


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


def overview(
    data: str, results: list[SensorResult], notes: Sequence[str], jobs: int | None
) -> Overview:
    averaged = [each for each in results if each.evaluation.scored.has_both_classes]
    lacking = [
        f"{each.label} lacks live prints or fakes, so it is not in the average."
        for each in results
        if not each.evaluation.scored.has_both_classes
    ]
    own = [each.evaluation.figures for each in averaged]
    shared = [name for name in results[0].evaluation.figures if "/" not in name]
    return Overview(
        data=data,
        results=results,
        averaged=averaged,
        strict_ace=average_strict_ace([each.evaluation.scored for each in averaged]),
        averages={name: average([figures[name].value for figures in own]) for name in shared},
        crossed=[[_crossed(trained, tested, jobs) for tested in results] for trained in results],
        notes=[*notes, *lacking],
    )


def _crossed(trained: SensorResult, tested: SensorResult, jobs: int | None) -> dict[str, float]:
    scored = tested.evaluation.scored
    if trained is not tested:
        items = [item for item, _ in scored.pairs]
        results = trained.detector.score_many([item.image for item in items], jobs=jobs)
        label = f"{trained.label} on {tested.label}"
        scored = Scored.of(zip(items, progress(results, len(items), label), strict=True))
    return {**scored.values(), "svm_eer": equal_error(scored.margins, scored.live).value}
