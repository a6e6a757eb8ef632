from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import liveness, refusal, rows_of, write_list

import fplive
from fplive.matching import shortlist
from fplive.matching.evidence import rescored, threshold_for
from fplive.matching.pattern import read_pattern
from fplive.matching.shortlist import Index, signature
from fplive.training.synthetic import synthetic_print

FINGERS = range(1, 13)


@cache
def pattern_of(finger, capture=1, quarter_turns=0):
    return read_pattern(
        np.rot90(synthetic_print(finger, capture, True, (340, 300)), quarter_turns).copy()
    )


@pytest.mark.parametrize("quarter_turns", [0, 1, 2])
def test_the_right_finger_leads_the_shortlist_of_a_large_gallery(quarter_turns):
    strangers = [signature(pattern_of(finger)) for finger in FINGERS[1:]] * 40
    index = Index([*strangers[:300], signature(pattern_of(1)), *strangers[300:]])
    listed = index.shortlist(pattern_of(1, 2, quarter_turns))
    assert listed[0] == 300
    assert len(set(listed)) == len(listed) == shortlist.COMPARED[1]


@pytest.mark.parametrize("size", [0, 1, len(FINGERS)])
def test_a_small_gallery_is_compared_whole(size):
    index = Index([signature(pattern_of(finger)) for finger in FINGERS[:size]])
    assert sorted(index.shortlist(pattern_of(1, 2))) == list(range(size))


def test_a_print_of_three_minutiae_has_a_full_signature_and_finds_itself():
    def first_three(part):
        return replace(part, **{name: array[:3] for name, array in vars(part).items()})

    whole = pattern_of(1)
    few = replace(
        whole, minutiae=first_three(whole.minutiae), descriptors=first_three(whole.descriptors)
    )
    assert len(signature(few)) == len(signature(whole)) < 2500
    assert Index([signature(pattern_of(2)), signature(few)]).shortlist(few) == [1, 0]


def test_a_rarer_false_match_needs_a_higher_score():
    thresholds = [threshold_for(rate) for rate in np.logspace(-2, -12, 41)]
    assert (np.diff(thresholds) > 0).all()
    assert threshold_for(1e-4) == 50


@pytest.mark.parametrize("rate", [1e-2, 1e-4, 2e-7, 1e-12])
def test_exactly_the_scores_from_the_threshold_up_become_50_or_more(rate):
    scores = np.arange(0, 10_001) / 100
    shifted = np.array([rescored(score, rate) for score in scores])
    assert ((shifted >= 50) == (scores >= threshold_for(rate))).all()
    assert (np.diff(shifted) >= 0).all()
    assert (shifted == scores).all() == (rate == 1e-4)


def test_every_way_to_match_takes_a_rate(tmp_path, models, live):
    usual = fplive.match(live, live).score
    strict = fplive.match(live, live, false_match_rate=1e-12).score
    assert strict == rescored(usual, 1e-12) < usual
    detector = fplive.Detector(1, models)
    assert detector.verify(live, live, false_match_rate=1e-12).match == strict
    [found] = detector.verify_many([live], [live], false_match_rate=1e-12)
    assert found.match == strict

    listing, out, sheet = tmp_path / "list.txt", tmp_path / "out.txt", tmp_path / "pairs.csv"
    write_list(listing, [live])
    rate = "--false-match-rate", "1e-12"
    liveness("match", listing, listing, out, *rate)
    assert float(out.read_text()) == strict
    outputs = tmp_path / "live.txt", tmp_path / "ims.txt"
    liveness(1, listing, listing, *outputs, "--models", models, "--details", sheet, *rate)
    assert float(rows_of(sheet)[0]["match"]) == strict
    assert "needs templates" in refusal(1, listing, outputs[0], "--models", models, *rate)


@pytest.mark.parametrize("rate", ["0", "5", "nan", "0.01%"])
def test_a_rate_that_is_no_small_share_is_refused(rate):
    assert "such as 1e-6" in refusal("match", "a", "b", "c", "--false-match-rate", rate)


def test_python_refuses_a_wrong_rate_before_any_image(models):
    with pytest.raises(ValueError, match="a share from"):
        fplive.match("missing.png", "missing.png", false_match_rate=1)
    with pytest.raises(ValueError, match="a share from"):
        fplive.Detector(1, models).verify_many([], [], false_match_rate=0)
