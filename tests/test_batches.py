import subprocess
import sys
import threading

import joblib
import numpy as np
from distributed import Client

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
