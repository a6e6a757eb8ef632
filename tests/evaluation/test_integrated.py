"""`evaluate` on the two newer LivDet forms."""

import doctest
import json
import shutil
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, liveness, refusal, rows_of, write_list
from scipy.io import savemat

from fplive import Detector, SetupError
from fplive.datasets.labelled import Dataset, Item, read_dataset
from fplive.evaluation import evaluation
from fplive.evaluation.embeddings import read_matrix
from fplive.evaluation.entries import Protocol, evaluate_entry
from fplive.evaluation.evaluation import evaluate
from fplive.evaluation.findings import full_verdict
from fplive.evaluation.pairs import Integrated, Pair, build_pairs
from fplive.evaluation.scored import Scored
from fplive.files.layouts import place
from fplive.files.lists import ImageList
from fplive.liveness.result import Result
from fplive.metrics.counts import Rate


def named(fingers, lives, fakes):
    items = [
        Item(name := f"{kind}/{finger}_{n}.png", name, kind == "Live", finger=str(finger))
        for kind, count in (("Live", lives), ("Fake", fakes))
        for finger in range(fingers)
        for n in range(count)
    ]
    return Dataset(Path("set"), items, [])


def test_a_small_set_gives_every_pair_once():
    rng = np.random.default_rng(0)
    for _ in range(20):
        items = [item for item in named(12, 4, 3).items if rng.random() < 0.5]
        lives, fakes = [i for i in items if i.live], [i for i in items if not i.live]
        attacks = [(a, b) for a, b in product(lives, fakes) if a.finger == b.finger]
        pairs = build_pairs(Dataset(Path(), [*items, Item("x", "x", True)], []))
        assert Counter(frozenset((p.template, p.probe)) for p in pairs) == Counter(
            map(frozenset, [*combinations(lives, 2), *attacks])
        )
        assert all(pair.template.live for pair in pairs)


def test_a_large_set_gives_a_seeded_sample():
    dataset = named(3000, 4, 2)  # 72 million impostor pairs
    pairs = build_pairs(dataset, most=100)
    assert Counter(pair.kind for pair in set(pairs)) == dict.fromkeys(
        ("genuine", "impostor", "attack"), 100
    )
    assert pairs == build_pairs(dataset, most=100) != build_pairs(dataset, seed=1, most=100)
    with pytest.raises(SetupError, match="gives no pairs"):
        build_pairs(Dataset(Path(), [Item("a", "a", True), Item("b", "b", True)], []))


def test_the_names_of_2023_give_their_finger():
    assert place(["11_0_19", "LIVE", "LEFT_INDEX (3).png"]).finger == "index_left"


def test_impostors_that_one_finger_explains_widen_the_interval():
    lives = named(20, 3, 0).items
    pairs = [Pair(a, b) for a, b in combinations(lives, 2) if a.finger != b.finger]
    lamb = [90 if pair.probe.finger == "19" else 10 for pair in pairs]  # never the template
    fmr = Integrated.of(pairs, lamb).figures["fmr"]
    assert (fmr.low, fmr.value) == (0, 10)
    assert fmr.high > 20


def test_a_print_that_is_used_again_is_no_new_evidence():
    attacks = [pair for pair in build_pairs(named(5, 10, 2)) if pair.kind == "attack"]
    iapmr = Integrated.of(attacks, [0] * 100).figures["iapmr"]
    ferrfake = Scored.of((pair.probe, Result(0)) for pair in attacks).estimates()["ferrfake"]
    for figure in (iapmr, ferrfake):
        assert (figure.counts_text(), figure.high) == ("0 of 100", Rate(0, 10).bounds()[1])


@pytest.fixture
def protocol(tmp_path):
    dataset = named(10, 2, 1)
    pairs = build_pairs(dataset)
    templates = write_list(tmp_path / "t.txt", [pair.template.name for pair in pairs])
    probes = write_list(tmp_path / "p.txt", [pair.probe.name for pair in pairs])
    return Protocol.of(dataset, ImageList(probes), ImageList(templates))


