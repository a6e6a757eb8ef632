import io
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations

import cv2
import numpy as np
import pytest
from helpers import BIOMETRIKA, SHARED, needs_shared
from PIL import Image

from fplive.errors import CannotJudgeError, Cause
from fplive.evaluation.pair_picture import pair_picture
from fplive.images.loading import load_grey
from fplive.matching import consensus, minutiae, normalised
from fplive.matching.comparison import AT_ONCE, compare, compare_each
from fplive.matching.local_descriptors import describe
from fplive.matching.pattern import read_pattern
from fplive.matching.results import Template, match, match_many
from fplive.ridges.mask import find_finger
from fplive.training.synthetic import synthetic_print

FRAME = (340, 300)


def drawn(finger, capture=1):
    return synthetic_print(finger, capture, True, FRAME)


@cache
def template_of(finger, capture=1):
    return read_pattern(drawn(finger, capture))


def grey(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def noise(seed, sigma, shape=FRAME):
    field = np.random.default_rng(seed).standard_normal(shape).astype(np.float32)
    field = cv2.GaussianBlur(field, (0, 0), sigma)
    return field / field.std()


def arches(planted, shape=FRAME):
    """Ridges round a point below the frame, with a spiral at each (row, column, sign)."""
    rows, columns = np.indices(shape)
    phase = 2 * np.pi / 9 * np.hypot(rows - 1.3 * shape[0], columns - shape[1] / 2)
    for row, column, sign in planted:
        phase += sign * np.arctan2(rows - row, columns - column)
    return grey(128 + 80 * np.cos(phase))


def places(minutiae):
    return np.array([(minutia.column, minutia.row) for minutia in minutiae])


@pytest.mark.parametrize("zoom", [1, 1.5, 2])
def test_minutiae_are_found_where_they_were_planted(zoom):
    planted = [(40, 60, -1), (60, 240, 1), (80, 150, 1), (150, 90, -1), (170, 210, 1)]
    planted += [(230, 50, 1), (250, 140, -1), (280, 240, -1)]
    image = cv2.resize(arches(planted), None, fx=zoom, fy=zoom)
    found = sorted(read_pattern(image).in_image)
    assert len(found) == len(planted)
    for minutia, (row, column, sign) in zip(found, planted, strict=True):
        assert np.hypot(minutia.row / zoom - row, minutia.column / zoom - column) < 3
        # Along the ridge, to the side where the spiral adds to the rising phase.
        outwards = np.arctan2(row - 1.3 * FRAME[0], column - FRAME[1] / 2)
        assert np.cos(minutia.direction - (outwards - sign * np.pi / 2)) > 0.95
        assert 0.5 < minutia.quality <= 1


def test_one_finger_is_accepted_and_two_are_not():
    for finger in range(1, 7):
        assert compare(template_of(finger), template_of(finger, 2)).accepted
    for first, second in combinations(range(1, 7), 2):
        match = compare(template_of(first), template_of(second, 2))
        assert 0 <= match.score < 50
        assert not match.accepted


@pytest.mark.parametrize("seed", range(8))
def test_pairs_follow_any_turn_shift_and_resolution(seed):
    rng = np.random.default_rng(seed)
    zoom = (1, 1.25, 1.5, 2)[seed % 4]
    matrix = cv2.getRotationMatrix2D((150, 170), rng.uniform(0, 360), zoom)
    matrix[:, 2] += 240 * zoom - np.array([150, 170]) + rng.uniform(-20, 20, 2)
    moved = cv2.warpAffine(drawn(seed), matrix, (int(480 * zoom),) * 2, borderValue=200)
    match = compare(template_of(seed), read_pattern(moved))
    assert match.score > 70
    ours, theirs = (places(side) for side in zip(*match.pairs, strict=True))
    assert len(np.unique(theirs, axis=0)) == len(theirs) >= 6
    errors = np.hypot(*(ours @ matrix[:, :2].T + matrix[:, 2] - theirs).T)
    assert np.median(errors) < 2.5 * zoom


def test_stretched_skin_and_a_partial_print_still_match():
    rows, columns = np.indices(FRAME, np.float32)
    bent = columns + 9 * np.sin(rows / 60), rows + 7 * np.sin(columns / 70)
    stretched = cv2.remap(drawn(3, 2), *bent, cv2.INTER_LINEAR, borderValue=200)
    match = compare(template_of(3), read_pattern(stretched))
    assert match.accepted
    assert match.evidence.paired > 0.9 * compare(template_of(3), template_of(3, 2)).evidence.paired
    assert compare(template_of(3), read_pattern(drawn(3, 2)[:230])).accepted


@pytest.mark.parametrize("finger", [1, 2, 3])
def test_skin_dragged_by_three_ridges_still_matches(finger):
    rows, columns = np.indices(FRAME, np.float32)
    drag = 14 * np.tanh((rows - 170) / 45)
    dragged = cv2.remap(
        drawn(finger, 2), columns + drag, rows + drag, cv2.INTER_LINEAR, borderValue=200
    )
    assert compare(template_of(finger), read_pattern(dragged)).score > 70


def test_swapping_the_prints_swaps_the_pairs_and_keeps_the_score():
    prints = [template_of(finger, capture) for finger in (1, 2, 3) for capture in (1, 2)]
    for first, second in combinations(prints, 2):
        there, back = compare(first, second), compare(second, first)
        assert there == back
        assert there.pairs == tuple(pair[::-1] for pair in back.pairs)


def test_a_pair_gets_the_same_answer_among_others_as_alone():
    prints = [template_of(finger, capture) for finger in (1, 2, 3, 4) for capture in (1, 2)]
    # One has two likely scales, and one has fewer pairs of minutiae than there are candidates.
    prints.append(read_pattern(cv2.resize(drawn(1, 3), None, fx=1.25, fy=1.25)))
    few = prints[2].minutiae[:4]
    prints.append(replace(prints[2], minutiae=few, descriptors=describe(few, prints[2].cells)))
    pairs = list(permutations(prints, 2))
    np.random.default_rng(0).shuffle(pairs)
    together = list(compare_each(pairs))
    assert len(together) > AT_ONCE
    assert 0 < sum(found.accepted for found in together) < len(together) / 2
    for pair, found in zip(pairs, together, strict=True):
        alone = compare(*pair)
        assert (found.score, found.pairs) == (alone.score, alone.pairs)


def test_match_many_answers_as_match_does_and_wants_lists_of_one_length():
    one, again, other = (Template((template_of(*each),)) for each in ((1,), (1, 2), (2,)))
    hand = Template((*other.patterns, None, *again.patterns))
    pairs = list(permutations([one, again, other, hand, "missing.png"], 2))
    found = list(match_many(*zip(*pairs, strict=True), false_match_rate=1e-6))
    assert found == [match(*pair, false_match_rate=1e-6) for pair in pairs]
    assert {(each.accepted, each.failed_side) for each in found} == {
        *((True, None), (False, None), (False, "template"), (False, "probe"))
    }
    with pytest.raises(ValueError, match="shorter"):
        list(match_many([one, one], [again]))
    with pytest.raises(TypeError, match="many images"):
        match_many("template.png", "probe.png")


def test_minutiae_pair_up_as_the_plain_rule_says():
    rng = np.random.default_rng(0)

    def scattered(count):
        points = rng.uniform(0, 60, (count, 2)).view(complex)[:, 0]
        return minutiae.Minutiae(points, np.exp(1j * rng.normal(1, 0.4, count)), np.ones(count))

    ours, theirs = ([scattered(count) for count in counts] for counts in ((30, 12), (19, 40)))
    found = consensus.pair_up(
        minutiae.stacked(ours), np.full((2, 30), 0.5), minutiae.stacked(theirs)
    )
    slack = 0.5 * consensus.DEVIATIONS**2
    along, across = consensus.ALONG**2 + slack, consensus.ACROSS**2 + slack
    for row, (first, second) in enumerate(zip(ours, theirs, strict=True)):
        gaps = (second.points - first.points[:, None]) / first.directions[:, None]
        cost = gaps.real**2 / along + gaps.imag**2 / across
        cost += np.abs(second.directions - first.directions[:, None]) ** 2 / consensus.ANGLE**2
        mutual = (cost == cost.min(0)) & (cost == cost.min(1, keepdims=True)) & (cost < 1)
        pairs = found.row(row)
        assert mutual.sum() > 2
        assert np.array_equal(pairs[:2], np.nonzero(mutual))
        assert pairs.weight == pytest.approx(1 - 0.8 * cost[mutual])


@pytest.mark.parametrize(("finger", "zoom"), [(4, 1), (6, 1), (3, 2)])
def test_the_matched_area_is_the_band_of_the_finger_and_not_the_stranger_round_it(finger, zoom):
    def off_the_middle(rows, columns):
        return np.abs(rows - 170 - (columns - 150)) / np.sqrt(2)

    band = off_the_middle(*np.indices(FRAME)) < 55
    probe = cv2.resize(np.where(band, drawn(finger, 2), drawn(5)), None, fx=zoom, fy=zoom)
    points, spacing = compare(template_of(finger), read_pattern(probe)).matched_area()
    steps = (points - points[0]) / spacing
    assert steps == pytest.approx(np.rint(steps))
    assert np.mean(off_the_middle(*points.T / zoom) < 60) > 0.85
    assert len(points) * (spacing / zoom) ** 2 > 0.25 * band.sum()  # its ends are off the finger


def test_the_score_falls_as_minutiae_differ_under_one_flow():
    rng = np.random.default_rng(0)
    spots = [(row, column) for row in range(50, 300, 48) for column in range(50, 260, 50)]
    spots = rng.permutation(spots) + rng.integers(-8, 9, (len(spots), 2))
    planted = [(*spot, (-1) ** index) for index, spot in enumerate(spots)]
    template = read_pattern(arches(planted[:14]))
    same, most, none = (
        compare(template, read_pattern(arches(planted[start : start + 14]))).score
        for start in (0, 2, 14)
    )
    assert 100 >= same > most > 50 > none


def test_a_template_is_the_same_with_the_finger_given_and_after_pickling():
    image = drawn(1)
    given = read_pattern(image, find_finger(image))
    stored = pickle.dumps(given)
    assert stored == pickle.dumps(read_pattern(np.asfortranarray(image)))
    probe = template_of(1, 2)
    assert compare(pickle.loads(stored), probe) == compare(template_of(1), probe)
    assert given.nbytes < len(stored) < given.nbytes + 2000 < 50_000


def test_other_arithmetic_gives_the_same_templates_and_scores():
    """Without their vector code, the libraries round as another platform's build might."""
    program = """
import hashlib, pickle, sys, cv2
from fplive.matching.comparison import compare
from fplive.matching.pattern import read_pattern
cv2.setUseOptimized(sys.argv[1] == "fast")
templates = [read_pattern(image) for image in pickle.load(sys.stdin.buffer)]
for each in templates:
    arrays = [*vars(each.cells).values(), *vars(each.descriptors).values()]
    print(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest())
    print([compare(each, other).score for other in templates])
"""
    images = pickle.dumps([drawn(finger, capture) for finger in (1, 2, 3) for capture in (1, 2)])
    plain = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4"}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program, mode], input=images, env=os.environ | settings
        )
        for mode, settings in (("fast", {}), ("plain", plain))
    )
    assert len(first.splitlines()) == 12
    assert first == second


