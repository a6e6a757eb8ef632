"""Wet, dry and unevenly pressed fingers."""

import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared

from fplive.matching.results import make_template, match
from fplive.ridges.period import dominant_period
from fplive.ridges.segmentation import ridge_period, segment
from fplive.training.synthetic import GLASS, synthetic_print

FRAME = (340, 300)


def drawn(finger, capture=1):
    return synthetic_print(finger, capture, True, FRAME)


def sweaty(image, seed):
    """Pale ridges between dark drops, which hold most of the contrast."""
    field = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(FRAME), (0, 0), 5)
    touching = cv2.blur(image, (25, 25)) < GLASS - 15
    pale = GLASS + 0.4 * (image.astype(float) - GLASS)
    return np.where((field > 1.1 * field.std()) & touching, 30, pale).astype(np.uint8)


@pytest.mark.parametrize("zoom", [1, 2])
@pytest.mark.parametrize("finger", [1, 2, 3])
def test_drops_hide_neither_the_resolution_nor_the_finger(finger, zoom):
    probe = cv2.resize(sweaty(drawn(finger, 2), finger), None, None, zoom, zoom, cv2.INTER_CUBIC)
    period = ridge_period(segment(drawn(finger, 2))[0])
    assert ridge_period(segment(probe)[0]) == pytest.approx(zoom * period, rel=0.1)
    assert match(drawn(finger), probe)
    assert not match(drawn(finger + 1), probe)


def test_the_pale_part_of_a_touch_with_two_dark_patches_is_no_residue():
    rows, columns = np.indices(FRAME)
    patches = np.hypot(abs(rows - 170) - 85, columns - 170) < 42
    image = drawn(1, 2)
    probe = np.where(patches, image, GLASS + 0.35 * (image.astype(float) - GLASS)).astype(np.uint8)
    [finger] = segment(probe)
    assert finger.mask.sum() > 0.8 * segment(image)[0].mask.sum()


@needs_shared
@pytest.mark.parametrize(
    ("finger", "capture"), [(107, 7), (106, 8), (110, 7)], ids=["patchy", "flooded", "dark"]
)
def test_real_poor_prints_match_their_mates(finger, capture):
    folder = SHARED / "data" / "live-sets" / "fvc2004-db2" / "Live"
    probe = make_template(folder / f"{finger}_{capture}.png")
    mates = [folder / f"{finger}_{other}.png" for other in range(1, 9) if other != capture]
    assert sum(match(mate, probe).accepted for mate in mates) >= 5
    assert not any(match(stranger, probe) for stranger in folder.glob("101_*.png"))


def test_blank_glass_round_a_finger_casts_no_vote_for_the_period():
    image = drawn(1)
    framed = np.pad(image, 150, constant_values=GLASS)
    period = ridge_period(segment(image)[0])
    assert dominant_period(framed, 2, 40) == pytest.approx(period, rel=0.06)
    assert dominant_period(np.full_like(image, GLASS), 2, 40) is None
