"""The thesis's rivals, on images whose features can be worked out by hand, and against twins."""

import math

import numpy as np
import pytest
from scipy import ndimage, stats

from fplive.descriptors.banks import Banks
from fplive.descriptors.mslbp import Mslbp1, Mslbp2, smoothed, uniform_labels
from fplive.descriptors.pmbf import Pmbf, grey_statistics
from fplive.descriptors.quality import Quality
from fplive.descriptors.wld import wld_codes
from fplive.liveness.scorers.svm import Scaling
from fplive.ridges.region import Region
from fplive.training.recipe import Recipe

Y, X = np.indices((128, 128))


def grain(seed, shape=(24, 27), levels=256):
    return np.random.default_rng(seed).integers(0, levels, shape, np.uint8)


def ridges(degrees=0, period=8):
    across = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))
    return 128 + 60 * np.sin(2 * np.pi * across / period)


def measured(kind, pixels, scale=1):
    image = np.uint8(np.rint(pixels).clip(0, 255))
    row = kind(Banks()).describe(Region(image, np.ones(image.shape, bool), scale=scale))[0]
    return dict(zip(kind.names, row, strict=True))


def test_wld_on_a_tiny_image():
    image = np.uint8([[10, 10, 10, 10], [10, 10, 15, 10], [10, 10, 10, 40]])
    # At the 10: atan(3 * 5 / 15) is 45 degrees, the start of bin 90, and the gradient points right.
    # At the 15: atan(3 * -10 / 20) is -56.3 degrees, in bin 22, and there is no gradient.
    assert wld_codes(image, 8, 120).tolist() == [[90, 22]]
    assert wld_codes(image.T, 8, 120).tolist() == [[2 * 120 + 90], [22]]