def patterns():
    rows, columns = np.indices(FRAME)
    stripes = 128 + 60 * np.cos(0.56 * columns + 0.42 * rows)
    yield "blank", np.full(FRAME, 255)
    yield "stripes", stripes
    yield "noisy stripes", stripes + 110 * noise(0, 1)
    yield "dots", 128 + 60 * (np.cos(0.7 * rows) + np.cos(0.7 * columns)) + 10 * noise(0, 1)
    yield "grid", 255 * ((rows % 9 > 1) & (columns % 9 > 1))
    yield "rings", 128 + 60 * np.cos(0.7 * np.hypot(rows - 170, columns - 150)) + 20 * noise(3, 1)
    yield "small rings", 128 + 60 * np.cos(0.63 * np.hypot(rows - 65, columns - 100))[:131, :200]
    yield "a strip of dots", 128 + 40 * (np.cos(0.7 * rows) + np.cos(0.7 * columns))[:64, :200]
    for sigma in (0.3, 0.8, 1.3, 2, 3, 4, 5, 8):
        yield f"noise {sigma}", 128 + 40 * noise(1, sigma)
    for shape in ((64, 64), (64, 8192), (8192, 64)):
        yield f"noise {shape}", 128 + 40 * noise(2, 1.3, shape)


@pytest.mark.parametrize("name", dict(patterns()))
def test_what_is_no_print_is_refused(name):
    with pytest.raises(CannotJudgeError) as refusal:
        read_pattern(grey(dict(patterns())[name]))
    assert refusal.value.cause == Cause.NO_FINGER


