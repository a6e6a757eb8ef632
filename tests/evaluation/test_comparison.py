import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import liveness, refusal, write_list
from PIL import Image

import fplive
from fplive.cli import compare
from fplive.cli.options import Parser
from fplive.datasets.labelled import Item, read_dataset
from fplive.evaluation import comparison
from fplive.evaluation.comparison import run_trial
from fplive.evaluation.scored import Scored
from fplive.files.output_types import PLOT
from fplive.liveness.result import Result
from fplive.training import samples
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler
from fplive.training.synthetic import synthetic_print


def test_the_ranking_the_cache_and_the_closing_command(tmp_path, small_set, small_test_set):
    options = (
        "--test",
        small_test_set,
        "--descriptor",
        "hig-blocks:bins=2",
        "lbp",
        "--json",
        "out.json",
    )
    first = liveness("compare", small_set, *options, "--plots", "plots", cwd=tmp_path)
    winner, loser = json.loads((tmp_path / "out.json").read_text())
    assert winner["descriptor"] == "lbp"
    assert winner["cross_validated"]["strict_ace"] < loser["cross_validated"]["strict_ace"]
    assert winner["test"]["eer"] == winner["test"]["svm_eer"] == 0
    assert Image.open(tmp_path / "plots" / "comparison.png").width > 1000

    next((tmp_path / ".fplive-cache").glob("*/*")).write_text("damaged")
    moved = shutil.copytree(small_set, tmp_path / "moved here")
    second = liveness("compare", moved, *options, "--plots", "plots", cwd=tmp_path, fresh=True)
    assert "Added 1 file to the feature cache" in second.stderr
    assert "Added 1 file to the feature cache" not in first.stderr
    assert (
        json.loads((tmp_path / "out.json").read_text())[0]["cross_validated"]
        == winner["cross_validated"]
    )

    _, *command = shlex.split(second.stdout.splitlines()[-1])
    assert "The recipe is lbp," in liveness(*command, cwd=tmp_path).stdout


def test_a_recipe_gives_the_same_model_whatever_was_tried_before_it(small_set, monkeypatch):
    # As in a large set, each augmentation is made of only some prints.
    monkeypatch.setattr(samples, "COUNTS", dict.fromkeys(samples.COUNTS, (8, 8)))
    [alone] = fplive.compare(small_set, "steered")
    trials = fplive.compare(small_set, ["lbp", "steered"])
    [second] = (trial for trial in trials if str(trial.recipe) == "steered")
    np.testing.assert_array_equal(second.held_out.scores, alone.held_out.scores)


def test_the_test_figures_are_those_of_train_and_evaluate(tmp_path, small_set, small_test_set):
    """Also where an image holds a live finger beside a narrower fake."""
    test = shutil.copytree(small_test_set, tmp_path / "test")
    wide, narrow = (
        synthetic_print(21, 1, True, (372, 380)),
        synthetic_print(21, 1, False, (372, 312)),
    )
    Image.fromarray(np.hstack([wide, narrow])).save(test / "Fake" / "30_1.png")
    options = small_set, "--descriptor", "lbp"
    run = liveness("compare", *options, "--test", test, "--json", "out.json", cwd=tmp_path)
    assert "The test figures are those that `train` and then `evaluate` give" in run.stdout
    liveness("train", *options, "--dataset", 1, cwd=tmp_path)
    figures = fplive.evaluate(fplive.Detector(1, tmp_path / "my-models"), test).figures
    [compared] = json.loads((tmp_path / "out.json").read_text())
    for name in ("strict_ace", "strict_ferrfake", "ace", "eer", "svm_eer"):
        assert compared["test"][name] == pytest.approx(figures[name].value, abs=0.01)


