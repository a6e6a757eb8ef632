"""The pretrained filter bank: its arithmetic, what it may see, and where its weights come from."""

import json
import os
import shutil
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from golden_resnet import GOLDEN, picture, random_weights
from helpers import DRAWN, degrees, liveness, write_list
from safetensors.numpy import save_file

from fplive.descriptors.banks import Banks
from fplive.descriptors.resnet import NOTICE, Resnet
from fplive.errors import SetupError
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.training.recipe import Recipe
from fplive.training.synthetic import synthetic_print


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(random_weights(), path)
    return path


@pytest.fixture(scope="module")
def resnet(weights):
    return Resnet(Banks(weights), log=False)


@pytest.fixture
def no_hub(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)


def agrees_with_pytorch(descriptor, name):
    ours = descriptor.describe(Region.whole(picture()))[0]
    return ours == pytest.approx(json.loads(GOLDEN.read_text())[name], abs=1e-4)


def test_random_weights_give_pytorchs_features(resnet):
    assert agrees_with_pytorch(resnet, "random")


def test_the_published_weights_give_pytorchs_features_and_bring_their_licence():
    published = Resnet(Banks(), log=False)
    try:
        notice = published.filters[NOTICE].tobytes().decode()
    except SetupError as error:
        pytest.skip(str(error))
    assert agrees_with_pytorch(published, "published")
    assert "timm/resnet18.a1_in1k" in published.credit
    assert "Apache License 2.0" in published.credit
    assert "END OF TERMS AND CONDITIONS" in notice


def test_a_finger_in_two_distant_parts_is_described_as_one_of_them(resnet):
    part = picture()[:64, :64]
    image, mask = (np.pad(each, ((0, 64), (0, 0))) for each in (part, np.ones(part.shape, bool)))
    twice = Region(np.vstack([image, image]), np.vstack([mask, mask]))
    once = resnet.describe(Region.whole(part))
    np.testing.assert_allclose(resnet.describe(twice), once, atol=1e-4)


def test_as_trained_it_all_but_ignores_the_tone_curve(resnet):
    finger = find_finger(synthetic_print(1, 1, True))
    curved = Region(np.uint8(np.rint(255 * (finger.image / 255) ** 0.5)), finger.mask)
    [trained] = Recipe.parse("resnet", banks=resnet.banks).heads[0].channel.descriptors
    moved, moved_without_log = (
        np.abs(each.describe(curved) - each.describe(finger)).sum() for each in (trained, resnet)
    )
    assert moved < moved_without_log / 3


def test_a_bundle_scores_without_the_file_or_its_libraries(
    tmp_path, weights, small_test_set, small_live, small_fake
):
    own = shutil.copy(weights, tmp_path / "mine.safetensors")
    options = "--descriptor", "bsif:bits=6+resnet:varied=no:casts=no", "--filters", own
    liveness("train", small_test_set, *DRAWN, *options, "--models", tmp_path)
    os.remove(own)
    for name in ("safetensors", "huggingface_hub", "onnx"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    files = write_list(tmp_path / "list.txt", [small_live, small_fake]), tmp_path / "scores.txt"
    liveness(1, *files, "--models", tmp_path, env=os.environ | {"PYTHONPATH": paths})
    assert [degree >= 50 for degree in degrees(files[1])] == [True, False]
    with zipfile.ZipFile(next(tmp_path.glob("*.fplive"))) as bundle:
        assert b"the user's own, from mine.safetensors" in bundle.read(f"bank/{NOTICE}.npy")
        credits = json.loads(bundle.read("header.json"))["card"]["filters"]
    assert "BSIF learnt by fplive" in credits
    assert "mine.safetensors" in credits


def test_a_folder_or_a_file_of_any_name_needs_no_hub(tmp_path, weights, no_hub):
    for place in (weights.parent, shutil.copy(weights, tmp_path / "download (1)")):
        assert agrees_with_pytorch(Resnet(Banks(place), log=False), "random")


def test_with_neither_hub_nor_file_it_says_what_to_install(no_hub):
    with pytest.raises(SetupError, match=r"pip install .*\[networks\].*, or name .* --filters"):
        Recipe.parse("steered+resnet")


def test_a_failed_download_says_what_else_to_do(monkeypatch):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=fail))
    with pytest.raises(SetupError, match=r"could not be fetched .* --filters"):
        Recipe.parse("resnet")


@pytest.mark.parametrize(
    "fault", ["cut short", "a pointer", "a layer short", "wider", "not finite"]
)
def test_a_wrong_file_is_refused(tmp_path, weights, fault):
    path, tensors = tmp_path / "wrong.safetensors", random_weights()
    if fault == "a layer short":
        del tensors["layer2.1.conv2.weight"]
    elif fault == "wider":
        tensors["layer1.0.conv1.weight"] = np.ones((64, 64, 5, 5), np.float32)
    elif fault == "not finite":
        tensors["bn1.bias"][3] = np.nan
    save_file(tensors, path)
    if fault == "cut short":
        path.write_bytes(weights.read_bytes()[:-100])
    elif fault == "a pointer":
        path.write_text("version git-lfs\nsize 46807446\n")
    with pytest.raises(SetupError, match="does not hold a ResNet-18's weights"):
        Recipe.parse("resnet", banks=Banks(path))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"there is no file .*model\.safetensors"):
        Recipe.parse("resnet", banks=Banks(tmp_path))
