"""Compares two templates."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fplive.arrays import Array
from fplive.limits import DECISION_POINT
from fplive.matching.consensus import Correspondences
from fplive.matching.evidence import NO_EVIDENCE, SPREAD, Evidence, gather, margin_of, score_of
from fplive.matching.fitted import COARSE_WEIGHTS, MIN_COARSE_SCORE
from fplive.matching.lags import MatchedArea, area_in_step
from fplive.matching.overlay import overlay
from fplive.matching.pattern import Minutia, Pattern
from fplive.matching.registration import Registration, register
from fplive.matching.warp import Similarity
from fplive.parallel import batches

AT_ONCE = 64  # pairs; more gain nothing
MOST_GIVEN_UP = 0.99  # the score of a pair that only just missed the elastic alignment
MIN_PAIRS = 3
# The warp is refined only while that might still change the decision. In log odds:
ROUNDS, GAIN_PER_ROUND, SURE_MARGIN = 18, 0.7, 10.0
SETTLED = 0.05  # a round that changes the log odds by less is the last


class Alignment(NamedTuple):
    """How one print lies on another."""

    first: Pattern
    second: Pattern
    pairs: Correspondences
    scale: float  # from the first normalised image to the second, as was assumed

    def swapped(self) -> "Alignment":
        return Alignment(self.second, self.first, self.pairs.swapped(), 1 / self.scale)

    def registered(self) -> Iterator[Registration]:
        first, second, pairs, scale = self
        ours, theirs = first.minutiae[pairs.first], second.minutiae[pairs.second]
        return register(first, second, Similarity.fit(ours, theirs, pairs.weight, scale), pairs)


@dataclass(frozen=True)
class Comparison:
    score: float  # 0 to 100, in hundredths
    evidence: Evidence
    alignment: Alignment | None = field(default=None, repr=False, compare=False)  # template first

    @property
    def accepted(self) -> bool:
        return self.score >= DECISION_POINT

    @property
    def pairs(self) -> tuple[tuple[Minutia, Minutia], ...]:
        """The paired minutiae: the template's, and the probe's."""
        if self.alignment is None:
            return ()
        template, probe, pairs, _ = self.alignment
        ours, theirs = template.minutiae_at(pairs.first), probe.minutiae_at(pairs.second)
        return tuple(zip(ours, theirs, strict=True))

    def matched_area(self) -> MatchedArea:
        """The part of the probe that carried the match, of any shape. It is worked out on call.

        It is empty if the prints were too unlike to be laid on each other.
        """
        if self.alignment is None:
            return MatchedArea(np.empty((0, 2)), 1.0)
        back = self.alignment.swapped()
        warp = next(back.registered()).warp
        return area_in_step(back.first, back.second, warp, back.pairs.first)


def compare(template: Pattern, probe: Pattern) -> Comparison:
    """Bears any turn, a partial overlap, stretched skin and different resolutions.

    Swapping the two does not change the score.
    """
    return next(compare_each([(template, probe)]))


def compare_each(pairs: Iterable[tuple[Pattern, Pattern]]) -> Iterator[Comparison]:
    """As `compare` on each, but quicker."""
    for some in batches(pairs, AT_ONCE):
        for (template, _), (cues, aligned) in zip(some, overlaid(some), strict=True):
            shortfall = MIN_COARSE_SCORE - float(cues @ COARSE_WEIGHTS)
            if shortfall > 0:
                yield _given_up(math.exp(-shortfall / SPREAD))
                continue
            found = refined(aligned())
            if found.alignment and found.alignment.first is not template:
                found = replace(found, alignment=found.alignment.swapped())
            yield found


def overlaid(
    pairs: Sequence[tuple[Pattern, Pattern]],
) -> Iterator[tuple[Array, Callable[[], Alignment]]]:
    """Each pair's coarse cues, and a call that gives its rigid alignment."""
    ordered = [pair if _comes_first(*pair) else pair[::-1] for pair in pairs]
    seeds, scales, cues = overlay(*zip(*ordered, strict=True))

    def aligned(row: int) -> Alignment:
        return Alignment(*ordered[row], seeds.row(row), float(scales[row]))

    return ((cues[row], partial(aligned, row)) for row in range(len(pairs)))


def _comes_first(one: Pattern, other: Pattern) -> bool:
    """A canonical order. The smaller print is first, since the waves are compared on its cells."""
    ours, theirs = ((each.cells.quality.size, each.pitch, each.period) for each in (one, other))
    return ours < theirs if ours != theirs else _content(one) <= _content(other)


def _content(pattern: Pattern) -> tuple[bytes, bytes]:
    return pattern.minutiae.points.tobytes(), pattern.cells.phase.tobytes()


def refined(rough: Alignment) -> Comparison:
    """Aligns the two elastically, and scores them."""
    margin = -math.inf
    for left, registration in zip(reversed(range(ROUNDS)), rough.registered(), strict=False):
        pairs = registration.pairs.row(0)
        if len(pairs.first) < MIN_PAIRS:
            return _given_up(1)
        evidence = gather(rough.first, rough.second, registration)
        before, margin = margin, margin_of(evidence)
        if abs(margin - before) < SETTLED or not -GAIN_PER_ROUND * left < margin < SURE_MARGIN:
            break
    return Comparison(score_of(evidence), evidence, rough._replace(pairs=pairs))


def _given_up(progress: float) -> Comparison:
    """A score near 0, which still ranks pairs by how far they got, from 0 to 1."""
    return Comparison(round(MOST_GIVEN_UP * progress, 2), NO_EVIDENCE)
