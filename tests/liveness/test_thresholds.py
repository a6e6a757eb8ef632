"""Limits, thresholds and heads, on numbers small enough to check by hand."""

from dataclasses import replace

import numpy as np
import pytest

from fplive import Cause
from fplive.datasets.labelled import Item
from fplive.liveness.scorers.classifier import Classifier, PartialSpoofScorer
from fplive.liveness.scorers.examples import CAST, Examples, HeldOut
from fplive.liveness.scorers.guard import Area, Coherence, Straightness
from fplive.liveness.scorers.heads import Head
from fplive.liveness.scorers.thresholds import BetweenMeans, LiveShare, Target
from fplive.liveness.statistics import Gaussian
from fplive.training.folds import folds_of
from fplive.training.recipe import Recipe
from fplive.training.samples import Sample, Samples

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


@pytest.mark.parametrize(
    ("kind", "refuses"),
    [(Area, [True, False]), (Straightness, [False, True]), (Coherence, [True, True])],
)
def test_a_check_passes_its_training_range_and_more_for_few_people(kind, refuses):
    values = np.linspace(1, 2, 1001)
    few, many = (kind().calibrated(held_out(values, groups=groups)) for groups in (5, 100))
    for check in (few, many):
        assert check.usual == pytest.approx(1.5)
        assert not any(check.judge({kind.name: value}).cause for value in values)
        assert [bool(check.judge({kind.name: far}).cause) for far in (-9, 12)] == refuses
    assert all(few.margin([edge]) > many.margin([edge]) for edge in (1, 2))


@pytest.mark.parametrize(("area", "expected"), [(8, -1), (9, -1), (8 - np.log(4), 0.5)])
def test_the_worst_half_counts_less_in_a_small_contact(area, expected):
    features = {"area": area, ROWS: np.array([[2.0]]), "rows/0/wedges": np.array([[3.0], [-1]])}
    scorer = PartialSpoofScorer(
        classifier=Classifier(heads=(Head(ROWS, np.ones(1), 0),)), usual_area=8
    )
    assert scorer.evidence_in(features) == pytest.approx(expected)


@pytest.mark.parametrize(("area", "expected"), [(9, 7), (8, 7), (8 - np.log(4), 6)])
def test_a_small_contact_needs_a_wider_margin(area, expected):
    measures, live = np.array([[10.0, 1], [0, 1]]), np.array([True, False])
    classifier = Classifier(
        heads=(Head(ROWS, np.ones(1), 0),), usual_area=8, small_area_penalty=0.1
    )
    placed = classifier.calibrated(held_out(measures, live))
    assert placed.evidence_in({"area": area, ROWS: np.array([[7.0]])}) == pytest.approx(expected)


def test_a_half_is_two_quarters_side_by_side():
    quarters = np.array([[4.0], [4], [-2], [4], [0], [4], [4], [4]])
    features = {"area": 8, ROWS: np.array([[2.0]]), "rows/0/wedges": quarters}
    classifier = Classifier(heads=(Head(ROWS, np.ones(1), 0),))
    assert (
        PartialSpoofScorer(classifier=classifier, apart=2, usual_area=8).evidence_in(features) == -1
    )


def test_a_half_is_held_to_less_than_midway_and_to_the_users_target():
    measures, live = np.array([[2.0, 4], [4, 4], [-1, 0], [-1, 0]]), np.arange(4) < 2
    usual, lenient = (
        PartialSpoofScorer(rule=LiveShare(share)).calibrated(held_out(measures, live)).calibration
        for share in (0.25, 0.00135)
    )
    assert 0 < usual.threshold < 2  # the whole fakes lie at 0, and the live prints at 4
    assert lenient.threshold == pytest.approx(0, abs=0.01)


def test_the_default_threshold_follows_the_means_and_not_a_few_odd_prints():
    margins, live = np.repeat([10.0, 0], 100), np.arange(200) < 100
    assert BetweenMeans(0.6).place(margins, held_out(margins, live)).threshold == 6
    margins[:5] = 0
    assert BetweenMeans(0.6).place(margins, held_out(margins, live)).threshold == pytest.approx(5.7)


def test_one_odd_print_does_not_move_a_live_only_threshold():
    margins = np.random.default_rng(0).normal(size=4000)
    for given in (margins, np.append(margins[1:], -500)):
        placed = LiveShare(0.1, cautious=True).place(given, held_out(given))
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


def test_the_least_squares_head_learns_a_synthetic_attack_as_well_as_the_real_fakes():
    rng, live = np.random.default_rng(0), np.arange(400) % 2 == 0
    real, synthetic = 4 * np.repeat(np.eye(6), 9, axis=1)[:2]
    plain = rng.normal(size=(400, 1, 54)) + ~live[:, None, None] * real
    prints = [
        {"plain": {ROWS: row}} | ({CAST: {ROWS: row + synthetic}} if is_live else {})
        for row, is_live in zip(plain, live, strict=True)
    ]

    def margins(spec):
        head = Recipe.parse(spec).only_head().fit(examples_of(live, prints))
        return [head.margin({ROWS: row[None]}) for row in (0 * real, real, synthetic)]

    assert margins("lbp:whiten=yes") == pytest.approx([1, -1, 1], abs=0.25)
    *others, of_synthetic = margins("lbp:whiten=yes:casts=yes")
    assert others == pytest.approx([1, -1], abs=0.25)
    assert of_synthetic < 0


def test_a_head_also_learns_from_the_wedges():
    """Only the first feature tells the classes apart in every part of the finger."""
    rng, live = np.random.default_rng(0), np.arange(200) % 2 == 0
    wedges = rng.normal(size=(200, 8, 54)) / 10
    wedges[:, :, :2] += live[:, None, None]
    wedges[:, :, 1] += [2, 2, -2, -2] * 2
    prints = [{"plain": {ROWS: w.mean(axis=0)[None], "rows/0/wedges": w}} for w in wedges]
    head = Recipe.parse("lbp:whiten=yes").only_head().fit(examples_of(live, prints))
    assert head.weights[0] > 10 * abs(head.weights[1])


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
    moved = Samples(Recipe.parse("lbp"), given).user_specific()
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