def test_an_entrys_integrated_figures(tmp_path, protocol):
    scores = {
        "genuine": iter([-1000, 49, *[50] * 8]),
        "impostor": iter([-1000, *[99] * 9, *[0] * 170]),
        "attack": iter([*[70] * 5, *[20] * 15]),
    }
    ims = write_list(tmp_path / "ims.txt", [next(scores[pair.kind]) for pair in protocol.pairs])
    degrees = write_list(tmp_path / "l.txt", [90 if probe.live else 5 for probe in protocol.probes])
    found = evaluate_entry(protocol, "set", degrees, ims, None, 0)
    counts = {key: figure.counts_text() for key, figure in found.integrated.figures.items()}
    assert counts == {
        "fnmr": "2 of 10",
        "fmr": "9 of 180",
        "iapmr": "5 of 20",
        "iapmr/unstated": "5 of 20",
        "worst_iapar": "5 of 20",
        "riapar": "5 of 20, 2 of 10",
        "accuracy": "194 of 210",
        "strict_accuracy": "193 of 210",
        "frej": "2 of 210",
    }
    assert all(low < value < high for value, low, high in found.integrated.figures.values())
    assert "accepts 9 of 180 impostors (FMR 5.00%)" in full_verdict(found)[-2]
    assert full_verdict(found)[-1].endswith("plus FNMR, is 45.00%.")


@pytest.mark.parametrize(
    ("templates", "cause"),
    [
        (["Live/0_0.png"] * 2, "2 templates for 1 probe;"),
        (["Fake/0_0.png"], "swapped"),
        (["x.png"], "may or may not"),
    ],
)
def test_pairs_that_cannot_be_told_are_refused(tmp_path, templates, cause):
    dataset = named(1, 2, 1)
    dataset.items.append(Item("x.png", "x.png", True))
    lists = (
        write_list(tmp_path / "p.txt", ["Live/0_1.png"]),
        write_list(tmp_path / "t.txt", templates),
    )
    with pytest.raises(SetupError, match=cause):
        Protocol.of(dataset, *map(ImageList, lists))


ROWS = np.array([[0.5, -1.25], [2, 3], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("name", "write", "size"),
    [
        ("e.npy", lambda path: np.save(path, ROWS.astype(np.float16)), 4),
        ("e.MAT", lambda path: savemat(path, {"e": ROWS.T, "by": "us", "n": 3}), 16),
        ("e.txt", lambda path: np.savetxt(path, ROWS), 8),
        ("e.csv", lambda path: path.write_text("0.5, -1.25\n2,3\n\nNaN,NaN\n", "utf-8-sig"), 8),
        ("e.csv", lambda path: path.write_text("0,5;-1,25\r\n2;3\r\nnan;nan", "utf-16"), 8),
        ("e", lambda path: path.write_text("0,5\t-1,25\n[2 3]\nnan nan"), 8),
    ],
)
def test_embeddings_are_read_as_entries_write_them(tmp_path, name, write, size):
    write(tmp_path / name)
    matrix = read_matrix(tmp_path / name, 3)
    np.testing.assert_array_equal(matrix.rows, ROWS)
    assert matrix.row_bytes == size
    with pytest.raises(SetupError, match="the list has 4 images"):
        read_matrix(tmp_path / name, 4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("e.txt", "1 2\n3\n", "line 2 .* has 1 number,"),
        ("e.txt", "a.png 2\n", "line 1 .* only numbers"),
        ("e.txt", "", "holds no numbers"),
        ("e.npy", "1 2\n", "not a complete .npy"),
        ("e.mat", "1 2\n", "not a complete MATLAB"),
    ],
)
def test_malformed_embeddings_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_matrix(tmp_path / name, 2)


