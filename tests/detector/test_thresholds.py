"""Limits, thresholds and heads, on numbers small enough to check by hand."""

from dataclasses import replace

import numpy as np
import pytest

from fplive import Cause
from fplive.detector.scorers.classifier import Classifier
from fplive.detector.scorers.examples import CAST, Examples, HeldOut
from fplive.detector.scorers.heads import Head
from fplive.detector.scorers.partial_spoof import PartialSpoofScorer
from fplive.detector.scorers.thresholds import LiveShare, NearLive, Target
from fplive.detector.scorers.traits import Area, Coherence, Straightness
from fplive.detector.statistics import Gaussian
from fplive.io.datasets import Item
from fplive.training.folds import folds_of
from fplive.training.recipe import Recipe
from fplive.training.samples import Sample, Samples
from fplive.training.shift import shift_samples

ROWS = "rows/0"


def sample(finger, row=0.0, live=True):
    item = Item("", "", live, finger=finger)
    return Sample(item, finger, {"plain": {ROWS: np.array([[row]])}})


def examples_of(live, prints=(), groups=1000):
    places = np.arange(len(live))
    return Examples(prints, live, places % groups, places // 2 % 5, jobs=1)


def held_out(values, live=None, groups=1000, rejected=()):
    live = np.ones(len(values), bool) if live is None else live
    measures, lost = np.reshape(values, (len(live), -1)), np.isin(np.arange(len(live)), rejected)
    return HeldOut(
        examples_of(live, groups=groups),
        lambda name: measures[: None if name == "plain" else 0],
        lost,
    )


def test_a_limit_lies_its_slack_beyond_the_extreme_and_further_for_few_people():
    def limits(check, values, groups):
        check = check.calibrated(held_out(values, groups=groups))
        return check.low, check.usual, check.high

    values = np.linspace(10, 20, 1001)  # the extremes are 10.02 and 19.98; the middle 90% spans 9
    assert limits(Straightness(), values, 5) == pytest.approx((None, 15, 22.38))
    assert limits(Area(), values, 20) == pytest.approx((10.02 - 2.25, 15, None))
    assert limits(Coherence(), values / 10, 5) == pytest.approx((-0.198, 1.5, 3.198))


@pytest.mark.parametrize(("area", "expected"), [(8, -1), (9, -1), (8 - np.log(4), 0.5)])
def test_the_worst_half_counts_less_in_a_small_contact(area, expected):
    features = {"area": area, ROWS: np.array([[2.0]]), "rows/0/wedges": np.array([[3.0], [-1]])}
    scorer = PartialSpoofScorer(
        classifier=Classifier(heads=(Head(ROWS, np.ones(1), 0),)), usual_area=8
    )
    assert scorer.evidence_in(features) == pytest.approx(expected)


def test_a_half_is_never_held_to_more_than_midway():
    measures, live = np.repeat([[3.0, 3], [-1, -1]], 2, axis=0), np.arange(4) < 2
    assert PartialSpoofScorer().calibrated(held_out(measures, live)).calibration.threshold == 1


def test_one_odd_print_does_not_move_a_live_only_threshold():
    margins = np.random.default_rng(0).normal(size=4000)
    for given in (margins, np.append(margins[1:], -500)):
        placed = LiveShare(0.1, winsorise=True).place(given, held_out(given))
        assert np.mean(margins < placed.threshold) == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_operating_points_keep_their_promise(seed):
    live = np.arange(400) < 200
    margins = np.random.default_rng(seed).normal(live * 2.0)
    for share in (0, 0.01, 0.1):
        at = Target(ferrlive=share).place(margins, held_out(margins, live)).threshold
        assert np.mean(margins[live] < at) == share
        at = Target(ferrfake=share).place(margins, held_out(margins, live)).threshold
        assert np.mean(margins[~live] >= at) == share
    apart = margins + 10 * live
    few, many = (NearLive().place(apart, held_out(apart, live, n)).threshold for n in (5, 100))
    assert 0.01 <= np.mean(apart[live] < many) <= 0.05
    assert 5 < few < many - 0.4


def test_a_target_that_other_scorers_already_exceed_still_leaves_a_threshold():
    margins, live = np.array([2.0, 3, 4, -2, -3, -4]), np.arange(6) < 3
    assert (
        Target(ferrlive=0).place(margins, held_out(margins, live, rejected=[2, 3])).threshold == 0
    )


@pytest.mark.parametrize("choices", [(1e-4, 30.0), (30.0, 1e-4)])
def test_the_best_c_is_chosen(choices):
    """A weak penalty follows the class means, which a strong nuisance misleads."""
    rng, live = np.random.default_rng(0), np.arange(200) % 2 == 0
    rows = rng.normal(size=(200, 1)) * 3 + rng.normal(size=(200, 54)) / 10
    rows[:, :20] += live[:, None]
    examples = examples_of(live, [{"plain": {ROWS: row[None]}} for row in rows])
    head = replace(Recipe.parse("lbp").only_head(), c_choices=choices)
    assert head.tuned(examples).c_choices == (30,)


@pytest.mark.parametrize(("direction", "kept"), [(0, True), (1, False)])
def test_synthetic_attacks_are_kept_only_if_they_resemble_the_real_fakes(direction, kept):
    rng, live = np.random.default_rng(0), np.arange(80) % 2 == 0
    steps = 4 * np.repeat(np.eye(6), 9, axis=1)
    plain = rng.normal(size=(80, 1, 54)) + ~live[:, None, None] * steps[0]
    prints = [
        {"plain": {ROWS: row}} | ({CAST: {ROWS: row + steps[direction]}} if is_live else {})
        for row, is_live in zip(plain, live, strict=True)
    ]
    head = Recipe.parse("lbp:casts=auto").only_head().tuned(examples_of(live, prints))
    assert (CAST in head.augmentations) == kept


@pytest.mark.parametrize(("telling", "uses_extras"), [(0, False), (181, True)])
def test_hig_combined_takes_the_better_variant(telling, uses_extras):
    rng, live = np.random.default_rng(0), np.arange(60) < 30
    rows = rng.random((60, 5, 182)) / 50
    rows[live, :, telling] += 1
    examples = examples_of(live, [{"plain": {ROWS: each}} for each in rows])
    head = Recipe.parse("hig-combined").only_head().fit(examples)
    assert head.weights[180:].any() == uses_extras
    assert list(map(head.margin, examples.plain)) == live.tolist()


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
