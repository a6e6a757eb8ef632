import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared

from fplive.errors import CannotJudgeError
from fplive.images.loading import load_grey
from fplive.ridges.mask import find_finger
from fplive.ridges.segmentation import ridge_period, segment
from fplive.training.synthetic import GLASS, synthetic_print

PRINT = synthetic_print(1, 1, True, (340, 300))


@pytest.mark.parametrize("scale", [None, 1])
def test_an_ordinary_print_keeps_its_mask(scale):
    [finger], alone = segment(PRINT, scale), find_finger(PRINT)
    assert (finger.corner, finger.reference) == (alone.corner, None)
    assert np.array_equal(finger.mask, alone.mask)


def test_a_finger_that_fades_gradually_stays_whole():
    pressure = np.linspace(1, 0.2, len(PRINT))[:, None]
    image = (GLASS + pressure * (PRINT.astype(float) - GLASS)).astype(np.uint8)
    assert np.array_equal(segment(image)[0].mask, find_finger(image).mask)


def test_a_fingertip_is_found_beside_a_far_wider_finger():
    tip = np.full_like(PRINT, GLASS)
    tip[120:216, 150:246] = PRINT[120:216, 100:196]
    wide, narrow = segment(np.hstack([PRINT, tip]))
    assert wide.corner[1] < 300 < narrow.corner[1]


def test_regions_hold_the_images_own_pixels_where_clutter_was_left_out():
    image = PRINT.copy()
    image[190:] = GLASS + 0.35 * (image[190:].astype(float) - GLASS)
    [finger] = segment(image)
    assert finger.box[0].stop < 210
    assert np.array_equal(finger.image, image[finger.box])


@pytest.mark.parametrize("zoom", [0.38, 0.5, 2, 4])
def test_the_resolution_is_found_unless_it_is_given(zoom):
    image = cv2.resize(PRINT, None, None, zoom, zoom, cv2.INTER_AREA)
    [finger] = segment(image)
    assert ridge_period(finger) == pytest.approx(zoom * ridge_period(segment(PRINT)[0]), rel=0.1)
    assert finger.scale == pytest.approx(zoom, rel=0.35)
    assert segment(image, 0.75)[0].scale == 0.75


@pytest.mark.parametrize("shape", [(64, 64), (64, 8192), (2048, 2048)])
def test_empty_glass_has_no_finger(shape):
    with pytest.raises(CannotJudgeError):
        segment(np.full(shape, GLASS, np.uint8))


@needs_shared
@pytest.mark.parametrize("name", ["fvc2000-db1", "fvc2004-db1"])
def test_faint_and_dry_fingers_stay(name):
    for path in sorted((SHARED / "data" / "live-sets" / name).rglob("*.png")):
        image = load_grey(path)
        [finger] = segment(image)
        assert finger.mask.sum() > 0.85 * find_finger(image).mask.sum(), path.name
