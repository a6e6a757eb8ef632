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

LONG = interpreters.LONG_PYTHON_LIST


def pids(run):
    """Of the processes that take work."""
    return set(run(operator.call, [partial(time.sleep, 0.01), os.getpid] * 10, 2)) - {None}


def helper_of(run):
    return psutil.Process(min(pids(run) - {os.getpid()}))


def stays_here(images, jobs):
    with interpreters_for(images, jobs) as run:
        return pids(run) == {os.getpid()}


def test_only_a_long_list_starts_them_and_only_from_a_real_python(monkeypatch):
    assert not stays_here(LONG, 2)
    assert all(stays_here(*call) for call in ((LONG, 1), (LONG - 1, 2), (None, 2)))
    with joblib.parallel_config(backend="threading"):
        assert stays_here(LONG, 2)
    monkeypatch.setattr(sys, "executable", "/bin/sh")
    assert stays_here(LONG, 2)


def test_work_that_cannot_be_sent_keeps_every_job_busy_on_threads():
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


def test_where_no_interpreter_can_start_the_work_is_done_here(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert stays_here(LONG, 2)


@pytest.mark.parametrize("end", ["", "os.kill(os.getpid(), 9)"])
def test_a_script_needs_no_main_guard_and_may_walk_away(tmp_path, models, small_live, end):
    (tmp_path / "script.py").write_text(f"""
import os, fplive, psutil
detector, paths = fplive.Detector(1, {str(models)!r}), [{str(small_live)!r}] * {LONG}
left = detector.score_many(paths, jobs=2)
print(next(left) == detector.score(paths[0]), len(psutil.Process().children()) >= 2, flush=True)
{end}
""")
    # It returns only once no worker holds the streams.
    command = [sys.executable, "script.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.stdout.split() == ["True", "True"]
    assert end or (run.returncode, run.stderr) == (0, "")


def test_the_audits_changes_can_go_to_a_worker():
    changes = HARMLESS | MILD | DAMAGING
    assert pickle.loads(pickle.dumps(changes)).keys() == changes.keys()
