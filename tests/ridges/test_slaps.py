"""Images with several fingers, and single prints that fall apart."""

import cv2
import numpy as np
import pytest
from helpers import BIOMETRIKA, SHARED, needs_shared

from fplive import Detector
from fplive.images.loading import load_grey
from fplive.ridges.fingers import find_fingers
from fplive.ridges.mask import finger_mask
from fplive.training.synthetic import GLASS, synthetic_print


def slap(prints, gap=48):
    """Side by side, each on a margin of its own glass's grey."""
    sides = (0, 0), (gap, gap)
    return np.hstack([np.pad(p, sides, constant_values=np.percentile(p, 80)) for p in prints])


@pytest.mark.parametrize("place", range(4))
def test_the_least_live_finger_decides(models, place):
    detector = Detector(1, models)
    prints = [synthetic_print(21 + index, 1, live=index != place) for index in range(4)]
    assert len(find_fingers(slap(prints))) == 4
    assert detector.score(slap(prints)).degree == pytest.approx(
        detector.score(prints[place]).degree, abs=3
    )
    del prints[place]
    assert detector.score(slap(prints))


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_a_repeated_edge_is_no_part_of_the_finger_but_more_ridges_are(models, mode):
    image = synthetic_print(21, 1, True, (372, 312))[100:260, 80:224]
    [found] = Detector(1, models).model.pipeline.run(np.pad(image, 32, mode))
    mask = np.zeros((224, 208), bool)
    mask[found.region.box] = found.region.mask
    inside = mask[32:-32, 32:-32]
    assert inside.mean() > 0.8
    assert (inside.sum() == mask.sum()) == (mode == "edge")


@pytest.mark.parametrize("seed", range(4))
def test_a_print_that_a_crease_splits_is_one_finger(seed):
    image = synthetic_print(seed, 1, True, (372, 312))
    image[160 + 8 * seed :][:44] = GLASS
    assert cv2.connectedComponents(finger_mask(image).view(np.uint8))[0] == 3
    assert len(find_fingers(image)) == 1


@needs_shared
@pytest.mark.parametrize(
    "padding", [{"constant_values": 170}, {"constant_values": 255}, {"mode": "edge"}]
)
def test_real_fingers_pass_together_unless_one_is_a_fake(padding):
    detector, rng = Detector(1), np.random.default_rng(0)
    assert 0 <= detector.score(SHARED / "data" / "formats" / "slap-1fake-3live.png").degree < 50
    live, fake = (sorted((BIOMETRIKA / "validation" / n).iterdir()) for n in ("Live", "Fake"))

    def accepted(fakes):
        paths = rng.permutation([*rng.choice(live, 4 - fakes), *rng.choice(fake, fakes)])
        prints = [np.pad(load_grey(path), ((0, 0), (20, 20)), **padding) for path in paths]
        return detector.score(np.hstack(prints)).accepted

    assert sum(accepted(fakes=1) for _ in range(20)) <= 1
    assert sum(accepted(fakes=0) for _ in range(20)) >= 17
