"""The report of `compare`: its text, tables, record and plots. The methods come best first."""

from collections.abc import Mapping, Sequence
from math import ceil, isnan
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fplive.descriptors.banks import BITS, SHAPES, WINDOWS
from fplive.descriptors.bsif import Bsif
from fplive.evaluation.comparison import Method, Trial
from fplive.evaluation.findings import UNGROUPED, worst_material
from fplive.evaluation.plots import WIDTH, draw_roc, drawing
from fplive.evaluation.report import Report, figures_record
from fplive.evaluation.scored import average
from fplive.evaluation.tables import Cell, Table, materials_table, table_lines
from fplive.files.text import counted, printable
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.curves import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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
    "All recipes share some checks that catch fakes by themselves. The SVM's EER leaves those out, "
    "so use it to compare the descriptors with each other and with published figures."
)
TWO_MEASURES = (
    "The test figures are those that `train` and then `evaluate` give on the test set. The others "
    "are measured on held-out parts of the training set, so they differ."
)
PAIRED_TEST = (
    "p is the chance of so wide a gap between equally good recipes, allowing for the splits' "
    "overlap and the number of recipes. Under 5%, the gap is called real."
)
MOST_CURVES = 10
TEST_OFFSET = 0.15  # rows
SVM_EER = "EER of the SVM alone"

Measured: TypeAlias = tuple[Estimate, Estimate | None]  # cross-validated, and on a test set


def comparison_report(
    methods: Sequence[Method],
    data: str,
    notes: Sequence[str],
    sweeps: Mapping[str, tuple[str, bool, str]],
) -> Report:
    """`sweeps` gives the sensor, the frame and the title of each plot of BSIF, by its name."""

    def plots() -> dict[str, "Figure"]:
        figures = {"comparison": (_dataset_plot if best.only else _edition_plot)(methods, data)}
        for name, (sensor, whole_frame, title) in sweeps.items():
            if sensor in best.trials:
                figures[name] = _sweep_plot([m.trials[sensor] for m in methods], whole_frame, title)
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
    if any(trial.tested for trial in best.trials.values()):
        lines.append(TWO_MEASURES)
    if best.placing and others:
        lines.append(PAIRED_TEST)
        worse = [str(m.recipe) for m in others if m.placing and m.placing.significant]
        if worse:
            lines.append(
                f"The best recipe, {best.recipe}, is really better than {', '.join(worse)}."
            )
        if close := [str(m.recipe) for m in others if str(m.recipe) not in worse]:
            lines.append(f"These data cannot tell {best.recipe} apart from {', '.join(close)}.")
    elif close := [
        str(m.recipe) for m in others if m.cross_validated.value <= best.cross_validated.high
    ]:
        lines.append(f"The winner's interval is too wide to show that it beats {', '.join(close)}.")
    lines += _worst_materials(best)
    if best.recipe.whole_frame:
        lines.append("The winner reads the glass too: check the audit that `train` prints for it.")
    if not all(trial.grouped for trial in best.trials.values()):
        lines.append(UNGROUPED)
    return lines


def _worst_materials(best: Method) -> list[str]:
    """Names the worst material in each of the winner's measurements, unless it missed no fake."""
    lines = []
    for sensor, trial in best.trials.items():
        winner = f"{best.recipe} on {sensor}" if sensor else str(best.recipe)
        measured = {"In cross-validation": trial.held_out, "On the test set": trial.test_results}
        for where, scored in measured.items():
            if scored and (worst := worst_material(scored)):
                missed = scored.materials()[worst].errors
                lines.append(
                    f"{where}, the worst material for {winner} is {worst}: it fails to detect "
                    f"{missed.events} of {counted(missed.total, 'fake')}."
                )
        if unseen := {name: r.value for name, r in trial.unseen_materials.items() if r.value > 0}:
            worst = max(unseen, key=unseen.__getitem__)
            lines.append(
                f"When training leaves it out, the worst material for {winner} is {worst}: it "
                f"accepts {trial.unseen_materials[worst].counts_text()}."
            )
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


def _dataset_plot(methods: Sequence[Method], data: str) -> "Figure":
    """Of one dataset."""
    shown = {str(method.recipe): method.only for method in methods[:MOST_CURVES] if method.only}
    tested = _curves(shown, tested=True)
    with drawing(WIDTH, 8.5) as figure:
        figure.suptitle(printable(data))
        (strict, svm), rocs = figure.subplots(2, 2, height_ratios=(2, 3))
        for axes, key, title in ((strict, "strict_ace", "Strict ACE"), (svm, "svm_eer", SVM_EER)):
            rows = {name: _measured(trial, key) for name, trial in shown.items()}
            _intervals(axes, rows, title, named=axes is strict)
        draw_roc(rocs[0], _curves(shown), "ROC, out of fold")
        if tested:
            _key(figure)
            draw_roc(rocs[1], tested, "ROC, on the test set")
        else:
            rocs[1].remove()
    return figure


