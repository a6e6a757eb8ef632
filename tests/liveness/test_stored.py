"""Files that released versions wrote must keep giving their answers. Never regenerate them."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import ROOT

from fplive import Detector, Gallery
from fplive.descriptors import registry
from fplive.descriptors.steered import Steered
from fplive.images.loading import load_grey
from fplive.liveness.bundle import load_bundle, save_bundle
from fplive.liveness.scorers.guard import Check
from fplive.liveness.scorers.one_class import OneClassScorer

FORMAT_1 = ROOT / "tests" / "stored" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "families" / "expected.json").read_text())


def assert_answers(path, name):
    model = load_bundle(path).model
    for image, answer in EXPECTED[name].items():
        result = model.score(FORMAT_1 / image)
        assert result.margin == pytest.approx(answer["margin"], abs=1e-4)
        if answer["reason"].endswith("nor the fakes that the model knows"):
            assert 0 <= result.degree < 50
        else:
            assert (result.degree, result.reason) == (answer["degree"], answer["reason"])
        features = model.pipeline.features(load_grey(FORMAT_1 / image))
        named = {s.name: s.measure(features)[0] for s in model.scorers if isinstance(s, Check)}
        named["skin"] = model.scorer(OneClassScorer).measure(features)[0]
        assert named == pytest.approx(answer["measures"], abs=1e-4)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_bundle_gives_its_answers_also_once_saved_again(tmp_path, name):
    assert_answers(FORMAT_1 / "families" / name, name)
    save_bundle(load_bundle(FORMAT_1 / "families" / name), tmp_path / name)
    assert_answers(tmp_path / name, name)


def test_a_format_1_card_names_its_recipe():
    recipes = [load_bundle(FORMAT_1 / "families" / name).card.recipe for name in EXPECTED]
    assert {"bsif:window=7:bits=8 --whole-frame", "msbsif:energy=95:bits=6"} < set(recipes)
    assert {"lbp+lpq++hig-blocks", "steered"} < set(recipes)


def assert_enrolled_answers(folder, enrolment):
    detector = Detector(1, folder, enrolment)
    for name, answer in json.loads((folder / "expected.json").read_text()).items():
        result = detector.score(FORMAT_1 / name, finger="one")
        assert result.margin == pytest.approx(answer["margin"], abs=0.03)
        assert result.degree == pytest.approx(answer["degree"], abs=1)


@pytest.mark.parametrize("folder", sorted(FORMAT_1.parent.glob("format-*")), ids=lambda p: p.name)
def test_an_enrolment_of_every_released_format_gives_its_answers(folder):
    assert_enrolled_answers(folder, folder / "fingers.enrolment")


def test_a_new_parameter_changes_no_stored_file(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class Wider(Steered):
        unused: int = 7

    save_bundle(load_bundle(FORMAT_1 / "families" / "shipped.fplive"), tmp_path / "format-2")

    monkeypatch.setitem(registry.DESCRIPTORS, "steered", Wider)
    for path in (FORMAT_1 / "families" / "shipped.fplive", tmp_path / "format-2"):
        assert "unused=7" in repr(load_bundle(path).model.pipeline)
        assert_answers(path, "shipped.fplive")
    for folder in (FORMAT_1, FORMAT_1.with_name("format-2")):
        assert_enrolled_answers(folder, folder / "fingers.enrolment")


def test_an_adapted_live_only_bundle_of_format_2_gives_its_answers():
    folder = FORMAT_1.parent / "format-2" / "adapted"
    for name, answer in json.loads((folder / "expected.json").read_text()).items():
        result = Detector(1, folder).score(FORMAT_1 / name)
        assert result.margin == pytest.approx(answer["margin"], abs=0.01)
        assert result.degree == pytest.approx(answer["degree"], abs=1)
        assert result.embedding == pytest.approx(answer["embedding"], abs=0.02)


def troubled_prints():
    image = load_grey(FORMAT_1 / "live.png")
    stuck = image.copy()
    stuck[40:120:8, 40:120:8] = 255
    padded = np.pad(image[30:-30, 30:-30], 24, "edge")
    brightened = (image * 1.5).clip(0, 255).astype(np.uint8)
    return {"plain": image, "stuck": stuck, "padded": padded, "brightened": brightened}


def test_the_shipped_bundle_of_format_2_gives_its_answers():
    folder = FORMAT_1.parent / "format-2" / "shipped"
    answers = json.loads((folder / "expected.json").read_text())
    for name, image in troubled_prints().items():
        result = Detector(1, folder).score(image)
        assert result.margin == pytest.approx(answers[name]["margin"], abs=1e-3)
        assert result.reason == answers[name]["reason"]


def test_a_gallery_of_format_1_opens_whole(tmp_path):
    path = shutil.copy(FORMAT_1.with_name("gallery-1") / "fingers.gallery", tmp_path)
    with Gallery(path) as gallery:
        assert gallery.fingers() == {"Zoë": 1, "one": 2}
        found = gallery.search(FORMAT_1 / "live.png")
        assert [each.name for each in found if each.accepted] == ["one"]
    detector = Detector(1, FORMAT_1.with_name("format-2"), path)
    assert detector.score(FORMAT_1 / "fake.png", "one").margin == pytest.approx(-1.3077, abs=0.01)


def scorers_margins(model, image):
    """Every scorer's, so that the guard's refusal of a drawn print hides none."""
    features = model.pipeline.features(image)
    return {each.name: each.margin(each.measure(features)) for each in model.scorers}


@pytest.mark.parametrize("name", ["shipped", "fine-live-only"])
def test_a_bundle_of_format_3_gives_its_answers(name):
    folder = FORMAT_1.with_name("bundle-3")
    model = load_bundle(folder / f"{name}.fplive").model
    answers = json.loads((folder / "expected.json").read_text())[name]
    zoom = round(1 / model.pipeline.zoom)
    for kind, image in troubled_prints().items():
        margins = scorers_margins(model, image.repeat(zoom, 0).repeat(zoom, 1))
        assert margins == pytest.approx(answers[kind], abs=0.01)
