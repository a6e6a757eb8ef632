"""`match`, the four- and five-argument forms, and `explain` on a pair."""

import io
import os
import shutil
import stat
import sys
from itertools import product

import numpy as np
import pytest
import scipy.io
from helpers import ROOT, degrees, liveness, posix_only, refusal, rows_of, write_list
from PIL import Image

import fplive
from fplive.cli import main
from fplive.errors import SetupError
from fplive.files import lists
from fplive.files.lists import ImageList, PairedLists
from fplive.images import loading
from fplive.images.loading import load_grey
from fplive.liveness import embedding_files as embeddings
from fplive.liveness.store import Store
from fplive.recognition.enrolment import recipe_key, stored_row
from fplive.recognition.new_print import NewPrint

FORMAT_1 = ROOT / "tests" / "stored" / "format-1"


def in_process(*arguments):
    main._run(list(map(str, arguments)))


@pytest.fixture
def here(tmp_path, monkeypatch, test_set):
    """a and b are one finger, c is another, and f is a fake of the first."""
    for name, source in zip(
        "abcf", ["Live/21_1", "Live/21_2", "Live/22_1", "Fake/21_1"], strict=True
    ):
        shutil.copy(test_set / f"{source}.png", tmp_path / f"{name}.png")
    write_list(tmp_path / "t.txt", ["a.png", "a.png", "f.png", "gone.png", "a.png"])
    write_list(tmp_path / "p.txt", ["b.png", "c.png", "f.png", "b.png", "=gone.png"])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_match_compares_line_with_line(here):
    run = liveness("match", "t.txt", "p.txt", "out.txt", "--details", "out.csv")
    expected = [fplive.match(f"{a}.png", f"{b}.png").score for a, b in ("ab", "ac", "ff")]
    lines = (here / "out.txt").read_text().splitlines()
    assert lines == [*(f"{score:.2f}" for score in expected), "-1000", "-1000"]
    assert expected[0] >= 50 > expected[1]
    assert [line.split(": ")[:3] for line in run.stderr.splitlines()] == [
        ["line 4", "gone.png", "template"],
        ["line 5", "=gone.png", "probe"],
        ["Compared 3 of 5 pairs, and 2 failed (missing file", "2)"],
    ]
    assert rows_of(here / "out.csv")[4]["probe"] == "'=gone.png"
    in_process("match", "p.txt", "p.txt", "out.txt", "--details", "out.csv")  # needs no flag
    assert (here / "out.txt").read_text().splitlines() != lines


def test_five_arguments_accept_only_a_live_print_of_the_templates_finger(here, models):
    liveness(1, "t.txt", "p.txt", "live.txt", "ims.txt", "--models", models, "--details", "d.csv")
    in_process(1, "p.txt", "alone.txt", "--models", models)
    assert degrees(here / "live.txt") == degrees(here / "alone.txt")
    genuine, impostor, attack, *failed = degrees(here / "ims.txt")
    assert genuine >= 50 > max(impostor, attack) >= min(impostor, attack) >= 0
    assert failed == [-1000, -1000]
    rows = rows_of(here / "d.csv")
    assert [int(row["integrated"]) for row in rows] == degrees(here / "ims.txt")
    assert float(rows[2]["match"]) > 90


@pytest.mark.parametrize("remembered", [1, 100])
def test_each_distinct_image_is_read_once(here, models, monkeypatch, remembered):
    pairs = list(product(["a.png", "./a.png", here / "b.png", "b.png", "c.png"], repeat=2))
    for name, column in zip(("t.txt", "p.txt"), zip(*pairs, strict=True), strict=True):
        write_list(here / name, column)
    reads, read_path = [], loading.read_path
    monkeypatch.setattr(loading, "read_path", lambda path: reads.append(path) or read_path(path))
    monkeypatch.setattr(lists, "REMEMBERED", remembered)
    in_process(1, "t.txt", "p.txt", "live.txt", "ims.txt", "--models", models)
    assert len(reads) == 3
    accepted = [degree >= 50 for degree in degrees(here / "ims.txt")]
    assert accepted == [(ours == "c.png") == (theirs == "c.png") for ours, theirs in pairs]


@pytest.mark.parametrize(
    ("templates", "probes", "advice"),
    [
        ("a b ", "x y", None),
        ("a  b", "x  y", None),
        ("a  b", "x y", None),
        (" a  b", "x y", None),
        ("a  b c", "x y  z", "line 2 of .*t.txt is blank"),
        ("a b ", "x  y", "line 2 of .*p.txt is blank"),
        ("a  b", "x y z", "has 2 images and .* has 3 .line 2 of .*t.txt is blank"),
        ("a b", "x", "has 2 images and .* has 1;"),
    ],
)
def test_blank_lines_never_pair_the_wrong_prints(tmp_path, templates, probes, advice):
    paired = PairedLists(
        ImageList(write_list(tmp_path / "t.txt", templates.split(" "))),
        ImageList(write_list(tmp_path / "p.txt", probes.split(" "))),
    )
    if advice:
        with pytest.raises(SetupError, match=advice):
            list(paired)
    else:
        assert [ours.written + theirs.written for ours, theirs in paired] == ["ax", "by"]


READERS = {
    "e.npy": np.load,
    "e.MAT": lambda path: scipy.io.loadmat(path, appendmat=False)["embeddings"],
    "e.txt": lambda path: np.loadtxt(path, np.float32),
}


