"""The report of `compare`. Its methods come best first."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fplive.evaluation.comparison import Method, Trial
from fplive.evaluation.findings import UNGROUPED
from fplive.evaluation.report import Report, figures_record
from fplive.evaluation.scored import average
from fplive.evaluation.tables import Cell, Table, materials_table, table_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARED_TABLES = ("splits", "splits-unseen", "materials", "unseen-materials")
COMPARISON_TABLES = ("comparison", *SHARED_TABLES)
METHOD_TABLES = ("methods", "methods-svm", "methods-test", "methods-test-svm", *SHARED_TABLES)
UNSEEN = "Fakes accepted, of those scored, when training leaves their material out"
UNSEEN_OVER_SPLITS = (
    "Fakes not detected over the splits, in percent, when training lacks their material"
)
UNSEEN_COLUMNS = ("recipe", "material", "mean", "worst", "splits")
SVM_ALONE = (
    "Every recipe shares the checks that catch fakes by themselves. The SVM's EER leaves them out, "
    "so it is the one that compares the descriptors, and with published figures."
)
PAIRED_TEST = (
    "p is the chance of so wide a gap between equally good recipes, allowing for the splits' "
    "overlap and the number of recipes. Under 5%, the gap is called real."
)


def comparison_report(
    methods: Sequence[Method],
    data: str,
    notes: Sequence[str],
    sweeps: Mapping[str, tuple[str, bool, str]],
) -> Report:
    """`sweeps` gives the sensor, the frame and the title of each plot of BSIF, by its name."""

    def plots() -> dict[str, "Figure"]:
        from fplive.evaluation.comparison_plots import comparison_plot, methods_plot, sweep_plot

        figures = {"comparison": (comparison_plot if best.only else methods_plot)(methods, data)}
        for name, (sensor, whole_frame, title) in sweeps.items():
            if sensor in best.trials:
                figures[name] = sweep_plot([m.trials[sensor] for m in methods], whole_frame, title)
        return figures

    best, tables = methods[0], comparison_tables(methods, data)
    by = "strict ACE over the splits" if best.placing else "cross-validated strict ACE"
    lines = table_lines(*tables)
    lines = lines[1:] if best.only else [f"Ranked by LivDet's average of the {by}.", *lines]
    return Report(
        [*lines, "", *_advice(methods), *notes], list(map(_record, methods)), tables, plots
    )


def _advice(methods: Sequence[Method]) -> list[str]:
    best, *others = methods
    lines = [SVM_ALONE]
    if best.placing and others:
        lines.append(PAIRED_TEST)
        worse = [str(m.recipe) for m in others if m.placing and m.placing.significant]
        if worse:
            lines.append(f"Really worse than {best.recipe}: {', '.join(worse)}.")
        if close := [str(m.recipe) for m in others if str(m.recipe) not in worse]:
            lines.append(f"These data cannot tell {best.recipe} apart from: {', '.join(close)}.")
    elif close := [
        str(m.recipe) for m in others if m.cross_validated.value <= best.cross_validated.high
    ]:
        lines.append(f"Within the winner's interval, so not shown to be worse: {', '.join(close)}.")
    if best.recipe.whole_frame:
        lines.append("The winner reads the glass too: check the audit that `train` prints for it.")
    if not all(trial.grouped for trial in best.trials.values()):
        lines.append(UNGROUPED)
    return lines


def comparison_tables(methods: Sequence[Method], data: str) -> list[Table]:
    if methods[0].only:
        figures = [_by_figure([method.only for method in methods if method.only], data)]
    else:
        figures = _by_sensor(methods, data, tested=False) + _by_sensor(methods, data, tested=True)
    tables = *_over_splits(methods, data), *figures, *_by_material(methods, data)
    return [table for table in tables if table.rows]


def _by_figure(trials: Sequence[Trial], data: str) -> Table:
    header = ["strict ACE", "live, fakes wrong", "EER", "SVM EER"]
    if trials[0].tested:
        header += [f"test {name}" for name in (*header[:2], "ACE", *header[2:])]
    rows = []
    for trial in trials:
        row: list[Cell] = [str(trial.recipe)]
        for figures, more in ((trial.cross_validated, ()), (trial.tested, ("ace",))):
            if figures:
                row += [figures["strict_ace"], figures["strict_ace"].counts_text()]
                row += [figures[key] for key in (*more, "eer", "svm_eer")]
        rows.append([*row, 1000 * trial.seconds_per_image])
    what = "Cross-validated" if trials[0].repeated else "Ranked by cross-validated strict ACE"
    title = f"{what}, in percent with 95% intervals"
    return Table("comparison", title, data, ["recipe", *header, "ms an image"], rows)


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


def _over_splits(methods: Sequence[Method], data: str) -> list[Table]:
    if not (best := methods[0].placing):
        return []
    sensors = list(filter(None, best.sensors))
    rows: list[list[Cell]] = []
    unseen: list[list[Cell]] = []
    for recipe, placing in ((str(m.recipe), m.placing) for m in methods if m.placing):
        errors = placing.strict_ace
        row: list[Cell] = [recipe, errors.mean(), placing.deviation, errors.max()]
        row += [*placing.class_errors, *(placing.sensors[s].strict_ace.mean() for s in sensors)]
        if placing.chance is None:
            row += [None, None, "the best"]
        else:
            verdict = "really worse" if placing.significant else "cannot be told apart"
            row += [placing.behind, 100 * placing.chance, verdict]
        rows.append(row)
        unseen += [
            [recipe, f"{sensor} {material}".strip(), average(rates), max(rates), len(rates)]
            for sensor, repeated in placing.sensors.items()
            for material, rates in repeated.unseen.items()
        ]
    header = ["recipe", "mean", "SD", "worst", "live wrong", "fakes wrong", *sensors]
    title = f"Ranked by strict ACE over {len(best.strict_ace)} grouped splits, in percent"
    return [
        Table("splits", title, data, [*header, "behind", "p (%)", "verdict"], rows),
        Table("splits-unseen", UNSEEN_OVER_SPLITS, data, UNSEEN_COLUMNS, unseen),
    ]


def _by_material(methods: Sequence[Method], data: str) -> list[Table]:
    results = {}
    unseen: list[list[Cell]] = []
    for sensor, trial in (each for method in methods for each in method.trials.items()):
        recipe = str(trial.recipe)
        results[recipe, f"{sensor} cross-validated".strip()] = trial.held_out
        if trial.test_results:
            results[recipe, f"{sensor} on the test set".strip()] = trial.test_results
        for material, rate in trial.unseen_materials.items():
            seen = trial.cross_validated.get(f"apcer/{material}")
            unseen.append([recipe, f"{sensor} {material}".strip(), rate, rate.counts_text(), seen])
    header = "recipe", "material", "Ferrfake", "counts", "when trained on"
    by_material = materials_table(("recipe", "measured"), results, data)
    return [by_material, Table("unseen-materials", UNSEEN, data, header, unseen)]


def _record(method: Method) -> dict[str, Any]:
    placing = method.placing
    record = {
        "descriptor": method.recipe.spec(),
        "whole_frame": method.recipe.whole_frame,
        "over_splits": placing
        and {
            "mean": placing.strict_ace.mean(),
            "sd": placing.deviation,
            "worst": placing.strict_ace.max(),
            "behind": placing.behind,
            "chance": placing.chance and 100 * placing.chance,
            "really_worse": placing.significant,
        },
    }
    if method.only:
        return record | _trial_record(method.only)
    return record | {
        "cross_validated": figures_record({"strict_ace": method.cross_validated}),
        "test": figures_record({"strict_ace": method.tested}),
        "sensors": {sensor: _trial_record(trial) for sensor, trial in method.trials.items()},
    }


def _trial_record(trial: Trial) -> dict[str, Any]:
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
