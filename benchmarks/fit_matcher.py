"""Fits the matcher's four constants, `LOG_ODDS` and `DECISIVE_ODDS`, and checks them set by set.

Takes a folder with a folder for each scanner, of prints named `<finger>_<capture>`. Small and
noisy copies join the fit, so that the decision point holds on scanners worse than these.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
from pathlib import Path

import numpy as np
from match_trials import (
    Change,
    Trial,
    as_taken,
    error_rates,
    noisy,
    print_rates,
    run_trial,
    small,
    square,
    strip,
)
from sklearn.linear_model import LogisticRegression

from fplive.matching.evidence import Evidence

CHANGES = (as_taken, small, square, strip, noisy)
MOST_PRINTS = 160  # of a scanner, so that none outweighs the rest
IMPOSTOR_WEIGHT = 3
FALSE_MATCHES = 0.0001  # the share of impostor pairs that reaches 50, under the worst change


def fit(trials: dict[tuple[Path, Change], Trial]) -> tuple[np.ndarray, float]:
    cues = np.vstack([trial.cues for trial in trials.values()])
    genuine = np.concatenate([trial.genuine for trial in trials.values()])
    changes = np.array([key[1] for key, trial in trials.items() for _ in trial.genuine])
    overlaid = cues[:, 0] > 0
    model = LogisticRegression(C=100, class_weight={False: IMPOSTOR_WEIGHT, True: 1}, tol=1e-8)
    weights = model.fit(cues[overlaid], genuine[overlaid]).coef_[0].round(1)
    impostors = (cues[~genuine & (changes == change)] @ weights for change in CHANGES)
    return weights, round(max(np.quantile(odds, 1 - FALSE_MATCHES) for odds in impostors), 1)


def main(folder: Path) -> None:
    scanners = sorted(folder.iterdir())
    trials = {
        (scanner, change): run_trial(sorted(scanner.rglob("*.*"))[:MOST_PRINTS], change, change)
        for scanner in scanners
        for change in CHANGES
    }
    fits = {
        scanner: fit({key: trial for key, trial in trials.items() if key[0] != scanner})
        for scanner in scanners
    }
    for change in CHANGES:
        rates = {}
        for scanner, (weights, decisive) in fits.items():
            trial = trials[scanner, change]
            # Pairs that were given up keep their order, below all others.
            odds = np.where(trial.cues[:, 0] > 0, trial.cues @ weights, trial.scores - 1000)
            rates[scanner.name] = error_rates(odds, trial.genuine, decisive)
        print_rates(f"{change.__name__}, each scanner left out of its fit", rates)
    weights, decisive = fit(trials)
    print(f"LOG_ODDS = {Evidence(*weights.tolist())}\nDECISIVE_ODDS = {decisive}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
