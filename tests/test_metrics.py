import numpy as np
import pytest
from sklearn import metrics

from fplive.metrics.bootstrap import bootstrap
from fplive.metrics.curves import Curve
from fplive.metrics.rates import figures


def test_a_worked_example():
    scores = np.array([90, 50, 49.9, np.nan, 10, 20, 60, 5, np.nan, np.nan])
    materials = np.array(["", "", "", "", "glue", "glue", "latex", "latex", "latex", "wax"])
    found = figures(scores, np.arange(10) < 4, materials)
    expected = {"frej": 30, "ferrlive": 100 / 3, "ferrfake": 25, "ace": 175 / 6, "strict_ace": 50}
    expected |= {"accuracy": 500 / 7, "apcer/glue": 0, "apcer/latex": 50, "apcer": 50}
    expected |= {"apnrr": 100 / 3, "bpnrr": 25, "zero_far": 200 / 3, "zero_frr": 25}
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


def test_intervals_resample_fingers_and_not_images():
    fingers, live = np.arange(200) // 10, np.arange(200) < 100
    scores = np.where(live | (fingers == 19), 90.0, 10.0)

    def interval(groups):
        return bootstrap(lambda drawn: figures(scores[drawn], live[drawn]), groups, live)[
            "ferrfake"
        ]

    assert interval([str(finger) for finger in fingers]) == (10, 0, 30)
    by_image = interval([str(index) for index in range(200)])
    assert 3 < by_image.low < by_image.high < 18