@pytest.mark.parametrize("levels", [4, 256])
def test_wld_against_a_loop(levels):
    image = grain(1, levels=levels)
    for (row, column), code in np.ndenumerate(wld_codes(image, 8, 120)):
        patch = image[row : row + 3, column : column + 3].astype(int)
        excitation = math.degrees(math.atan(3 * (patch - patch[1, 1]).sum() / (patch[1, 1] + 5)))
        angle = math.degrees(math.atan2(patch[2, 1] - patch[0, 1], patch[1, 2] - patch[1, 0]))
        assert divmod(code, 120) == (round(angle / 45) % 8, (excitation + 90 + 1e-9) // 1.5)


def slow_labels(centres, neighbours, radius):
    def changes(bits):
        return sum(a != b for a, b in zip(bits, bits[1:] + bits[0], strict=True))

    uniform = [bits for code in range(256) if changes(bits := f"{code:08b}") <= 2]
    r, d = radius, round(radius / 2**0.5)
    circle = (0, r), (-d, d), (-r, 0), (-d, -d), (0, -r), (d, -d), (r, 0), (d, d)
    labels = np.empty(np.subtract(centres.shape, 2 * r), int)
    for y, x in np.ndindex(labels.shape):
        centre = centres[y + r, x + r]
        bits = "".join(str(int(neighbours[y + r + v, x + r + u] >= centre)) for v, u in circle)
        labels[y, x] = uniform.index(bits) if bits in uniform else 58
    return labels


def slowly_smoothed(image, reach):
    result = image.astype(float)
    for _ in range(reach):
        result = ndimage.correlate(result, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="mirror")
    return result


@pytest.mark.parametrize("levels", [3, 256])
def test_both_multi_scale_patterns_against_loops(levels):
    image = grain(2, levels=levels)
    first = [(image, slowly_smoothed(image, n), r) for r, n in enumerate((0, 1, 1, 2, 3), 1)]
    second = [(slowly_smoothed(image, n),) * 2 + (1,) for n in (0, 1, 2, 4, 7)]
    for kind, scales in ((Mslbp1, first), (Mslbp2, second)):
        labels = [slow_labels(*scale).ravel() for scale in scales]
        expected = np.concatenate([np.bincount(each, minlength=59) / each.size for each in labels])
        np.testing.assert_array_equal(kind(Banks()).describe(Region.whole(image))[0], expected)


def test_uniform_labels_on_tiny_images():
    peak, corner = np.uint8([[0, 0, 0], [0, 9, 0], [0, 0, 0]]), np.eye(3, dtype=np.uint8)
    assert [uniform_labels(i, i, 1).item() for i in (peak, 9 - peak, corner)] == [0, 57, 58]
    assert smoothed(np.pad(peak, 1), 1)[2].tolist() == [0, 9 / 8, 9 / 4, 9 / 8, 0]


@pytest.mark.parametrize("degrees", [0, 30, 100])
def test_the_quality_of_clean_ridges(degrees):
    clean = measured(Quality, ridges(degrees))
    expected = {"certainty": 1, "bending": 0, "breaks": 0, "clarity": 1, "clarity where ridged": 1}
    assert {name: clean[name] for name in expected} == pytest.approx(expected, abs=0.03)
    sizes = [clean[name] for name in ("mean", "deviation", "amplitude")]
    assert sizes == pytest.approx([128, 60 / 2**0.5, 60], rel=0.06)
    assert clean["roughness"] < 3
    assert clean["ring entropy"] < 1


def test_each_kind_of_damage_moves_its_own_quality_measures():
    noise = np.random.default_rng(0).normal(0, 30, X.shape)
    noisy = measured(Quality, ridges() + noise)
    assert noisy["certainty"] < 0.85
    assert noisy["clarity"] < 0.92
    assert 14 < noisy["roughness"] < 30  # interpolation takes up to half of it
    assert measured(Quality, 128 + noise)["ring entropy"] > 3.6  # of at most log2(15)
    half_blank = measured(Quality, np.where(Y < 64, ridges(), 128))
    assert half_blank["clarity where ridged"] > 0.9
    assert half_blank["clarity"] == pytest.approx(0.75, abs=0.06)
    # Six windows by six fit, and six of their 60 pairs straddle the seam.
    seam = measured(Quality, np.where(Y < 66, ridges(20), ridges(160)))
    assert [seam["breaks"], seam["bending"]] == pytest.approx([0.1, np.radians(4)], abs=0.02)


def test_grey_statistics_on_four_pixels_and_against_scipy():
    four = grey_statistics(np.uint8([100, 100, 150, 250]))
    expected = {"energy": 3 / 8, "entropy": 1.5, "median": 125, "variance": 3750}
    expected |= {"light ratio": 1, "white ratio": 1 / 3}
    assert {name: four[name] for name in expected} == pytest.approx(expected)
    greys = np.minimum(grain(3), grain(4)).ravel()
    ours = grey_statistics(greys)
    assert [ours["skewness"], ours["kurtosis"] - 3, ours["variation"]] == pytest.approx(
        [each(greys.astype(float)) for each in (stats.skew, stats.kurtosis, stats.variation)]
    )


@pytest.mark.parametrize(("spacing", "scale"), [(8, 1), (16, 1), (8, 2)])
def test_pore_spacing_is_that_of_the_drawn_pores(spacing, scale):
    porous = ridges(period=8 * scale) + 8 * np.cos(2 * np.pi * Y / spacing / scale)
    assert measured(Pmbf, porous, scale)["pore spacing"] == pytest.approx(spacing)


def test_residual_noise_is_the_noise_and_not_the_ridges():
    assert measured(Pmbf, ridges())["residual noise"] == 0
    noisy = 128 + np.random.default_rng(0).normal(0, 6, X.shape)
    # Three of a block's four wavelets are details.
    assert measured(Pmbf, noisy)["residual noise"] == pytest.approx(6 * 0.75**0.5, rel=0.03)


@pytest.mark.parametrize("spec", ["quality", "pmbf"])
def test_training_gives_each_measure_one_say_whatever_its_unit(spec):
    head = Recipe.parse(spec).heads[0]
    count = head.channel.length
    rows = np.random.default_rng(0).normal(size=(50, count)) * np.logspace(-3, 3, count)
    prepared = head.channel.prepared(rows)
    scaled = Scaling.fit(prepared, head.head().blocks).apply(prepared)
    assert scaled.var(axis=0) == pytest.approx(1 / count, rel=1e-3)
