"""Training and features through scikit-learn."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fplive import Detector, SetupError, evaluate, extract
from fplive.images.loading import load_grey
from fplive.training.estimators import LivenessClassifier, LivenessFeatures
from fplive.training.synthetic import synthetic_print

GROUPS = np.arange(20) // 2
LIVE = np.arange(20) % 2 == 0
IMAGES = np.array([synthetic_print(n // 2, 1, bool(LIVE[n]), (128, 112)) for n in range(20)])
# The others feed it tables of numbers, which are no images.
CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_get_params_invariance",
    "check_set_params",
]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("estimator", [LivenessClassifier(), LivenessFeatures()], ids=repr)
def test_scikit_learns_own_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_it_saves_the_bundle_that_train_would(
    tmp_path, small_set, small_models, small_live, small_fake
):
    paths = sorted(small_set.rglob("*.png"))
    classifier = LivenessClassifier(target_ferrlive=0)
    assert classifier.fit(paths, [int(p.parent.name == "Live") for p in paths]) is classifier
    classifier.save(tmp_path / "own.fplive", np.int64(1), "Drawn", Path(small_set.name))
    assert (tmp_path / "own.fplive").read_bytes() == (
        small_models / "dataset-1.fplive"
    ).read_bytes()

    with pytest.raises(SetupError, match="cannot write"):
        classifier.save(tmp_path / "absent" / "own.fplive")
    with pytest.raises(TypeError):
        classifier.save(tmp_path / "own.fplive", dataset="2")
    with pytest.raises(TypeError, match="takes a Detector"):
        evaluate(classifier, small_set)

    probes = [small_live, load_grey(small_fake), "missing.png"]
    assert pickle.loads(pickle.dumps(classifier)).predict(probes).tolist() == [1, 0, 0]
    assert classifier.decision_function(probes)[2] == -51
    with pytest.raises(NotFittedError):
        clone(classifier).predict(probes)


@pytest.mark.parametrize(
    "parameters",
    [
        {"random_state": np.int64(3), "whole_frame": np.True_, "target_ferrlive": np.float32(2)},
        {"random_state": np.random.RandomState(0), "live_only": np.True_},
    ],
)
def test_numpys_scalars_give_a_bundle_that_the_commands_can_name(tmp_path, parameters):
    classifier = LivenessClassifier("lbp", **parameters)
    classifier.fit(IMAGES, LIVE | classifier.live_only, range(20))
    classifier.save(tmp_path / "own.fplive", dataset=0)
    assert Detector(0, tmp_path).card.seed == classifier.bundle_.card.seed
    for dataset in (-1, 2**31):
        with pytest.raises(ValueError, match="whole number from 0"):
            classifier.save(tmp_path / "own.fplive", dataset)


def test_saving_keeps_another_datasets_bundle(tmp_path):
    with pytest.warns(DataConversionWarning):
        classifier = LivenessClassifier("lbp").fit(IMAGES, LIVE[:, None])
    classifier.save(tmp_path / "dataset-2.fplive")
    classifier.save(tmp_path / "scanner.fplive", 3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert [Detector(path).card.dataset for path in sorted(before)] == [2, 3]
    with pytest.raises(SetupError, match="would hold dataset 1"):
        classifier.save(tmp_path / "dataset-2.fplive", 1)
    with pytest.raises(SetupError, match="would be lost: it holds dataset 3"):
        classifier.save(tmp_path / "scanner.fplive")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_it_works_in_a_grouped_search():
    grid = {"descriptor": ["hig-blocks:bins=2", "lbp"]}
    search = GridSearchCV(LivenessClassifier(), grid, scoring="roc_auc", cv=GroupKFold(2))
    with pytest.warns(Warning) as caught:
        search.set_params(refit=False).fit(IMAGES, LIVE, groups=GROUPS)
    assert any("not clearly better than chance" in str(each.message) for each in caught)
    assert search.best_score_ > 0.9
    assert search.best_params_ == {"descriptor": "lbp"}


@pytest.mark.parametrize("labels", [["live", "spoof"] * 10, [1, 2] * 10, [1, 0], None])
def test_labels_that_could_mean_either_are_refused(labels):
    with pytest.raises(ValueError, match=r"True or 1 for each live|as many labels"):
        LivenessClassifier().fit(IMAGES, labels)


def test_the_transformer_keeps_a_row_for_a_failed_image(live):
    rows = LivenessFeatures("hig-blocks").transform(np.array([[str(live)], ["missing.png"]]))
    np.testing.assert_array_equal(rows[0], next(extract([live], "hig-blocks")).mean(axis=0))
    assert np.isnan(rows[1]).all()
    pipeline = make_pipeline(LivenessFeatures("lbp"), StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, IMAGES, LIVE, groups=GROUPS, cv=GroupKFold(2)).min() > 0.8


def test_a_stream_that_rewrites_one_file_gets_each_frames_own_result(tmp_path):
    def camera():
        for image in IMAGES:
            Image.fromarray(image).save(tmp_path / "latest.png")
            yield tmp_path / "latest.png"

    classifier = LivenessClassifier("lbp").fit(IMAGES, LIVE, GROUPS)
    with joblib.parallel_config(backend="loky", n_jobs=2):  # which reads a whole round ahead
        for call in (classifier.decision_function, LivenessFeatures("lbp").transform):
            np.testing.assert_array_equal(call(camera()), call(IMAGES))
