import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does; the tests fill the cores

import pytest
from helpers import DRAWN, liveness

from fplive.training.synthetic import write_dataset


@pytest.fixture(scope="session")
def training_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    write_dataset(folder, range(1, 11))
    return folder


@pytest.fixture(scope="session")
def twenty_fingers(tmp_path_factory):
    """Enough for live-only training."""
    folder = tmp_path_factory.mktemp("twenty")
    write_dataset(folder, range(101, 121), captures=2)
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
def models(tmp_path_factory, training_set):
    """A throwaway bundle for dataset 1, which knows the synthetic prints."""
    folder = tmp_path_factory.mktemp("models")
    liveness("train", training_set, *DRAWN, "--models", folder)
    return folder
