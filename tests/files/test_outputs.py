"""No output destroys another file, and biometric ones are for their owner only."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import COMMAND, ROOT, liveness, posix_only, refusal, write_list
from matplotlib.figure import Figure

from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import Channel
from fplive.errors import SetupError
from fplive.evaluation.plots import drawing, figure_file
from fplive.files import output_types
from fplive.files.outputs import Output, check_outputs, locked, replacing, write_together
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import Describe
from fplive.training.cache import FeatureCache

STORED = ROOT / "tests" / "stored"
KINDS = [kind for kind in vars(output_types).values() if isinstance(kind, output_types.OutputType)]
# What the first release wrote from synthetic prints. The page is cut after its head.
RELEASED = {
    "outputs-1/scores.txt": output_types.SCORES,
    "outputs-1/details.csv": output_types.DETAILS,
    "outputs-1/labelled.csv": output_types.LABELLED_DETAILS,
    "outputs-1/evaluation.json": output_types.EVALUATION,
    "outputs-1/comparison.json": output_types.COMPARISON,
    "outputs-1/study.json": output_types.STUDY,
    "outputs-1/page.head": output_types.PAGE,
    "outputs-1/features.npz": output_types.FEATURES,
    "outputs-1/bank.npy": output_types.BANK,
    "format-1/dataset-1-user-specific.fplive": output_types.BUNDLE,
}


def may_replace(path):
    return {kind.name for kind in KINDS if not Output(path, kind).would_destroy()}


def mode(path):
    return path.stat().st_mode & 0o777


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_output_is_of_its_own_kind_alone(name):
    assert may_replace(STORED / name) == {RELEASED[name].name}


@pytest.mark.parametrize("name", ["PLOT", "EXPLANATION", "PAIR_PICTURE"])
def test_a_picture_is_of_its_own_kind_alone(tmp_path, name):
    output_type = getattr(output_types, name)
    with drawing(1, 1) as figure:
        pass
    (tmp_path / "picture.png").write_bytes(figure_file(figure, "png", output_type))
    assert may_replace(tmp_path / "picture.png") == {output_type.name}


@pytest.mark.parametrize(
    "column",
    [
        "73.25\n0.5\n-1000\n",
        "73.25\r\n12\r\n\r\n",
        "\ufeff+3.5\n -0.25 \n.5\n7.",
        "1.5e-03\n9E+01\nnan\n",
        "0.0\n1.0\n0.5\n",
        "1\n0\n" * 50_000 + "97",
        "1\n",
    ],
    ids=range(7),
)
def test_scores_replace_any_column_of_scores(tmp_path, column):
    (tmp_path / "out.txt").write_bytes(column.encode())
    assert output_types.SCORES.name in may_replace(tmp_path / "out.txt")


def test_no_output_replaces_a_users_file(tmp_path, live):
    texts = {
        "list.txt": "1.png\n2.png\n",
        "numbers.txt": "17\n2026\n",
        "labels.txt": "1\r\n0\r\n0\r\n",
        "saved-labels.txt": "1.000e+00\n0.000e+00\n",
        "signed-labels.txt": "\ufeff+1\n-1\n\n+1",
        "names.txt": "001\n002\n",
        "two-columns.txt": "0.5 1\n0,5\n",
        "all-live.txt": "1\n1\n",
        "noted.txt": "50\n" * 50_000 + "my own note\n",
        "set.csv": "\ufeffpath,label,material,subject,finger\r\na.png,live,,,\r\n",
        "annotated.csv": "\ufeffline,path,degree,score,margin,reason,my note\r\n",
        "config.json": '{"model": "mine", "data": "prints"}',
        "empty.json": "{}",
        "list.json": "[]",
        "page.html": "<!doctype html>\n<title>My notes</title>",
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    shutil.copy(live, tmp_path)
    Figure(figsize=(11, 5), dpi=130).savefig(tmp_path / "plot.png")
    np.savez(tmp_path / "mine.npz", features=np.ones(3), paths=np.ones(3))
    np.save(tmp_path / "mine.npy", np.ones((4, 5), np.float32))
    assert {path.name: may_replace(path) for path in tmp_path.iterdir() if may_replace(path)} == {}
    (tmp_path / "nothing").touch()
    assert may_replace(tmp_path / "nothing") == {kind.name for kind in KINDS}


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("explain 1 a.png b.png", "b.png would be lost"),
        ("1 scores.txt list.txt", "list.txt would be lost"),
        ("1 list.txt out.txt --details dataset-2.fplive", "would be lost"),
        ("extract list.txt dataset-2.fplive", "would be lost"),
        ("evaluate 1 DATA --json a.png", "would be lost"),
        ("evaluate 1 DATA --report scores.txt", "would be lost"),
        ("evaluate 1 DATA --details list.txt", "would be lost"),
        ("compare DATA --plots p --json p/comparison.png", "another output"),
        ("compare DATA --plots .", "comparison.png would be lost"),
        ("study DATA --plots p --json p/study-lbp.png", "another output"),
        ("study DATA --json a.png", "would be lost"),
        ("train DATA --dataset 2 --models . --force", "would be lost"),
        ("filters learn DATA . --force", "would be lost"),
        ("1 scores.txt scores.txt", "is also the list"),
        ("1 list.txt labels.txt", "labels.txt would be lost"),
        ("1 list.txt list.txt out.txt labels.txt", "labels.txt would be lost"),
        ("extract list.txt f.csv", "the ending .npz"),
        ("1 list.txt out.xlsx", "the ending .txt"),
        ("1 list.txt out.txt e.npz", "the ending .txt"),
        ("evaluate 1 DATA --report e.pdf", "the ending .html"),
        ("evaluate 1 DATA --json e.csv", "the ending .json"),
        ("1 list.txt - --details -", "another output"),
        ("evaluate 1 DATA --tables -", "name a folder"),
    ],
)
def test_a_command_refuses_to_destroy_a_file(tmp_path, live, test_set, call, advice):
    for name in ("a.png", "b.png", "comparison.png", "bsif_5x5_12bit.npy"):
        shutil.copy(live, tmp_path / name)
    shutil.copy(STORED / "format-1" / "fingers.enrolment", tmp_path / "dataset-2.fplive")
    write_list(tmp_path / "list.txt", ["a.png"])
    write_list(tmp_path / "scores.txt", [90])
    write_list(tmp_path / "labels.txt", [0, 1])
    before = snapshot(tmp_path)
    words = [test_set if word == "DATA" else word for word in call.split()]
    assert advice in refusal(*words, cwd=tmp_path)
    assert snapshot(tmp_path) == before


@posix_only
def test_a_rerun_needs_no_flag_and_closes_what_shows_prints(tmp_path, models, test_set, live):
    write_list(tmp_path / "list.txt", [live])
    shutil.copytree(test_set, tmp_path / "data", ignore=shutil.ignore_patterns("2[34]_*", "*_2.*"))
    sheets = "--json", "e.json", "--details", "e.csv", "--report", "e.html", "--thumbnails"
    calls = [
        (1, "list.txt", "out.txt", "--details", "out.csv", "--models", models),
        ("explain", 1, live, "why.png", "--models", models),
        ("extract", "list.txt", "f.npz", "--descriptor", "lbp"),
        ("evaluate", 1, "data", *sheets, "--models", models),
    ]
    expected = dict.fromkeys(["list.txt", "out.txt", "out.csv", "e.json", "e.csv"], 0o644)
    expected |= dict.fromkeys(["why.png", "f.npz", "e.html"], 0o600)
    for _ in range(2):
        for call in calls:
            liveness(*call, cwd=tmp_path)
        assert {path.name: mode(path) for path in tmp_path.glob("*.*")} == expected
        for name in expected:
            (tmp_path / name).chmod(0o644)


@posix_only
def test_a_private_output_is_private_from_its_first_byte(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append(os.fstat(file).st_mode & 0o777))
    write_together({Output(tmp_path / "f.npz", output_types.FEATURES): b"x"})
    write_list(tmp_path / "out.txt", [1]).chmod(0o640)
    write_together({Output(tmp_path / "out.txt", output_types.SCORES): b"2\n"})
    assert (seen, mode(tmp_path / "out.txt")) == ([0o600, 0o600], 0o640)


@posix_only
def test_the_cache_is_private_in_a_folder_that_is_not(tmp_path):
    pipeline = Pipeline((Describe("rows", Channel.parse("lbp", Banks())),))
    FeatureCache.at(tmp_path).features(pipeline, "key", lambda: np.ones((64, 64), np.uint8))
    assert [mode(path) for path in sorted(tmp_path.rglob("*"))] == [0o700, 0o600]


def test_a_dash_is_standard_output(tmp_path, models, test_set, live):
    write_list(tmp_path / "list.txt", [live, "missing.png"])
    options = "--models", models
    first, second = liveness(1, "list.txt", "-", *options, cwd=tmp_path).stdout.split()
    assert (int(first) >= 50, second) == (True, "-1000")
    record = liveness("evaluate", 1, test_set, "--json", "-", *options, cwd=tmp_path).stdout
    assert json.loads(record)["live_images"] == 8
    assert [path.name for path in tmp_path.iterdir()] == ["list.txt"]
    liveness(1, "list.txt", "./-", "e.csv", *options, cwd=tmp_path)
    assert (tmp_path / "-").read_text().split() == [first, second]
    assert np.loadtxt(tmp_path / "e.csv", delimiter=",").shape == (2, 16)


def stopped(at, signal, *arguments, cwd):
    """The command, signalled as it first calls the function `at`."""
    module, name = at.rsplit(".", 1)
    script = f"""
