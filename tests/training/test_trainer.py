"""What makes training's estimates honest, and its parts do what they say."""

from dataclasses import replace

import numpy as np
import pytest

from fplive import Cause, SetupError
from fplive.datasets.labelled import labelled_items, read_dataset
from fplive.images.loading import load_grey
from fplive.liveness.features import rows_name
from fplive.liveness.scorers.examples import MATERIALS, UNSEEN_MATERIALS
from fplive.liveness.scorers.guard import Area
from fplive.training.cache import FeatureCache
from fplive.training.job import Job, build_bundle
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler, labels
from fplive.training.trainer import train

RECIPE = Recipe.parse("steered:casts=yes++lbp")
ROWS = rows_name(0)


@pytest.fixture(scope="module")
def items(small_set):
    return read_dataset(small_set).items


@pytest.fixture(scope="module")
def samples(items):
    blank = labelled_items([np.zeros((99, 99), np.uint8)], [True])
    return Sampler(RECIPE).read([*items, *blank])


@pytest.fixture(scope="module")
def trained(samples):
    return train(samples)


def test_arrays_give_the_model_that_their_files_give(items, trained, small_live):
    arrays = [load_grey(item.path) for item in items]
    again = labelled_items(arrays, [i.live for i in items], [i.finger for i in items])
    assert train(Sampler(RECIPE).read(again)).model.score(small_live) == trained.model.score(
        small_live
    )


def test_an_image_with_no_finger_counts_against_the_estimate(trained):
    results = trained.out_of_fold()
    assert (len(results), results[-1][1].cause) == (41, Cause.NO_FINGER)
    assert build_bundle(trained, 1, "", "").card.cross_validated["Frej"] >= round(100 / 41, 2)


def test_a_fold_model_is_fitted_calibrated_and_guarded_without_its_fold(samples, trained):
    """Only the fold's own images turn strange, so only its model stays strict."""

    def strange(sample):
        features = sample.features | {"area": np.array(-50.0), ROWS: sample.features[ROWS] / 9}
        return replace(sample, versions=sample.versions | {"plain": features})

    held = trained.folds.held_out[0]
    usable = [strange(s) if out else s for s, out in zip(samples.usable, held, strict=True)]
    first, second, *_ = train(replace(samples, usable=usable)).fold_models
    assert (
        first.scorer(Area).low
        == trained.fold_models[0].scorer(Area).low
        > 0
        > second.scorer(Area).low
    )
    before, after = (each.classifier.heads[1] for each in (trained.fold_models[0], first))
    np.testing.assert_array_equal(before.weights, after.weights)


def test_an_image_is_left_out_of_its_own_enrolment_mean(samples):
    own = [s for s in samples.usable if s.item.finger == "1"]
    moved = [s for s in samples.user_specific().usable if s.item.finger == "1"]
    rows, live = np.vstack([s.features[ROWS] for s in own]), labels(own)
    for index, sample in enumerate(moved):
        others = live & (np.arange(len(own)) != index)
        expected = rows[index] - rows[others].mean(axis=0)
        np.testing.assert_allclose(sample.features[ROWS][0], expected, atol=1e-6)


def test_the_cache_tells_apart_whatever_changes_the_features(tmp_path, items):
    def rows(spec, whole_frame, cache):
        sampler = Sampler(Recipe.parse(spec, whole_frame), cache=cache)
        return sampler.read(items[:1], augment=False).usable[0].features[ROWS]

    for _ in range(2):
        cache = FeatureCache.at(tmp_path)
        for case in (("lpq", False), ("lpq", True), ("lpq:window=5", True)):
            np.testing.assert_array_equal(rows(*case, cache), rows(*case, FeatureCache()))
    assert not cache.added


def test_synthetic_attacks_are_made_of_live_prints_and_only_where_they_are_learnt(items, samples):
    for name in MATERIALS:
        assert [name in sample.versions for sample in samples.usable] == list(
            labels(samples.usable)
        )
    [sample] = Sampler(Recipe.parse("lbp")).read([i for i in items if i.live][:1]).usable
    assert sample.versions.keys() & {*MATERIALS, *UNSEEN_MATERIALS} == {"etched"}


def test_what_is_unlike_live_skin_is_not_accepted_whatever_the_svm_says(trained, samples):
    live, fake = (next(s for s in samples.usable if s.item.live == want) for want in (True, False))
    rows = {stage.output: live.features[stage.output] for stage in samples.pipeline.head_stages}
    assert trained.model.decide(live.features)
    result = trained.model.decide(fake.features | rows)
    assert 0 <= result.degree < 50
    assert (result.cause, result.reason) == (None, "its texture is unlike live skin")


@pytest.mark.parametrize("head", [0, 1])
def test_either_head_of_a_score_fusion_can_lower_the_margin(trained, samples, head):
    live, fake = (
        samples.usable[n].features
        for n in (labels(samples.usable).argmax(), labels(samples.usable).argmin())
    )
    swapped = live | {rows_name(head): fake[rows_name(head)]}
    high, middle, low = (trained.model.decide(each).margin for each in (live, swapped, fake))
    assert 0.2 < (high - middle) / (high - low) < 0.8


def test_a_recipe_gives_the_same_model_after_another_has_used_its_cache(items, small_live):
    def result(spec, cache):
        return train(Sampler(Recipe.parse(spec), cache=cache).read(items[::3])).model.score(
            small_live
        )

    cache = FeatureCache()
    result("lbp", cache)
    assert result("lpq", cache) == result("lpq", FeatureCache())


def test_labels_that_say_nothing_give_no_model(items):
    """Each finger's first capture is called live, whatever it is."""
    mislabelled = [replace(item, live=item.name.endswith("_1.png")) for item in items]
    with pytest.raises(SetupError, match="not clearly better than chance"):
        Job(Recipe.parse("lbp")).run(mislabelled)
