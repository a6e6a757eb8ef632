import io
from collections import Counter
from dataclasses import replace
from itertools import count, islice, product, repeat

import joblib
import numpy as np
import pytest
from helpers import BIOMETRIKA, ROOT, needs_shared
from PIL import Image

import fplive
from fplive import limits
from fplive.images import loading as images
from fplive.images.loading import load_grey
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import FindFingers
from fplive.training.synthetic import GLASS, synthetic_print

BLANK = np.full((200, 200), 255, np.uint8)


@pytest.fixture(scope="module")
def detector(models):
    return fplive.Detector(1, models)


@pytest.fixture(scope="module")
def again(test_set):
    return test_set / "Live" / "21_2.png"


@pytest.fixture(scope="module")
def other(test_set):
    return test_set / "Live" / "22_1.png"


def beside(*paths):
    return np.hstack([np.pad(load_grey(path), ((0, 0), (50, 50)), "edge") for path in paths])


def test_any_source_or_its_template_gives_the_same_match(live, again, other):
    expected = fplive.match(live, again)
    assert expected
    assert expected.pairs
    assert not fplive.match(live, other)
    data = live.read_bytes()
    for source in (str(live), data, io.BytesIO(data), Image.open(live), load_grey(live)):
        assert fplive.match(fplive.make_template(source), again) == expected


def test_a_bad_image_is_false_and_says_which_and_why(detector, live):
    template = fplive.make_template(BLANK)
    assert (bool(template), template.cause) == (False, fplive.Cause.NO_FINGER)
    for result, reason in [
        (fplive.match(template, live), "template: no fingerprint"),
        (fplive.match(live, b"words"), "probe: unreadable image"),
        (detector.verify("gone.png", live), "template: missing file"),
        (detector.verify(live, BLANK), "probe: no fingerprint"),
    ]:
        assert (bool(result), result.score) == (False, None)
        assert result.reason.startswith(reason)
        assert result.failed_side == reason.partition(":")[0]
    assert detector.verify(template, live).liveness == detector.score(live)
    with pytest.raises(TypeError, match="not NoneType"):
        fplive.match(None, live)
    with pytest.raises(TypeError, match="must be an image"):
        detector.verify(live, fplive.make_template(live))


def test_only_a_live_print_of_the_templates_finger_is_accepted(detector, live, again, other, fake):
    pairs = [(live, again), (live, other), (fake, fake)]
    results = [detector.verify(*pair) for pair in pairs]
    assert [bool(result) for result in results] == [True, False, False]
    assert [result.reason[:4] for result in results] == ["", "no m", "fake"]
    assert [result.match for result in results] == [fplive.match(*pair).score for pair in pairs]
    assert results[2].match > 90
    assert results[2].degree == detector.score(fake).degree


def test_a_live_finger_lends_nothing_to_a_fake_beside_it(models, live, again, other, fake):
    detector = fplive.Detector(1, models)
    assert detector.verify(live, beside(other, again))
    for probe in (beside(other, fake), beside(fake, other)):
        result = detector.verify(fake, probe)
        assert result.match >= 50 > result.degree
    stages = [
        FindFingers(separate=False) if isinstance(stage, FindFingers) else stage
        for stage in detector.model.pipeline.stages
    ]
    detector.model = replace(detector.model, pipeline=Pipeline(tuple(stages)))
    assert not detector.verify(fake, beside(other, fake))
    assert detector.verify(live, again)


BAND = np.abs(np.subtract(*np.indices((340, 440))) + 50) < 75  # its box is the whole finger


@pytest.mark.parametrize("piece", [np.s_[80:260, 60:250], BAND], ids=["square", "band"])
def test_the_part_that_matches_must_be_live_by_itself(models, piece):
    def drawn(finger, live, width):
        return synthetic_print(finger, 1, live, (340, width))

    detector = fplive.Detector(1, models)
    probes = [drawn(30, True, 440), drawn(30, True, 440)]
    for probe, live in zip(probes, (True, False), strict=True):
        probe[piece] = drawn(31, live, 440)[piece]
    alone = (detector.model.classifier,)  # the other scorers might see the patch
    detector.model = replace(detector.model, scorers=alone)
    template = np.full_like(probes[0], GLASS)
    template[piece] = probes[0][piece]
    genuine, attack = (detector.verify(template, probe) for probe in probes)
    assert genuine
    assert min(attack.liveness.degree, attack.match) >= 50 > attack.degree
    assert attack.reason == "the part that matches looks fake"


