"""The match score that a stated share of impostor pairs reaches."""

import math
from functools import lru_cache

import numpy as np

from fplive.limits import FALSE_MATCH_RATE, FALSE_MATCH_RATES
from fplive.matching.evidence import SPREAD

# The log odds, beyond those of a score of 50, that each share of impostor pairs reaches in the
# worst of the small-sensor copies. From benchmarks/false_matches.py; the last is 0 by definition.
MEASURED = {1e-1: -7.5, 1e-2: -4.2, 1e-3: -0.8, FALSE_MATCH_RATE: 0.0}
ODDS_PER_DECADE = 2.2  # beyond them: about the mean slope of the last two decades


def require_rate(false_match_rate: float) -> float:
    """Of a rate that a user states."""
    least, most = FALSE_MATCH_RATES
    if not least <= false_match_rate <= most:
        raise ValueError(
            f"a false match rate is a share from {least:g} to {most:g}, such as 1e-6 for one in "
            f"a million, not {false_match_rate:g}"
        )
    return false_match_rate


@lru_cache
def threshold_for(false_match_rate: float) -> float:
    """In hundredths, as scores are. A rate above any measured counts as the highest of them."""
    if not 0 < false_match_rate < 1:
        raise ValueError(f"a false match rate is a share between 0 and 1, not {false_match_rate}")
    decades = -np.log10(list(MEASURED))
    wanted = -math.log10(false_match_rate)
    margin = np.interp(wanted, decades, list(MEASURED.values()))
    margin += ODDS_PER_DECADE * max(wanted - decades[-1], 0)
    return min(round(100 / (1 + math.exp(-margin / SPREAD)), 2), 99.99)


def rescored(score: float, false_match_rate: float) -> float:
    """With its log odds shifted, so that 50 or more is accepted at this rate too."""
    # In whole hundredths, so that a score at the threshold becomes exactly 50.
    reached, needed = round(100 * score), round(100 * threshold_for(false_match_rate))
    towards, against = reached * (10_000 - needed), needed * (10_000 - reached)
    return 10_000 * towards // (towards + against) / 100
