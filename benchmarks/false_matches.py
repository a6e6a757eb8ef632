"""Measures `MEASURED`: the log odds that each share of impostor pairs reaches.

Takes what fit_matcher.py takes, and compares every pair of the same prints and copies.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
from pathlib import Path

import match_trials
import numpy as np
from fit_matcher import CHANGES, MOST_PRINTS

from fplive.matching.evidence import SPREAD
from fplive.matching.false_matches import MEASURED

match_trials.MOST_IMPOSTORS = MOST_PRINTS**2


def main(folder: Path) -> None:
    scanners = [sorted(each.rglob("*.*"))[:MOST_PRINTS] for each in sorted(folder.iterdir())]
    for change in CHANGES:
        trials = [match_trials.run_trial(paths, change, change) for paths in scanners]
        scores = np.concatenate([trial.scores[~trial.genuine] for trial in trials])
        reached = {rate: np.quantile(scores, 1 - rate, method="higher") for rate in MEASURED}
        odds = (f"{rate:g}: {SPREAD * np.log(s / (100 - s)):.1f}" for rate, s in reached.items())
        print(
            f"{change.__name__}, {len(scores)} pairs, {np.sum(scores >= 50)} at 50", *odds, sep="; "
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
