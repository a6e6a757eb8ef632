"""What all networks share: what they may see, their halves, and what a bundle's graph may do."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from golden_dino import GOLDEN, patches
from golden_resnet import random_weights
from helpers import DRAWN, ROOT, SMALL, degrees, liveness, score, write_list
from PIL import Image
from random_networks import dino_tensors, random_banks
from safetensors.numpy import save_file

from fplive.descriptors import dino as dino_module
from fplive.descriptors.banks import Banks
from fplive.descriptors.base import sectors_of, wedges
from fplive.descriptors.dino import CHANNELS, GRAPH, NOTICE, PATCH, PROJECTION, WEIGHTLESS, Dino
from fplive.descriptors.networks.pooling import Picture
from fplive.descriptors.networks.weights import filled
from fplive.descriptors.resnet import Resnet
from fplive.errors import SetupError
from fplive.files.archive import read_archive, write_archive
from fplive.liveness.bundle import BANK, FORMAT, KIND, load_bundle
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.ridges.scales import found_at_scale
from fplive.training.recipe import Recipe
from fplive.training.synthetic import synthetic_print

PLAIN_DINO = "dino:turns=no:varied=no:casts=no"


@pytest.fixture(scope="module", params=[Dino, Resnet])
def network(request):
    return request.param(random_banks(), log=False)


@pytest.fixture(scope="module")
def dino():
    return Dino(random_banks(), log=False)


def gap(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(second)


def test_the_published_dino_gives_pytorchs_features_and_brings_its_licence():
    published = Dino(Banks(), log=False)
    try:
        notice = published.filters[NOTICE].tobytes().decode()
    except SetupError as error:
        pytest.skip(str(error))
    assert "facebook/dinov2-small" in published.credit
    assert "END OF TERMS AND CONDITIONS" in notice
    golden = np.array(json.loads(GOLDEN.read_text()))
    assert gap(published.describe(Region.whole(patches()))[0], golden) < 0.1


def test_before_rounding_to_8_bits_dino_equals_pytorch(monkeypatch):
    monkeypatch.setattr(dino_module, "quantised", lambda graph: graph)
    exact = Dino(Banks(), log=False)
    try:
        [row] = exact.describe(Region.whole(patches()))
    except SetupError as error:
        pytest.skip(str(error))
    assert row == pytest.approx(json.loads(GOLDEN.read_text()), abs=2e-4)


def test_dino_does_not_magnify_a_slight_difference_in_arithmetic(dino):
    patches = np.random.default_rng(0).standard_normal((200, PATCH**2), np.float32)
    first, second = (
        dino.graph.run({"patches": each, "places": np.arange(200)})
        for each in (patches, patches * np.float32(1 + 1e-5))
    )
    assert gap(first, second) < 5e-5


def test_no_pixel_off_the_finger_has_a_say(network):
    finger = find_finger(synthetic_print(1, 1, True))
    noise = np.random.default_rng(0).integers(0, 256, finger.image.shape, np.uint8)
    dirty = Region(np.where(finger.mask, finger.image, noise), finger.mask)
    np.testing.assert_array_equal(network.describe(dirty), network.describe(finger))


@pytest.mark.parametrize("seed", range(3))
def test_quarter_turns_mirrors_and_shifts_change_nothing(network, seed):
    finger = find_finger(synthetic_print(seed, 1, True))
    changes = [np.rot90, np.transpose, np.flipud, np.flip, lambda each: np.pad(each, (3, 0))]
    for change in changes:
        moved = Region(change(finger.image).copy(), change(finger.mask).copy())
        np.testing.assert_allclose(network.describe(moved), network.describe(finger), atol=1e-5)


@pytest.mark.parametrize("turns", range(4))
def test_its_halves_are_those_of_the_other_descriptors(network, turns):
    y, x = np.indices((160, 160))
    mask = np.rot90(x + 2 * y > 60, turns).copy()  # a cut corner, which sets the pose
    inside = wedges(4)[:, sectors_of(*np.nonzero(mask))].astype(bool)
    image = np.full(mask.shape, 128, np.uint8)
    image[mask] = np.where(inside[1], np.random.default_rng(0).integers(0, 256, mask.sum()), 128)
    deviations = network.describe_wedges(Region(image, mask), 4)[:, -128:]
    assert deviations.sum(axis=1).argmin() == 5  # the flat half, opposite the noisy one


def test_dino_reads_a_fine_sensor_at_the_reference_period_and_any_part_of_it(dino):
    fine = cv2.resize(synthetic_print(1, 1, True), None, fx=2, fy=2)
    [finger] = found_at_scale(lambda image: [find_finger(image)], fine, 2)
    np.testing.assert_array_equal(dino.describe(finger), dino.describe(finger.reference))
    part, coarse = finger.mask.copy(), finger.reference.mask.copy()
    part[160:], coarse[80:] = False, False
    expected = dino.describe(Region(finger.reference.image, coarse))
    np.testing.assert_array_equal(dino.describe(finger.masked(part)), expected)


def test_dino_reads_only_the_fullest_tiles_of_a_huge_area(dino, monkeypatch):
    monkeypatch.setattr(dino_module, "TILE", 4)
    image = np.random.default_rng(0).integers(0, 256, (12 * PATCH,) * 2, np.uint8)
    mask = np.ones(image.shape, bool)
    mask[: 5 * PATCH, PATCH:-PATCH] = mask[:, 5 * PATCH : 7 * PATCH] = False
    picture = Picture.of(Region(image, mask))
    tokens, places = dino.respond(picture)
    assert tokens.shape == (2 * 16 + 2 * 13, CHANNELS)
    assert picture.mask[::PATCH, ::PATCH][places].all()


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, test_set):
    """Trained from a folder that has each network's own folder in it, with random weights."""
    folder = tmp_path_factory.mktemp("dino")
    (folder / "dinov2-small").mkdir()
    save_file(dino_tensors(), weights := folder / "dinov2-small" / "model.safetensors")
    options = "--descriptor", f"lbp+{PLAIN_DINO}", "--filters", folder
    liveness("train", test_set, *DRAWN, *options, "--models", folder)
    weights.unlink()
    return next(folder.glob("*.fplive"))


