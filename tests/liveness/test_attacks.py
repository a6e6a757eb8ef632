"""Fakes that the SVM alone would miss, and sensors of another resolution."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import BIOMETRIKA, liveness, needs_shared, score, write_list
from PIL import Image

from fplive import Cause, Detector
from fplive.datasets.labelled import labelled_items, read_dataset
from fplive.evaluation.explanation import explain_print
from fplive.images.loading import load_grey
from fplive.liveness.scorers.classifier import PartialSpoofScorer
from fplive.liveness.scorers.thresholds import Target
from fplive.liveness.store import Store
from fplive.ridges.scales import scale_for, sensor_period
from fplive.training.job import Job
from fplive.training.recipe import Recipe
from fplive.training.synthetic import synthetic_print


def doubled(image):
    return cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def test_a_fake_on_a_third_of_a_finger_counts(models):
    image = synthetic_print(21, 1, True)
    image[:, :76] = synthetic_print(21, 1, False)[:, :76]
    model = Store.open(models).find(1).model
    part = model.scorer(PartialSpoofScorer)
    features = model.pipeline.features(image)
    assert model.classifier.judge(features).score >= 50
    assert part.judge(features).score < 50
    assert model.decide(features).objector == "fake-part"
    assert 0 <= model.score(image).degree < 50


def test_many_foreign_prints_raise_a_question(tmp_path, models, live):
    Image.fromarray(255 - load_grey(live)).save(tmp_path / "foreign.png")
    for foreign, asked in ((3, True), (1, False)):
        write_list(tmp_path / "list.txt", [live] * 5 + ["foreign.png"] * foreign)
        said = liveness(1, "list.txt", "out.txt", "--models", models, cwd=tmp_path).stderr
        assert ("is 1 the right dataset number?" in said) == asked


@pytest.mark.parametrize("zoom", [0.6, 1, 1.5, 2, 3])
def test_the_ridge_period_follows_the_resolution(zoom):
    images = [synthetic_print(finger, 1, True) for finger in range(4)]
    period = sensor_period(cv2.resize(each, None, fx=zoom, fy=zoom) for each in images)
    assert period == pytest.approx(zoom * sensor_period(images), rel=0.08)
    assert scale_for(period) == pytest.approx(zoom, rel=0.2)


def test_a_1000_dpi_sensor_gets_its_own_scale_and_refuses_500_dpi():
    cases = [(finger, live) for finger in range(10) for live in (True, False)]
    images = [doubled(synthetic_print(finger, 1, live, (160, 144))) for finger, live in cases]
    items = labelled_items(images, [live for _, live in cases], [finger for finger, _ in cases])
    model = Job(replace(Recipe.parse("steered"), target=Target(ferrlive=0))).run(items).model
    assert model.pipeline.finding.scale == pytest.approx(2, abs=0.25)
    assert model.pipeline.head_stages[0].channel.descriptors[0].scales == 3
    live, fake = (synthetic_print(30, 1, kind, (160, 144)) for kind in (True, False))
    assert [model.score(doubled(each)).degree // 50 for each in (live, fake)] == [1, 0]
    assert model.score(synthetic_print(30, 1, True)).degree == -1000


@needs_shared
def test_wood_glue_is_called_fake_with_its_reason_and_its_map(tmp_path):
    paths = [item.path for item in read_dataset(BIOMETRIKA / "unseen-material").items]
    rows = score(tmp_path, paths)
    assert sum(0 <= int(row["degree"]) < 50 for row in rows) >= 8
    doubted = [row["path"] for row in rows if row["reason"] == "its texture is unlike live skin"]
    explanation = explain_print(Store.open().find(1).model, load_grey(doubted[0]))
    assert "live skin" in explanation.title
    assert np.nanmedian(explanation.local_scores) < 50


@needs_shared
@pytest.mark.parametrize(("change", "reason"), [(np.invert, "inverted"), (doubled, "far apart")])
def test_prints_that_are_plainly_foreign_get_no_degree(change, reason):
    paths = sorted((BIOMETRIKA / "validation" / "Live").iterdir())[::4]
    results = list(Detector(1).score_many(change(load_grey(path)) for path in paths))
    assert not any(results)
    named = [each.cause is Cause.UNFAMILIAR and reason in each.reason for each in results]
    assert np.mean(named) >= 0.9
