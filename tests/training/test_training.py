import re
import shutil

import numpy as np
import pytest
from helpers import DRAWN, liveness, refusal, score
from PIL import Image

from fplive.files.places import PACKAGE
from fplive.liveness.scorers import svm
from fplive.liveness.scorers.svm import Scaling, principal_axes
from fplive.liveness.store import Store
from fplive.training.folds import make_folds
from fplive.training.recipe import Recipe


def test_the_same_data_and_seed_give_the_same_bytes(tmp_path, small_set, small_models):
    run = liveness("train", small_set, *DRAWN, "--jobs", 1, cwd=tmp_path, fresh=True)
    name = "dataset-1.fplive"
    assert (tmp_path / "my-models" / name).read_bytes() == (small_models / name).read_bytes()
    assert (
        run.stdout.splitlines()[-1].strip() == "liveness 1 list.txt scores.txt --models my-models"
    )
    assert "these get no score: live" in run.stdout
    assert "optimistic" not in run.stdout


def test_a_bundle_is_replaced_only_with_force(tmp_path, small_test_set, models):
    shutil.copy(models / "dataset-1.fplive", tmp_path / "mine.fplive")
    arguments = (
        "train",
        small_test_set,
        "--dataset",
        1,
        "--models",
        tmp_path,
        "--descriptor",
        "lbp",
        "--whole-frame",
    )
    assert "mine.fplive already exists; add --force" in refusal(*arguments)
    liveness(*arguments, "--force")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.fplive"]
    assert "recipe: lbp --whole-frame" in liveness("--models", tmp_path, "models").stdout


def test_training_never_writes_into_the_package(test_set):
    assert "installed package" in refusal(
        "train", test_set, "--dataset", 7, "--models", PACKAGE / "models"
    )


def test_bad_images_are_named_and_names_without_groups_are_flagged(
    tmp_path, small_test_set, small_live
):
    for source, target in (("Live", "ALIVE"), ("Fake", "spoof")):
        (tmp_path / "data" / target).mkdir(parents=True)
        for index, path in enumerate(sorted((small_test_set / source).iterdir())):
            shutil.copy(path, tmp_path / "data" / target / f"scan{index}.png")
    (tmp_path / "data" / "ALIVE" / "broken.png").write_text("no image")
    Image.open(small_live).save(tmp_path / "data" / "ALIVE" / "again.bmp")
    run = liveness("train", "data", "--dataset", 4, cwd=tmp_path)
    assert "ALIVE/broken.png is left out: unreadable image" in run.stderr
    assert "ALIVE/again.bmp = ALIVE/scan0.png" in run.stderr
    assert "this error estimate is optimistic" in run.stdout
    assert Store.open(tmp_path / "my-models").find(4).card.live_images == 9


@pytest.mark.parametrize("fakes", [0, 4])
def test_too_few_of_a_class_is_an_error(tmp_path, test_set, fakes):
    shutil.copytree(test_set, tmp_path / "data")
    for path in sorted((tmp_path / "data" / "Fake").iterdir())[fakes:]:
        path.unlink()
    assert f"but 8 live and {fakes} fake" in refusal("train", "data", "--dataset", 1, cwd=tmp_path)


def test_learnt_filters_travel_inside_the_bundle(tmp_path, small_test_set, small_live):
    learn = "filters", "learn", small_test_set, "banks", "--prints", "--window", 7, "--bits", 6
    liveness(*learn, cwd=tmp_path)
    assert "add --force" in refusal(*learn, cwd=tmp_path)
    bank = np.load(tmp_path / "banks" / "bsif_7x7_6bit.npy")
    assert bank.shape == (6, 7, 7)
    np.testing.assert_allclose(bank.sum(axis=(1, 2)), 0, atol=1e-4)
    arguments = "train", small_test_set, "--dataset", 1, "--filters", "banks", "--descriptor"
    assert "has neither bsif_5x5_12bit.npy" in refusal(*arguments, "bsif", cwd=tmp_path)
    liveness(*arguments, "bsif:window=7:bits=6", cwd=tmp_path)
    shutil.rmtree(tmp_path / "banks")
    assert float(score(tmp_path, [small_live], "--models", "my-models")[0]["margin"]) > 0


def test_a_target_moves_the_decision_point(tmp_path, small_set):
    run = liveness("train", small_set, "--dataset", 1, "--target-ferrlive", "30%", cwd=tmp_path)
    assert 20 <= float(re.search(r"Ferrlive +([\d.]+)", run.stdout)[1]) <= 40


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_hold_both_classes(seed):
    rng = np.random.default_rng(seed)
    live = np.arange(120) < 70
    groups = np.where(live, rng.integers(30, size=120), rng.integers(rng.integers(2, 9), size=120))
    folds = make_folds([f"g{group}" for group in groups], live, seed)
    assert folds.grouped
    for held in folds.held_out:
        assert set(live[held]) == {True, False}
        assert not set(groups[held]) & set(groups[~held])


@pytest.mark.parametrize("spec", ["lbp+lpq", "msbsif:bits=5:energy=90+lbp"])
def test_scaling_and_pca_fold_into_the_weights(spec):
    head, rng = Recipe.parse(spec).only_head(), np.random.default_rng(0)
    rows, probes = (
        rng.random((20, sum(block.length for block in head.blocks))),
        rng.random((5, sum(block.length for block in head.blocks))),
    )
    scaling = Scaling.fit(rows, head.blocks)
    assert scaling.apply(rows).var(axis=0).sum() == pytest.approx(1)
    weights = rng.normal(size=scaling.apply(rows).shape[1])
    raw, bias = scaling.fold_in(weights, 0.5)
    np.testing.assert_allclose(probes @ raw + bias, scaling.apply(probes) @ weights + 0.5)


@pytest.mark.parametrize("weight", [1, 25])
def test_a_weight_sets_a_joined_descriptors_share_of_the_variance(weight):
    recipe = Recipe.parse(f"lbp:weight={weight}+lpq")
    assert recipe.spec() == f"lbp:weight={weight}+lpq"
    head = recipe.only_head()
    rows = np.random.default_rng(0).random((20, sum(block.length for block in head.blocks)))
    variances = Scaling.fit(rows, head.blocks).apply(rows).var(axis=0)
    assert variances[:54].sum() == pytest.approx(weight / (weight + 100))


def test_pca_keeps_the_fewest_axes_that_hold_the_energy():
    rows = np.vstack([np.diag([3.0, 2, 1]), -np.diag([3.0, 2, 1])])  # variances as 9 : 4 : 1
    assert [principal_axes(rows, energy)[0].shape[1] for energy in (0.6, 0.9, 0.95)] == [1, 2, 3]
    assert principal_axes(rows, 0.9)[1] == pytest.approx(13 / 3)


def test_the_solver_for_large_sets_finds_the_same_boundary(monkeypatch):
    live = np.arange(300) < 100
    rows = np.random.default_rng(0).normal(live[:, None] - 0.5, 1, (300, 8)) / 3
    [(small, _)] = svm.fit_svms(rows, live, [1])
    monkeypatch.setattr(svm, "MOST_KERNEL_ROWS", 10)
    [(large, _)] = svm.fit_svms(rows, live, [1])
    np.testing.assert_allclose(large, small, atol=0.05)