def _edition_plot(methods: Sequence[Method], data: str) -> "Figure":
    """The average, then each sensor."""
    shown = methods[:MOST_CURVES]
    panels: dict[str, list[Measured]] = {"Average": [(m.cross_validated, m.tested) for m in shown]}
    for sensor in shown[0].trials:
        panels[sensor] = [_measured(method.trials[sensor], "strict_ace") for method in shown]
    rows = ceil(len(panels) / 2)
    with drawing(WIDTH, 0.8 + rows * (1.1 + 0.35 * len(shown))) as figure:
        figure.suptitle(printable(f"{data}: strict ACE"))
        first = None
        for index, (title, measured) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, 2, index + 1, sharex=first)
            first = first or axes
            by_name = {str(m.recipe): each for m, each in zip(shown, measured, strict=True)}
            _intervals(axes, by_name, printable(title), named=index % 2 == 0)
        if any(trial.tested for trial in shown[0].trials.values()):
            _key(figure)
    return figure


def _measured(trial: Trial, key: str) -> Measured:
    return trial.cross_validated[key], trial.tested[key] if trial.tested else None


def _intervals(axes: "Axes", rows: Mapping[str, Measured], title: str, *, named: bool) -> None:
    for row, (held_out, tested) in enumerate(rows.values()):
        offset = TEST_OFFSET if tested and not isnan(tested.value) else 0
        for estimate, at, fill in (
            (held_out, row - offset, f"C{row}"),
            (tested, row + offset, "white"),
        ):
            if estimate:
                axes.plot([estimate.low, estimate.high], [at, at], color=f"C{row}")
                axes.plot(estimate.value, at, "o", color=f"C{row}", markerfacecolor=fill)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="percent, with its 95% interval", title=title)
    axes.set(ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(range(len(rows)), list(rows))
    axes.tick_params(labelleft=named)


def _key(figure: "Figure") -> None:
    from matplotlib.lines import Line2D

    keys = [
        Line2D([], [], marker="o", color="black", markerfacecolor=fill, label=label)
        for fill, label in (("black", "cross-validated"), ("white", "on the test set"))
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)


def _sweep_plot(trials: Sequence[Trial], whole_frame: bool, data: str) -> "Figure":
    """BSIF by window and bits (the thesis's Figures 5.2 and 5.4)."""
    sweep = {
        (only.window, only.bits): trial
        for trial in trials
        if trial.recipe.whole_frame == whole_frame
        and isinstance(only := trial.recipe.heads[0].terms[0].descriptor, Bsif)
        and trial.recipe.spec() == only.spec()
    }
    errors = {shape: sweep[shape].cross_validated["strict_ace"].value for shape in SHAPES}
    with drawing(14, 8.5) as figure:
        region = "whole frame" if whole_frame else "finger"
        figure.suptitle(printable(f"{data}: BSIF on the {region}, cross-validated"))
        (by_window, by_bits, trend), (error, time, mean) = figure.subplots(2, 3)
        draw_roc(by_window, _curves({f"{w}x{w}": sweep[w, 12] for w in WINDOWS[1:]}), "12 bits")
        draw_roc(by_bits, _curves({f"{bits} bits": sweep[5, bits] for bits in BITS}), "5x5")
        for window in WINDOWS:
            bits = [each for each in BITS if (window, each) in errors]
            by_count = [errors[window, each] for each in bits]
            trend.plot(bits, by_count, "o-", label=f"{window}x{window}")
        trend.set(xlabel="bits", ylabel="strict ACE (%)", title="Error by bits")
        trend.legend(ncols=2)
        mean.plot(BITS, [np.mean([errors[w, each] for w in WINDOWS[1:]]) for each in BITS], "o-")
        mean.set(xlabel="bits", ylabel="strict ACE (%)", title="Mean error of 5x5 to 17x17")
        _grid(error, errors, "Strict ACE (%)")
        _grid(time, {s: 1000 * sweep[s].seconds_per_image for s in SHAPES}, "Milliseconds an image")
    return figure


def _curves(trials: Mapping[str, Trial], *, tested: bool = False) -> dict[str, Curve]:
    results = {name: t.test_results if tested else t.held_out for name, t in trials.items()}
    return {name: curve for name, each in results.items() if each and (curve := each.curve())}


def _grid(axes: "Axes", values: Mapping[tuple[int, int], float], title: str) -> None:
    grid = np.array([[values.get((window, bits), np.nan) for bits in BITS] for window in WINDOWS])
    axes.imshow(grid, cmap="Oranges", alpha=0.6, aspect="auto")
    for (window, bits), value in values.items():
        axes.text(BITS.index(bits), WINDOWS.index(window), f"{value:.1f}", ha="center", va="center")
    axes.set_xticks(range(len(BITS)), [str(bits) for bits in BITS])
    axes.set_yticks(range(len(WINDOWS)), [f"{window}x{window}" for window in WINDOWS])
    axes.set(xlabel="bits", title=title)
    axes.grid(False)
