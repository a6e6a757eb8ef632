"""95% intervals from resampling whole fingers or subjects, since their images go together."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fplive.arrays import Ints, Mask

DRAWS = 1000


class Estimate(NamedTuple):
    value: float
    low: float  # NaN where there is no interval
    high: float

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "n/a"
        interval = "" if np.isnan(self.low) else f" ({self.low:.1f} to {self.high:.1f})"
        return f"{self.value:.1f}{interval}"


def bootstrap(
    measure: Callable[[Ints], Mapping[str, float]], groups: Sequence[str], live: Mask
) -> dict[str, Estimate]:
    """Percentile intervals of what `measure` gives for a selection of image indices.

    Groups with live images only, with fakes only and with both are drawn apart, so that every
    draw has both classes. The draws are seeded.
    """
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    strata = defaultdict(list)
    for indices in members.values():
        strata[live[indices].any(), live[indices].all()].append(np.array(indices))
    values = measure(np.arange(len(groups)))
    rng = np.random.default_rng(0)
    draws = [
        measure(
            np.concatenate(
                [s[i] for s in strata.values() for i in rng.integers(len(s), size=len(s))]
            )
        )
        for _ in range(DRAWS if len(members) > len(strata) else 0)
    ]
    estimates = {}
    for name, value in values.items():
        drawn = [draw[name] for draw in draws if not np.isnan(draw.get(name, np.nan))]
        low, high = np.percentile(drawn, (2.5, 97.5)) if drawn else (np.nan, np.nan)
        estimates[name] = Estimate(float(value), float(low), float(high))
    return estimates
