import csv
import io
import re
import shutil
import subprocess
from math import nan
from pathlib import Path

import pytest
from helpers import liveness

from fplive.cli.exports import data_title
from fplive.evaluation.plots import WIDTH, drawing, figure_file
from fplive.evaluation.tables import Table
from fplive.files import output_types
from fplive.metrics.bootstrap import Estimate

TABLE = Table(
    "t",
    "Errors (%)",
    "set_1",
    ("name", "=ACE", "n"),
    [["[a]--b~\n", Estimate(1 / 3, -0.51, 2.01), 3], [" @SUM(1);-2", 2.5, None], ["é,#", nan, -1]],
)


def test_a_csv_has_plain_numbers_and_no_formula():
    rows = list(csv.reader(io.StringIO(TABLE.csv().decode("utf-8-sig"))))
    assert [row[:-1] for row in rows] == [
        ["name", "'=ACE", "'=ACE low", "'=ACE high", "n", "data"],
        ["[a]--b~\\n", "0.3333", "-0.51", "2.01", "3", "set_1"],
        ["'@SUM(1);'-2", "2.5", "", "", "", "set_1"],
        ["é,#", "", "", "", "-1", "set_1"],
    ]


def test_latex_keeps_text_as_text():
    lines = TABLE.latex().decode().splitlines()
    assert lines[3:5] == [r"\caption{set\_1: Errors (\%)}", r"\label{tab:t}"]
    assert lines[8:15] == [
        r"\begin{tabular}{lrr}",
        r"\hline",
        r"name & =ACE & n \\",
        r"\hline",
        r"{[}a{]}-{}-b\textasciitilde{}\textbackslash{}n & 0.3 (-0.6 to 2.1) & 3 \\",
        r" @SUM(1);-2 & 2.5 &  \\",
        r"é,\# & n/a & -1 \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("rows", "options"), [(3, "12pt"), (30, "twocolumn"), (400, "10pt")])
def test_latex_fits_an_articles_page_and_loses_no_figure(tmp_path, rows, options):
    names = "W" * 40, "bsif:window=17:bits=12+lbp:radius=2", "A laboratory of biometrics " * 3, "a"
    cells = [
        [n, names[n % 4], *(Estimate(n + at / 100, 10, 100) for at in range(9)), None, names[n % 3]]
        for n in range(rows)
    ]
    header = "rank", "entry", *(f"test strict ACE {at}" for at in range(9)), "empty", "problem"
    latex = Table("t", "Errors", "set", header, cells, 2).latex().decode()
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{graphicx}}"
        rf"\begin{{document}}{latex}\end{{document}}"
    )
    command = "pdflatex", "-interaction=nonstopmode", "paper.tex"
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not re.search("Overfull|too large", log)
    assert all(latex.count(f" {cell.text(2)} ") == 1 for row in cells for cell in row[2:11])
    assert "empty" not in latex
    assert latex.count(r"\begin{table}") == 1


def test_a_title_tells_namesakes_apart():
    training, testing = Path("Training/GreenBit"), Path("Testing/GreenBit")
    assert data_title(training, testing) == "Training/GreenBit, tested on Testing/GreenBit"
    assert data_title(training, None) == "GreenBit"


def test_only_our_own_tables_may_be_replaced(tmp_path):
    path = tmp_path / "table"
    for content, kind, ours in (
        (TABLE.csv(), output_types.CSV_TABLE, True),
        (TABLE.csv().replace(b"\r\n", b",my note\r\n"), output_types.CSV_TABLE, False),
        (TABLE.latex(), output_types.LATEX_TABLE, True),
        (TABLE.latex().partition(b"\n")[2], output_types.LATEX_TABLE, False),
    ):
        path.write_bytes(content)
        assert kind.recognises(path) == ours


@pytest.mark.parametrize("image_format", ["png", "pdf", "svg"])
def test_only_our_own_plots_may_be_replaced(tmp_path, image_format):
    with drawing(WIDTH, 1) as figure:
        figure.suptitle("$fplive")
    ours, theirs = (tmp_path / f"{name}.{image_format}" for name in ("ours", "theirs"))
    ours.write_bytes(figure_file(figure, image_format))
    figure.texts.clear()
    figure.savefig(theirs, dpi=100)
    assert (output_types.PLOT.recognises(ours), output_types.PLOT.recognises(theirs)) == (
        True,
        False,
    )


def test_a_picture_ignores_the_users_matplotlib_settings(tmp_path, models, live):
    call = "explain", 1, live, "out.png", "--models", models
    liveness(*call, cwd=tmp_path)
    plain = (tmp_path / "out.png").read_bytes()
    settings = "savefig.bbox: tight", "savefig.dpi: 50", "font.size: 30", "image.origin: lower"
    (tmp_path / "matplotlibrc").write_text("\n".join(settings))
    liveness(*call, cwd=tmp_path, fresh=True)  # matplotlib reads that file as it loads
    assert (tmp_path / "out.png").read_bytes() == plain
