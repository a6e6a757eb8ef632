"""Genuine, impostor and attack pairs, from the fingers that a dataset's names give."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from fplive.datasets.labelled import Dataset, Item
from fplive.errors import SetupError
from fplive.metrics.verification import ATTACK, GENUINE, IMPOSTOR, PAIR_KINDS

MOST_PAIRS = 5000  # of each kind
NAME_FINGERS = "name the fingers as in 12_3.png, or in a CSV's finger column"


@dataclass(frozen=True)
class Pair:
    template: Item  # a live print
    probe: Item

    @property
    def kind(self) -> str:
        if not self.probe.live:
            return ATTACK
        return GENUINE if self.one_finger else IMPOSTOR

    @property
    def one_finger(self) -> bool:
        return self.template.finger is not None and self.template.finger == self.probe.finger

    @property
    def is_clear(self) -> bool:
        """Whether the labels settle its kind."""
        first, second = self.template, self.probe
        two_people = bool(first.subject and second.subject and first.subject != second.subject)
        return not second.live or two_people or bool(first.finger and second.finger)


def require_sure_fingers(dataset: Dataset) -> None:
    """Two people taken for one do a split no harm, but would make impostors genuine."""
    if dataset.doubt:
        raise SetupError(f"the pairs of {dataset.source} cannot be told: {dataset.doubt}")


def build_pairs(dataset: Dataset, seed: int = 0, most: int = MOST_PAIRS) -> list[Pair]:
    """All the pairs of each kind, or `most` of them drawn evenly. A template's stand together.

    Two live prints make one pair, not two, and an attack is a fake of the template's own finger.
    """
    require_sure_fingers(dataset)
    named = sorted(
        (item for item in set(dataset.items) if item.finger),
        key=lambda item: (item.finger, item.name, item.live),
    )
    lives, fakes = [i for i in named if i.live], [i for i in named if not i.live]
    own_lives, own_fakes = _own_ranges(lives, lives), _own_ranges(lives, fakes)
    genuine = [range(index + 1, own.stop) for index, own in enumerate(own_lives)]
    impostor = [range(own.stop, len(lives)) for own in own_lives]
    rng = random.Random(seed)
    pairs = [
        Pair(lives[template], probes[probe])
        for probes, partners in ((lives, genuine), (lives, impostor), (fakes, own_fakes))
        for template, probe in _drawn(partners, most, rng)
    ]
    if not pairs:
        raise SetupError(
            f"{dataset.source} gives no pairs, which need a live print of a named finger and a "
            f"second print; {NAME_FINGERS}"
        )
    return sorted(pairs, key=lambda pair: (pair.template.name, pair.probe.name))


def pair_notes(pairs: Sequence[Pair]) -> list[str]:
    """What may flatter the integrated figures on these pairs, if there are any."""
    kinds = {pair.kind for pair in pairs}
    notes = [
        f"There are no {kind} pairs, so the integrated accuracy says nothing of them"
        for kind in PAIR_KINDS
        if pairs and kind not in kinds
    ]
    if strays := sum(pair.kind == ATTACK and not pair.one_finger for pair in pairs):
        notes.append(
            f"{strays} attacks are not named as fakes of their template's finger, and matching "
            "alone rejects a fake of another, which flatters IAPMR"
        )
    return notes


def _own_ranges(templates: Sequence[Item], probes: Sequence[Item]) -> list[range]:
    """Where each template's finger stands among the probes, which are sorted by finger."""
    fingers = [str(probe.finger) for probe in probes]
    return [
        range(bisect_left(fingers, str(t.finger)), bisect_right(fingers, str(t.finger)))
        for t in templates
    ]


def _drawn(partners: Sequence[range], most: int, rng: random.Random) -> list[tuple[int, int]]:
    """Numbers the pairs and draws numbers, since a list of them all grows with the square."""
    starts = list(accumulate(map(len, partners), initial=0))
    drawn = []
    for number in rng.sample(range(starts[-1]), min(most, starts[-1])):
        template = bisect_right(starts, number) - 1
        drawn.append((template, partners[template][number - starts[template]]))
    return drawn
