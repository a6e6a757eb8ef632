"""A drawn figure, as one file or as a file for each of its panels."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fplive.files.output_types import MAKER, PLOT, OutputType, signature

if TYPE_CHECKING:  # Matplotlib is slow to load, so it waits for the first drawing
    from matplotlib.figure import Figure

DPI = 130
STYLE = {
    "text.parse_math": False,  # a folder's name may hold a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.fontsize": "small",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # the viewer has fonts for names in any script
    "svg.hashsalt": MAKER,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator["Figure"]:
    """A figure of this size in inches."""
    from matplotlib.figure import Figure

    with _styled():
        yield Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def figure_file(
    figure: "Figure", image_format: str, output_type: OutputType = PLOT, *, cropped: bool = False
) -> bytes:
    # Without a date, the same results give the same file.
    metadata: dict[str, dict[str, str | None]] = {
        "png": {"Software": signature(output_type.name)},
        "pdf": {"Creator": MAKER, "CreationDate": None},
        "svg": {"Creator": MAKER, "Date": None},
    }
    file, box = io.BytesIO(), "tight" if cropped else None
    with _styled():
        figure.savefig(file, format=image_format, metadata=metadata[image_format], bbox_inches=box)
    return file.getvalue()


def panel_files(figure: "Figure", image_format: str) -> dict[str, bytes]:
    """Each titled panel by itself, with the figure's title and key. It spoils the figure."""
    files = {}
    with _styled():
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        heading = figure.get_suptitle().split("; ")[0]
        keys = [key for legend in figure.legends for key in legend.legend_handles if key]
        for each in (*figure.axes, *figure.legends, *figure.texts):
            each.set_visible(False)
        for number, axes in enumerate((a for a in figure.axes if a.get_title()), 1):
            name = "-".join(re.findall(r"\w+", f"{number} {axes.get_title()[:50].lower()}"))
            axes.set(visible=True, title=f"{heading}\n{axes.get_title()}")
            axes.tick_params(labelleft=True)
            if keys and not axes.get_legend():
                axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.02, 1))
            files[name] = figure_file(figure, image_format, cropped=True)
            axes.set_visible(False)
    return files


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib as mpl

    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # a user's settings could spoil the layout, or flip a print
        mpl.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
