"""The descriptors against the output of the University of Oulu's code, on synthetic images."""

import numpy as np
import pytest
from helpers import ROOT, SHARED, needs_shared
from scipy.signal import correlate2d

from fplive.descriptors.banks import SHAPES, Banks
from fplive.descriptors.bsif import bsif_codes
from fplive.descriptors.lbp import SCALES, lbp_labels
from fplive.descriptors.lpq import lpq_codes
from fplive.descriptors.rilpq import rilpq_codes
from fplive.images.loading import load_grey

GOLDEN = ROOT / "tests" / "golden"
each_image = pytest.mark.parametrize("name", ["ridge", "ridge_white", "noise", "gradient"])
CASES = {
    **{f"lbp_P{p}_R{r}": (lbp_labels, p, r) for p, r in SCALES},
    **{f"lpq_w{w}_decorr{d}": (lpq_codes, w, bool(d)) for w in (3, 7) for d in (0, 1)},
    "rilpq_tieup": (rilpq_codes,),
}


def differing(ours, golden, unsure):
    assert ours.shape == golden.shape
    return np.count_nonzero((ours ^ golden) & ~unsure)


@each_image
@pytest.mark.parametrize("case", CASES)
def test_every_sure_bit_agrees(name, case):
    codes, *parameters = CASES[case]
    with np.load(GOLDEN / f"{name}.npz") as golden:
        ours = codes(load_grey(GOLDEN / f"{name}.png"), *parameters)
        assert differing(ours, golden[case], golden[f"{case}.unsure"]) == 0


@needs_shared
@each_image
@pytest.mark.parametrize(("window", "bits"), [(3, 8), (5, 12), (7, 8), (17, 12)])
def test_bsif_with_the_oulu_filters_is_within_its_stated_tolerance(name, window, bits):
    filters = Banks(SHARED / "reference" / "oulu-filters").bsif(window, bits)
    stem = SHARED / "reference" / "golden" / name / f"bsif_{window}x{window}_{bits}bit"
    ours = bsif_codes(load_grey(GOLDEN / f"{name}.png"), filters)
    assert differing(ours, np.load(f"{stem}.npy"), np.load(f"{stem}.unsure.npy")) <= 8


@pytest.mark.parametrize(("window", "bits"), SHAPES)
def test_bsif_is_exact_with_every_shipped_bank(window, bits):
    filters = Banks().bsif(window, bits)
    image = np.random.default_rng(window).choice(np.uint8([0, 1, 254, 255]), (23, 29))
    responses = [correlate2d(image.astype(np.int64), each, "same", "wrap") for each in filters]
    expected = sum((response > 0) << (bits - 1 - index) for index, response in enumerate(responses))
    np.testing.assert_array_equal(bsif_codes(image, filters), expected)
    assert not bsif_codes(np.full((20, 20), 255, np.uint8), filters).any()


def test_lbp_of_a_tiny_image():
    edge = np.uint8([[9, 9, 9], [5, 5, 5], [1, 1, 1]])
    cross = np.uint8([[0, 9, 0], [0, 8, 0], [0, 9, 0]])
    assert [lbp_labels(each, 8, 1).item() for each in (edge, cross, 0 * edge)] == [5, 9, 8]
