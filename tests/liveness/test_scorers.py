"""One contract for every part of the decision, and for one that a developer adds."""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import SMALL

from fplive import Detector
from fplive.datasets.labelled import read_dataset
from fplive.descriptors.banks import Banks
from fplive.images.loading import load_grey
from fplive.liveness.bundle import save_bundle
from fplive.liveness.codec import decode, encode
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.scorers.base import AttackScorer
from fplive.liveness.scorers.examples import UnitPrints
from fplive.liveness.stages import Measurement
from fplive.training.job import Job, build_bundle
from fplive.training.recipe import Recipe
from fplive.training.synthetic import synthetic_print


@dataclass(frozen=True)
class MeasureCorner(Measurement):
    name = "measure-corner"

    def measure(self, given):
        return {"corner": given.image[:4, :4].mean()}

    def placeholders(self):
        return {"corner": np.zeros(())}


class DarkCorner(AttackScorer):
    name = "dark-corner"
    reason = "its corner is dark"

    def measure(self, features):
        return np.array([features["corner"]])


class Extended(Recipe):
    def pipeline(self):
        return Pipeline((*super().pipeline().stages, MeasureCorner()))

    def scorers(self):
        return (*super().scorers(), DarkCorner())


RECIPE = Extended.parse("steered")


@pytest.fixture(scope="module")
def trained(small_set):
    return Job(RECIPE).run(read_dataset(small_set).items)


@pytest.fixture(scope="module")
def prints(trained, small_test_set):
    """Live ones, and then those that are fake, inverted and noise."""
    live, fakes = (list(map(load_grey, (small_test_set / n).iterdir())) for n in ("Live", "Fake"))
    noise = np.random.default_rng(0).integers(0, 256, live[0].shape, np.uint8)
    return list(map(trained.model.pipeline.features, [*live, *fakes, 255 - live[0], noise]))


@pytest.mark.parametrize("unfitted", RECIPE.scorers(), ids=lambda each: each.name)
def test_a_scorer_keeps_the_contract(trained, prints, unfitted):
    scorer, live = trained.model.scorer(type(unfitted)), prints[:8]
    verdicts = list(map(scorer.judge, prints))
    objects = [verdict.score is None or verdict.score < 50 for verdict in verdicts]
    assert objects == [scorer.margin(scorer.measure(each)) < 0 for each in prints]
    assert sum(objects[:8]) <= 1
    assert all((verdict.score is None) == bool(verdict.cause) for verdict in verdicts)

    arrays = {}
    stored = decode(encode(scorer, "scorer", arrays), arrays, Banks())
    assert list(map(stored.judge, prints)) == verdicts

    adapted = stored.adapted(UnitPrints(live, np.arange(8) // 2))
    assert sum(adapted.margin(adapted.measure(each)) < 0 for each in live) <= 1
    assert list(map(stored.judge, prints)) == verdicts


def test_a_new_stage_and_scorer_are_trained_saved_and_heard(tmp_path, trained):
    save_bundle(build_bundle(trained, 1, "", ""), tmp_path / "new.fplive")
    detector, image = Detector(tmp_path / "new.fplive"), synthetic_print(21, 1, True, SMALL)
    assert detector.score(image)
    image[:4, :4] = 150
    result = detector.score(image)
    assert (result.accepted, result.cause, result.reason) == (False, None, "its corner is dark")
