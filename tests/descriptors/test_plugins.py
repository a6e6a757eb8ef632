"""A descriptor of one's own: from an installed package, or as a class."""

import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, make_dataclass

import joblib
import numpy as np
import pytest
from example_plugin import install
from helpers import ROOT, degrees, liveness, refusal, write_list
from sklearn.base import clone

import fplive
from fplive.descriptors.banks import Banks
from fplive.descriptors.registry import make_descriptor
from fplive.files.archive import read_archive, write_archive
from fplive.testing import check_descriptor

SPEC = "gradients:sigma=0.75:operator=scharr+lbp"
OTHER_FEATURES = "np.log2(1 +", "np.log(1 +"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, small_test_set):
    folder = tmp_path_factory.mktemp("plugin")
    options = "--dataset", 1, "--descriptor", SPEC, "--models", folder
    liveness("train", small_test_set, *options, env=install(folder / "site"))
    return folder / "dataset-1.fplive"


@pytest.fixture
def scoring(tmp_path, bundle, small_live, small_fake):
    listing = write_list(
        tmp_path / "list.txt", [small_live, small_fake] * 32
    )  # enough for worker processes
    return 1, listing, tmp_path / "out.txt", "--models", bundle.parent, "--jobs", 2


def python(code, env):
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True)


def test_any_version_with_the_same_features_scores(tmp_path, scoring):
    liveness(*scoring, env=install(tmp_path, version="2.0"))
    found = degrees(tmp_path / "out.txt")
    assert (found[0] > found[1] >= 0, found) == (True, found[:2] * 32)


@pytest.mark.parametrize(
    "changes",
    [
        None,
        {"name": "namesake"},
        {"version": "2.0", "edit": OTHER_FEATURES},
        {"version": "2.0", "edit": ("sigma", "width")},
    ],
)
def test_a_bundle_says_which_package_it_needs(tmp_path, scoring, changes):
    said = refusal(*scoring, env=changes and install(tmp_path, **changes))
    assert "install the package fplive-gradients==1.0" in said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"descriptor": "this", "package": {"name": "this", "version": "1"}}, "not installed"),
        ({"descriptor": "this:s"}, "damaged"),
        ({"package": {"name": "x; echo \x1b[2J", "version": "1"}}, "damaged"),
        ({"package": {"name": "--index-url", "version": "1"}}, "damaged"),
    ],
)
def test_a_name_in_a_bundle_is_only_text(tmp_path, bundle, change, said):
    with read_archive(bundle, "bundle", 3) as (header, arrays):
        header["stages"][-1]["channel"]["descriptors"][0].update(change)
    write_archive(tmp_path / "other.fplive", "bundle", 3, header, arrays)
    with pytest.raises(fplive.SetupError, match=said) as refused:
        fplive.Detector(tmp_path / "other.fplive")
    assert "this" not in sys.modules
    assert not re.search("echo|index-url", str(refused.value))


def test_a_broken_or_rival_package_stops_only_its_own_descriptor(tmp_path, live):
    listing = write_list(tmp_path / "list.txt", [live])
    call = "extract", listing, tmp_path / "rows.npz", "--descriptor"
    for edit, said in (
        (("import cv2", "import absent"), "No module named 'absent'"),
        (("(Descriptor)", ""), "must be a subclass"),
        (('"gradients"', '"lbp"'), "its entry point's name"),
    ):
        assert said in refusal(*call, "gradients", env=install(tmp_path, edit))
    points = {"fplive.descriptors": {"gradients": "absent:Class", "lbp": "absent:Class"}}
    env = install(tmp_path, name="rival", **{"entry-points": points})
    assert "fplive-gradients and rival" in refusal(*call, "gradients", env=env)
    assert refusal(*call, "gradient", env=env).endswith(", gradients")
    liveness(*call, "lbp", env=env)


def test_built_in_descriptors_read_no_metadata(live):
    code = f"import fplive, sys; fplive.Detector(1).score({str(live)!r}); print(*sys.modules)"
    assert "importlib.metadata" not in python(code, None).split()


