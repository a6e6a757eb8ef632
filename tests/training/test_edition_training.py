"""`train` on a folder of sensors."""

import shutil

import pytest
from helpers import SMALL, liveness, refusal

from fplive.datasets.editions import missing_sensors
from fplive.liveness.store import Store
from fplive.training.synthetic import write_dataset


def test_an_edition_is_trained_in_one_run_that_resumes(tmp_path, small_test_set):
    shutil.copytree(small_test_set, tmp_path / "Training" / "greenbit_train")
    fakes = tmp_path / "Training" / "greenbit_train" / "Fakes"
    fakes.with_name("Fake").rename(fakes)
    write_dataset(acme := tmp_path / "Training" / "Acme", range(1, 21), captures=1, frame=SMALL)
    (acme / "Fake").rename(acme / "Gummy")
    arguments = "train", "Training", "--edition", 2025, "--descriptor", "lbp"
    assert "Gummy" in refusal(*arguments, cwd=tmp_path)
    arguments += ("--skip", "Acme/Gummy")
    assert "no dataset number for Acme" in refusal(*arguments, cwd=tmp_path)
    arguments += ("--map", "Acme=3")
    first = liveness(*arguments, cwd=tmp_path)
    assert "no folder for dataset 2 of LivDet 2025, Dermalog" in first.stderr
    assert "Acme, which has no fakes, so it is trained live-only" in first.stdout
    assert first.stdout.splitlines()[-1].strip() == "make exe XYZ=042 MODELS=my-models"
    cards = [bundle.card for bundle in Store.open(tmp_path / "my-models").bundles.values()]
    assert [(c.dataset, c.sensor, c.fake_images, c.edition) for c in cards] == [
        (1, "GreenBit", 8, 2025),
        (3, "Acme", 0, 2025),
    ]
    assert missing_sensors((card.dataset, card.edition) for card in cards) == [
        "dataset 2 of LivDet 2025, Dermalog",
        "dataset 4 of LivDet 2025, Unknown2",
    ]

    last = tmp_path / "my-models" / "dataset-3.fplive"
    finished = last.read_bytes()
    last.unlink()  # as if the run had been stopped before it
    second = liveness(*arguments, cwd=tmp_path, fresh=True).stdout
    assert (second.count("is up to date"), second.count("Wrote")) == (1, 1)
    assert last.read_bytes() == finished

    shutil.copy(fakes / "22_1.png", fakes / "21_1.png")
    assert "dataset-1.fplive already exists; add --force" in refusal(*arguments, cwd=tmp_path)
    assert "for one sensor" in refusal(*arguments, "--dataset", 1, cwd=tmp_path)
    assert "--dataset N for one sensor, or --edition" in refusal("train", small_test_set)


@pytest.mark.parametrize(
    "left", ["Fake/", "Spoof/Latex/", "Fake/notes.txt", "Fake/Thumbs.db", "Fake/.hidden.png"]
)
def test_an_empty_fake_folder_stops_the_whole_edition(tmp_path, small_test_set, left):
    shutil.copytree(small_test_set, tmp_path / "Training" / "GreenBit")
    sensor = tmp_path / "Training" / "Dermalog"
    shutil.copytree(small_test_set / "Live", sensor / "Live")
    folder, _, file = left.rpartition("/")
    (sensor / folder).mkdir(parents=True)
    if file:
        (sensor / left).touch()
    message = refusal("train", tmp_path / "Training", "--edition", 2025, cwd=tmp_path)
    assert f"{sensor / left.partition('/')[0]} holds no images" in message
    assert not any(tmp_path.rglob("*.fplive"))


@pytest.mark.parametrize("wish", [("--skip", "Dermalog/Fake"), ("--live-only",)])
def test_a_sensor_with_an_empty_fake_folder_is_live_only_on_request(tmp_path, twenty_fingers, wish):
    shutil.copytree(twenty_fingers / "Live", tmp_path / "Training" / "Dermalog" / "Live")
    (tmp_path / "Training" / "Dermalog" / "Fake" / "Latex").mkdir(parents=True)
    liveness("train", "Training", "--edition", 2025, "--descriptor", "lbp", *wish, cwd=tmp_path)
    [bundle] = Store.open(tmp_path / "my-models").bundles.values()
    assert (bundle.card.dataset, bundle.card.fake_images) == (2, 0)
