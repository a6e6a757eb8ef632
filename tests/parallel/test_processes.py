"""Long lists run in worker processes."""

import os
import signal
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from helpers import COMMAND, liveness, posix_only, rows_of, without_progress, write_list

from fplive import Gallery, SetupError, parallel
from fplive import parallel as processes
from fplive.datasets.labelled import read_dataset
from fplive.parallel import workers_for
from fplive.training.cache import FeatureCache
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler

FORMS = {
    "three": [1, "p.txt", "a.txt"],
    "four": [1, "p.txt", "a.txt", "b.mat"],
    "five": [1, "t.txt", "p.txt", "a.txt", "b.txt"],
    "match": ["match", "t.txt", "p.txt", "a.txt"],
}


def pid(_):
    return os.getpid()


def slow_pid(_):
    time.sleep(0.002)
    return os.getpid()


def mapped(work, items, lines, jobs, batch=1):
    with workers_for(lines, jobs) as run:
        yield from run(work, items, batch)


def slow_at_first(item):
    time.sleep(0.3 if item == 0 else 0)
    return item


def test_only_a_long_list_on_several_jobs_starts_processes():
    assert set(mapped(pid, range(7), 7, jobs=2)) == {os.getpid()}
    assert set(mapped(pid, range(600), 600, jobs=1)) == {os.getpid()}
    assert len(set(mapped(slow_pid, range(600), 600, jobs=3)) - {os.getpid()}) == 3


def test_results_keep_their_order_and_a_slow_one_bounds_the_reading_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "WINDOW", 20)
    items = iter(range(600))
    results = mapped(slow_at_first, items, 600, jobs=2, batch=2)
    assert next(results) == 0
    skipped = next(items)
    assert skipped <= 20
    assert list(results) == [item for item in range(1, 600) if item != skipped]


def opencv_threads(_):
    return cv2.getNumThreads()


def test_a_new_worker_gives_opencv_one_thread(monkeypatch):
    monkeypatch.setattr(processes, "FORKS", False)
    assert set(mapped(opencv_threads, range(9), 600, jobs=2)) == {1}


def test_a_workers_error_reaches_the_caller_and_ends_the_workers():
    before = psutil.Process().children()
    with pytest.raises(ValueError, match="invalid literal"):
        list(mapped(int, ["1"] * 599 + ["x"], 600, jobs=2))
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize("form", ["four", "five", "match"])
def test_processes_write_what_one_thread_does(tmp_path, models, training_set, form):
    paths = [*sorted(training_set.rglob("*.png")), *map(Path, "vwxyz")]
    count = 70 if form == "four" else 140
    write_list(tmp_path / "t.txt", islice(cycle(paths[1:]), count))
    write_list(tmp_path / "p.txt", islice(cycle(paths), count))
    arguments = [*FORMS[form], "--details", "c.csv"]
    if form != "match":
        arguments += ["--models", models]

    def outcome(run):
        return without_progress(run.stderr), {
            path: path.read_bytes() for path in tmp_path.iterdir()
        }

    expected = outcome(liveness(*arguments, "--jobs", 1, cwd=tmp_path))
    assert outcome(liveness(*arguments, "--jobs", 3, cwd=tmp_path, fresh=True)) == expected
    if form == "five":  # as on macOS, where a worker inherits nothing
        script = "import fplive.parallel as p, fplive.cli.main as m; p.FORKS = False; m.main()"
        command = [sys.executable, "-c", script, *map(str, arguments), "--jobs", "2"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert outcome(run) == expected


def test_a_gallery_that_a_worker_cannot_open_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "FORKS", False)  # other tests have run threads here
    monkeypatch.chdir(tmp_path)
    with Gallery("staff.gallery") as gallery, workers_for(600, 2) as run:
        monkeypatch.chdir(tmp_path.parent)
        assert list(run(gallery.search, ["gone.png"], 1)) == [[]]
        (tmp_path / "staff.gallery").unlink()
        with pytest.raises(SetupError, match="there is no gallery"):
            list(run(gallery.search, ["gone.png"], 1))


def test_processes_identify_as_one_thread_does(tmp_path, models, test_set, live):
    write_list(tmp_path / "p.txt", islice(cycle([*test_set.rglob("*.png"), "gone.png"]), 70))
    with Gallery(tmp_path / "staff.gallery") as gallery:
        gallery.add("anna", live, skip_liveness=True)
    for jobs in (1, 2):
        words = "identify", 1, "staff.gallery", "p.txt", f"{jobs}.csv", "--jobs", jobs
        liveness(*words, "--models", models, cwd=tmp_path, fresh=True)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
    assert {row["finger"] for row in rows_of(tmp_path / "2.csv")} == {"anna", ""}


