import os
import shutil
import sqlite3
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from distributed import Client
from threadpoolctl import threadpool_info, threadpool_limits

import fplive
from fplive import parallel


def test_a_slow_item_stalls_no_other_and_bounds_the_reading_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "WINDOW", 50)
    within, beyond = threading.Event(), threading.Event()

    def work(item):
        if item == 0:
            assert within.wait(30)
            assert not beyond.wait(0.2)
        elif item >= 49:
            (within if item == 49 else beyond).set()
        return item

    assert list(parallel.ordered_map(work, range(300), jobs=2)) == list(range(300))


def test_the_callers_thread_reads_the_input():
    cursor = sqlite3.connect(":memory:").execute("VALUES " + ",".join(f"({n})" for n in range(99)))
    assert list(parallel.ordered_map(sum, cursor, jobs=3, batch=4)) == list(range(99))
    cursor.connection.close()


@pytest.mark.parametrize(
    ("jobs", "settings", "ahead"),
    [(None, {}, False), (2, {}, True), (None, {"backend": "threading", "n_jobs": 2}, True)],
)
def test_a_stream_is_read_ahead_only_for_workers_that_were_asked_for(jobs, settings, ahead):
    frames = iter(range(100))
    with joblib.parallel_config(**settings):
        assert next(parallel.ordered_map(abs, frames, jobs, batch=8, stream=True)) == 0
    assert (next(frames) > 1) == ahead


@pytest.mark.parametrize("jobs", [1, 2])
def test_what_was_read_before_the_source_failed_is_answered(jobs):
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(parallel.ordered_map(abs, (60 // n for n in range(6, -1, -1)), jobs, 4))
    assert results == [10, 12, 15, 20, 30, 60]


@pytest.mark.parametrize("jobs", [None, -1])
def test_every_core_is_used_within_a_containers_quota(monkeypatch, jobs):
    from joblib.externals.loky.backend import context

    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(context, "_cpu_count_affinity", lambda cores: cores)
    monkeypatch.setattr(context, "_cpu_count_cgroup", lambda cores: 5)
    together = threading.Barrier(5)

    def work(_):
        together.wait(30)
        return threading.get_ident()

    assert len(set(parallel.ordered_map(work, range(20), jobs))) == 5
    monkeypatch.setattr(parallel, "LINES_PER_WORKER", 1000)  # which keeps it on threads
    with parallel.workers_for(600, None) as run:
        assert len(set(run(work, range(20), 1))) == 5


def test_a_relative_path_starts_from_the_callers_folder_in_a_worker_too(
    tmp_path, monkeypatch, models, live, fake
):
    detector = fplive.Detector(1, models)
    for name, path in (("live", live), ("fake", fake)):
        (tmp_path / name).mkdir()
        shutil.copy(path, tmp_path / name / "1.png")
        monkeypatch.chdir(tmp_path / name)
        with joblib.parallel_config(backend="loky", n_jobs=2):
            assert list(detector.score_many(["1.png"] * 2)) == [detector.score(path)] * 2


def test_overlapping_calls_leave_blas_and_threads_as_they_were(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")

    def blas_threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        before = blas_threads(), threading.active_count()
        first, second = (parallel.ordered_map(blas_threads, range(20), jobs=2) for _ in range(2))
        assert next(first) == {1}
        assert len([next(second), *first, next(second)]) == 21
        assert blas_threads() == before[0]
        second.close()
        assert (blas_threads(), threading.active_count()) == before


@pytest.mark.parametrize("count", [1, 3])
def test_joblib_sets_the_number_of_threads(count):
    together = threading.Barrier(count)

    def work(_):
        together.wait(30)
        return threading.get_ident()

    with joblib.parallel_config(n_jobs=count):
        assert len(set(parallel.ordered_map(work, range(12)))) == count


def test_a_script_can_walk_away_from_an_endless_list(live):
    script = f"""
import itertools, fplive
results = fplive.Detector(1).score_many(itertools.repeat({str(live)!r}))
print(len(list(itertools.islice(results, 5))))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (0, "5\n", "")


def test_the_api_runs_on_a_dask_cluster(models, test_set):
    paths = [*sorted(test_set.rglob("*.png")), "gone.png"]
    detector = fplive.Detector(1, models)
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**cluster) as client, joblib.parallel_config(backend="dask"):
        results, rows = list(detector.score_many(paths)), list(fplive.extract(paths, "lbp"))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert results == list(detector.score_many(paths))
    np.testing.assert_array_equal(rows[:-1], list(fplive.extract(paths[:-1], "lbp")))
    assert rows[-1].cause is fplive.Cause.MISSING