def test_the_cache_and_a_resumed_job_know_the_version_and_the_code(tmp_path):
    code = f"""
from pathlib import Path
from fplive.training.cache import FeatureCache
from fplive.training.job import Job, Recipe
from fplive.training.synthetic import synthetic_print
recipe, cache = Recipe.parse("gradients"), FeatureCache.at(Path({str(tmp_path / "cache")!r}))
cache.features(recipe.pipeline(), "one", lambda: synthetic_print(1, 1, True))
print(len(cache.added), Job(recipe).digest([]))
"""
    changes = {}, {}, {"version": "1.1"}, {"edit": OTHER_FEATURES}
    runs = [python(code, install(tmp_path, **each)).split() for each in changes]
    added, digests = zip(*runs, strict=True)
    assert added[1:] == ("0", "1", "1")
    assert [digests.index(each) for each in digests] == [0, 0, 2, 3]


def test_the_example_keeps_the_contract_and_is_the_one_in_the_docs(tmp_path):
    code = "from fplive.testing import *; print(check_descriptor('gradients:operator=scharr'))"
    assert python(code, install(tmp_path)) == "None\n"
    page = (ROOT / "docs" / "own-descriptor.md").read_text("utf-8")
    names = {"__name__": __name__}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names)
    assert fplive.LivenessFeatures(names["Greys"]).get_feature_names_out().shape == (32,)


@dataclass(frozen=True)
class Greys(fplive.Descriptor):
    name, length, preset = "greys", 16, "energy=99"

    gain: float = 1
    label: str = "plain"

    def describe(self, region):
        if not region.mask.any():
            raise fplive.CannotJudgeError(fplive.Cause.NO_FINGER, "no pixels")
        return np.bincount(region.image[region.mask] // 16, minlength=16)[None] / region.mask.sum()


def test_a_class_is_cloned_pickled_sent_to_workers_and_saved(tmp_path, small_set, monkeypatch):
    prints = sorted(small_set.rglob("*.png"))
    classifier = clone(fplive.LivenessClassifier(Greys))
    classifier.fit(prints, [path.parent.name == "Live" for path in prints])
    expected = classifier.decision_function(prints)
    assert len(set(expected)) > 2
    copy = pickle.loads(pickle.dumps(classifier))
    [remote] = joblib.Parallel(2)([joblib.delayed(copy.decision_function)(prints)])
    np.testing.assert_allclose(remote, expected, atol=1e-3)

    path = tmp_path / "greys.fplive"
    with pytest.warns(UserWarning, match="the entry point 'greys'"):
        classifier.save(path)
    with pytest.raises(fplive.SetupError, match="the entry point 'greys'"):
        fplive.Detector(path)
    install(tmp_path, **{"entry-points": {"fplive.descriptors": {"greys": f"{__name__}:Greys"}}})
    monkeypatch.syspath_prepend(tmp_path)
    assert fplive.Detector(path).score(prints[-1]).score - 50 == pytest.approx(expected[-1])


def test_settings_may_be_numbers_and_words():
    read = make_descriptor(Greys, {"gain": "2.5e20", "label": "Wide"}, Banks())
    assert read.spec() == "greys:gain=2.5e20:label=Wide"
    for settings in ({"gain": "nan"}, {"gain": "much"}, {"label": "../x"}):
        with pytest.raises(fplive.SetupError, match="must be a"):
            make_descriptor(Greys, settings, Banks())


@pytest.mark.parametrize(
    ("fields", "name", "said"),
    [
        ([], "lbp", "is built in"),
        ([], "My Greys", "lower case"),
        ([("weight", int, 1)], "mine", "which training reads"),
        ([("sizes", tuple, (1, 2))], "mine", "a bool, int, float or str"),
    ],
)
def test_a_class_that_no_spec_could_name_is_refused(fields, name, said):
    kind = make_dataclass("Mine", fields, bases=(Greys,), namespace={"name": name}, frozen=True)
    with pytest.raises(fplive.SetupError, match=said):
        fplive.extract([], kind)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda rows, region: rows[0], "the shape"),
        (lambda rows, region: rows * np.nan, "finite"),
        (lambda rows, region: rows - 1, "negative"),
        (lambda rows, region: rows + np.random.default_rng().random(), "the same rows"),
        (lambda rows, region: region.image.fill(0) or rows, "leave the region's image"),
    ],
)
def test_the_contract_names_the_broken_rule(fault, said):
    class Faulty(Greys):
        def describe(self, region):
            return fault(super().describe(region), region)

    with pytest.raises(AssertionError, match=said):
        check_descriptor(Faulty)
