"""Limits and thresholds, on numbers small enough to check by hand."""

from dataclasses import replace

import numpy as np
import pytest

from fplive import Cause
from fplive.detector.checks.traits import Area, Coherence, Straightness
from fplive.detector.classifier import Calibration, Classifier, Head
from fplive.detector.doubts import FakePart
from fplive.detector.model import Model
from fplive.detector.pipeline import Pipeline
from fplive.detector.statistics import Gaussian
from fplive.io.datasets import Item
from fplive.training.calibration import (
    UNCALIBRATED,
    OperatingPoint,
    calibrate,
    no_stricter_than_midway,
)
from fplive.training.folds import folds_of
from fplive.training.recipe import Recipe
from fplive.training.samples import Sample, Samples
from fplive.training.shift import shift_samples
from fplive.training.thresholds import HeldOut, with_live_only_thresholds

PLAIN = Classifier((Head(np.ones(1), 0, votes=False),), (1,), UNCALIBRATED)


def sample(finger, row=0.0, live=True):
    item = Item("", "", live, finger=finger)
    return Sample(item, finger, {"plain": {"rows/0": np.array([[row]])}})


def limits(check):
    return check.low, check.usual, check.high


def test_a_limit_lies_its_slack_beyond_the_extreme_and_further_for_few_people():
    values = np.linspace(10, 20, 1001)  # the extremes are 10.02 and 19.98; the middle 90% spans 9
    assert limits(Straightness().limited(values, groups=5)) == pytest.approx((None, 15, 22.38))
    assert limits(Area().limited(values, groups=20)) == pytest.approx((10.02 - 2.25, 15, None))
    assert limits(Coherence().limited(values / 10, groups=5)) == pytest.approx((-0.198, 1.5, 3.198))


@pytest.mark.parametrize(("area", "expected"), [(8, -1), (9, -1), (8 - np.log(4), 0.5)])
def test_the_worst_half_counts_less_in_a_small_contact(area, expected):
    features = {"area": area, "rows/0": np.array([[2.0]]), "rows/0/halves": np.array([[3.0], [-1]])}
    assert FakePart(UNCALIBRATED, usual_area=8).margin(features, PLAIN) == pytest.approx(expected)


@pytest.mark.parametrize(("threshold", "expected"), [(2.5, 1), (0.5, 0.5)])
def test_a_part_is_never_held_to_more_than_midway(threshold, expected):
    margins, live = np.array([3.0, 3, -1, -1]), np.arange(4) < 2
    eased = no_stricter_than_midway(Calibration(threshold, 1, 1), margins, live)
    assert (eased.threshold, eased.fake_span) == pytest.approx((expected, 4), abs=1e-5)


def test_a_live_only_share_is_divided_and_one_odd_print_does_not_move_it():
    margins = np.random.default_rng(0).normal(size=4000)
    samples = [sample(str(index)) for index in range(len(margins))]
    model = Model(Pipeline(()), PLAIN, (), (FakePart(UNCALIBRATED, 0),))

    def rejected(held_out):
        placed = with_live_only_thresholds(
            model, HeldOut(samples, held_out, {FakePart: held_out}), OperatingPoint(ferrlive=0.4)
        )
        parts = placed.classifier, *placed.doubts
        return [np.mean(margins < each.calibration.threshold) for each in parts]

    assert rejected(margins) == pytest.approx([0.1, 0.02], abs=0.01)
    assert rejected(np.append(margins[1:], -500)) == pytest.approx([0.1, 0.02], abs=0.01)


@pytest.mark.parametrize(("people", "folds", "shared"), [(1, 5, True), (2, 2, False)])
def test_folds_hold_out_people_and_else_fingers(people, folds, shared):
    items = [
        replace(sample(str(index // 2)).item, subject=str(index // 2 % people))
        for index in range(20)
    ]
    found = folds_of(items, 0)
    assert (len(found.held_out), found.shares_subjects, found.grouped) == (folds, shared, True)


def test_the_shift_needs_two_live_images_of_a_finger():
    given = [sample("a", 1), sample("a", 3), sample("a", 9, live=False), sample("b"), sample(None)]
    moved = shift_samples(Samples(Recipe.parse("lbp"), given))
    assert [each.features["rows/0"].item() for each in moved.usable] == [-2, 2, 7]
    assert [each.shift["rows/0"].item() for each in moved.usable] == [3, 1, 2]
    assert [error.cause for _, error in moved.left_out] == [Cause.NOT_ENROLLED] * 2


def test_fits_with_other_area_slopes_agree_at_the_usual_area():
    """Limits come from the folds' fits and serve the last one, so they must measure alike."""
    rng = np.random.default_rng(0)
    areas = rng.uniform(7, 9, 400)
    noise = rng.normal(size=(400, 30))
    fits = [Gaussian.fit(noise * np.exp(-k * (areas[:, None] - 8)), areas, 0) for k in (0.1, 0.4)]
    assert [fit.area_slope for fit in fits] == pytest.approx([-0.2, -0.8], abs=0.05)
    first, second = (fit.log_distance(np.ones(30), 8) for fit in fits)
    assert first == pytest.approx(second, abs=0.05)


def test_a_target_that_the_doubts_already_exceed_still_leaves_a_threshold():
    margins, live = np.array([2.0, 3, 4, -2, -3, -4]), np.arange(6) < 3
    doubted = np.array([False, False, True, True, False, False])
    placed = calibrate(margins, live, 9, doubted, OperatingPoint(ferrlive=0), votes=False)
    assert placed.threshold == 0
