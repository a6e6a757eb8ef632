"""Rows of text as a LaTeX table that fits the page."""

from collections.abc import Sequence

# These shrink a table that is too wide or too tall, and never enlarge one.
FIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
FIT_HEIGHT = r"\resizebox*{!}{\ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}"
ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # \\ would take them as its own
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def latex_table(
    name: str, caption: str, rows: Sequence[Sequence[str]], numeric: Sequence[bool]
) -> list[str]:
    """The table's lines, without empty columns. The first row is the header."""
    shown = [at for at in range(len(numeric)) if at == 0 or any(row[at] for row in rows[1:])]
    header, *body = (" & ".join(_escaped(row[at]) for at in shown) + r" \\" for row in rows)
    alignment = "".join("r" if numeric[at] else "l" for at in shown)
    return [
        r"\begin{table} % needs \usepackage{graphicx}",
        r"\centering",
        rf"\caption{{{_escaped(caption)}}}",
        rf"\label{{tab:{name}}}",
        r"\footnotesize",
        FIT_HEIGHT + "{%",
        FIT_WIDTH + "{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}}}",
        r"\end{table}",
    ]


def _escaped(text: str) -> str:
    return text.translate(ESCAPES).replace("--", "-{}-").replace("--", "-{}-")
