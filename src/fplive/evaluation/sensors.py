"""Several sensors' bundles, each on its own test set and on the others'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fplive.datasets.editions import Root, Sensor, sensor_key
from fplive.datasets.labelled import Dataset
from fplive.errors import SetupError
from fplive.evaluation.evaluation import Evaluation, evaluate
from fplive.evaluation.scored import Scored, average, average_strict_ace
from fplive.liveness.store import Store
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.rates import equal_error
from fplive.parallel import progress
from fplive.recognition.detector import Detector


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
