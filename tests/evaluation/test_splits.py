"""`compare --splits`."""

import json
import shutil
import statistics

import numpy as np
import pytest
from helpers import liveness, refusal, rows_of, write_list

from fplive.datasets.labelled import Item
from fplive.evaluation.splits import PARTS, Splits
from fplive.metrics.paired import resampled_p_values


def people(count, with_fakes, fingers=1):
    return [
        Item(f"{live}/{subject}_{finger}", "", live, None, str(subject), f"{subject} {finger}")
        for live, subjects in ((True, count), (False, with_fakes))
        for subject in range(subjects)
        for finger in range(fingers)
    ]


def test_no_subject_is_on_both_sides_and_few_fingers_keep_the_test_side():
    items = people(20, 6, fingers=3)
    whole, few = Splits.draw(items, 8, seed=0), Splits.draw(items, 8, seed=0, fingers=4)
    for split, limited in zip(whole.each, few.each, strict=True):
        assert split.training | split.test == set(items)
        assert not {i.subject for i in split.training} & {i.subject for i in split.test}
        assert len({item.subject for item in split.test if not item.live}) == 2
        assert limited.test == split.test
        assert limited.training < split.training
        assert sorted(item.live for item in limited.training) == [False] * 4 + [True] * 4
    assert sum(len(split.test) for split in whole.each[:PARTS]) == len(items)
    assert len({split.test for split in whole.each}) == 8
    assert whole == Splits.draw(items[::-1], 8, seed=0) != Splits.draw(items, 8, seed=1)


def share_called_different(subjects, count, recipes, handicap=0.0, runs=400):
    """Of simulated studies. Each recipe learns a threshold on a feature of its own.

    A subject's prints go together. The last recipe's classes are closer by `handicap`.
    """
    splits = Splits.draw(people(subjects, subjects), count, seed=0)
    sides = [{int(item.subject) for item in split.test} for split in splits.each]
    tested = np.array([[subject in side for subject in range(subjects)] for side in sides])
    rng, called = np.random.default_rng(0), 0
    for _ in range(runs):
        shape = recipes, subjects, 2  # the classes come last, then the captures
        features = 0.7 * (rng.normal(size=(*shape, 1)) + rng.normal(size=(*shape, 5)))
        features[:, :, 1] += 2.5
        features[-1, :, 1] -= handicap
        thresholds = features.mean(axis=(2, 3)) @ ~tested.T / (~tested).sum(axis=1)
        wrong = (features[:, None] > thresholds[..., None, None, None]) != [[False], [True]]
        errors = (wrong.mean(axis=(3, 4)) * tested).sum(axis=2) / tested.sum(axis=1)
        chances = resampled_p_values(100 * errors, 1 / PARTS, splits.groups)
        called += (chances[errors.mean(axis=1).argmin()] < 0.05).any()
    return called / runs


@pytest.mark.parametrize("study", [(6, 6, 2), (6, 50, 2), (20, 15, 2), (20, 15, 6), (40, 30, 3)])
def test_equal_recipes_are_seldom_called_different(study):
    assert share_called_different(*study) <= 0.07  # 5%, and twice the simulation's own error


def test_a_worse_recipe_is_found_and_a_twin_is_not():
    assert share_called_different(40, 15, 2, handicap=1.2, runs=100) > 0.8
    assert resampled_p_values(np.array([[1.0, 2, 0, 0, 4]] * 2), 1 / 3, 10)[0, 1] == 1


def test_the_splits_rank_the_recipes_in_every_output(tmp_path, small_set, small_test_set):
    rows = [f"{path},fake,skin" for path in sorted((small_test_set / "Live").iterdir())]
    write_list(tmp_path / "test.csv", ["path,label,material", *rows])
    options = "--descriptor", "hig-blocks:bins=2", "lbp", "--splits", 6, "--test", "test.csv"
    outputs = "--json", "out.json", "--tables", "."
    run = liveness("compare", small_set, *options, *outputs, cwd=tmp_path)

    records = json.loads((tmp_path / "out.json").read_text())
    best, other = table = rows_of(tmp_path / "splits.csv")
    for row, record in zip(table, records, strict=True):
        errors = record["splits"]["strict_ace"]
        figures = statistics.mean(errors), statistics.stdev(errors), max(errors)
        assert len(errors) == 6
        assert [float(row[k]) for k in ("mean", "SD", "worst")] == pytest.approx(figures, abs=1e-3)
        assert [record["over_splits"][k] for k in ("mean", "sd", "worst")] == pytest.approx(figures)
    assert (best["recipe"], best["verdict"]) == ("lbp", "the best")
    assert float(other["behind"]) > 0
    real = float(other["p (%)"]) < 5
    assert records[1]["over_splits"]["really_worse"] == real == (other["verdict"] == "really worse")
    sentence = "lbp, is really better than" if real else "cannot tell lbp apart from"
    assert f"{sentence} hig-blocks:bins=2." in run.stdout
    assert other["verdict"] in (tmp_path / "splits.tex").read_text()
    skin = rows_of(tmp_path / "splits-unseen.csv")[0]
    assert (skin["material"], skin["splits"]) == ("skin", "6")
    assert float(skin["mean"]) >= 75  # it is live skin, labelled as a fake


def test_splits_refuse_what_cannot_be_split(tmp_path, small_set, small_test_set):
    def refused(data, *options):
        return refusal("compare", data, *options, "--tables", "tables", cwd=tmp_path)

    assert "needs 6 fingers in each class, but 4 gave" in refused(small_test_set, "--splits", 6)
    assert "add --splits" in refused(small_set, "--split-fingers", 3)
    for label in ("Live", "Fake"):
        (tmp_path / "unnamed" / label).mkdir(parents=True)
        for name, path in zip("abcdefgh", (small_test_set / label).iterdir(), strict=True):
            (tmp_path / "unnamed" / label / f"{name}.png").write_bytes(path.read_bytes())
    assert "name them in a CSV manifest" in refused("unnamed", "--splits", 6)
    assert not (tmp_path / "tables").exists()


def test_sensors_are_split_apart_and_materials_are_left_out(tmp_path, small_set, small_test_set):
    shutil.copytree(small_test_set, tmp_path / "root" / "Small")
    acme = tmp_path / "root" / "Acme"
    shutil.copytree(small_set / "Live", acme / "Live")
    shutil.copytree(small_set / "Fake", acme / "Fake" / "latex")
    (acme / "Fake" / "skin").mkdir()
    for path in (small_test_set / "Live").glob("21_*"):  # one finger, too little to train on alone
        shutil.copy(path, acme / "Fake" / "skin")
    options = "--descriptor", "lbp", "--splits", 6, "--split-fingers", 4, "--leave-material-out"
    sensors = "--map", "Acme=1", "--map", "Small=2"
    run = liveness("compare", "root", *sensors, *options, "--tables", ".", cwd=tmp_path)
    assert "2 Small is left out: --splits needs 6 fingers" in run.stdout
    [row] = rows_of(tmp_path / "splits.csv")
    assert row["mean"] == row["1 Acme"]
    [skin] = rows_of(tmp_path / "splits-unseen.csv")
    assert (skin["material"], skin["splits"]) == ("1 Acme skin", "2")  # once in each round
    assert float(skin["mean"]) >= 50
