"""Every public name has an example, and it runs. So does the code in docs/python.md."""

import doctest
import re
import shutil
from pathlib import Path

import pytest
import sklearn
from helpers import ROOT, write_list

import fplive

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


def test_the_page_on_python_runs(folder):
    for path in folder.glob("train/*/*_2.png"):
        path.unlink()
    page, names = (ROOT / "docs" / "python.md").read_text("utf-8"), {}
    with sklearn.config_context():
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert fplive.Detector("scanner.fplive").card.sensor == "My scanner"
    assert names["search"].best_score_ > 0.7
