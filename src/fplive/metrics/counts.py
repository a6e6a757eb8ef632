"""Figures that know the counts they rest on, and so the narrowest 95% interval they may have.

Values and bounds are in percent, and NaN where there was nothing to count.
"""

from dataclasses import dataclass
from math import hypot, isnan, nan
from statistics import harmonic_mean
from typing import TypeAlias

import numpy as np

from fplive.arrays import Mask

TAIL = 0.025  # the chance that a 95% interval leaves on each side


@dataclass(frozen=True)
class Rate:
    """So many events in so many trials."""

    events: int
    total: int

    @classmethod
    def of(cls, events: Mask) -> "Rate":
        return cls(int(np.count_nonzero(events)), events.size)

    @property
    def value(self) -> float:
        return 100 * self.events / self.total if self.total else nan

    @property
    def parts(self) -> tuple["Rate", ...]:
        """The counts that give the value."""
        return (self,)

    def complement(self) -> "Rate":
        return Rate(self.total - self.events, self.total)

    def bounds(self) -> tuple[float, float]:
        return _exact_bounds(self.events, self.total) if self.total else (nan, nan)

    def __str__(self) -> str:
        return f"{self.events} of {self.total}"


@dataclass(frozen=True)
class Mean:
    """The mean of rates that were counted on different images, such as ACE."""

    parts: tuple[Rate, ...]

    @property
    def value(self) -> float:
        return sum(part.value for part in self.parts) / len(self.parts)

    def bounds(self) -> tuple[float, float]:
        """Spans two approximations, since each is too narrow for some small counts.

        One adds the parts' margins by their squares, as independent errors add. The other takes
        the mean as one rate, of as many trials as would make it equally precise.
        """
        if isnan(self.value):
            return nan, nan
        margins = [[abs(bound - part.value) for bound in part.bounds()] for part in self.parts]
        below, above = (hypot(*side) / len(self.parts) for side in zip(*margins, strict=True))
        low, high = self.bounds_as_one_rate()
        return min(low, self.value - below), max(high, self.value + above)

    def bounds_as_one_rate(self) -> tuple[float, float]:
        trials = len(self.parts) * harmonic_mean([part.total for part in self.parts])
        return _exact_bounds(self.value / 100 * trials, trials)


@dataclass(frozen=True)
class Gap:
    """One method's mean error less another's, from the trials that only one of them got wrong."""

    lost: Mean
    won: Mean

    @property
    def value(self) -> float:
        return self.lost.value - self.won.value

    @property
    def parts(self) -> tuple[Rate, ...]:
        return (*self.lost.parts, *self.won.parts)

    def bounds(self) -> tuple[float, float]:
        """The two sides' margins add by their squares."""
        lost, won = (
            [abs(bound - side.value) for bound in side.bounds_as_one_rate()]
            for side in (self.lost, self.won)
        )
        return self.value - hypot(lost[0], won[1]), self.value + hypot(lost[1], won[0])


@dataclass(frozen=True)
class Highest:
    """The highest of some rates, such as the worst material's. Empty rates have no say."""

    rates: tuple[Rate, ...]

    @property
    def value(self) -> float:
        return self.parts[0].value

    @property
    def parts(self) -> tuple[Rate, ...]:
        counted = (rate for rate in self.rates if rate.total)
        return (max(counted, key=lambda rate: (rate.value, rate.total), default=Rate(0, 0)),)

    def bounds(self) -> tuple[float, float]:
        """A rate that was seldom counted may truly be the highest, however low it came out."""
        bounds = [rate.bounds() for rate in self.rates if rate.total] or [(nan, nan)]
        return max(low for low, _ in bounds), max(high for _, high in bounds)


@dataclass(frozen=True)
class Sum:
    """The sum of some rates, such as RIAPAR. It can exceed 100."""

    terms: tuple[Rate | Highest, ...]

    @property
    def value(self) -> float:
        return sum(term.value for term in self.terms)

    @property
    def parts(self) -> tuple[Rate, ...]:
        return tuple(part for term in self.terms for part in term.parts)

    def bounds(self) -> tuple[float, float]:
        """Adds the terms' bounds, which errs on the wide side."""
        lows, highs = zip(*(term.bounds() for term in self.terms), strict=True)
        return sum(lows), sum(highs)


Figure: TypeAlias = Rate | Mean | Gap | Highest | Sum


def _exact_bounds(events: float, total: float) -> tuple[float, float]:
    """Clopper and Pearson's interval, which holds at any count, with no events too."""
    from scipy.special import betaincinv  # slow to import, and values alone don't need it

    others = total - events
    low = betaincinv(events, others + 1, TAIL) if events else 0
    high = betaincinv(events + 1, others, 1 - TAIL) if others else 1
    return 100 * float(low), 100 * float(high)