import os, signal, sys, {module} as module
from fplive.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
real = module.{name}
module.{name} = lambda *a, **k: (os.kill(os.getpid(), signal.{signal}), real(*a, **k))[1]
main()"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)


@posix_only
def test_ctrl_c_replaces_all_of_a_runs_outputs_or_none(tmp_path, models, test_set):
    call = "evaluate", 1, test_set, "--models", models, "--json", "e.json", "--details", "e.csv"
    call += "--tables", "t", "--plots", "p"
    early = stopped(
        "fplive.evaluation.evaluation_report.score_histograms", "SIGINT", *call, cwd=tmp_path
    )
    assert (early.returncode, any(snapshot(tmp_path).values())) == (130, False)
    assert "earlier files are as they were" in early.stderr
    late = stopped("os.replace", "SIGINT", *call, cwd=tmp_path)
    assert late.returncode == 130
    written = [path for path, content in snapshot(tmp_path).items() if content]
    assert {path.suffix for path in written} == {".json", ".csv", ".tex", ".png"}
    assert all(path.name in late.stderr.splitlines()[-1] for path in written)


@posix_only
def test_a_kill_during_a_save_leaves_nothing_that_looks_finished(tmp_path, models, live):
    write_list(tmp_path / "list.txt", [live])
    stopped("os.fsync", "SIGKILL", 1, "list.txt", "out.txt", "--models", models, cwd=tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".txt", ".unfinished"]


