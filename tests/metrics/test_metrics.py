import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from fplive.metrics.bootstrap import bootstrap
from fplive.metrics.counts import Highest, Mean, Rate
from fplive.metrics.curves import Curve
from fplive.metrics.rates import counted_figures, fakes_by_material, figures


def test_a_worked_example():
    scores = np.array([90, 50, 49.9, np.nan, 10, 20, 60, 5, np.nan, np.nan])
    materials = np.array(["", "", "", "", "glue", "glue", "latex", "latex", "latex", "wax"])
    found = figures(scores, np.arange(10) < 4, materials)
    expected = {"frej": 30, "ferrlive": 100 / 3, "ferrfake": 25, "ace": 175 / 6, "strict_ace": 50}
    expected |= {"accuracy": 500 / 7, "apcer/glue": 0, "apcer/latex": 50, "apcer": 50}
    expected |= {"apnrr": 100 / 3, "bpnrr": 25, "zero_far": 200 / 3, "zero_frr": 25}
    expected |= {"apnrr/glue": 0, "apnrr/wax": 100, "strict_ferrfake/latex": 200 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert np.isnan(found["apcer/wax"])


@pytest.mark.parametrize("seed", range(10))
def test_the_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    live = rng.random(500) < 0.6
    scores = rng.normal(np.where(live, 65, 35), 14).round(seed % 3).clip(0, 100)
    far, gar, _ = metrics.roc_curve(live, scores, drop_intermediate=False)
    frr = (1 - gar).round(12)
    closest = np.abs(far - frr).argmin()
    expected = {
        "ace": 1 - metrics.balanced_accuracy_score(live, scores >= 50),
        "accuracy": metrics.accuracy_score(live, scores >= 50),
        "gar": metrics.recall_score(live, scores >= 50),
        "fcorrfake": metrics.recall_score(~live, scores < 50),
        "eer": (far[closest] + frr[closest]) / 2,
        "frr_at_1pct_far": frr[far <= 0.01].min(),
        "far_at_1pct_frr": far[frr <= 0.01].min(),
        "zero_far": frr[far == 0].min(),
        "zero_frr": far[frr == 0].min(),
    }
    found = figures(scores, live)
    assert {name: found[name] / 100 for name in expected} == pytest.approx(expected)
    curve = Curve.of(scores, live)
    assert [np.mean(scores[~live] >= at) for at in curve.thresholds] == curve.far.tolist()


def test_one_class_gives_its_own_rate_only():
    found = figures(np.array([10.0, 70.0]), np.zeros(2, bool))
    assert found["ferrfake"] == 50
    assert np.isnan([found["ace"], found["eer"], found["ferrlive"]]).all()


def estimates(scores, live, groups, materials=None):
    def measure(drawn):
        made_of = {} if materials is None else fakes_by_material(live[drawn], materials[drawn])
        return counted_figures(scores[drawn], live[drawn], made_of)

    return bootstrap(measure, list(groups), live)


def exact(events, total):
    return tuple(100 * bound for bound in stats.binomtest(events, total).proportion_ci())


def test_intervals_resample_fingers_and_not_images():
    fingers, live = np.arange(200) // 10, np.arange(200) < 100
    scores = np.where(live | (fingers == 19), 90.0, 10.0)
    assert tuple(estimates(scores, live, fingers)["ferrfake"]) == (10, 0, 30)
    by_image = estimates(scores, live, range(200))["ferrfake"]
    assert 3 < by_image.low < by_image.high < 18


def test_figures_without_errors_keep_the_width_of_their_counts():
    live = np.arange(20) < 10
    found = estimates(np.where(live, 90.0, 10.0), live, [0] * 20)
    most = 100 * (1 - 0.025**0.1)
    for name in ("ferrlive", "ferrfake", "apcer", "apnrr", "zero_far", "far_at_1pct_frr"):
        assert tuple(found[name]) == pytest.approx((0, 0, most))
    for name in ("strict_ace", "ace", "hter", "eer"):
        assert tuple(found[name]) == pytest.approx((0, 0, most / 2**0.5))
    assert str(found["gar"]) == "100.0 (69.1 to 100.0)"


def test_rounding_never_closes_an_interval():
    live = np.ones(10_000, bool)
    found = estimates(np.full(10_000, 90.0), live, [0] * 10_000)
    assert (str(found["ferrlive"]), str(found["gar"])) == (
        "0.0 (0.0 to 0.1)",
        "100.0 (99.9 to 100.0)",
    )
    assert str(found["ace"]) == "n/a"


def test_a_seldom_counted_material_may_be_the_worst():
    highest = Highest((Rate(10, 100), Rate(0, 1), Rate(0, 0)))
    assert (highest.value, *highest.bounds()) == pytest.approx((10, exact(10, 100)[0], 97.5))


@pytest.mark.parametrize("seed", range(4))
def test_no_interval_is_narrower_than_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    live = np.arange(40) < 25
    scores = np.where(rng.random(40) < 0.2, np.nan, rng.normal(np.where(live, 70, 30), 6 * seed))
    found = estimates(scores, live, rng.integers(8, size=40), rng.choice(["glue", "wax"], 40))
    for estimate in found.values():
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 100
        assert estimate.value == pytest.approx(np.mean([rate.value for rate in estimate.counts]))
        # With the other class known for certain, a mean still moves by half of this one's margin.
        for rate in estimate.counts:
            low, high = exact(rate.events, rate.total)
            parts = len(estimate.counts)
            assert estimate.high - estimate.value >= (high - rate.value) / parts - 1e-6
            assert estimate.value - estimate.low >= (rate.value - low) / parts - 1e-6


@pytest.mark.parametrize(("lives", "fakes"), [(1, 1), (10, 10), (100, 3), (40, 25)])
def test_the_interval_of_a_mean_covers_the_truth(lives, fakes):
    rejected, accepted = np.arange(lives + 1), np.arange(fakes + 1)
    bounds = np.array(
        [[Mean((Rate(r, lives), Rate(a, fakes))).bounds() for a in accepted] for r in rejected]
    )
    for frr, far in np.random.default_rng(0).random((100, 2)) ** 3:
        chance = np.outer(
            stats.binom.pmf(rejected, lives, frr), stats.binom.pmf(accepted, fakes, far)
        )
        ace = 50 * (frr + far)
        assert chance[(bounds[..., 0] <= ace) & (ace <= bounds[..., 1])].sum() >= 0.95
