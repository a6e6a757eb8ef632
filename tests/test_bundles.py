import json
import shutil
import zipfile

import numpy as np
import pytest
from helpers import ROOT, liveness, refusal, score, write_list

from fplive import Detector
from fplive.archive import read_archive, write_archive

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def bundle(tmp_path, models):
    write_list(tmp_path / "list.txt", [])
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
    write_archive(bundle, "bundle", 2, {}, {})
    assert "newer format 2" in scoring_refusal(bundle.parent)


@pytest.mark.parametrize("weights", [np.zeros(3), np.full(720, np.nan)])
def test_weights_that_do_not_fit_are_refused_at_once(bundle, weights):
    with read_archive(bundle, "bundle", 1) as (header, arrays):
        write_archive(bundle, "bundle", 1, header, arrays | {"head/0": weights})
    assert "is damaged" in scoring_refusal(bundle.parent)


def test_two_bundles_for_one_dataset_are_refused(bundle):
    shutil.copy(bundle, bundle.with_name("copy.fplive"))
    assert "both for dataset 1" in scoring_refusal(bundle.parent)
    assert "both for dataset 1" in refusal("models", "--models", bundle.parent)


def test_another_sensors_damage_does_not_stop_this_one(bundle, live):
    bundle.with_name("dataset-2.fplive").write_text("damaged")
    assert int(score(bundle.parent, [live], "--models", ".")[0]["degree"]) >= 50


def test_an_output_cannot_replace_the_bundle(bundle):
    assert "is also an input" in refusal(1, "list.txt", bundle, "--models", ".", cwd=bundle.parent)


def test_the_shipped_card_says_what_the_model_is():
    listing = liveness("models").stdout
    assert "dataset 1, Biometrika FX2000, trained on 200 live and 200 fake images" in listing
    assert "for research only" in listing


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_files_of_every_released_format_still_give_their_answers(folder):
    expected = json.loads((folder / "expected.json").read_text())
    detector = Detector(1, folder, folder / "fingers.enrolment")
    for name, answer in expected.items():
        result = detector.score(folder / name, finger="one")
        assert result.margin == pytest.approx(answer["margin"], abs=0.03)
        assert result.degree == pytest.approx(answer["degree"], abs=1)
