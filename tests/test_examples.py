"""Every public name has an example, and it runs. So do those of the README and the task pages."""

import doctest
import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest
import sklearn
from helpers import ROOT, liveness, write_list

import fplive
from fplive.training.synthetic import write_dataset

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FORMAT_2 = ROOT / "tests" / "stored" / "format-2"


@pytest.fixture
def folder(tmp_path, monkeypatch, small_set, test_set, models, live, fake):
    for name, source in (("train", small_set), ("test", test_set), ("my-models", models)):
        shutil.copytree(source, tmp_path / name)
    shutil.copy(FORMAT_2 / "dataset-1-user-specific.fplive", tmp_path / "my-models")
    shutil.copy(live, tmp_path / "live.png")
    shutil.copy(fake, tmp_path / "fake.png")
    shutil.copytree(test_set, sensor := tmp_path / "datasets" / "Drawn")
    paths = [path.relative_to(sensor) for path in sorted(sensor.rglob("*.png"))]
    write_list(sensor / "list.txt", paths)
    for entry, called_live in (("Right", "Live"), ("Wrong", "Fake")):
        (tmp_path / "entries" / entry).mkdir(parents=True)
        degrees = [90 if called_live in path.parts else 10 for path in paths]
        write_list(tmp_path / "entries" / entry / "Drawn.txt", degrees)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", fplive.__all__)
def test_a_public_name_has_an_example_that_runs(folder, name):
    names = {each: getattr(fplive, each) for each in fplive.__all__} | {"Path": Path}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, attempted > 0) == (0, True)


def run_page(name):
    """Its Python, and its `sh` blocks' calls. A `console` block needs other programs."""
    [page] = (each for each in PAGES if each.stem == name)
    module = sys.modules["page"] = ModuleType("page")  # where pickle finds its classes
    names, ran = vars(module), 0
    for kind, block in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if kind == "python":
            with sklearn.config_context():
                exec(block, names)
        calls = re.findall(r"(?m)^liveness (.*)", block)
        for call in calls:
            liveness(*shlex.split(call, comments=True), cwd=Path.cwd())
        ran += len(calls) + (kind == "python")
    assert ran
    return names


@pytest.fixture
def inputs(folder):
    """The files that the pages name."""
    for name, stem in (("print", "21_1"), ("a", "21_1"), ("b", "21_2")):
        shutil.copy(folder / "test" / "Live" / f"{stem}.png", folder / f"{name}.png")
    prints = [path.relative_to(folder) for path in sorted(folder.glob("test/*/*.png"))]
    for name in ("list", "probes", "templates"):
        write_list(folder / f"{name}.txt", prints)
    write_list(folder / "scores.txt", [90 if "Live" in path.parts else 10 for path in prints])
    return folder


@pytest.mark.parametrize("name", ["README", "scoring", "evaluation", "ranking", "own-descriptor"])
def test_a_page_runs(inputs, name):
    run_page(name)


@pytest.mark.parametrize("name", ["training", "submission"])
def test_a_page_on_editions_runs(inputs, small_test_set, name):
    shutil.copytree(small_test_set, inputs / "Training" / "GreenBit")
    run_page(name)
    assert fplive.Detector(1, "edition-models").card.sensor == "GreenBit"


def test_the_page_on_a_new_scanner_runs(inputs, twenty_fingers):
    shutil.copytree(twenty_fingers / "Live", inputs / "volunteers" / "Live")
    write_dataset(inputs / "unit", range(41, 46))
    run_page("new-scanner")
    assert fplive.Detector(1, "adapted").card.parent


def test_the_user_specific_page_runs(inputs):
    shutil.rmtree(inputs / "train")
    shutil.copytree(inputs / "test", inputs / "train")
    rows = [f"{path},{path.stem[:2]}" for path in sorted(inputs.glob("test/Live/*.png"))]
    write_list(inputs / "live.csv", ["path,finger", *rows])
    run_page("user-specific")
    assert max(map(int, Path("scores.txt").read_text().split())) >= 50


def test_the_kiosk_runs(inputs, training_set, capsys):
    shutil.copytree(training_set, inputs / "volunteers")
    (inputs / "anna").mkdir()
    for number, stem in ((1, "21_1"), (2, "21_2"), (4, "22_1")):
        shutil.copy(inputs / "test" / "Live" / f"{stem}.png", inputs / "anna" / f"{number}.png")
    page = (ROOT / "docs" / "kiosk.md").read_text("utf-8")
    (inputs / "prints.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    run_page("kiosk")
    assert "Welcome, anna" in capsys.readouterr().out
    assert fplive.Gallery("staff-backup.gallery", create=False).people() == {}


def test_the_page_on_python_runs(folder):
    for path in folder.glob("train/*/*_2.png"):
        path.unlink()
    names = run_page("python")
    assert fplive.Detector("scanner.fplive").card.sensor == "My scanner"
    assert names["search"].best_score_ > 0.7


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path