@pytest.mark.parametrize("name", READERS)
def test_four_arguments_add_a_row_for_each_probe(here, models, monkeypatch, name):
    monkeypatch.setattr(embeddings, "BLOCK", 2)
    results = list(fplive.Detector(1, models).score_many((here / "t.txt").read_text().split()))
    for listing in ("p.txt", "t.txt"):  # the second run replaces the first one's files
        in_process(1, listing, "live.txt", name, "--models", models)
    rows = READERS[name](name)
    assert (rows.dtype, rows.shape) == (np.float32, (5, 16))
    assert rows.tolist() == [list(result.embedding or [0] * 16) for result in results]
    assert rows.any(axis=1).tolist() == [True, True, True, False, True]
    assert degrees(here / "live.txt") == [result.degree for result in results]
    if sys.platform != "win32":
        assert stat.S_IMODE((here / name).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("1 t.txt short.txt old.txt ims.txt", "differ in length"),
        ("match short.txt p.txt out.txt", "differ in length"),
        ("1 t.txt p.txt old.txt no/ims.txt", "cannot write"),
        ("1 t.txt p.txt old.txt old.txt", "another output"),
        ("1 t.txt p.txt old.txt t.txt", "is also the list"),
        ("1 t.txt p.txt old.txt gone.png", "the image on line 4"),
        ("match t.txt p.txt c.png", "the image on line 2"),
        ("match t.txt p.txt old.txt", "not an earlier file of match scores"),
        ("1 t.txt p.txt out.txt", "p.txt would be lost"),
        ("1 p.txt my old.txt", "not an earlier file of embeddings"),
        ("1 my p.txt old.txt", "quote paths"),
        ("1 p.txt old.txt copy", "quote paths"),
        ("1 p.txt My Results/out.txt", "quote paths"),
        ("1 p.txt out.txt e.npy --models format-1", "retrain"),
        ("explain 1 a.png b.png c.png", "would be lost"),
        ("explain a.png gone.png out.png", "gone.png gets -1000"),
        ("explain 1 a.png out.png --finger x", "go together"),
        ("explain 1 a.png", "call it as"),
    ],
)
def test_a_wrong_call_says_what_to_do_and_changes_nothing(here, call, advice):
    write_list(here / "short.txt", ["a.png"])
    for name in ("old.txt", "old.txt copy"):
        write_list(here / name, [7])
    for folder in ("My Results", "Results", "format-1"):
        (here / folder).mkdir()
    shutil.copy(FORMAT_1 / "families" / "lbp.fplive", here / "format-1")
    before = {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}
    with pytest.raises(SetupError, match=advice):
        in_process(*call.split())
    assert {path: path.is_file() and path.read_bytes() for path in here.rglob("*")} == before


def test_enrolled_fingers_in_every_form(here, capsys):
    pipeline = Store.open(FORMAT_1).find(1, user_specific=True).model.pipeline
    with fplive.Gallery(here / "enrolment") as gallery:
        for name, border in product("ac", (0, 4)):
            image = np.pad(load_grey(f"{name}.png"), border, "edge")
            rows = {recipe_key(pipeline): stored_row(pipeline, pipeline.features(image))}
            gallery.keep(
                None, name, NewPrint(fplive.make_template(image), rows), allow_duplicate=True
            )
    options = "--models", FORMAT_1, "--enrolment", "enrolment"
    detector = fplive.Detector(1, *options[1::2])
    fingers = ["a", "c", "nobody"]
    write_list(here / "p.csv", ["path,finger", *(f"b.png,{finger}" for finger in fingers)])
    write_list(here / "t.txt", ["a.png"] * 3)
    in_process(1, "t.txt", "p.csv", "live.txt", "ims.txt", "--details", "d.csv", *options)
    results = list(detector.verify_many(["a.png"] * 3, ["b.png"] * 3, fingers=fingers))
    assert [each.liveness for each in results] == [detector.score("b.png", f) for f in fingers]
    assert degrees(here / "ims.txt") == [result.degree for result in results]
    margins = [row["margin"] for row in rows_of(here / "d.csv")]
    assert margins == [str(result.liveness.margin or "") for result in results]
    assert len(set(margins)) == 3
    in_process("explain", 1, "b.png", "out.png", "--finger", "c", *options)
    assert str(results[1].liveness.degree) in capsys.readouterr().out
    with pytest.raises(SetupError, match="'nobody' is not in the enrolment"):
        in_process("explain", 1, "b.png", "out.png", "--finger", "nobody", *options)


@posix_only
def test_explain_draws_a_pair(here, models, capsys):
    in_process("explain", "a.png", "c.png", "pair.png")
    assert "no match" in capsys.readouterr().out
    said = liveness("explain", 1, "f.png", "f.png", "pair.png", "--models", models).stdout
    assert "the same finger" in said
    assert "integrated score" in said
    assert ": fake" in said
    assert stat.S_IMODE((here / "pair.png").stat().st_mode) == 0o600


def test_opencv_keeps_its_own_complaints_off_standard_error(here):
    whole = io.BytesIO()
    Image.open("a.png").save(whole, "JPEG2000")
    data = whole.getvalue()
    start = data.index(b"\xff\x52")
    (here / "bad.jp2").write_bytes(data[: start + 4] + b"\xff" * 8 + data[start + 12 :])
    write_list(here / "p.txt", ["bad.jp2"])
    assert len(liveness("match", "p.txt", "p.txt", "out.txt", fresh=True).stderr.splitlines()) == 2
    assert "differ in length" in refusal("match", "t.txt", "p.txt", "out.txt")


def test_a_notebooks_plotting_backend_does_not_stop_a_picture(tmp_path, models, live):
    notebook = os.environ | {"MPLBACKEND": "inline-of-another-environment"}
    liveness("explain", 1, live, tmp_path / "out.png", "--models", models, env=notebook)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
