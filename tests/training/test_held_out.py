"""`train --calibrate-on`."""

import shutil

import numpy as np
import onnx
import pytest
from helpers import DRAWN, SMALL, liveness, refusal, write_list
from random_networks import own_network

from fplive import LivenessClassifier, SetupError
from fplive.datasets.labelled import read_dataset
from fplive.images.loading import load_grey, pixel_digest
from fplive.liveness.bundle import load_bundle
from fplive.liveness.parameters import CLASSIFIER_POINT
from fplive.training.synthetic import write_dataset


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    write_dataset(folder, range(31, 34), captures=2, frame=SMALL)
    return folder


def test_the_thresholds_and_the_errors_are_those_of_the_held_out_prints(
    tmp_path, small_test_set, apart
):
    onnx.save(own_network(), tmp_path / "mine.onnx")
    plain = ":turns=no:varied=no:casts=no"
    network = "--descriptor", f"steered{plain}+onnx{plain}", "--filters", tmp_path
    options = "--dataset", 1, "--calibrate-on", apart, "--models", tmp_path
    summary = liveness("train", small_test_set, *network, *options).stdout
    assert "on the held-out data in 3 folds" in summary
    assert "flatters" not in summary
    assert "held-out data: 6 live and 6 fake" in liveness("models", "--models", tmp_path).stdout

    bundle, items = load_bundle(next(tmp_path.glob("*.fplive"))), read_dataset(apart).items
    images, live = [load_grey(item.image) for item in items], np.array([i.live for i in items])
    assert set(map(pixel_digest, images)) < set(bundle.card.seen)
    features = list(map(bundle.model.pipeline.features, images))
    classifier, partial = (each for each in bundle.model.scorers if each.reads_heads)
    evidence = np.array([classifier.evidence_in(each) for each in features])
    low, high = evidence[~live].mean(), evidence[live].mean()
    placed = classifier.calibration
    assert placed.threshold == pytest.approx(low + CLASSIFIER_POINT * (high - low), abs=1e-5)
    whole = np.array([partial.measure(each)[1] for each in features])
    spans = partial.calibration.fake_span
    assert spans == pytest.approx(np.median(whole[live]) - np.median(whole[~live]), abs=1e-5)


def test_held_out_data_that_overlaps_or_is_too_little_is_refused(tmp_path, test_set, apart, live):
    def line(held_out, *options):
        models = "--models", tmp_path / "models"
        return refusal("train", test_set, *options, "--calibrate-on", held_out, *models)

    assert "the training data also holds 16 held-out images" in line(test_set, *DRAWN)
    copy = shutil.copytree(apart, tmp_path / "copy")
    shutil.copy(live, copy / "Live" / "31_3.png")
    assert "holds 1 held-out image, such as Live/31_3.png" in line(copy, *DRAWN)
    for path in copy.glob("Fake/*_2.png"):
        path.unlink()
    assert "3 fake are held out" in line(copy, *DRAWN)
    assert "for one sensor" in line(apart, "--edition", 2015)
    assert not list(tmp_path.rglob("*.fplive"))


def test_a_subject_on_both_sides_is_refused_before_any_image_is_read(tmp_path):
    def manifest(name, subjects):
        rows = [f"{name}{s}{k}.png,{k},{s}" for s in subjects for k in ("live", "fake")]
        for row in rows:
            (tmp_path / row.partition(",")[0]).touch()
        return write_list(tmp_path / f"{name}.csv", ["path,label,subject", *rows])

    own, others = manifest("own", "abcde"), manifest("others", "efghi")
    line = refusal("train", own, *DRAWN, "--calibrate-on", others, "--models", tmp_path)
    assert "the training data has the subject of 2 held-out images" in line


def test_python_takes_held_out_prints(small_test_set, apart):
    own, others = (
        ([item.path for item in items], [item.live for item in items])
        for items in (read_dataset(small_test_set).items, read_dataset(apart).items)
    )
    with pytest.raises(SetupError, match="the training data also holds"):
        LivenessClassifier("lbp").fit(*own, calibrate_on=own)
    names = [1, 2, 3, 4] * 4, [4, 5, 6] * 4
    classifier = LivenessClassifier("lbp").fit(*own, names[0], (*others, names[1]))
    card = classifier.bundle_.card
    assert any("shares the name of 1 finger with" in note for note in card.notes)
    assert any("held-out data: 6 live and 6 fake" in note for note in card.notes)
