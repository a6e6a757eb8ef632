"""Images that hold more than one clean finger at 500 dpi."""

from functools import cache

import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared

from fplive.errors import Cause
from fplive.images.loading import load_grey
from fplive.matching.results import Template, match
from fplive.ridges.segmentation import segment
from fplive.training.synthetic import GLASS, synthetic_print

HEIGHT, WIDTH = FRAME = (340, 300)


@cache
def drawn(finger, capture=1):
    return synthetic_print(finger, capture, True, FRAME)


def faded(image, contrast=0.3):
    return np.rint(GLASS + contrast * (image.astype(float) - GLASS)).astype(np.uint8)


def zoomed(image, zoom):
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, None, zoom, zoom, method)


def on_card(image, lines):
    card = np.pad(image, ((230, 30), (150, 150)), constant_values=GLASS)
    for line in range(lines):
        text = "Press firmly and roll once, inside the box, then sign"[3 * line :]
        cv2.putText(card, text, (15, 40 + 30 * line), 0, 0.85, 25, 2, cv2.LINE_AA)
    return card


@pytest.mark.parametrize("lines", [2, 5])
def test_a_cards_text_is_not_read(lines):
    template = Template.of(on_card(drawn(1), lines))
    assert len(template.patterns) == 1
    assert min(minutia.row for minutia in template.minutiae) > 230
    assert match(template, on_card(drawn(1, 2), lines))
    assert not match(template, on_card(drawn(2), lines))


def test_a_ghost_beside_the_finger_is_not_read_but_a_light_touch_alone_is():
    ghost = faded(drawn(3))
    template = Template.of(np.hstack([ghost, drawn(1)]))
    assert match(template, drawn(1, 2))
    assert not match(template, np.hstack([ghost, drawn(2)]))
    assert match(ghost, drawn(3, 2))


def test_residue_around_a_fingertip_is_not_read():
    rows, columns = np.indices(FRAME)
    distance = np.hypot(rows - 110, columns - 150)
    scene = np.where(distance < 70, drawn(2), faded(drawn(1), 0.35))
    [finger] = segment(scene)
    assert distance[finger.box][finger.mask].max() < 75
    assert not match(drawn(1, 2), scene)


def test_each_finger_of_a_slap_matches_on_either_side():
    slap = np.hstack([drawn(finger) for finger in range(1, 5)])
    fingers = segment(slap)
    template = Template.of(slap, fingers)
    for place in range(4):
        found, swapped = match(template, drawn(place + 1, 2)), match(drawn(place + 1, 2), template)
        assert found
        assert (found.template_finger, 0) == (swapped.probe_finger, swapped.template_finger)
        assert (fingers[found.template_finger].corner[1] + WIDTH // 2) // WIDTH == place
        assert {ours.column // WIDTH for ours, _ in found.pairs} == {place}
    assert not match(template, drawn(5))


def test_patterns_keep_the_index_of_their_regions():
    stripes = np.full(FRAME, GLASS, np.uint8)
    stripes[40:-40, 40:-40] = 120 + 70 * np.cos(0.7 * np.arange(WIDTH - 80))
    image = np.hstack([stripes, drawn(1)])
    fingers = sorted(segment(image), key=lambda finger: finger.corner[1])
    template = Template.of(image, fingers)
    assert [pattern is None for pattern in template.patterns] == [True, False]
    assert match(template, drawn(1, 2)).template_finger == 1
    assert Template.of(image, fingers[:1]).cause is Cause.NO_FINGER
    assert Template.of(image, []).cause is Cause.NO_FINGER


@pytest.mark.parametrize("dpi", [190, 250, 350, 700, 1000, 2000])
def test_any_resolution_matches_itself_and_500_dpi(dpi):
    zoom = dpi / 500
    probe = Template.of(zoomed(drawn(1, 2), zoom))
    assert match(zoomed(drawn(1), zoom), probe)
    assert not match(zoomed(drawn(2), zoom), probe)
    assert match(drawn(1), probe)
    ours, theirs = np.array(match(drawn(1, 2), probe).pairs)[..., :2].swapaxes(0, 1)
    assert np.median(np.hypot(*(theirs / zoom - ours).T)) < 3


@pytest.mark.parametrize("dpi", [110, 125])
def test_too_low_a_resolution_is_given_as_the_reason(dpi):
    found = match(drawn(1), zoomed(drawn(1, 2), dpi / 500))
    assert (found.score, found.failed_side) == (None, "probe")
    assert "resolution" in found.reason


@needs_shared
def test_each_finger_of_an_inked_slap_matches_its_own_crop():
    slap = load_grey(SHARED / "data" / "formats" / "nist-slap.wsq")
    template = Template.of(slap)
    boxes = [(480, 960, 110, 420), (0, 520, 400, 710), (0, 460, 790, 1080), (390, 760, 1210, 1510)]
    found = [match(template, slap[top:bottom, left:right]) for top, bottom, left, right in boxes]
    assert all(found)
    assert sorted(each.template_finger for each in found) == [0, 1, 2, 3]
