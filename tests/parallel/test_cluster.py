"""The commands on a Dask cluster."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import chdir
from itertools import cycle, islice

import numpy as np
import psutil
import pytest
from distributed import Client, SchedulerPlugin
from helpers import DRAWN, liveness, write_list

from fplive import __version__
from fplive.cli.workers import on_cluster
from fplive.datasets.labelled import read_dataset
from fplive.errors import SetupError
from fplive.training.recipe import MIN_PER_CLASS, Recipe
from fplive.training.samples import Sampler


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Its workers stand in an empty folder."""
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with chdir(tmp_path_factory.mktemp("elsewhere")):
        started = Client(n_workers=2, set_as_default=False, **settings)
    with started:
        yield started


class Watcher(SchedulerPlugin):
    """Counts the finished batches, and kills a worker that has work at the `fatal` one."""

    def __init__(self, client, fatal=None):
        self.scheduler, self.fatal, self.batches = client.cluster.scheduler, fatal, 0
        self.pids, self.killed = client.run(os.getpid), None
        self.scheduler.add_plugin(self, name=str(id(self)))

    def transition(self, key, start, finish, *_, **__):
        if finish == "memory" and "answer" in key:
            self.batches += 1
            if self.batches == self.fatal:
                self.killed = max(self.scheduler.workers.values(), key=lambda w: len(w.processing))
                assert self.killed.processing
                psutil.Process(self.pids[self.killed.address]).kill()


def test_training_gets_the_local_features(client, tmp_path, training_set):
    for kind in ("Live", "Fake"):
        (tmp_path / "data" / kind).mkdir(parents=True)
        for path in sorted((training_set / kind).glob("*_1.png"))[:MIN_PER_CLASS]:
            shutil.copy(path, tmp_path / "data" / kind)
    watcher, address = Watcher(client), client.scheduler.address
    words = "train", "data", *DRAWN, "--descriptor", "lbp", "--scheduler", address
    assert "left out" not in liveness(*words, cwd=tmp_path).stderr
    assert watcher.batches >= 2 * MIN_PER_CLASS

    items, recipe = read_dataset(tmp_path / "data").items[:1], Recipe.parse("lbp")
    with on_cluster(address, []) as workers:
        [ours] = Sampler(recipe, workers=workers).read(items).usable
    np.testing.assert_equal(ours.versions, Sampler(recipe).read(items).usable[0].versions)


def test_workers_that_lack_the_images_are_refused(client, tmp_path, live):
    image = shutil.copy(live, tmp_path)
    with on_cluster(client.scheduler.address, ["gone.png", image]) as run:
        os.remove(image)
        with pytest.raises(SetupError, match="a worker cannot see"):
            list(run(abs, [1], 1))


def test_a_worker_of_another_release_is_refused_whenever_it_appears(client):
    def claim(version):
        import fplive

        fplive.__version__ = version

    with on_cluster(client.scheduler.address, []) as run:
        assert list(run(abs, [-1], 1)) == [1]
        client.run(claim, "0.0.1")
        try:
            with pytest.raises(SetupError, match=f"install fplive {__version__}"):
                list(run(abs, [-1], 1))
        finally:
            client.run(claim, __version__)


@pytest.mark.parametrize(
    ("words", "lines", "fatal"),
    [([1, "t.txt", "p.txt", "a.txt", "b.txt"], 4, None), ([1, "p.txt", "a.txt", "b.npy"], 40, 5)],
)
def test_the_output_is_the_local_one_though_a_worker_is_killed(
    client, tmp_path, models, test_set, words, lines, fatal
):
    paths = ["gone.png", *(os.path.relpath(p, tmp_path) for p in sorted(test_set.rglob("*.png")))]
    write_list(tmp_path / "t.txt", islice(cycle(paths[1:]), lines))
    write_list(tmp_path / "p.txt", islice(cycle(paths), lines))

    def outcome(*more):
        run = liveness(*words, "--models", models, "--details", "c.csv", *more, cwd=tmp_path)
        return run.stderr, {path: path.read_bytes() for path in tmp_path.iterdir()}

    watcher = Watcher(client, fatal)
    assert outcome("--scheduler", client.scheduler.address) == outcome()
    assert watcher.batches >= lines
    assert bool(watcher.killed) == bool(fatal)


@pytest.mark.parametrize(
    ("before", "remedy"),
    [
        ("import fplive.cli.workers as c; c.CONNECT_SECONDS = 0.2", "`dask scheduler` prints"),
        ("sys.modules['distributed'] = None", "pip install '.[dask]'"),
        ("sys.frozen = True", "drop --scheduler"),
    ],
)
def test_a_cluster_out_of_reach_is_a_wrong_set_up(tmp_path, live, before, remedy):
    write_list(tmp_path / "p.txt", [live])
    script = f"import sys; from fplive.cli.main import main; {before}; main()"
    with socket.socket() as closed:  # ours, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        words = ["match", "p.txt", "p.txt", "a.txt", "--scheduler", address]
        command = [sys.executable, "-c", script, *words]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    [line] = run.stderr.splitlines()
    assert (run.returncode, os.listdir(tmp_path)) == (2, ["p.txt"])
    assert remedy in line
