"""The plots of one evaluation, for its page and for files of their own."""

from matplotlib.figure import Figure

from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.plots import error_curves, score_histograms


def evaluation_plots(evaluation: Evaluation) -> dict[str, Figure]:
    """By name, and only those that the data can give."""
    scored, figures = evaluation.scored, evaluation.figures
    data = ", ".join(dict.fromkeys(filter(None, (evaluation.sensor, evaluation.data))))
    plots = {"scores": score_histograms(scored.by_kind(), "images", "liveness degree", data)}
    if curve := scored.curve():
        at_50 = figures["ferrfake"].value / 100, figures["ferrlive"].value / 100
        plots["curves"] = error_curves(curve, at_50, data)
    if evaluation.integrated:
        by_kind = evaluation.integrated.by_kind()
        plots["integrated"] = score_histograms(by_kind, "pairs", "integrated score", data)
    return plots