def residue_of(path):
    return (GLASS - 0.25 * (GLASS - load_grey(path).astype(float))).astype(np.uint8)


def test_residue_is_no_finger_but_a_lighter_touch_is(detector, live, again):
    result = detector.verify(live, residue_of(again))
    assert (result.degree, result.cause) == (-1000, fplive.Cause.NO_FINGER)
    assert "fainter" in result.reason
    assert detector.verify(live, (0.2 * GLASS + 0.8 * load_grey(again)).astype(np.uint8))


def test_a_stored_bundle_does_not_accept_residue():
    detector = fplive.Detector(1, ROOT / "tests" / "stored" / "format-2" / "adapted")
    classifier = detector.model.classifier
    lenient = replace(classifier, calibration=classifier.calibration.moved(-1000))
    detector.model = replace(detector.model, scorers=(lenient,))
    live = ROOT / "tests" / "stored" / "format-1" / "live.png"
    assert detector.verify(live, live)
    result = detector.verify(live, residue_of(live))
    assert (result.degree, result.reason) == (0, "the part that matches is too faint for a finger")


@needs_shared
def test_most_pieces_of_real_fakes_that_pass_on_a_live_finger_are_stopped():
    detector, folder = fplive.Detector(1), BIOMETRIKA / "validation"
    carrier = load_grey(max((folder / "Live").iterdir()))
    results = []
    for path in sorted((folder / "Fake").iterdir())[::4]:
        fake = load_grey(path)
        results.append(detector.verify(fake, np.hstack([carrier[:, :-40], fake[:, 90:220]])))
    slipping = [result for result in results if result.liveness and result.match >= 50]
    assert sum(map(bool, slipping)) < len(slipping) / 2


@pytest.mark.parametrize("given", [list, iter])
def test_many_pairs_read_each_image_once_even_past_the_memory_budget(
    monkeypatch, detector, live, again, other, fake, given
):
    pairs = list(product([live, again, other, fake, "gone.png"], repeat=2))
    np.random.default_rng(0).shuffle(pairs)
    expected = [detector.verify(*pair) for pair in pairs] * 3
    pairs *= 3  # more than are read ahead
    reads, decode = [], images.decode
    monkeypatch.setattr(images, "decode", lambda data: reads.append(data) or decode(data))
    monkeypatch.setattr(limits, "TEMPLATE_MEMORY_BYTES", 1)
    assert list(detector.verify_many(*map(given, zip(*pairs, strict=True)))) == expected
    assert list(Counter(reads).values()) == [1] * 4


def test_a_stream_may_be_endless_and_reuse_its_buffer(monkeypatch, detector, live, again, other):
    def camera():
        pixels = np.empty_like(load_grey(live))
        for frame in count():
            pixels[:] = load_grey(other if frame % 2 else again)
            yield pixels

    monkeypatch.setattr(limits, "STREAM_TEMPLATE_BYTES", 1)
    results = detector.verify_many(repeat(fplive.make_template(live)), camera())
    assert [bool(result) for result in islice(results, 10)] == [True, False] * 5


def test_a_camera_gets_each_verdict_before_its_next_frame(detector, live, again):
    verdicts = []

    def camera():
        for frame in range(3):
            assert len(verdicts) == frame
            yield again

    for verdict in detector.verify_many([live] * 3, camera()):
        verdicts.append(verdict.accepted)
    assert verdicts == [True] * 3


def test_pairs_run_on_joblibs_processes(detector, live, again, other):
    with joblib.parallel_config(backend="loky"):
        results = list(detector.verify_many([live, live], [again, other], jobs=2))
    assert results == [detector.verify(live, again), detector.verify(live, other)]


def test_pairs_must_pair_up(detector, live):
    with pytest.raises(ValueError, match="lengths"):
        detector.verify_many([live], [live, live])
    with pytest.raises(TypeError, match="many images"):
        detector.verify_many(live, [live])
