"""Fits all the constants of src/fplive/matching/fitted.py, and writes that file again.

Takes a folder for each scanner, of prints named `<finger>_<capture>`. Small, noisy, wet and dry
copies join the fit, so that the decision point holds on prints worse than these. The constants in
use decide how long an alignment is refined, so after a large change run it twice.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from match_trials import (
    as_taken,
    error_rates,
    noisy,
    pairs_of,
    poor,
    print_rates,
    small,
    square,
    strip,
    template_of,
)
from sklearn.linear_model import LogisticRegression

from fplive.matching import fitted
from fplive.matching.comparison import AT_ONCE, overlaid, refined
from fplive.matching.evidence import NO_EVIDENCE

# What is done to the template, and to the probe:
CHANGES = [(each, each) for each in (as_taken, small, square, strip, noisy, poor)]
CHANGES += [(as_taken, poor)]
MOST_PRINTS = 80  # of a scanner, so that none outweighs the rest
IMPOSTOR_WEIGHT = 3
MOST_IMPOSTORS = 1500  # of a scanner and a change
REFINED_IMPOSTORS = 0.12  # of those as taken, the share that is aligned elastically


class Pairs(NamedTuple):
    """A row a pair. Cues are NaN where a comparison did not get that far."""

    scanner: np.ndarray
    change: np.ndarray
    genuine: np.ndarray
    coarse: np.ndarray
    evidence: np.ndarray


def measure(folder: Path) -> Pairs:
    """It refines more pairs than the matcher would, so that the coarse rule is free to move."""
    paths = sorted(folder.rglob("*.*"))[:MOST_PRINTS]
    genuine, impostors = pairs_of(paths, MOST_IMPOSTORS)
    made = {
        change: [template_of(path, change, seed) for seed, path in enumerate(paths)]
        for change in {change for both in CHANGES for change in both}
    }
    pairs = [(made[a][i], made[b][j]) for a, b in CHANGES for i, j in genuine + impostors]
    coarse = np.full((len(pairs), len(fitted.COARSE_WEIGHTS)), np.nan)
    evidence = np.full((len(pairs), len(NO_EVIDENCE)), np.nan)
    read = np.flatnonzero([all(pair) for pair in pairs])
    for rows in np.array_split(read, len(read) // AT_ONCE + 1):
        for row, (cues, aligned) in zip(rows, overlaid([pairs[i] for i in rows]), strict=True):
            coarse[row] = cues
            if cues @ fitted.COARSE_WEIGHTS > fitted.MIN_COARSE_SCORE - 0.5:
                found = refined(aligned())
                evidence[row] = found.evidence if found.alignment else np.nan
    change, place = np.divmod(np.arange(len(pairs)), len(genuine + impostors))
    return Pairs(np.full(len(pairs), str(folder)), change, place < len(genuine), coarse, evidence)


def weights_of(cues: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    known = np.isfinite(cues).all(axis=1)
    balance = {False: IMPOSTOR_WEIGHT, True: 1}
    model = LogisticRegression(C=100, class_weight=balance, solver="newton-cholesky")
    return model.fit(cues[known], genuine[known]).coef_[0].round(2)


def fit(pairs: Pairs, used: np.ndarray) -> tuple[dict[str, object], np.ndarray]:
    """The constants from the `used` pairs, and every pair's margin under them."""
    impostors = used & ~pairs.genuine
    # A genuine pair that was laid on each other wrongly has nothing to teach the coarse rule.
    aligned = pairs.evidence @ fitted.EVIDENCE_WEIGHTS > fitted.DECISIVE_ODDS
    taught = impostors | (used & aligned)
    coarse_weights = weights_of(pairs.coarse[taught], pairs.genuine[taught])
    coarse = np.nan_to_num(pairs.coarse @ coarse_weights, nan=-1000)
    least = round(
        float(np.quantile(coarse[impostors & (pairs.change == 0)], 1 - REFINED_IMPOSTORS)), 1
    )

    evidence = np.where(coarse[:, None] >= least, pairs.evidence, np.nan)
    weights = weights_of(evidence[used], pairs.genuine[used])
    odds = np.where(np.isnan(evidence[:, 0]), coarse - 1000, evidence @ weights)
    by_change = [odds[impostors & (pairs.change == number)] for number in range(len(CHANGES))]
    reached = {
        rate: max(float(np.quantile(each, 1 - rate)) for each in by_change)
        for rate in fitted.IMPOSTOR_MARGINS
    }
    decisive = reached[1e-4]
    # Each change's tail is drawn on by its own slope, and the worst at 1e-8 counts.
    ends = (np.quantile(each, [1 - 1e-2, 1 - 1e-4]) for each in by_change)
    at_1e8 = max(float(high + 2 * (high - low)) for low, high in ends)
    constants = {
        "COARSE_WEIGHTS": tuple(coarse_weights.tolist()),
        "MIN_COARSE_SCORE": least,
        "EVIDENCE_WEIGHTS": tuple(weights.tolist()),
        "DECISIVE_ODDS": round(decisive, 1),
        "IMPOSTOR_MARGINS": {rate: round(each - decisive, 1) for rate, each in reached.items()},
        "ODDS_PER_DECADE": round((at_1e8 - decisive) / 4, 1),
    }
    return constants, odds - decisive


def main(folders: list[Path]) -> None:
    measured = Parallel(n_jobs=-1)(map(delayed(measure), folders))
    pairs = Pairs(*map(np.concatenate, zip(*measured, strict=True)))
    margins = {name: fit(pairs, pairs.scanner != name)[1] for name in map(str, folders)}
    for number, (template, probe) in enumerate(CHANGES):
        rates = {}
        for name, margin in margins.items():
            rows = (pairs.scanner == name) & (pairs.change == number)
            rates[name[-45:]] = error_rates(margin[rows], pairs.genuine[rows], 0)
        print_rates(f"{template.__name__} to {probe.__name__}, each scanner left out", rates)

    path = Path(fitted.__file__)
    text = path.read_text()
    for name, value in fit(pairs, np.ones_like(pairs.genuine))[0].items():
        text = re.sub(rf"(?m)^({name} = ).*?(  #.*)?$", rf"\g<1>{value}\2", text)
    path.write_text(text)
    print(f"\n{text}")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:]])
