"""The match score that a stated share of impostor pairs reaches."""

import math
from functools import lru_cache

import numpy as np

from fplive.limits import FALSE_MATCH_RATES
from fplive.matching.evidence import SPREAD
from fplive.matching.fitted import IMPOSTOR_MARGINS, ODDS_PER_DECADE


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
    decades = -np.log10(list(IMPOSTOR_MARGINS))
    wanted = -math.log10(false_match_rate)
    margin = np.interp(wanted, decades, list(IMPOSTOR_MARGINS.values()))
    margin += ODDS_PER_DECADE * max(wanted - decades[-1], 0)
    return min(round(100 / (1 + math.exp(-margin / SPREAD)), 2), 99.99)


def rescored(score: float, false_match_rate: float) -> float:
    """With its log odds shifted, so that 50 or more is accepted at this rate too."""
    # In whole hundredths, so that a score at the threshold becomes exactly 50.
    reached, needed = round(100 * score), round(100 * threshold_for(false_match_rate))
    towards, against = reached * (10_000 - needed), needed * (10_000 - reached)
    return 10_000 * towards // (towards + against) / 100
