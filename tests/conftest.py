import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does; the tests fill the cores

import cv2
import pytest
from filelock import FileLock
from helpers import DRAWN, SMALL, liveness

from fplive.training.synthetic import write_dataset

cv2.setNumThreads(1)  # likewise, but not through the environment, which the command must set itself


@pytest.fixture(scope="session")
def training_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    write_dataset(folder, range(1, 11))
    return folder


@pytest.fixture(scope="session")
def small_set(tmp_path_factory):
    """Ten fingers in small frames, which train four times as fast as `training_set`."""
    folder = tmp_path_factory.mktemp("small")
    write_dataset(folder, range(1, 11), captures=2, frame=SMALL)
    return folder


@pytest.fixture(scope="session")
def small_test_set(tmp_path_factory):
    """`test_set` in small frames. It is also just enough to train on."""
    folder = tmp_path_factory.mktemp("small-test")
    write_dataset(folder, range(21, 25), captures=2, frame=SMALL)
    return folder


@pytest.fixture(scope="session")
def twenty_fingers(tmp_path_factory):
    """Enough for live-only training."""
    folder = tmp_path_factory.mktemp("twenty")
    write_dataset(folder, range(101, 121), captures=2, frame=SMALL)
    return folder


@pytest.fixture(scope="session")
def test_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("test")
    write_dataset(folder, range(21, 25), captures=2)
    return folder


@pytest.fixture(scope="session")
def live(test_set):
    return test_set / "Live" / "21_1.png"


@pytest.fixture(scope="session")
def fake(test_set):
    return test_set / "Fake" / "21_1.png"


@pytest.fixture(scope="session")
def small_live(small_test_set):
    return small_test_set / "Live" / "21_1.png"


@pytest.fixture(scope="session")
def small_fake(small_test_set):
    return small_test_set / "Fake" / "21_1.png"


@pytest.fixture(scope="session")
def small_models(tmp_path_factory, small_set):
    """As `models`, for tests that train the same again."""
    folder = tmp_path_factory.mktemp("small-models")
    liveness("train", small_set, *DRAWN, "--jobs", 2, "--models", folder)
    return folder


@pytest.fixture(scope="session")
def models(tmp_path_factory, training_set):
    """A throwaway bundle for dataset 1, which knows the synthetic prints."""
    own = tmp_path_factory.getbasetemp()
    common = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own  # to all the workers
    folder = common / "throwaway-models"
    with FileLock(common / "models.lock"):
        if not any(folder.glob("*.fplive")):
            liveness("train", training_set, *DRAWN, "--models", folder)
    return folder
