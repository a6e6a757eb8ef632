"""The steered descriptor against a slow, obvious twin."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from fplive.descriptors.banks import Banks
from fplive.descriptors.base import Descriptor
from fplive.descriptors.steered import GAIN, ORDERS, Steered, steered_bank
from fplive.liveness.stages import FindFingers, Print
from fplive.ridges.imaging import toned
from fplive.ridges.mask import find_finger
from fplive.ridges.orientation import ridge_field
from fplive.ridges.scales import coarser
from fplive.ridges.tone import log_toned
from fplive.training.synthetic import synthetic_print


def mirror_class(bits):
    """The least of the codes that mirroring across or along the ridge gives."""
    codes = []
    for flip_across, flip_along in np.ndindex(2, 2):
        flipped = [(across * flip_across + along * flip_along) % 2 for across, along in ORDERS]
        codes.append(int("".join(str(int(b) ^ f) for b, f in zip(bits, flipped, strict=True)), 2))
    return min(codes)


def slow_steered(region):
    classes = sorted({mirror_class(bits) for bits in np.ndindex(*[2] * 10)})
    field, bank = ridge_field(region), steered_bank()
    padded = np.pad(region.image, 2, "symmetric").astype(int)
    codes, strengths = np.zeros((2, 256)), np.zeros((2, 10, 2, 8))
    for cell in zip(*region.cells, strict=True):
        filters = bank[round(float(field.normal[cell]) * 16 / math.pi) % 16]
        for down, across in np.ndindex(4, 4):
            row, column = 4 * cell[0] + down, 4 * cell[1] + across
            *responses, blur = (filters * padded[row : row + 5, column : column + 5]).sum((1, 2))
            valley = int(blur > GAIN * field.level[cell])
            codes[valley, classes.index(mirror_class([each > 0 for each in responses]))] += 1
            if down in (1, 2) and across in (1, 2):
                for index, response in enumerate(responses):
                    strength = 32 * abs(response) / GAIN / (field.contrast[cell] + 0.5)
                    octave = min(7, int(math.log2(max(strength, 1))))
                    strengths[valley, index, int(response > 0), octave] += 1
    even = np.array([across % 2 == along % 2 == 0 for across, along in ORDERS])
    strengths = np.hstack(
        [strengths[:, ~even].sum(axis=2).reshape(2, -1), strengths[:, even].reshape(2, -1)]
    )
    return np.concatenate([codes.ravel() / codes.sum(), strengths.ravel() / strengths.sum()])


@pytest.mark.parametrize("seed", range(2))
def test_it_equals_its_slow_twin(seed):
    finger = find_finger(synthetic_print(seed, 1, bool(seed), (101, 98)))
    log = log_toned(finger)
    default = np.concatenate([slow_steered(log), slow_steered(coarser(log))])
    np.testing.assert_allclose(Steered(Banks()).describe(finger)[0], default, atol=1e-9)
    plain = Steered(Banks(), scales=1, log=False)
    np.testing.assert_allclose(plain.describe(finger)[0], slow_steered(finger), atol=1e-9)


def distance(first, second):
    return np.abs(first - second).sum()


def described(image, scale=1, scales=1, log=False):
    [finger] = FindFingers(scale=scale).apply(Print(image))
    return Steered(Banks(), scales=scales, log=log).describe(finger.region)[0]


@pytest.mark.parametrize("gamma", [0.5, 1.6])
def test_the_logarithm_undoes_a_tone_curve(gamma):
    image = synthetic_print(1, 1, True)
    plain, log = (
        distance(described(toned(image, gamma), log=log), described(image, log=log))
        for log in (False, True)
    )
    assert log < plain / 2


def test_a_fine_sensor_gives_its_own_detail_and_then_the_usual_scales():
    image = synthetic_print(1, 1, True)
    fine = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    own, *usual = described(fine, scale=2, scales=3).reshape(3, -1)
    expected = described(image, scales=2).reshape(2, -1)
    assert distance(usual, expected) < distance(own, expected[0]) / 5


@pytest.mark.parametrize("width", [2, 4])
def test_the_quick_wedges_are_those_that_masks_give(width):
    image = np.hstack([synthetic_print(1, 1, True)[:, :96], synthetic_print(1, 1, False)[:, 96:]])
    finger, steered = find_finger(image), Steered(Banks())
    quick, slow = (kind.describe_wedges(steered, finger, width) for kind in (Steered, Descriptor))
    assert [np.abs(slow - row).sum(axis=1).argmin() for row in quick] == list(range(8))
    assert distance(quick[2], slow[2]) < distance(quick[2], quick[6]) / 5


@pytest.mark.parametrize("seed", range(5))
def test_one_pixel_leaves_the_logarithms_table_alone(seed):
    finger = find_finger(synthetic_print(seed, 1, True))
    for level in (0, 255):
        pixels = finger.image.copy()
        pixels[80, 80] = level
        changed = log_toned(replace(finger, image=pixels)).image != log_toned(finger).image
        assert changed.sum() == 1
