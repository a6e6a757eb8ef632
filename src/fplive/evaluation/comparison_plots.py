"""The plots of a comparison, and of the sweep of BSIF (the thesis's Figures 5.2 and 5.4)."""

from collections.abc import Mapping, Sequence
from math import ceil, isnan
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fplive.descriptors.banks import BITS, SHAPES, WINDOWS
from fplive.descriptors.bsif import Bsif
from fplive.evaluation.comparison import Method, Trial
from fplive.evaluation.plots import WIDTH, draw_roc, drawing
from fplive.files.text import printable
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.curves import Curve

MOST_CURVES = 10
TEST_OFFSET = 0.15  # rows
SVM_EER = "EER of the SVM alone"

Measured: TypeAlias = tuple[Estimate, Estimate | None]  # cross-validated, and on a test set


def comparison_plot(methods: Sequence[Method], data: str) -> Figure:
    """Of one dataset. The methods come best first."""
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


def methods_plot(methods: Sequence[Method], data: str) -> Figure:
    """The average, then each sensor. The methods come best first."""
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


def _intervals(axes: Axes, rows: Mapping[str, Measured], title: str, *, named: bool) -> None:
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


def _key(figure: Figure) -> None:
    keys = [
        Line2D([], [], marker="o", color="black", markerfacecolor=fill, label=label)
        for fill, label in (("black", "cross-validated"), ("white", "on the test set"))
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)


def sweep_plot(trials: Sequence[Trial], whole_frame: bool, data: str) -> Figure:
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


def _grid(axes: Axes, values: Mapping[tuple[int, int], float], title: str) -> None:
    grid = np.array([[values.get((window, bits), np.nan) for bits in BITS] for window in WINDOWS])
    axes.imshow(grid, cmap="Oranges", alpha=0.6, aspect="auto")
    for (window, bits), value in values.items():
        axes.text(BITS.index(bits), WINDOWS.index(window), f"{value:.1f}", ha="center", va="center")
    axes.set_xticks(range(len(BITS)), [str(bits) for bits in BITS])
    axes.set_yticks(range(len(WINDOWS)), [f"{window}x{window}" for window in WINDOWS])
    axes.set(xlabel="bits", title=title)
    axes.grid(False)
