"""One contract for every descriptor, and the invariances that docs/methods.md claims."""

import numpy as np
import pytest
from helpers import SMALL
from random_networks import random_banks

from fplive.datasets.labelled import read_dataset
from fplive.descriptors.registry import DESCRIPTORS, parse_descriptor
from fplive.errors import CannotJudgeError, SetupError
from fplive.liveness.bundle import load_bundle, save_bundle
from fplive.ridges.imaging import warped
from fplive.ridges.mask import find_finger
from fplive.ridges.region import Region
from fplive.testing import check_descriptor
from fplive.training.cache import FeatureCache
from fplive.training.job import build_bundle
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler
from fplive.training.synthetic import FRAME, synthetic_print
from fplive.training.trainer import train

SPECS = [*DESCRIPTORS, "lpq:window=7:decorrelate=no", "steered:valleys=no:strengths=no"]
FUSIONS = ["lbp+lpq", "lbp++lpq", "lbp+hig-blocks++hig-extended"]
TONE_BLIND = ["bsif", "msbsif", "lbp", "lpq", "hig-blocks", "mslbp1", "mslbp2", "resnet:log=no"]
SEEDS = range(3)
NEED_WINDOWS = ("quality", "pmbf")
RANDOM = ("dino", "onnx")  # with random weights, they learn nothing from small frames


def describe(spec, image, whole=False):
    return parse_descriptor(spec, random_banks()).describe(
        Region.whole(image) if whole else find_finger(image)
    )


def distance(first, second):
    return np.abs(first.mean(axis=0) - second.mean(axis=0)).sum() / first.mean(axis=0).sum()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_bare_name_means_the_same_in_extraction_and_training(name):
    [trained] = Recipe.parse(name, banks=random_banks()).heads[0].channel.descriptors
    assert parse_descriptor(name, random_banks()) == trained


@pytest.mark.parametrize("spec", SPECS)
class TestContract:
    def test_what_users_check_of_their_own(self, spec):
        check_descriptor(parse_descriptor(spec, random_banks()))

    @pytest.mark.parametrize("level", [0, 255])
    def test_a_flat_image(self, spec, level):
        flat = np.full((64, 64), level, np.uint8)
        if spec == "hig-minutiae":
            with pytest.raises(CannotJudgeError, match="no minutiae"):
                describe(spec, flat, whole=True)
        else:
            rows = describe(spec, flat, whole=True)
            assert np.isfinite(rows).all()
            if parse_descriptor(spec, random_banks()).is_histogram:
                assert np.count_nonzero(rows) <= 22  # one bin a histogram, of which steered has 22

    @pytest.mark.parametrize("side", [0, 1, 5])
    def test_a_tiny_mask_gives_finite_rows_or_a_reason(self, spec, side):
        image = synthetic_print(1, 1, True)
        mask = np.zeros(image.shape, bool)
        mask[100 : 100 + side, 100 : 100 + side] = True
        descriptor = parse_descriptor(spec, random_banks())
        if side and not descriptor.votes and spec not in NEED_WINDOWS:
            assert np.isfinite(descriptor.describe(Region.around(image, mask))).all()
        else:
            with pytest.raises(CannotJudgeError):
                descriptor.describe(Region(image, mask))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Most of the work is on the guard's copies, which are the same for every recipe."""
    return FeatureCache.at(tmp_path_factory.mktemp("features"))


@pytest.mark.parametrize("spec", [*SPECS, *FUSIONS])
def test_a_round_trip_through_a_bundle(tmp_path, spec, test_set, small_test_set, cache):
    data, frame = (test_set, FRAME) if spec in RANDOM else (small_test_set, SMALL)
    recipe = Recipe.parse(spec.replace("msbsif", "msbsif:bits=8"), banks=random_banks())
    trained = train(Sampler(recipe, cache=cache).read(read_dataset(data).items))
    bundle = build_bundle(trained, 3, "Drawn", "drawings")
    save_bundle(bundle, tmp_path / "bundle")
    loaded = load_bundle(tmp_path / "bundle")
    assert loaded.card == bundle.card
    probes = [
        synthetic_print(finger, 1, live, frame)
        for live in (True, False)
        for finger in range(40, 44)
    ]
    results = [loaded.model.score(image) for image in probes]
    assert results == [bundle.model.score(image) for image in probes]
    margins = [result.margin for result in results]
    assert np.mean(margins[:4]) > np.mean(margins[4:])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spec", [*TONE_BLIND, "steered:log=no"])