def test_a_file_that_comes_during_the_work_is_kept_too(tmp_path):
    output = Output(tmp_path / "out.txt", output_types.SCORES)
    check_outputs(output)
    with pytest.raises(SetupError, match="finished results are in"), replacing(output) as (file,):
        file.write(b"50\n")
        output.path.write_text("mine")
    assert sorted(snapshot(tmp_path).values()) == [b"50\n", b"mine"]


@pytest.mark.parametrize(
    "call",
    [
        "train DATA --dataset 2 --descriptor lbp --whole-frame --models .",
        "filters learn DATA . --window 3 --bits 5",
    ],
)
def test_of_two_runs_at_once_only_one_writes(tmp_path, small_test_set, call):
    command = [*COMMAND, *(small_test_set if word == "DATA" else word for word in call.split())]
    runs = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) for _ in range(2)]
    said = b"".join(run.communicate(timeout=300)[1] for run in runs)
    assert sorted(run.returncode for run in runs) == [0, 2]
    assert b"already exists; add --force" in said
    assert len(list(tmp_path.iterdir())) == 1


def test_the_lock_loses_no_update_and_leaves_no_file(tmp_path):
    count = write_list(tmp_path / "count", [0])

    def add_one(_):
        with locked(tmp_path):
            write_list(count, [int(count.read_text()) + 1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(200)))
    assert (int(count.read_text()), list(tmp_path.iterdir())) == (200, [count])