def striped_disc(seed):
    rng, (rows, columns) = np.random.default_rng(seed), np.indices(FRAME)
    row, column = rng.uniform(110, 200, 2)
    angle, period = rng.uniform(0, np.pi), rng.uniform(7, 11)
    bow = rng.uniform(-0.004, 0.004) * (rows - row) ** 2
    wave = np.cos(2 * np.pi / period * (columns * np.cos(angle) + rows * np.sin(angle) + bow))
    disc = np.hypot(rows - row, columns - column) < rng.uniform(45, 110)
    ink = 128 + 90 * (np.sign(wave) if seed % 2 else wave)
    return grey(np.where(disc, ink, 235) + rng.normal(0, rng.uniform(0, 8), FRAME))


def test_a_drawn_disc_of_stripes_is_no_template():
    assert [seed for seed in range(60) if Template.of(striped_disc(seed))] == []


def test_pages_of_different_text_do_not_match():
    rng, templates = np.random.default_rng(0), []
    for _ in range(6):
        page = np.full(FRAME, 255, np.uint8)
        for top in range(20, FRAME[0], 20):
            cv2.putText(page, "".join(rng.choice(list("aeilnorst  "), 50)), (5, top), 0, 0.7, 0)
        with suppress(CannotJudgeError):
            templates.append(read_pattern(page))
    assert all(compare(*pair).score < 50 for pair in combinations(templates, 2))


