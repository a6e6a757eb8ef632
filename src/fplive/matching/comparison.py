"""Compares two templates."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fplive.limits import DECISION_POINT
from fplive.matching.area import MatchedArea, area_in_step
from fplive.matching.consensus import Correspondences
from fplive.matching.evidence import NO_EVIDENCE, Evidence, gather, margin_of, score_of
from fplive.matching.overlay import overlay
from fplive.matching.pattern import Minutia, Pattern
from fplive.matching.registration import Registration, register
from fplive.matching.warp import Similarity
from fplive.runtime.parallel import batches

AT_ONCE = 64  # pairs; more gain nothing
MIN_PROMISE = 6.5  # about 3% of impostor pairs reach it, and are worth bending
PROMISE_SPREAD = 7.0  # this far below it, the score of a pair that was given up has fallen by e
MOST_GIVEN_UP = score_of(NO_EVIDENCE)
MIN_PAIRS = 3
# The warp is refined only while that might still change the decision. In log odds:
ROUNDS, GAIN_PER_ROUND, SURE_MARGIN = 6, 2.0, 4.0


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
        ours, theirs = first.spirals[pairs.first], second.spirals[pairs.second]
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
        ordered = [pair if _comes_first(*pair) else pair[::-1] for pair in some]
        seeds, scales, promises = overlay(*zip(*ordered, strict=True))
        for row, ((first, second), promise) in enumerate(
            zip(ordered, promises.tolist(), strict=True)
        ):
            if promise < MIN_PROMISE:
                yield _given_up(math.exp((promise - MIN_PROMISE) / PROMISE_SPREAD))
                continue
            found = _refined(Alignment(first, second, seeds.row(row), float(scales[row])))
            swap = found.alignment if first is not some[row][0] else None
            yield replace(found, alignment=swap.swapped()) if swap else found


def _comes_first(one: Pattern, other: Pattern) -> bool:
    """A canonical order. The smaller print is first, since the waves are compared on its cells."""
    ours, theirs = ((each.cells.quality.size, each.pitch, each.period) for each in (one, other))
    return ours < theirs if ours != theirs else _content(one) <= _content(other)


def _content(pattern: Pattern) -> tuple[bytes, bytes]:
    return pattern.spirals.points.tobytes(), pattern.cells.phase.tobytes()


def _refined(rough: Alignment) -> Comparison:
    for left, registration in zip(reversed(range(ROUNDS)), rough.registered(), strict=False):
        pairs = registration.pairs.row(0)
        if len(pairs.first) < MIN_PAIRS:
            return _given_up(1)
        evidence = gather(rough.first, rough.second, registration)
        if not -GAIN_PER_ROUND * left < margin_of(evidence) < SURE_MARGIN:
            break
    return Comparison(score_of(evidence), evidence, rough._replace(pairs=pairs))


def _given_up(progress: float) -> Comparison:
    """A score near 0, which still ranks pairs by how far they got, from 0 to 1."""
    return Comparison(round(MOST_GIVEN_UP * progress, 2), NO_EVIDENCE)
