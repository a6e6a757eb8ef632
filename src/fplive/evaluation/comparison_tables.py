"""The tables of `compare` and of `study`."""

from collections.abc import Mapping, Sequence
from typing import Any

from fplive.evaluation.comparison import Method, Trial, placings_of
from fplive.evaluation.findings import UNGROUPED
from fplive.evaluation.report import as_json, figures_record
from fplive.evaluation.scored import average
from fplive.evaluation.splits import Placing
from fplive.evaluation.studies import ANECDOTAL_BELOW, RUNS, Study
from fplive.evaluation.tables import Cell, Table, materials_table, number, table, table_lines
from fplive.metrics.bootstrap import Estimate
from fplive.training.recipe import Recipe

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


SVM_ALONE = (
    "Every recipe shares the checks that catch fakes by themselves. The SVM's EER leaves them out, "
    "so it is the one that compares the descriptors, and with published figures."
)


PAIRED_TEST = (
    "p is the chance of so wide a gap between equally good recipes, allowing for the splits' "
    "overlap and the number of recipes. Under 5%, the gap is called real."
)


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


def comparison_record(trials: Sequence[Trial]) -> bytes:
    placings = placings_of([{"": trial} for trial in trials])
    return as_json([_recipe(trial.recipe, placings) | _trial(trial) for trial in trials])


def methods_record(methods: Sequence[Method]) -> bytes:
    """As for one dataset, but the figures at the top are LivDet's averages."""
    placings = placings_of([method.trials for method in methods])
    return as_json(
        [
            {
                **_recipe(method.recipe, placings),
                "cross_validated": figures_record({"strict_ace": method.cross_validated}),
                "test": figures_record({"strict_ace": method.tested}),
                "sensors": {sensor: _trial(trial) for sensor, trial in method.trials.items()},
            }
            for method in methods
        ]
    )


def _recipe(recipe: Recipe, placings: Mapping[str, Placing]) -> dict[str, Any]:
    placing = placings.get(str(recipe))
    return {
        "descriptor": recipe.spec(),
        "whole_frame": recipe.whole_frame,
        "over_splits": placing
        and {
            "mean": placing.strict_ace.mean(),
            "sd": placing.spread,
            "worst": placing.strict_ace.max(),
            "behind": placing.behind,
            "chance": placing.chance and 100 * placing.chance,
            "really_worse": placing.really_worse,
        },
    }


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "cross_validated": figures_record(trial.cross_validated),
        "test": trial.tested and figures_record(trial.tested),
        "unseen_materials": figures_record(trial.unseen_materials),
        "splits": trial.repeated
        and {
            "strict_ace": trial.repeated.strict_ace.tolist(),
            "strict_ferrlive": trial.repeated.errors[:, 0].tolist(),
            "strict_ferrfake": trial.repeated.errors[:, 1].tolist(),
            "unseen_materials": trial.repeated.unseen,
        },
        "ms_per_image": 1000 * trial.seconds_per_image,
    }


def study_record(studies: Mapping[str, Study]) -> bytes:
    return as_json(
        {
            spec: {
                "fingers": len(study.users.names),
                "error": study.errors,
                "neighbours": study.neighbours,
                "eer": study.eers,
            }
            for spec, study in studies.items()
        }
    )