def test_brightness_does_not_matter(spec, seed):
    image = synthetic_print(seed, 1, True)
    assert distance(describe(spec, image + 20, True), describe(spec, image, True)) < 1e-3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spec", [*TONE_BLIND, "rilpq"])
def test_contrast_does_not_matter(spec, seed):
    faint = synthetic_print(seed, 1, True) // 2
    assert distance(describe(spec, faint * 2, True), describe(spec, faint, True)) < 1e-3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spec", ["steered", "lbp", "rilpq", "hig-blocks"])
def test_quarter_turns_do_not_matter(spec, seed):
    image = synthetic_print(seed, 1, bool(seed % 2))
    for turns in (1, 2, 3):
        turned = describe(spec, np.rot90(image, turns).copy(), True)
        assert distance(turned, describe(spec, image, True)) < 0.01


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spec", ["steered", "steered:scales=1:log=no"])
def test_steered_features_follow_the_finger_through_mirrors_shifts_and_any_turn(spec, seed):
    """A mirror or a quarter turn can put the halved image's cells on other pixels."""
    image = np.pad(synthetic_print(seed, 1, True), 24, constant_values=200)
    plain = describe(spec, image)
    finest = np.s_[:, : parse_descriptor("steered:scales=1", random_banks()).length]
    for moved in (image[::-1], image.T, np.rot90(image)):
        features = describe(spec, moved.copy())
        assert distance(features[finest], plain[finest]) < 0.005
        assert distance(features, plain) < 0.1
    assert distance(describe(spec, np.roll(image, (8, -12), (0, 1))), plain) < 0.005
    turned = warped(image, np.random.default_rng(seed).uniform(20, 70))
    other_class = describe(spec, synthetic_print(seed, 1, False))
    assert distance(describe(spec, turned), plain) < distance(other_class, plain) / 3


@pytest.mark.parametrize("degrees", [0, 30, 77, 135])
def test_hig_puts_the_gradients_of_clean_ridges_at_90_degrees(degrees):
    y, x = np.indices((96, 96))
    angle = np.radians(degrees)
    ridges = np.uint8(128 + 100 * np.sin(0.6 * (x * np.cos(angle) + y * np.sin(angle))))
    rows = describe("hig-extended:count=9", ridges, whole=True)
    assert rows.shape == (9, 182)
    assert np.abs(rows[:, :180].argmax(axis=1) - 90).max() <= 2
    assert rows[:, 180].min() > 0.95
    signed = describe("hig-blocks:signed=yes:bins=4:norm=l1", ridges, whole=True).mean(axis=0)
    assert signed == pytest.approx([0, 0.5, 0, 0.5], abs=0.05)


def test_hig_normalisations():
    image = synthetic_print(1, 1, False)
    l1, root, l2, clipped = (
        describe(f"hig-blocks:size=8:norm={norm}", image)
        for norm in ("l1", "l1-sqrt", "l2", "l2-hys")
    )
    assert len(l1) == 100
    np.testing.assert_allclose(l1.sum(axis=1), 1)
    np.testing.assert_allclose(root**2, l1)
    np.testing.assert_allclose(l2, l1 / np.linalg.norm(l1, axis=1, keepdims=True))
    expected = np.minimum(l2, 0.2)
    np.testing.assert_allclose(clipped, expected / np.linalg.norm(expected, axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("sift", "choose from steered, bsif"),
        ("lbp+", "no descriptor ''"),
        ("bsif:size=5", "in full it is bsif:window=5:bits=12"),
        ("bsif:window=five", "whole number"),
        ("bsif:window=3", "up to 8 for window 3"),
        ("bsif:window=6", "window must be odd"),
        ("lpq:decorrelate=maybe", "yes or no"),
        ("wld:orientations=0", "from 1 to 36"),
        ("hig-blocks:norm=l3", "norm must be one of"),
    ],
)
def test_a_wrong_spec_says_what_is_right(spec, advice):
    with pytest.raises(SetupError, match=advice):
        Recipe.parse(spec)
