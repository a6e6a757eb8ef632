"""An image in place of a list stands for itself."""

import re
import shutil
from argparse import SUPPRESS
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from helpers import degrees, liveness, refusal, rows_of, write_list
from PIL import Image

import fplive
from fplive.cli.options import Parser
from fplive.files.lists import ImageList


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, test_set):
    """a and b are prints of one finger."""
    shutil.copy(test_set / "Live" / "21_1.png", tmp_path / "a.png")
    shutil.copy(test_set / "Live" / "21_2.png", tmp_path / "b.png")
    monkeypatch.chdir(tmp_path)


def printed(*arguments):
    return liveness(*arguments, cwd=Path.cwd()).stdout.split()


def test_each_livdet_form_takes_images_and_replaces_another_entrys_scores(models):
    expected = fplive.Detector(1, models).verify("a.png", "b.png")
    degree = expected.liveness.degree
    assert printed(1, "b.png", "-", "--models", models) == [str(degree)]
    assert printed(1, "b.png", "-", "e.npy", "--models", models) == [str(degree)]
    assert len(np.load("e.npy")) == 1
    outputs = Path("live.txt"), Path("ims.txt")
    for output in outputs:
        output.write_bytes(b"12.5\r\n-3e-2")
    printed(1, "a.png", "b.png", *outputs, "--models", models)
    assert list(map(degrees, outputs)) == [[degree], [expected.degree]]
    assert expected.accepted


def test_match_takes_an_image_a_stored_template_or_a_list_on_either_side():
    Path("anna").write_bytes(fplive.make_template("a.png").to_bytes())
    write_list(Path("list.txt"), ["b.png"])
    expected = [f"{fplive.match('a.png', 'b.png').score:.2f}"]
    for pair in ("a.png", "b.png"), ("anna", "b.png"), ("a.png", "list.txt"):
        assert printed("match", *pair, "-") == expected


def test_identify_and_extract_take_an_image(models):
    with fplive.Gallery("staff.gallery") as gallery:
        gallery.add("anna", "a.png", dataset=1, models=models)
    printed("identify", 1, "staff.gallery", "b.png", "who.csv", "--models", models)
    assert [(row["path"], row["person"]) for row in rows_of(Path("who.csv"))] == [("b.png", "anna")]
    printed("extract", "a.png", "f.npz", "--descriptor", "lbp")
    with np.load("f.npz") as saved:
        assert (list(saved["paths"]), list(saved["ok"])) == (["a.png"], [True])


@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n\0\0", b"Not found\nTry again\n"])
def test_a_damaged_image_gets_the_failure_score(models, content):
    Path("bad.PNG").write_bytes(content)
    assert printed(1, "bad.PNG", "-", "--models", models) == ["-1000"]


@pytest.mark.parametrize("form", ["PNG", "BMP", "TIFF", "JPEG", "JPEG2000", "PPM"])
def test_an_image_is_known_by_its_content_and_its_name_is_exact(form):
    Image.open("a.png").save(" 'scan'", form)
    assert [entry.path for entry in ImageList(Path(" 'scan'"))] == [" 'scan'"]


@pytest.mark.parametrize("first", ["BMP/1.bmp", "P5 1.png", "II.png"])
@pytest.mark.parametrize("name", ["list", "list.ansi"])
def test_a_list_that_starts_like_an_image_is_still_a_list(name, first):
    images = ImageList(write_list(Path(name), [first, "b.png"]))
    assert [entry.written for entry in images] == [first, "b.png"]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("1 a.png", "liveness NDATASET IMAGE -"),
        ("1 a.png a.png", "is also an input"),
        ("1 a.png b.png -", "b.png would be lost"),
        ("1 gone.png -", "gone.png does not exist; name an image"),
        ("match a.png . -", "a.png has 1 image and . has 2"),
        ("gallery add staff.gallery a.png --skip-liveness", "is an image, which names no fingers"),
    ],
)
def test_a_wrong_call_with_an_image_says_what_to_do(call, advice):
    assert advice in refusal(*call.split(), cwd=Path.cwd())


def test_the_summary_counts_one_image_in_the_singular(models):
    said = liveness(1, "a.png", "-", "--models", models, cwd=Path.cwd()).stderr
    assert said.splitlines()[-1] == "Scored 1 of 1 image"


@pytest.mark.parametrize("command", ["score", "match", "gallery", "identify", "serve"])
def test_each_argument_is_explained_in_a_sentence(command):
    parser = Parser("liveness", None)
    import_module(f"fplive.cli.{command}").configure(parser)
    texts = [action.help for action in parser._actions if action.help != SUPPRESS]
    assert [text for text in texts if not re.fullmatch(r"[A-Z].*\.", text or "")] == []


def test_the_help_starts_with_one_image():
    assert liveness("--help").stdout.startswith("usage: liveness NDATASET IMAGE -")