def test_embeddings_that_only_know_the_finger_earn_nothing(tmp_path):
    dataset, rng = named(40, 4, 4), np.random.default_rng(0)
    items = [item for item in dataset.items if item.live == (int(item.finger) < 20)]
    protocol = Protocol.of(
        dataset, ImageList(write_list(tmp_path / "p.txt", [i.name for i in items])), None
    )
    degrees = write_list(tmp_path / "l.txt", [-1000] + [50] * 159)

    def measured(rows):
        np.savetxt(tmp_path / "e.txt", rows)
        return evaluate_entry(protocol, "", degrees, None, tmp_path / "e.txt", 0).representation

    leaky = measured(rng.normal(size=(40, 200))[[int(item.finger) for item in items]])
    assert (leaky.size, leaky.within_limit) == (800, False)
    assert leaky.figures["strict_ace"].value > 30
    sound = measured([[200 * item.live] * 512 for item in items])
    assert (sound.size, sound.within_limit) == (512, True)
    assert sound.figures["strict_ace"].counts_text() == "1 of 80, 0 of 80"


def test_a_bundle_and_its_files_give_the_same_figures(tmp_path, models, test_set):
    options = "--integrated", "--representation", "--write-pairs", "pairs", "--json", "ours.json"
    liveness("evaluate", 1, test_set, "--models", models, *options, "--tables", ".", cwd=tmp_path)
    ours = json.loads((tmp_path / "ours.json").read_text())
    totals = [ours["integrated"]["counts"][key][0][1] for key in ("fnmr", "fmr", "iapmr")]
    assert (totals, ours["embeddings"]["bytes"]) == ([4, 24, 16], 64)
    assert ours["integrated"]["fnmr"] < 100
    assert "IAPAR (IAPMR, attacks accepted)" in [
        row["figure"] for row in rows_of(tmp_path / "figures.csv")
    ]

    lists = [
        (tmp_path / "pairs" / f"{n}.txt").read_text().splitlines() for n in ("templates", "probes")
    ]
    results = list(Detector(1, models).verify_many(*lists))
    write_list(tmp_path / "l.txt", [result.liveness.degree for result in results])
    write_list(tmp_path / "ims.txt", [result.degree for result in results])
    np.save(tmp_path / "e.npy", np.float32([result.liveness.embedding for result in results]))
    files = "--list", "pairs/probes.txt", "--templates", "pairs/templates.txt", "--scores", "l.txt"
    more = "--ims", "ims.txt", "--embeddings", "e.npy", "--json", "e.json", "--report", "e.html"
    plots = "--plots", "plots", "--plot-format", "SVG", "--write-pairs", "pairs"
    liveness("evaluate", test_set, *files, *more, *plots, cwd=tmp_path)
    theirs = json.loads((tmp_path / "e.json").read_text())
    assert (theirs["integrated"], theirs["embeddings"]["bytes"]) == (ours["integrated"], 64)
    assert "Histograms of the integrated score" in (tmp_path / "e.html").read_text("utf-8")
    drawn = (tmp_path / "plots" / "integrated.svg").read_text("utf-8")
    assert all(
        text in drawn for text in (test_set.name, "genuine: 4", "impostor: 24", "attack: 16")
    )

    assert "both --templates FILE and --ims" in refusal("evaluate", test_set, *files, cwd=tmp_path)
    write_list(tmp_path / "pairs" / "probes.txt", ["mine.png"])
    assert "would be lost" in refusal("evaluate", test_set, "--write-pairs", "pairs", cwd=tmp_path)


def test_evaluating_is_one_call(models, training_set, test_set):
    detector = Detector(1, models)
    found = evaluate(detector, str(test_set), fit_on=read_dataset(training_set))
    assert found.figures["strict_ace"].counts_text() == "0 of 8, 0 of 8"
    assert found.representation.fitted == "fitted to 60 other images"
    assert found.representation.figures["strict_ace"].value == 0
    old = Detector(min((ROOT / "tests" / "stored" / "format-1" / "families").rglob("*.fplive")))
    with pytest.raises(SetupError, match="train it again"):
        evaluate(old, test_set, representation=True)


def test_the_docstrings_example(tmp_path, monkeypatch, models, test_set):
    shutil.copytree(models, tmp_path / "my-models")
    shutil.copytree(test_set, tmp_path / "test")
    monkeypatch.chdir(tmp_path)
    assert tuple(doctest.testmod(evaluation)) == (0, 5)
