import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared

from fplive.images.loading import load_grey
from fplive.ridges.mask import find_finger, finger_mask
from fplive.ridges.minutiae import crossing_numbers, find_minutiae, thin
from fplive.ridges.orientation import ridge_directions
from fplive.ridges.period import ridge_band
from fplive.ridges.region import Region

Y, X = np.indices((200, 200))


def ridges(phase, seed=0):
    noise = np.random.default_rng(seed).normal(0, 8, phase.shape)
    return np.uint8((128 - 80 * np.cos(phase) + noise).clip(0, 255))


def test_the_mask_lies_inside_the_ridges_and_covers_most_of_them():
    disc = np.hypot(Y - 110, X - 90) < 70
    image = np.where(disc, ridges(0.7 * X), 200).astype(np.uint8)
    image[5:9, 150:190] = 60
    mask = finger_mask(image)
    assert not (mask & ~disc).any()
    assert mask.sum() > 0.8 * disc.sum()
    np.testing.assert_array_equal(finger_mask(np.rot90(image).copy()), np.rot90(mask))


def test_a_finger_keeps_its_place_in_the_frame():
    image = np.where(np.hypot(Y - 130, X - 90) < 50, ridges(0.7 * X), 200).astype(np.uint8)
    finger = find_finger(image)
    assert min(finger.corner) > 20
    np.testing.assert_array_equal(
        np.argwhere(finger.mask) + finger.corner, np.argwhere(finger_mask(image))
    )


def test_the_orientation_of_rings_is_their_tangent():
    radius = np.hypot(Y - 99.5, X - 99.5)
    error = ridge_directions(ridges(0.7 * radius)) - np.arctan2(Y - 99.5, X - 99.5) - np.pi / 2
    assert np.degrees(np.abs(np.arcsin(np.sin(error))))[(radius > 20) & (radius < 85)].max() < 4


@pytest.mark.parametrize("period", [5, 8, 12, 16])
def test_the_ridge_period(period):
    image = ridges(2 * np.pi * (0.6 * X + 0.8 * Y) / period)
    assert ridge_band(Region.whole(image)).period == pytest.approx(period, rel=0.06)


@pytest.mark.parametrize("seed", range(6))
def test_planted_minutiae_are_found_and_no_others(seed):
    rng = np.random.default_rng(seed)
    planted = np.array([[60, 60], [60, 140], [140, 60], [140, 140]]) + rng.uniform(-9, 9, (4, 2))
    angle = rng.uniform(0, np.pi)
    phase = 0.7 * (X * np.cos(angle) + Y * np.sin(angle))
    for sign, (row, column) in zip((1, -1, -1, 1), planted, strict=True):
        phase = phase + sign * np.arctan2(Y - row, X - column)
    found = np.array([minutia[:2] for minutia in find_minutiae(Region.whole(ridges(phase, seed)))])
    assert len(found) == len(planted)
    assert np.linalg.norm(found[:, None] - planted, axis=2).min(axis=0).max() < 9


def test_an_ending_in_the_ridges_is_a_bifurcation_in_the_valleys():
    image = ridges(0.7 * (Y - 100) + np.arctan2(Y - 100, X - 100))
    [first], [second] = (find_minutiae(Region.whole(each)) for each in (image, 255 - image))
    assert {first.bifurcation, second.bifurcation} == {True, False}


def test_a_small_break_in_a_ridge_is_no_minutia():
    image = ridges(2 * np.pi * Y / 10)
    image[97:104, 98:103] = 208
    assert find_minutiae(Region.whole(image)) == []


def test_empty_glass_has_no_minutiae():
    glass = np.random.default_rng(0).normal(200, 2, X.shape) + 0.2 * Y
    image = np.where(X < 80, ridges(0.7 * Y), glass.clip(0, 255)).astype(np.uint8)
    assert [each for each in find_minutiae(Region.whole(image)) if each.column > 95] == []


def test_thinning_keeps_a_fork_whole():
    fork = np.zeros((80, 80), np.uint8)
    for end in ((40, 8), (12, 68), (68, 68)):
        cv2.line(fork, (40, 40), end, 1, 5)
    lines = thin(fork.view(bool))
    assert cv2.connectedComponents(lines.view(np.uint8))[0] == 2
    assert np.bincount(crossing_numbers(lines).ravel())[[1, 3]].tolist() == [3, 1]


@needs_shared
def test_the_finger_is_found_on_other_sensors():
    paths = sorted((SHARED / "data" / "other-sensors").rglob("*.*"))
    assert len(paths) >= 24
    for path in paths:
        image = load_grey(path)
        mask, inked = finger_mask(image), image < np.median(image) - 40
        assert 20_000 < mask.sum() < image.size / 3, path
        assert mask[inked].mean() > 0.6, path
