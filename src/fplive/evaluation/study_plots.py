"""The scatter plots and ROC curves of the user studies (the thesis's Figures 5.5 to 5.11)."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from fplive.evaluation.plots import draw_roc, drawing
from fplive.evaluation.studies import MIN_USERS, Population, Study
from fplive.files.text import printable


def study_plot(spec: str, study: Study, data: str) -> Figure:
    original = _in_two_axes(study.users)
    shifted = original.shifted(original.live)
    with drawing(14, 10) as figure:
        title = f"{data}, {spec}; two principal components, with circles live and stars fake"
        figure.suptitle(printable(title))
        grid = figure.add_gridspec(3, 12)
        for user in range(MIN_USERS):
            _scatter(
                figure.add_subplot(grid[0, 3 * user : 3 * user + 3]), original, [user], "One finger"
            )
        for pair in range(2):
            axes = figure.add_subplot(grid[1, 6 * pair : 6 * pair + 6])
            _scatter(axes, original, [2 * pair, 2 * pair + 1], "Two fingers")
        _scatter(figure.add_subplot(grid[2, :4]), original, range(MIN_USERS), "All four")
        _scatter(figure.add_subplot(grid[2, 4:8]), shifted, range(MIN_USERS), "All four, shifted")
        curves = {f"{name}, EER {study.eers[name]:.1f}%": c for name, c in study.curves.items()}
        draw_roc(figure.add_subplot(grid[2, 8:]), curves, "ROC of all runs")
    return figure


def _in_two_axes(users: Population) -> Population:
    points = PCA(2, random_state=0).fit_transform(users.rows)
    return Population(points, users.live, users.users, users.materials)


def _scatter(axes: Axes, points: Population, users: Sequence[int], title: str) -> None:
    for user in users:
        name = points.names[user]
        own = points[points.users == name]
        axes.plot(
            *own.rows[own.live].T,
            "o",
            color=f"C{user}",
            fillstyle="none",
            label=printable(f"finger {name}"),
        )
        axes.plot(*own.rows[~own.live].T, "*", color=f"C{user}")
    axes.set_title(title)
    axes.locator_params(nbins=5)
    axes.legend()