def test_a_frame_full_of_ridges_makes_a_template_of_bounded_size():
    rows, columns = np.indices((2048, 2048), np.float32) - 1024
    rings = 2 * np.pi / 9 * np.hypot(rows, columns)
    swirl = np.arctan2(np.sin(rows / 17), np.sin(columns / 19))
    template = read_pattern(grey(128 + 80 * np.cos(rings + swirl)))
    assert max(template.cells.quality.shape) <= normalised.MAX_SIDE / 2
    assert len(template.in_image) == minutiae.MAX_MINUTIAE
    assert template.nbytes < 180_000
    assert np.abs(places(template.in_image) - 1024).max() < 500


@pytest.mark.parametrize(("finger", "blue_or_orange"), [(1, 1), (2, -1)])
def test_the_picture_marks_paired_and_lone_minutiae_on_both_prints(finger, blue_or_orange):
    template, probe = Template.of(drawn(1)), Template.of(drawn(finger, 2))
    png = pair_picture(drawn(1), drawn(finger, 2), template, probe, match(template, probe))
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)[100:-100]
    marked = blue_or_orange * (pixels[..., 2] - pixels[..., 0]) > 150
    assert all(half.sum() > 50 for half in np.array_split(marked, 2, axis=1))


@needs_shared
@pytest.mark.parametrize(
    ("folder", "most_rejected"),
    [
        (BIOMETRIKA / "validation" / "Live", 0.02),
        (SHARED / "data" / "live-sets" / "fvc2002-db3" / "Live", 0.05),
        (SHARED / "data" / "live-sets" / "fvc2004-db1" / "Live", 0.2),
    ],
    ids=["dirty glass", "capacitive", "distorted"],
)
def test_real_prints(folder, most_rejected):
    paths = sorted(folder.iterdir())[:40]
    prints = [(path.stem.split("_")[0], read_pattern(load_grey(path))) for path in paths]
    accepted = {True: [], False: []}
    for (finger, template), (other, probe) in combinations(prints, 2):
        accepted[finger == other].append(compare(template, probe).accepted)
    assert np.mean(accepted[True]) >= 1 - most_rejected
    assert not any(accepted[False])
