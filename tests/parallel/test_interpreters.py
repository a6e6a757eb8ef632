"""The library's long lists get help from further interpreters."""

import operator
import os
import pickle
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import psutil
import pytest
from helpers import posix_only
from tqdm import tqdm

import fplive
from fplive import parallel as interpreters
from fplive.evaluation.changes import DAMAGING, HARMLESS, MILD
from fplive.images.loading import queued_each
from fplive.parallel import interpreters_for

LONG = 2 * interpreters.IMAGES_PER_WORKER


def pids(run, seconds):
    """Of the processes that take work within about that time."""
    tasks = [partial(time.sleep, 0.01), os.getpid] * round(200 * seconds)
    return set(run(operator.call, tasks, 2)) - {None}


def helper_of(run):
    """Waits until it takes work."""
    for _ in range(1500):
        if others := pids(run, 0.02) - {os.getpid()}:
            return psutil.Process(others.pop())
    raise AssertionError("no interpreter joined")


def started(images, jobs):
    before = set(psutil.Process().children())
    with interpreters_for(images, jobs):
        return len(set(psutil.Process().children()) - before)


def test_only_a_long_list_starts_them_and_only_from_a_real_python(monkeypatch):
    assert [started(LONG, jobs) for jobs in (1, 2, 8)] == [0, 1, 1]
    assert started(1000, 3) == 2
    assert started(LONG - 1, 2) == started(None, 2) == 0
    with joblib.parallel_config(backend="threading"):
        assert started(LONG, 2) == 0
    monkeypatch.setattr(sys, "executable", "/bin/sh")
    assert started(LONG, 2) == 0


def test_jobs_that_get_no_interpreter_are_threads():
    together = threading.Barrier(5)
    with interpreters_for(LONG, 5) as run:
        assert sorted(run(lambda _: together.wait(30), range(5), 1)) == list(range(5))


def test_a_progress_bar_may_wrap_a_generator(models, live):
    def bar():
        return tqdm((path for path in [live]), disable=True)

    detector = fplive.Detector(1, models)
    assert list(detector.score_many(bar())) == [detector.score(live)]
    assert list(detector.verify_many(bar(), [live])) == [detector.verify(live, live)]
    assert len(list(fplive.extract(bar(), "lbp"))) == 1


def test_a_helper_scores_as_we_do_and_ends_with_the_call(models, test_set):
    paths, model = [*sorted(test_set.rglob("*.png")), "gone.png"], fplive.Detector(1, models).model
    with interpreters_for(LONG, 2) as run:
        helper = helper_of(run)
        assert list(run(model.score, paths, 1)) == list(map(model.score, paths))
        assert helper_of(run) == helper
    assert not helper.is_running()


@pytest.mark.parametrize("trouble", ["killed", "unsendable", "raises"])
def test_trouble_with_a_helper_changes_no_answer(trouble):
    with interpreters_for(LONG, 2) as run:
        helper = helper_of(run)
        if trouble == "raises":
            with pytest.raises(ValueError, match="invalid literal"):
                list(run(int, "x" * 50, 1))
        elif trouble == "killed":
            helper.kill()
        work = (lambda number: abs(number)) if trouble == "unsendable" else abs
        assert list(run(work, range(0, -200, -1), 3)) == list(range(200))


GAIN = 1


def amplified(number):
    return GAIN * number


def test_a_users_own_code_runs_only_in_their_process(monkeypatch):
    monkeypatch.setitem(globals(), "GAIN", 2)
    with interpreters_for(LONG, 2) as run:
        helper_of(run)
        assert list(run(amplified, range(200), 1)) == list(range(0, 400, 2))


@posix_only
def test_a_path_to_an_open_file_is_read_here(models, live):
    detector = fplive.Detector(1, models)
    with live.open("rb") as file, interpreters_for(LONG, 2) as run:
        helper_of(run)
        paths = queued_each([f"/dev/fd/{file.fileno()}"] * 6)
        assert set(run(detector.model.score, paths, 1)) == {detector.score(live)}


def test_an_interpreter_that_cannot_start_or_is_another_release_gets_no_work(monkeypatch):
    monkeypatch.setattr(interpreters, "GREETING", b"0.0\n")
    for program in (sys.executable, "/nowhere/python"):
        monkeypatch.setattr(sys, "executable", program)
        with interpreters_for(LONG, 2) as run:
            assert pids(run, 1) == {os.getpid()}


def test_a_script_needs_no_main_guard_and_may_walk_away(tmp_path, models, live):
    (tmp_path / "numpy.py").write_text("open('shadowed', 'w')")
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "script.py").write_text(f"""
import fplive, psutil, sys
detector, paths = fplive.Detector(1, {str(models)!r}), [{str(live)!r}] * 200
sys.path.insert(0, "")  # as at the prompt
print(set(detector.score_many(paths, jobs=2)) == {{detector.score(paths[0])}})
print(len(psutil.Process().children()))
left = detector.score_many(paths, jobs=2)
print(bool(next(left)), *(each.pid for each in psutil.Process().children()))
""")
    command = [sys.executable, "-W", "error", "code/script.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    *said, helper = run.stdout.split()
    assert (run.returncode, said, run.stderr) == (0, ["True", "0", "True"], "")
    assert not psutil.pid_exists(int(helper))
    assert not (tmp_path / "shadowed").exists()


def test_the_audits_changes_can_go_to_a_worker():
    changes = HARMLESS | MILD | DAMAGING
    assert pickle.loads(pickle.dumps(changes)).keys() == changes.keys()
