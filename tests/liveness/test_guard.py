import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import BIOMETRIKA, COMMAND, SHARED, needs_shared
from skimage import data

from fplive import Detector
from fplive.evaluation.changes import DAMAGING, HARMLESS, non_fingerprints
from fplive.images.loading import load_grey
from fplive.liveness.features import WHITE
from fplive.liveness.scorers.examples import UnitPrints
from fplive.liveness.scorers.guard import SensorCheck
from fplive.training.synthetic import synthetic_print

FRAME = (372, 312)


def test_the_shipped_model_refuses_what_is_no_fingerprint():
    images = non_fingerprints([synthetic_print(finger, 1, True, FRAME) for finger in range(20)])
    for name in ("brick", "grass", "gravel", "camera", "astronaut", "coffee", "text", "page"):
        images[name] = getattr(data, name)()
    results = dict(zip(images, Detector(1).score_many(images.values()), strict=True))
    assert {name for name, result in results.items() if result.degree != -1000} == set()


@pytest.mark.parametrize("change", ["inverted", "blurred", "compressed", "scaled down"])
def test_a_trained_guard_refuses_damaged_prints(models, live, fake, change):
    damaged = [DAMAGING[change](load_grey(path)) for path in (live, fake)]
    of_live, of_fake = Detector(1, models).score_many(damaged)
    assert of_live.degree == -1000
    assert of_live.margin is not None
    assert not of_fake.accepted


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_keep_the_decision(models, live, fake, change):
    images = [HARMLESS[change](load_grey(path)) for path in (live, fake)]
    assert [result.degree // 50 for result in Detector(1, models).score_many(images)] == [1, 0]


@pytest.mark.parametrize(
    ("white", "beyond_closer_limit", "refused"),
    [(0.99, 0.01, False), (0.4, 0.01, False), (1.01, -0.01, False), (1.01, 0.01, True)],
)
def test_a_far_brighter_white_refuses_only_an_unusual_texture(
    models, live, white, beyond_closer_limit, refused
):
    model = Detector(1, models).model
    check = model.scorer(SensorCheck)
    assert check.usual < check.high_if_brighter < check.high
    features = model.pipeline.features(load_grey(live))
    check = replace(check, high_if_brighter=check.measure(features)[0] - beyond_closer_limit)
    assert features[WHITE] < check.brightest
    features[WHITE] = white * check.brightest
    assert bool(check.judge(features).cause) == refused
    assert not check.adapted(UnitPrints([features], np.zeros(1))).judge(features).cause


@needs_shared
@pytest.mark.parametrize("scanner", ["fvc2000-db1", "fvc2002-db3", "fvc2004-db1", "uareu-4000"])
def test_other_scanners_prints_are_refused_and_hardly_ever_accepted(scanner):
    prints = sorted((SHARED / "data" / "live-sets" / scanner).rglob("*.png"))
    degrees = np.array(
        [each.degree for each in Detector(1).score_many(prints[:: len(prints) // 40])]
    )
    assert np.mean(degrees >= 50) <= 0.1
    assert np.mean(degrees == -1000) >= 1 / 3  # the rest are called fake


@pytest.mark.parametrize("value", [0, 255])
def test_a_stuck_pixel_takes_its_neighbours_grey_and_a_pore_keeps_its_own(models, live, value):
    image = load_grey(live).clip(60, 190)
    image[40:42, 40:42] = value  # too wide for a stuck pixel
    stuck = image.copy()
    stuck[70, 60] = value
    [mended] = Detector(1, models).model.pipeline.run(stuck)
    image[70, 60] = np.median(stuck[69:72, 59:62])
    np.testing.assert_array_equal(mended.image, image)


@needs_shared
def test_no_stuck_pixel_moves_a_real_prints_degree_by_more_than_1():
    rng, detector = np.random.default_rng(0), Detector(1)
    for path in sorted((BIOMETRIKA / "validation" / "Live").iterdir()):
        images = np.array([load_grey(path)] * 3)
        images[[1, 2], rng.integers(FRAME[0]), rng.integers(FRAME[1])] = 0, 255
        degrees = [detector.score(image).degree for image in images]
        assert degrees == pytest.approx([degrees[0]] * 3, abs=1), path.name


@needs_shared
def test_damage_does_not_turn_real_fakes_into_live():
    fakes = [load_grey(path) for path in sorted((BIOMETRIKA / "validation" / "Fake").iterdir())]
    for name, change in DAMAGING.items():
        accepted = sum(result.accepted for result in Detector(1).score_many(map(change, fakes)))
        assert accepted <= 0.03 * len(fakes), name


@needs_shared
def test_the_shipped_model_meets_its_targets(tmp_path):
    gauge = [sys.executable, SHARED / "tools" / "gauge.py", "--json", tmp_path / "gauge.json"]
    subprocess.run([*gauge, "--", *COMMAND], check=True, capture_output=True)
    figures = json.loads((tmp_path / "gauge.json").read_text())
    targets = {
        "non-fingerprints accepted": 0,
        "ACE": 2,
        "unseen material not called fake": 20,
        "unseen material accepted": 10,
        "gamma 0.5: fakes accepted": 4,
        "small contact: fakes accepted": 4,
        "JPEG 90: live not accepted": 6,
        "small contact: live not accepted": 10,
        "failed to enrol": 0.5,
        "clean glass: decisions changed": 2,
        "half turn: decisions changed": 2,
        "dimmer by 20%: decisions changed": 2,
        "quarter turn: decisions changed": 5,
        "30 degree turn: fakes accepted": 8,
        "other sensors' fakes accepted": 5,
        "other sensors' fakes in our greys accepted": 15,
    }
    assert {name: figures[name] for name, most in targets.items() if figures[name] > most} == {}