def score_without(modules, tmp_path, images, models, status=0):
    for name in modules:
        (tmp_path / f"{name}.py").write_text("raise ImportError('not installed')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    files = write_list(tmp_path / "list.txt", images), tmp_path / "scores.txt"
    return liveness(1, *files, "--models", models, env=environment, status=status)


def test_only_a_bundle_with_a_network_needs_the_runtime(tmp_path, bundle, models, live, fake):
    score_without(["onnx", "huggingface_hub", "safetensors"], tmp_path, [live, fake], bundle.parent)
    assert [degree >= 50 for degree in degrees(tmp_path / "scores.txt")] == [True, False]
    score_without(["onnxruntime", "google"], tmp_path, [live], models)
    run = score_without([], tmp_path, [live], bundle.parent, status=2)
    [line] = run.stderr.splitlines()
    assert "needs ONNX Runtime" in line
    assert "pip install '.[networks]'" in line


@pytest.mark.runtimes
def test_degrees_agree_at_the_oldest_and_the_newest_runtime(tmp_path, small_set):
    """Blends of a live print and a fake lie near the threshold, where degrees move most."""
    liveness("train", small_set, *DRAWN, "--descriptor", PLAIN_DINO, "--models", tmp_path)
    images = []
    for finger, tenths in np.ndindex(3, 11):
        pair = (
            Image.fromarray(synthetic_print(30 + finger, 1, live, SMALL)) for live in (True, False)
        )
        images.append(tmp_path / f"{finger}_{tenths}.png")
        Image.blend(*pair, tenths / 10).save(images[-1])
    versions, answers = set(), []
    for age in ("oldest", "newest"):
        paths = [str(ROOT / "build" / "runtimes" / age), *sys.path]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        ask = [sys.executable, "-c", "import onnxruntime; print(onnxruntime.__version__)"]
        versions.add(subprocess.check_output(ask, env=environment))
        rows = score(tmp_path, images, "--models", tmp_path, env=environment)
        answers.append([[float(row[key]) for row in rows] for key in ("degree", "margin")])
    assert len(versions) == 2
    (old_degrees, old_margins), (new_degrees, new_margins) = answers
    assert any(30 < degree < 70 for degree in old_degrees)
    assert new_degrees == pytest.approx(old_degrees, abs=1)
    assert new_margins == pytest.approx(old_margins, abs=5e-4)


@pytest.mark.parametrize("spec", ["dino", "resnet"])
def test_a_download_with_the_wrong_checksum_is_refused(tmp_path, monkeypatch, spec):
    save_file(dino_tensors() if spec == "dino" else random_weights(), path := tmp_path / "weights")
    hub = SimpleNamespace(hf_hub_download=lambda *_, **__: str(path))
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    with pytest.raises(SetupError, match=r"wrong checksum; delete .*weights to fetch it again"):
        Recipe.parse(spec)
    [term] = Recipe.parse(spec, banks=Banks(path)).heads[0].terms
    assert "the user's own" in term.descriptor.credit


def test_training_without_the_extra_names_it(tmp_path, monkeypatch):
    save_file({PROJECTION: dino_tensors()[PROJECTION]}, tmp_path / "model.safetensors")
    with pytest.raises(SetupError, match="does not hold a DINOv2-small's weights"):
        Recipe.parse("dino", banks=Banks(tmp_path))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(SetupError, match=r"needs onnx: pip install .*\[networks\]"):
        Recipe.parse("dino", banks=Banks(tmp_path))


@pytest.mark.parametrize(
    "fault", [None, "relative file", "absolute file", "custom operator", "not finite", "cut short"]
)
def test_a_graph_that_is_not_whole_and_plain_refuses_its_bundle(
    tmp_path, bundle, monkeypatch, fault
):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(filled(WEIGHTLESS, dino_tensors(), 2))
    bias = next(each for each in graph.graph.initializer if each.name.endswith("projection.bias"))
    if fault in ("relative file", "absolute file"):
        path = Path("bias") if fault == "relative file" else tmp_path / "bias"
        path.write_bytes(bias.raw_data)
        onnx.external_data_helper.set_external_data(bias, str(path))
        bias.ClearField("raw_data")
    elif fault == "custom operator":
        graph.graph.node[-1].domain = graph.opset_import.add(domain="mine", version=1).domain
    elif fault == "not finite":
        bias.raw_data = np.full(CHANNELS, np.nan, np.float32).tobytes()
    content = graph.SerializeToString()[: 9999 if fault == "cut short" else None]
    with read_archive(bundle, KIND, FORMAT) as (header, arrays):
        arrays[BANK + GRAPH] = np.frombuffer(content, np.uint8)
    write_archive(tmp_path / "changed.fplive", KIND, FORMAT, header, arrays)
    if fault:
        with pytest.raises(SetupError, match="is damaged"):
            load_bundle(tmp_path / "changed.fplive")
    else:
        assert load_bundle(tmp_path / "changed.fplive").model.pipeline.networks
