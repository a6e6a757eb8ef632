"""The user-specific mode and the user studies."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import liveness, refusal, rows_of, score, write_list
from PIL import Image

from fplive import Detector, Gallery, SetupError
from fplive.datasets.labelled import Dataset, Item
from fplive.evaluation.evaluation import enrolled_names
from fplive.evaluation.studies import Population, run_study
from fplive.files.output_types import PLOT, STUDY
from fplive.images.loading import load_grey
from fplive.training.recipe import Recipe
from fplive.training.synthetic import write_dataset

HEAD = Recipe.parse("lbp").only_head()


@pytest.fixture(scope="module")
def users(tmp_path_factory):
    folder = tmp_path_factory.mktemp("users")
    write_dataset(folder, range(31, 35), captures=5)
    return folder


@pytest.fixture(scope="module")
def both_bundles(tmp_path_factory, test_set, models):
    folder = shutil.copytree(models, tmp_path_factory.mktemp("both") / "models")
    options = "--dataset", 1, "--user-specific", "--descriptor", "lbp", "--models", folder
    liveness("train", test_set, *options)
    return folder


def enrolling(folder, users, fingers, captures=(1, 2, 3)):
    rows = [f"{users}/Live/{finger}_{n}.png,{finger}" for finger in fingers for n in captures]
    listing = write_list(folder / "live.csv", ["path,finger", *rows])
    return "gallery", "add", folder / "fingers", listing, "--dataset", 1


def test_a_user_specific_bundle_is_evaluated_on_its_enrolled_fingers(tmp_path, users, both_bundles):
    liveness(*enrolling(tmp_path, users, [31, 32]), "--models", both_bundles)
    data = shutil.copytree(users, tmp_path / "data", ignore=shutil.ignore_patterns("*_[123].png"))
    options = "--enrolment", "fingers", "--models", both_bundles, "--details", "e.csv", "--audit"
    run = liveness("evaluate", 1, data, *options, cwd=tmp_path)
    assert "8 images are left out, since only enrolled fingers" in run.stdout
    detector, rows = Detector(1, both_bundles, tmp_path / "fingers"), rows_of(tmp_path / "e.csv")
    margins = [detector.score(data / row["path"], row["finger"]).margin for row in rows]
    assert [float(row["margin"]) for row in rows] == pytest.approx(margins)
    assert len(rows) == 8


def test_a_datasets_fingers_are_found_in_an_enrolment_as_they_were_typed():
    fingers = [("anna", "anna/anna-r1"), ("7", "7/2"), ("7", "7/r1"), ("8", "8/r1")]
    dataset = Dataset(Path(), [Item("", "", True, None, *each) for each in fingers], [])
    found = enrolled_names(dataset, ["Anna-R1", "007/02", "R1"])
    assert found == {"anna/anna-r1": "Anna-R1", "7/2": "007/02"}  # R1 could be either's
    for names, cause in ((["7/2", "07/2"], "has both"), (["bob"], "no finger of")):
        with pytest.raises(SetupError, match=cause):
            enrolled_names(dataset, names)


def test_probes_are_scored_against_their_own_finger(tmp_path, users, both_bundles):
    for finger in (31, 32):
        liveness(*enrolling(tmp_path, users, [finger]), "--models", both_bundles)
    probes = [
        ("Live/31_4", 31),
        ("Fake/31_4", 31),
        ("Live/32_5", 32),
        ("Live/33_1", 33),
        ("Live/31_4", 32),
    ]
    lines = ["Path;Finger", *(f"{users}/{name}.png;{finger}" for name, finger in probes)]
    rows = score(tmp_path, lines, "--models", both_bundles, "--enrolment", "fingers")
    assert [int(row["degree"]) // 50 for row in rows[:3]] == [1, 0, 1]
    assert (rows[3]["degree"], rows[3]["reason"]) == (
        "-1000",
        "finger not enrolled: '33' is not in the enrolment",
    )
    assert rows[4]["margin"] != rows[0]["margin"]
    detector = Detector(1, both_bundles, tmp_path / "fingers")
    assert detector.score(users / "Live/31_4.png", "31").score == float(rows[0]["score"])
    assert detector.score(users / "Live/31_4.png").degree == -1000


def test_the_plain_form_is_unchanged(tmp_path, models, both_bundles, live):
    assert score(tmp_path, [live], "--models", both_bundles) == score(
        tmp_path, [live], "--models", models
    )
    shutil.copy(both_bundles / "dataset-1-user-specific.fplive", tmp_path)
    assert "has 1 (unnamed sensor, user-specific)" in refusal(
        1, "list.txt", "out.txt", "--models", ".", cwd=tmp_path
    )


def test_a_fingers_mean_needs_two_prints_and_goes_with_the_finger(tmp_path, users, both_bundles):
    paths, options = sorted(users.glob("Live/31_*")), {"dataset": 1, "models": both_bundles}
    with Gallery(tmp_path / "g") as gallery:
        gallery.add("x", paths[0], **options)
        gallery.add("x", paths[1], skip_liveness=True)
        with pytest.raises(SetupError, match="gallery add --dataset"):
            Detector(1, both_bundles, tmp_path / "g")
        gallery.add("x", paths[1], **options)
        detector = Detector(1, both_bundles, tmp_path / "g")
        rows = [detector.model.pipeline.features(load_grey(path))["rows/0"] for path in paths[:2]]
        np.testing.assert_allclose(detector.shift("x")["rows/0"], np.vstack(rows).mean(axis=0))
        gallery.remove("x")
    assert rows[0].tobytes()[:40] not in (tmp_path / "g").read_bytes()


def population(seed, offset):
    """Fakes lie one step from their finger's live prints; fingers lie `offset` apart."""
    rng = np.random.default_rng(seed)
    users, live = np.repeat(np.arange(20), 10), np.tile(np.arange(10) < 5, 20)
    rows = rng.normal(0, 0.1, (200, HEAD.blocks[0].length))
    rows[:, :3] += offset * rng.normal(size=(20, 3))[users] + ~live[:, None]
    return Population(rows, live, users.astype(str), np.where(live, "", "latex"))