def test_processes_describe_as_one_thread_does(tmp_path, training_set):
    write_list(tmp_path / "p.txt", islice(cycle([*training_set.rglob("*.png"), "gone.png"]), 70))
    for jobs in (1, 2):
        words = "extract", "p.txt", f"{jobs}.npz", "--descriptor", "lbp", "--jobs", jobs
        liveness(*words, cwd=tmp_path)
    with np.load(tmp_path / "1.npz") as one, np.load(tmp_path / "2.npz") as two:
        np.testing.assert_equal(dict(one), dict(two))


def test_processes_sample_as_threads_do_and_count_what_they_add_to_the_cache(tmp_path, test_set):
    items, recipe = read_dataset(test_set).items[::8], Recipe.parse("lbp")
    cache = FeatureCache(tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "FORKS", False)  # other tests have run threads here
        with workers_for(600, 2) as workers:
            ours = Sampler(recipe, cache=cache, workers=workers).read(items).usable
    assert cache.added == set(cache.folder.glob("*/*")) != set()
    for one, other in zip(ours, Sampler(recipe).read(items).usable, strict=True):
        assert one.item is other.item
        np.testing.assert_equal(one.versions, other.versions)


REPORT_THREADS_AND_FORKS = """
import os, sys, threading
from fplive.cli.main import main

def start(thread, really=threading.Thread.start):
    if "cv2" in sys.modules and os.getpid() == parent:
        print("thread", flush=True)
    really(thread)

parent = os.getpid()
threading.Thread.start = start
os.register_at_fork(before=lambda: print("fork", flush=True))
main()
"""


@pytest.mark.skipif(not processes.FORKS, reason="only a forked worker inherits locks")
@pytest.mark.parametrize("form", ["three", "five", "match"])
def test_no_thread_runs_before_a_worker_is_forked(tmp_path, live, form):
    for name in ("t.txt", "p.txt"):  # so many pairs of one image: short to read, long to compare
        write_list(tmp_path / name, [live] * 140)
    command = [sys.executable, "-c", REPORT_THREADS_AND_FORKS, *map(str, FORMS[form]), "--jobs=2"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    events = run.stdout.split()
    assert events[:2] == ["fork", "fork"]
    assert "fork" not in events[2:]


@pytest.mark.skipif(not processes.FORKS, reason="only a forked worker inherits locks")
@pytest.mark.parametrize("words", [["train", "--dataset=1"], ["compare"]])
def test_training_forks_its_workers_before_any_thread_too(tmp_path, twenty_fingers, words):
    script = REPORT_THREADS_AND_FORKS.replace(
        "really(thread)", "os._exit(0) if os.getpid() == parent else really(thread)"
    )
    command = [sys.executable, "-c", script, *words, str(twenty_fingers), "--jobs=2"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["fork", "fork", "thread"]


@posix_only
@pytest.mark.parametrize(
    ("form", "whom", "stop", "status"),
    [
        ("three", "group", "SIGINT", 130),
        ("five", "group", "SIGINT", 130),
        ("four", "parent", "SIGTERM", -15),
        ("match", "parent", "SIGKILL", -9),
        ("three", "worker", "SIGSEGV", 2),
        ("five", "worker", "SIGKILL", 2),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_no_file(tmp_path, live, form, whom, stop, status):
    for name in ("t.txt", "p.txt"):
        write_list(tmp_path / name, [live] * 30_000)
    run = psutil.Popen(
        [*COMMAND, *map(str, FORMS[form]), "--jobs", "3"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=as_at_a_terminal,
    )
    while len(workers := run.children()) < 3:
        assert run.poll() is None
        time.sleep(0.02)
    target = {"group": -run.pid, "parent": run.pid, "worker": workers[-1].pid}[whom]
    os.kill(target, getattr(signal, stop))
    said = run.communicate(timeout=30)[1]  # which ends only once no worker holds the stream
    assert run.returncode == status
    assert len(said.splitlines()) == (1 if status > 0 else 0)
    assert ("a worker process crashed" in said) == (whom == "worker")
    assert sorted(os.listdir(tmp_path)) == ["p.txt", "t.txt"]


def as_at_a_terminal():
    import resource

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
