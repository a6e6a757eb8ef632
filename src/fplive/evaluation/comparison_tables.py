"""The tables of `compare` and of `study`."""

from collections.abc import Mapping, Sequence

from fplive.evaluation.averages import average
from fplive.evaluation.comparison import Method, Trial, placings_of
from fplive.evaluation.materials import materials_table
from fplive.evaluation.splits import Placing
from fplive.evaluation.studies import RUNS, Study
from fplive.evaluation.tables import Cell, Table

MATERIAL_TABLES = ("materials", "unseen-materials")
SHARED_TABLES = ("splits", "splits-unseen", *MATERIAL_TABLES)
COMPARISON_TABLES = ("comparison", *SHARED_TABLES)
METHOD_TABLES = ("methods", "methods-svm", "methods-test", "methods-test-svm", *SHARED_TABLES)
STUDY_TABLES = ("study-errors", "study-neighbours", "study-shift")
UNSEEN = "Fakes accepted, of those scored, when training leaves their material out"


def comparison_tables(trials: Sequence[Trial], data: str) -> list[Table]:
    """The trials come best first."""
    header = ["recipe", "strict ACE", "live, fakes wrong", "EER", "SVM EER"]
    if trials[0].tested:
        header += [
            "test strict ACE",
            "test live, fakes wrong",
            "test ACE",
            "test EER",
            "test SVM EER",
        ]
    rows = []
    for trial in trials:
        row: list[Cell] = [str(trial.recipe)]
        for figures, keys in (
            (trial.cross_validated, ("eer", "svm_eer")),
            (trial.tested, ("ace", "eer", "svm_eer")),
        ):
            if figures:
                strict = figures["strict_ace"]
                row += [strict, strict.counts_text(), *(figures[key] for key in keys)]
        rows.append([*row, 1000 * trial.seconds_per_image])
    what = "Cross-validated" if trials[0].repeated else "Ranked by cross-validated strict ACE"
    title = f"{what}, in percent with 95% intervals"
    tables = _over_splits(placings_of([{"": trial} for trial in trials]), data)
    tables.append(Table("comparison", title, data, [*header, "ms an image"], rows))
    return tables + _by_material([("", trial) for trial in trials], data)


def method_tables(methods: Sequence[Method], data: str) -> list[Table]:
    """Sensors by methods, which come best first."""
    tables = _over_splits(placings_of([method.trials for method in methods]), data)
    tables += _by_sensor(methods, data, tested=False) + _by_sensor(methods, data, tested=True)
    trials = [each for method in methods for each in method.trials.items()]
    return tables + _by_material(trials, data)


def _over_splits(placings: Mapping[str, Placing], data: str) -> list[Table]:
    if not placings:
        return []
    best = next(iter(placings.values()))
    sensors = list(filter(None, best.sensors))
    rows: list[list[Cell]] = []
    unseen: list[list[Cell]] = []
    for recipe, placing in placings.items():
        errors = placing.strict_ace
        row: list[Cell] = [recipe, errors.mean(), placing.spread, errors.max()]
        row += [*placing.class_errors, *(placing.sensors[s].strict_ace.mean() for s in sensors)]
        if placing.chance is None:
            row += [None, None, "the best"]
        else:
            verdict = "really worse" if placing.really_worse else "cannot be told apart"
            row += [placing.behind, 100 * placing.chance, verdict]
        rows.append(row)
        unseen += [
            [recipe, f"{sensor} {material}".strip(), average(rates), max(rates), len(rates)]
            for sensor, repeated in placing.sensors.items()
            for material, rates in repeated.unseen.items()
        ]
    header = ["recipe", "mean", "SD", "worst", "live wrong", "fakes wrong", *sensors]
    title = f"Ranked by strict ACE over {len(best.strict_ace)} grouped splits, in percent"
    tables = (
        Table("splits", title, data, [*header, "behind", "p (%)", "verdict"], rows),
        Table(
            "splits-unseen",
            "Fakes not detected over the splits, in percent, when training lacks their material",
            data,
            ("recipe", "material", "mean", "worst", "splits"),
            unseen,
        ),
    )
    return [table for table in tables if table.rows]


def _by_sensor(methods: Sequence[Method], data: str, *, tested: bool) -> list[Table]:
    sensors = [name for name, trial in methods[0].trials.items() if trial.tested or not tested]
    if not sensors:
        return []
    strict: list[list[Cell]] = []
    svm: list[list[Cell]] = []
    for method in methods:
        trials = [method.trials[sensor] for sensor in sensors]
        figures = [t.tested if t.tested and tested else t.cross_validated for t in trials]
        mean = method.tested if tested else method.cross_validated
        strict.append([str(method.recipe), *(each["strict_ace"] for each in figures), mean])
        eers = [each["svm_eer"] for each in figures]
        svm.append([str(method.recipe), *eers, average([eer.value for eer in eers])])
    name, where = ("methods-test", "on the test sets") if tested else ("methods", "cross-validated")
    header, unit = ("recipe", *sensors, "average"), "in percent with 95% intervals"
    return [
        Table(name, f"Strict ACE, {where}, {unit}", data, header, strict),
        Table(f"{name}-svm", f"The SVM's own EER, {where}, {unit}", data, header, svm),
    ]


def _by_material(trials: Sequence[tuple[str, Trial]], data: str) -> list[Table]:
    """Each trial comes with its sensor's name, which is empty where there is only one."""
    results = {}
    unseen: list[list[Cell]] = []
    for sensor, trial in trials:
        recipe = str(trial.recipe)
        results[recipe, f"{sensor} cross-validated".strip()] = trial.held_out
        if trial.test_results:
            results[recipe, f"{sensor} on the test set".strip()] = trial.test_results
        for material, rate in trial.unseen_materials.items():
            seen = trial.cross_validated.get(f"apcer/{material}")
            unseen.append([recipe, f"{sensor} {material}".strip(), rate, rate.counts_text(), seen])
    header = "recipe", "material", "Ferrfake", "counts", "when trained on"
    tables = (
        materials_table(("recipe", "measured"), results, data),
        Table("unseen-materials", UNSEEN, data, header, unseen),
    )
    return [table for table in tables if table.rows]


def study_tables(studies: Mapping[str, Study], data: str) -> list[Table]:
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