def test_the_studies_find_a_planted_user_offset():
    study = run_study(HEAD, population(0, offset=3), population(1, offset=3), seed=0)
    assert study.eers["shifted"] < 1 < 20 < study.eers["original"]
    assert study.errors["internal"]["1-NN"] < 5 < 20 < study.errors["external"]["1-NN"]
    assert study.neighbours["NN fake, same user"] > 80
    # Two of each finger's five live prints are probes, in each of ten runs.
    assert np.diff(np.unique(study.curves["shifted"].frr)).min() == pytest.approx(1 / 400)


def test_the_studies_find_none_where_there_is_none():
    study = run_study(HEAD, population(0, offset=0), None, seed=0)
    assert study.eers["original"] == study.errors["external"]["1-NN"] == 0
    assert study.neighbours["NN live"] == 100
    assert study.neighbours["NN live, same user"] < 15


def test_the_study_command(tmp_path, users, test_set):
    run = liveness(
        "study",
        users,
        "--descriptor",
        "lbp",
        "--plots",
        "plots",
        "--tables",
        "plots",
        "--json",
        "out.json",
        cwd=tmp_path,
    )
    assert "lbp: 4 fingers have both live and fake images" in run.stdout
    assert "anecdotal" in run.stdout
    assert json.loads((tmp_path / "out.json").read_text())["lbp"]["neighbours"]["NN live"] == 100
    assert Image.open(tmp_path / "plots" / "study-lbp.png").width > 1000
    assert rows_of(tmp_path / "plots" / "study-neighbours.csv")[0]["NN live"] == "100.0"
    assert STUDY.recognises(tmp_path / "out.json")
    assert PLOT.recognises(tmp_path / "plots" / "study-lbp.png")
    assert "the studies need 4 fingers" in refusal("study", test_set, "--descriptor", "lbp")
