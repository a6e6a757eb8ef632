"""The matcher's error rates, and its speed beside NIST's mindtct and bozorth3 (`nbis-py`).

Takes folders of live prints at 500 dpi, one a scanner, named `<finger>_<capture>`.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nbis
import numpy as np
from common import report
from match_trials import (
    POOR,
    as_taken,
    enlarged,
    error_rates,
    pairs_of,
    print_rates,
    run_trial,
    turned,
)
from runs import run

from fplive.images.loading import load_grey
from fplive.limits import DECISION_POINT
from fplive.matching.comparison import compare
from fplive.matching.pattern import read_pattern

AT_750, AT_1000 = enlarged(750), enlarged(1000)
CHANGES = {
    "the probe turned": (as_taken, turned),
    "both at 750 dpi": (AT_750, AT_750),
    "both at 1000 dpi": (AT_1000, AT_1000),
    "500 dpi against 600": (as_taken, enlarged(600)),
    "500 dpi against 1000": (as_taken, AT_1000),
    **{f"a {change.__name__} probe": (as_taken, change) for change in POOR},
}
TIMED_PRINTS = 40  # of each scanner
TIMED_PAIRS = 300
LONG_LIST, ROUNDS = 5000, 2
BATCH = 10  # the matchers take turns, so that a busy moment hits them alike


def listed_seconds(pairs: np.ndarray) -> float:
    """The CPU time of `liveness match`, less that of a run which only reads the same images."""
    images = np.unique(pairs)
    beside_nothing = np.column_stack([images, ["missing.png"] * len(images)])
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("templates.txt", "probes.txt", "scores.txt")]
        took = []
        for lines in pairs, beside_nothing:
            for file, column in zip(files, lines.T, strict=False):
                file.write_text("".join(f"{Path(path).resolve()}\n" for path in column), "utf-8")
            took.append(run(["match", *files, "--jobs", 1]).parent_cpu)
    return took[0] - took[1]


def measure_speed(sets: dict[str, list[Path]]) -> None:
    settings = nbis.NbisExtractorSettings(
        min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    extractor = nbis.new_nbis_extractor(settings)
    matchers = {
        "ours": (lambda path: read_pattern(load_grey(path)), compare),
        "nbis": (lambda path: extractor.extract_minutiae(path.read_bytes()), nbis.Minutiae.compare),
    }
    seconds, counts, sizes = Counter(), Counter(), []

    def timed(what: str, who: str, work: Callable[..., Any], calls: list[tuple]) -> list[Any]:
        started = time.process_time()
        results = [work(*arguments) for arguments in calls]
        seconds[what, who] += time.process_time() - started
        counts[what, who] += len(calls)
        return results

    for paths in sets.values():
        files = [(path,) for path in paths[:TIMED_PRINTS]]
        made = {who: [] for who in matchers}
        for start in range(0, len(files), BATCH):
            for who, (make, _) in matchers.items():
                made[who] += timed("a template", who, make, files[start : start + BATCH])
        timed("decoding", "ours", load_grey, files)
        sizes += [template.nbytes for template in made["ours"]]
        genuine, impostors = pairs_of(paths[:TIMED_PRINTS])
        for what, pairs in ("a comparison", genuine + impostors), ("two fingers", impostors):
            for batch in np.random.default_rng(0).choice(pairs, (TIMED_PAIRS // BATCH, BATCH)):
                for who, (_, match) in matchers.items():
                    timed(what, who, match, [(made[who][i], made[who][j]) for i, j in batch])
        for _ in range(ROUNDS):
            listed = np.random.default_rng(0).choice(impostors, LONG_LIST)
            seconds["a list", "ours"] += listed_seconds(np.array(paths)[listed])
            counts["a list", "ours"] += LONG_LIST
            theirs = [(made["nbis"][i], made["nbis"][j]) for i, j in listed[: LONG_LIST // 5]]
            timed("a list", "nbis", nbis.Minutiae.compare, theirs)

    print(f"\nA template holds {np.mean(sizes) / 1000:.0f} kB, and at most {max(sizes) / 1000:.0f}")
    decoding = seconds["decoding", "ours"] / seconds["a template", "ours"]
    print(f"Decoding the file is {decoding:.0%} of our template's time")
    for what, title, most in (
        ("a template", "a template from a file", 0.25),
        ("a comparison", "one comparison, among all pairs", 0.33),
        ("two fingers", "one comparison of two fingers", 0.33),
        ("a list", "`match` on a long list of two fingers", 0.3),
    ):
        ours, theirs = (1000 * seconds[what, who] / counts[what, who] for who in matchers)
        detail = f"{ours:.2f} ms, {theirs:.2f} ms"
        report(f"{title}, against nbis-py", detail, ours / theirs, most=most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--changes", action="store_true", help="also turn, enlarge and spoil them")
    parser.add_argument("--speed-only", action="store_true")
    options = parser.parse_args()
    sets = {"/".join(folder.parts[-2:]): sorted(folder.rglob("*.*")) for folder in options.folders}
    trials = {} if options.speed_only else {"as taken": (as_taken, as_taken)}
    if options.changes:
        trials |= CHANGES
    for title, changes in trials.items():
        rates = {}
        for name, paths in sets.items():
            trial = run_trial(paths, *changes)
            rates[name] = error_rates(trial.scores, trial.genuine, DECISION_POINT)
        print_rates(title, rates)
    measure_speed(sets)


if __name__ == "__main__":
    main()
