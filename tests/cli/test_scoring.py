import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, degrees, liveness, refusal, rows_of, score, write_list
from PIL import Image

import fplive
from fplive.cli.main import COMMANDS
from fplive.liveness.result import Result
from fplive.liveness.scorers.thresholds import Calibration


def test_each_image_gets_a_graded_degree_in_order(tmp_path, models, test_set):
    paths = sorted(test_set.rglob("*.png"), key=lambda path: path.name)
    rows = score(tmp_path, paths, "--models", models)
    assert [row["path"] for row in rows] == [str(path) for path in paths]
    assert [int(row["degree"]) >= 50 for row in rows] == [p.parent.name == "Live" for p in paths]
    assert all(int(row["degree"]) == math.floor(float(row["score"])) for row in rows)
    assert len({row["score"] for row in rows}) == len(rows)
    assert len({row["degree"] for row in rows}) > 2


def test_each_failure_has_its_own_line_and_reason(tmp_path, models, live):
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(live.read_bytes()[:5000])
    (tmp_path / "words.png").write_text("not an image")
    (tmp_path / "folder").mkdir()
    Image.new("L", (20, 20)).save(tmp_path / "tiny.png")
    Image.new("L", (200, 200), 255).save(tmp_path / "blank.png")
    bad = ["gone.png", "empty.png", "cut.png", "words.png", "folder", "tiny.png", "blank.png"]
    write_list(tmp_path / "list.txt", [live, "", *bad, live])
    run = liveness(1, "list.txt", "out.txt", "--models", models, cwd=tmp_path)
    first, *failures, last = degrees(tmp_path / "out.txt")
    assert first == last >= 50
    assert failures == [-1000] * len(bad)
    *reasons, model, summary = run.stderr.splitlines()
    assert [line.split(": ")[:2] for line in reasons] == [
        [f"line {n}", p] for n, p in enumerate(bad, 3)
    ]
    assert "Drawn, trained on 30 live and 30 fake images" in model
    assert summary.startswith(
        "Scored 2 of 9 images, and 7 failed (unreadable image: 4, missing file: 1"
    )
    assert run.stdout == ""


def test_the_script_the_command_and_any_number_of_threads_agree(tmp_path, models, test_set):
    expected = score(tmp_path, sorted(test_set.rglob("*.png")), "--models", models, "--jobs", 1)
    installed = shutil.which("liveness", path=Path(sys.executable).parent)
    options = [
        "--jobs",
        "3",
        "--models",
        models,
        "1",
        "list.txt",
        "--details",
        "other.csv",
        "out.txt",
    ]
    subprocess.run([installed, *options], cwd=tmp_path, check=True)
    assert rows_of(tmp_path / "other.csv") == expected


def test_the_api_scores_paths_and_arrays_as_the_command_does(tmp_path, models, live, fake):
    expected = [float(row["score"]) for row in score(tmp_path, [live, fake], "--models", models)]
    detector = fplive.Detector(1, models)
    assert [result.score for result in detector.score_many([live, str(fake)])] == expected
    grey = np.asarray(Image.open(live))
    for pixels in (
        grey,
        np.dstack([grey] * 3),
        grey / 255,
        grey.astype(np.uint16) * 257,
        np.asfortranarray(grey),
    ):
        assert detector.score(pixels).score == expected[0]
    assert {r.cause for r in detector.score_many([np.zeros(5)])} == {fplive.Cause.UNREADABLE}
    for batch in (detector.score_many, fplive.extract):
        for single in (grey, str(live)):
            with pytest.raises(TypeError, match="many images"):
                batch(single)
    assert detector.score(np.full((99, 99), np.nan)).degree == -1000


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["1", "a", "b", "c"], "4 arguments mean"),
        (["1", "a", "b", "c", "d"], "5 arguments mean"),
        (["1", "list.txt"], "NDATASET INPUTFILE OUTPUTFILE"),
        ([], "NDATASET INPUTFILE OUTPUTFILE"),
        (["trian", "data"], "neither a dataset number nor a command"),
        (["1", "list.txt", "out.txt", "--jobs", "0"], "whole number"),
        (
            ["2", "list.txt", "out.txt"],
            "1 (Biometrika FX2000); train one with `liveness train DATA --dataset 2",
        ),
        (["1", "list.txt", "out.txt", "--models", "."], "which has none"),
        (["1", "nowhere.txt", "out.txt"], "does not exist"),
        (["1", "list.txt", "list.txt"], "is also the list"),
        (["1", "list.txt", "./print.png"], "the image on line 1"),
        (["1", "list.txt", "out.txt", "--details", "print.png"], "the image on line 1"),
        (["1", "list.txt", "later.png"], "the image on line 2"),
        (["1", "list.txt", "out.txt", "--details", "out.txt"], "another output"),
        (["1", "list.txt", "out.txt", "--details", "a", "--details=b"], "--details is given twice"),
        (["--jobs", "1", "evaluate", "1", ".", "--jobs", "2"], "--jobs is given twice"),
        (["evaluate", ".", "--scores", "a", "--scores", "b"], "--scores is given twice"),
        (["1", "list.txt", "out.txt", "--paths-from", "nowhere"], "nowhere is not a folder"),
        (["1", "list.txt", "no/out.txt"], "cannot write"),
        (["1", "list.txt", "."], "cannot write"),
        (["1", "list.txt", "out.txt", "--encoding", "klingon"], "unknown --encoding"),
    ],
)
def test_a_wrong_call_says_what_to_do_and_changes_nothing(tmp_path, live, arguments, advice):
    shutil.copy(live, tmp_path / "print.png")
    write_list(tmp_path / "list.txt", ["print.png", "later.png"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert advice in refusal(*arguments, cwd=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_names_stay_text_in_the_sheet_and_on_the_terminal(tmp_path):
    rows = score(tmp_path, ["=1+1.png", "a;@SUM(A1)", 'a,"b".png'])
    assert [row["path"] for row in rows] == ["'=1+1.png", "a;'@SUM(A1)", 'a,"b".png']
    write_list(tmp_path / "list.txt", ["\x1b[2Jx.png"])
    assert "line 1: \\x1b[2Jx.png" in liveness(1, "list.txt", "out.txt", cwd=tmp_path).stderr


def test_scoring_imports_no_training_library(tmp_path, live):
    listing = write_list(tmp_path / "list.txt", [live])
    command = [COMMAND[0], "-X", "importtime", COMMAND[1], "1", listing, tmp_path / "out.txt"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "matplotlib", "jinja2"}


def test_the_degree_rises_with_the_margin_and_crosses_50_at_the_threshold():
    calibration = Calibration(threshold=0.4, live_span=1.0, fake_span=2.0)
    margins = [-1e9, -1.6, math.nextafter(0.4, 0), 0.4, 1.4, 1e9]
    assert [calibration.score(margin) for margin in margins] == pytest.approx(
        [0, 10, 50, 50, 90, 100]
    )
    assert [Result(calibration.score(margin)).degree for margin in margins[2:4]] == [49, 50]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_starts_with_nothing_loaded(name):
    assert f"liveness {name}" in liveness(name, "--help", fresh=True).stdout
