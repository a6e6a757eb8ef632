"""Genuine, impostor and attack pairs of a dataset, their lists and their integrated figures."""

import os
import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.datasets.labelled import UNSTATED, Dataset, Item
from fplive.errors import SetupError
from fplive.files.output_types import OutputType, exactly
from fplive.files.outputs import Output
from fplive.files.text import counted
from fplive.metrics.bootstrap import Estimate, bootstrap
from fplive.metrics.counts import Figure, Rate
from fplive.metrics.rates import (
    ATTACK,
    GENUINE,
    IMPOSTOR,
    PAIR_KINDS,
    fakes_by_material,
    iapar_by_material,
    integrated_figures,
)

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
        raise SetupError(f"the pairs of {dataset.source} cannot be labelled: {dataset.doubt}")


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
        f"There are no {kind} pairs, so the integrated accuracy does not cover them"
        for kind in PAIR_KINDS
        if pairs and kind not in kinds
    ]
    if strays := sum(pair.kind == ATTACK and not pair.one_finger for pair in pairs):
        notes.append(
            f"{counted(strays, 'attack is', 'attacks are')} not named after the template's finger. "
            "Matching alone rejects a fake of another finger, so IAPAR may be too low"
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


@dataclass(frozen=True)
class Integrated:
    pairs: Sequence[Pair]
    scores: Floats  # NaN for a failure

    @classmethod
    def of(cls, pairs: Sequence[Pair], scores: Iterable[float | None]) -> "Integrated":
        return cls(pairs, np.array(list(scores), float))

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """`fnmr`, `fmr`, `iapmr`, `worst_iapar`, `riapar` and more, with 95% intervals."""
        made_of = self._made_of()

        def measure(drawn: Ints) -> dict[str, Figure]:
            attacks = {material: marked[drawn] for material, marked in made_of.items()}
            return integrated_figures(self.scores[drawn], self._kinds[drawn], attacks)

        enrolled = [pair.template.group or pair.template.name for pair in self.pairs]
        presented = [pair.probe.group or pair.probe.name for pair in self.pairs]
        # One verdict on a probe's liveness can settle all its genuine pairs, or all its attacks.
        evidence = [pair if pair.kind == IMPOSTOR else pair.probe for pair in self.pairs]
        return bootstrap(measure, enrolled, self._kinds, presented, evidence)

    def values(self) -> dict[str, float]:
        """The figures without their intervals, which take far longer."""
        figures = integrated_figures(self.scores, self._kinds, self._made_of())
        return {name: figure.value for name, figure in figures.items()}

    def named_materials(self) -> dict[str, Rate]:
        """The IAPAR of each material. Empty where no attack names its material."""
        accepted = iapar_by_material(self.scores, self._made_of())
        return {} if set(accepted) == {UNSTATED} else accepted

    def by_kind(self) -> dict[str, Floats]:
        return {kind: self.scores[self._kinds == kind] for kind in PAIR_KINDS}

    @cached_property
    def _kinds(self) -> Array:
        return np.array([pair.kind for pair in self.pairs])

    def _made_of(self) -> dict[str, Mask]:
        materials = np.array([pair.probe.material or UNSTATED for pair in self.pairs])
        return fakes_by_material(self._kinds != ATTACK, materials)


def pair_lists(pairs: Sequence[Pair], folder: Path) -> dict[Output, bytes]:
    """Each file and its content. A list looks like a user's own, so it replaces only its equal."""
    sides = {"templates": [p.template for p in pairs], "probes": [p.probe for p in pairs]}
    lists = {}
    for name, items in sides.items():
        content = "".join(map(_line, items)).encode()
        kind = OutputType("list of the same pairs", exactly(content), (".txt",))
        lists[Output(folder / f"{name}.txt", kind)] = content
    return lists


def _line(item: Item) -> str:
    path = os.path.abspath(item.path)
    if any(c in "\r\n" or "\ud800" <= c <= "\udfff" for c in path):
        raise SetupError(
            f"{path} cannot be listed, since its name has a line break or is not UTF-8; rename it"
        )
    return f"{path}\n"