def test_a_material_that_looks_live_passes_once_it_is_left_out(tmp_path, small_set, small_test_set):
    rows = [f"{p},{p.parent.name},latex,s{p.stem.split('_')[0]}" for p in small_set.rglob("*.png")]
    rows += [f"{path},fake,skin,s{path.stem[:2]}" for path in (small_test_set / "Live").iterdir()]
    write_list(tmp_path / "set.csv", ["path,label,material,subject", *sorted(rows)])
    write_list(tmp_path / "test.csv", ["path,label,material,subject", *sorted(rows)[:3]])
    options = "--descriptor", "lbp", "--leave-material-out"
    run = liveness(
        "compare", "set.csv", *options, "--test", "test.csv", "--json", "out.json", cwd=tmp_path
    )
    assert json.loads((tmp_path / "out.json").read_text())[0]["unseen_materials"]["skin"] >= 75
    assert "2 test subjects are also in the training data" in run.stderr
    assert "In cross-validation, the worst material for lbp is skin: it fails" in run.stdout
    assert "When training leaves it out, the worst material for lbp is skin" in run.stdout
    assert "needs two materials" in refusal("compare", small_set, *options, cwd=tmp_path)


@pytest.mark.parametrize("edition", [False, True])
def test_the_sweep_covers_all_60_banks(tmp_path, small_test_set, monkeypatch, edition):
    """Only one is trained, since the others go the same way."""
    items = read_dataset(small_test_set).items
    trial = run_trial(
        Sampler(Recipe.parse("bsif:window=3:bits=5")), items, [], None, by_material=False
    )
    monkeypatch.setattr(
        comparison, "run_trial", lambda s, *_, **__: replace(trial, recipe=s.recipe)
    )
    monkeypatch.chdir(tmp_path)
    compare.configure(parser := Parser("compare", None))
    data = [str(small_test_set), *(["--map", f"{small_test_set}=3"] if edition else [])]
    compare.run(parser.parse_args([*data, "--sweep", "--plots", ".", "--json", "out.json"]))
    trials = json.loads((tmp_path / "out.json").read_text())
    assert len({each["descriptor"] for each in trials}) == 60
    plot = tmp_path / ("sweep-3.png" if edition else "sweep.png")
    assert Image.open(plot).width > 1000
    assert PLOT.recognises(plot)


def test_the_svms_eer_leaves_out_the_doubts_and_the_guard():
    results = [(True, 90, 1), (True, None, -2), (False, 10, 2), (False, 10, -1)]
    scored = Scored.of((Item("", "", live), Result(*result)) for live, *result in results)
    figures = scored.estimates(svm=True)
    assert (figures["eer"].value, figures["svm_eer"].counts_text()) == (0, "1 of 2, 1 of 2")


def test_extract_keeps_a_row_for_a_failed_image(tmp_path, live, fake):
    paths = [str(live), "gone.png", str(fake)]
    write_list(tmp_path / "list.txt", paths)
    run = liveness(
        "extract", "list.txt", "lbp.npz", "--descriptor", "lbp", "--whole-frame", cwd=tmp_path
    )
    assert "line 2: gone.png: missing file" in run.stderr
    with np.load(tmp_path / "lbp.npz") as saved:
        assert (saved["paths"].tolist(), saved["ok"].tolist()) == (paths, [True, False, True])
        assert np.isnan(saved["features"][1]).all()
        np.testing.assert_allclose(np.add.reduceat(saved["features"][0], [0, 10, 28]), 1)
        [rows] = fplive.extract([fake], "lbp", whole_frame=True)
        np.testing.assert_array_equal(saved["features"][2:], rows)
    liveness("extract", "list.txt", "hig.npz", "--descriptor", "hig-extended:count=3", cwd=tmp_path)
    with np.load(tmp_path / "hig.npz") as saved:
        assert saved["features"].shape == (7, 182)
        assert saved["image"].tolist() == [0, 0, 0, 1, 2, 2, 2]
        assert saved["ok"].tolist() == [index != 1 for index in saved["image"]]
    assert "fuses scores" in refusal(
        "extract", "list.txt", "x.npz", "--descriptor", "lbp++lpq", cwd=tmp_path
    )
