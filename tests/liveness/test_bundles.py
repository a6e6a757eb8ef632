import shutil
import zipfile

import numpy as np
import pytest
from helpers import ROOT, liveness, refusal, score, write_list

from fplive import Detector, SetupError
from fplive.files.archive import read_archive, write_archive
from fplive.liveness import store

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def bundle(tmp_path, models):
    write_list(tmp_path / "list.txt", ["gone.png"])
    return tmp_path / shutil.copy(models / "dataset-1.fplive", tmp_path)


def scoring_refusal(folder):
    return refusal(1, "list.txt", "out.txt", "--models", ".", cwd=folder)


def test_an_edited_bundle_fails_its_checksum(bundle):
    with zipfile.ZipFile(bundle) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"Drawn", b"Other"))
    assert "damaged (its checksum does not match)" in scoring_refusal(bundle.parent)
    assert "damaged" in refusal("models", "--models", bundle.parent)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    write_archive(bundle, "bundle", 4, {}, {})
    assert "newer format 4" in scoring_refusal(bundle.parent)


@pytest.mark.parametrize("weights", [np.zeros(3), np.full(1440, np.nan)])
def test_weights_that_do_not_fit_are_refused_at_once(bundle, weights):
    with read_archive(bundle, "bundle", 3) as (header, arrays):
        write_archive(bundle, "bundle", 3, header, arrays | {"scorers/0/heads/0/weights": weights})
    assert "is damaged" in scoring_refusal(bundle.parent)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("stages", {"name": "deblur"}, "needs 'deblur', which this version lacks"),
        ("stages", {"gain": 2}, "needs the setting 'gain' of 'mend-pixels'"),
        ("scorers", {"name": "pulse"}, "needs 'pulse'"),
        ("scorers", {"low": float("nan")}, "not finite"),
        ("scorers", {"low": -float("inf")}, "not finite"),
        ("scorers", {"low": None}, "damaged"),
    ],
)
def test_a_part_that_this_release_lacks_refuses_the_file(bundle, part, change, cause):
    with read_archive(bundle, "bundle", 3) as (header, arrays):
        header[part][part == "scorers"] |= change
        write_archive(bundle, "bundle", 3, header, arrays)
    with pytest.raises(SetupError, match=cause):
        Detector(bundle)


def test_a_format_1_limit_that_is_not_finite_refuses_the_file(tmp_path):
    source = STORED / "format-1" / "families" / "shipped.fplive"
    with read_archive(source, "bundle", 1) as (header, arrays):
        arrays["guard/limits"][1, -1] = np.nan
        write_archive(tmp_path / "bundle", "bundle", 1, header, arrays)
    with pytest.raises(SetupError, match="not finite"):
        Detector(tmp_path / "bundle")


def test_two_bundles_for_one_dataset_are_refused(bundle):
    shutil.copy(bundle, bundle.with_name("copy.fplive"))
    assert "both for dataset 1" in scoring_refusal(bundle.parent)
    assert "both for dataset 1" in refusal("models", "--models", bundle.parent)


def test_another_sensors_damage_does_not_stop_this_one(bundle, live):
    bundle.with_name("dataset-2.fplive").write_text("damaged")
    assert int(score(bundle.parent, [live], "--models", ".")[0]["degree"]) >= 50


def test_only_the_bundle_that_is_asked_for_is_loaded(bundle, monkeypatch):
    other = shutil.copy(STORED / "format-1" / "dataset-1-user-specific.fplive", bundle.parent)
    loaded = []
    monkeypatch.setattr(store, "load_bundle", loaded.append)
    found = store.Store.open(bundle.parent)
    assert str(found.holding(1, user_specific=True)) == other
    found.find(1)
    assert loaded == [bundle]


def test_an_output_cannot_replace_the_bundle(bundle):
    assert "is also an input" in refusal(1, "list.txt", bundle, "--models", ".", cwd=bundle.parent)


def test_the_shipped_card_says_what_the_model_is():
    listing = liveness("models").stdout
    assert "dataset 1, Biometrika FX2000, trained on 200 live and 200 fake images" in listing
    assert "for research only" in listing


def test_a_detector_takes_a_bundles_own_path(bundle, models, live):
    for path in (bundle, str(bundle)):
        assert Detector(path).score(live) == Detector(1, models).score(live)
    with pytest.raises(SetupError, match="needs an enrolment"):
        Detector(STORED / "format-1" / "dataset-1-user-specific.fplive")
    with pytest.raises(TypeError):
        Detector(1.5)
