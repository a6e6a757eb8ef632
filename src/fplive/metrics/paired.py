"""The mean errors of several methods on the same trials, and whether two of them really differ."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fplive.arrays import Floats, Ints, Mask
from fplive.metrics.bootstrap import DRAWS, Estimate, spanning, without_repeats
from fplive.metrics.counts import TAIL, Gap, Mean, Rate


@dataclass(frozen=True)
class Mistakes:
    """Trials that give one error rate, such as one dataset's fakes. There is at least one."""

    wrong: Mask  # methods by trials
    groups: Sequence[Hashable]  # each trial's subject; one name is one subject in every part
    evidence: Sequence[Hashable] | None = None  # each trial's image, where some may recur

    def distinct(self) -> "Mistakes":
        if self.evidence is None:
            return self
        kept = without_repeats(self.evidence)
        return Mistakes(self.wrong[:, kept], [self.groups[index] for index in kept])


@dataclass(frozen=True)
class Difference:
    gap: Estimate  # in points of mean error
    p_value: float  # of a two-sided permutation test over the subjects

    @property
    def significant(self) -> bool:
        """The interval alone is too sure of itself where the methods differ on few subjects."""
        return (self.gap.low > 0 or self.gap.high < 0) and self.p_value < 2 * TAIL


class PairedBootstrap:
    """Draws whole subjects, seeded, and measures every method on each same draw."""

    def __init__(self, parts: Sequence[Mistakes]) -> None:
        named = dict.fromkeys(group for part in parts for group in part.groups)
        self._numbers = {group: number for number, group in enumerate(named)}
        self._parts = parts
        self._distinct = [part.distinct() for part in parts]
        self._drawn = self._draw()

    def mean(self, method: int, parts: slice = slice(None)) -> Estimate:
        """Of the method's error rates in these parts, each with the same weight."""
        whole, distinct = (
            Mean(tuple(Rate.of(part.wrong[method]) for part in each[parts]))
            for each in (self._parts, self._distinct)
        )
        drawn = self._drawn[:, parts, method].mean(axis=1)
        return spanning(whole, drawn[~np.isnan(drawn)].tolist(), distinct)

    def difference(self, first: int, second: int) -> Difference:
        """The second's mean error less the first's. It must hold without the repeats too."""
        both = self._parts, self._distinct
        whole, distinct = (
            Gap(_only_wrong(each, second, first), _only_wrong(each, first, second)) for each in both
        )
        drawn = (self._drawn[:, :, second] - self._drawn[:, :, first]).mean(axis=1)
        gap = spanning(whole, drawn[~np.isnan(drawn)].round(9).tolist(), distinct)
        p_value = max(_permutation_p_value(self._shares(each, first, second)) for each in both)
        # Adding 0 turns a tie's -0.0 into 0.0.
        return Difference(replace(gap, value=round(gap.value, 9) + 0), p_value)

    def _shares(self, parts: Sequence[Mistakes], first: int, second: int) -> Floats:
        """Of the gap, for each subject that has one."""
        shares = np.zeros(len(self._numbers))
        for part in parts:
            gaps = part.wrong[second].astype(float) - part.wrong[first]
            weight = 100 / len(part.groups) / len(parts)
            shares += weight * np.bincount(self._subject_of(part), gaps, len(shares))
        return shares[np.flatnonzero(shares)]

    def _subject_of(self, part: Mistakes) -> Ints:
        return np.array([self._numbers[group] for group in part.groups], int)

    def _draw(self) -> Floats:
        """Errors in percent, as draws by parts by methods; NaN where a draw missed a part."""
        tallies = [_by_subject(part, self._subject_of(part)) for part in self._parts]
        rng, count = np.random.default_rng(0), len(self._numbers)
        drawn = np.full((DRAWS, len(self._parts), len(self._parts[0].wrong)), np.nan)
        for draw in drawn:
            times = np.bincount(rng.integers(count, size=count), minlength=count)
            for rates, (subjects, trials, errors) in zip(draw, tallies, strict=True):
                if total := trials @ times[subjects]:
                    rates[:] = 100 * (errors @ times[subjects]) / total
        return drawn


def resampled_p_values(errors: Floats, tested_share: float, groups: int) -> Floats:
    """For each pair of methods, the p-value of the gap between their errors.

    `errors` are methods by splits, each of which tests on this share of the same groups. Splits
    overlap, so this is Nadeau and Bengio's corrected resampled t-test (2003), with no more degrees
    of freedom than the groups give. Holm's correction covers all the pairs, since the best method
    is only known afterwards.
    """
    from scipy.special import stdtr  # slow to import

    methods, splits = errors.shape
    first, second = np.triu_indices(methods, 1)
    gaps = errors[first] - errors[second]
    variance = gaps.var(axis=1, ddof=1) * (1 / splits + tested_share / (1 - tested_share))
    t = abs(gaps.mean(axis=1)) / np.sqrt(variance + 1e-12)  # equal errors give 0, not 0 / 0
    alone = 2 * stdtr(min(splits, groups) - 1, -t)
    order = np.argsort(alone)
    holm = np.maximum.accumulate(alone[order] * np.arange(len(order), 0, -1)).clip(max=1)
    p_values = np.ones((methods, methods))
    p_values[first[order], second[order]] = p_values[second[order], first[order]] = holm
    return p_values


def _only_wrong(parts: Sequence[Mistakes], method: int, other: int) -> Mean:
    return Mean(tuple(Rate.of(part.wrong[method] & ~part.wrong[other]) for part in parts))


def _by_subject(part: Mistakes, subject_of: Ints) -> tuple[Ints, Ints, Floats]:
    """The part's subjects, their numbers of trials, and each method's errors on them."""
    subjects, index, trials = np.unique(subject_of, return_inverse=True, return_counts=True)
    return subjects, trials, np.array([np.bincount(index, wrong) for wrong in part.wrong])


def _permutation_p_value(shares: Floats) -> float:
    """A two-sided permutation test, which gives each share a random sign."""
    rng, observed = np.random.default_rng(0), abs(shares.sum()) - 1e-9
    signed = (shares @ (2 * rng.integers(2, size=len(shares)) - 1) for _ in range(DRAWS))
    return (1 + sum(bool(abs(total) >= observed) for total in signed)) / (1 + DRAWS)
