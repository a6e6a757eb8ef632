import itertools
import threading

import joblib
import numpy as np
from distributed import Client

import fplive
from fplive import parallel


def test_a_slow_item_stalls_no_other_and_bounds_the_reading_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "WINDOW", 50)
    others_done, read = threading.Event(), []

    def work(item):
        if item == 60:
            assert others_done.wait(30)
            others_done.clear()
            assert not others_done.wait(0.2), "read past the window"
        elif item == 109 or (item > 109 and not released):
            others_done.set()
        return item

    released = False
    for result in parallel.ordered_map(work, range(300), jobs=2):
        released = result >= 60
        read.append(result)
    assert read == list(range(300))


def test_an_endless_list_can_be_scored(models, live, recwarn):
    results = fplive.Detector(1, models).score_many(itertools.repeat(live))
    assert all(result.accepted for result in itertools.islice(results, 5))
    results.close()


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
