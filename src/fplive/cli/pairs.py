"""What `match` and the five-argument form share: from two lists to a result for each line."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fplive.cli.datasets import open_list
from fplive.cli.workers import workers
from fplive.errors import SetupError
from fplive.files.lists import Entry, PairedLists
from fplive.files.outputs import Output, check_outputs
from fplive.images.loading import from_anywhere
from fplive.limits import FALSE_MATCH_RATE
from fplive.liveness.model import Model
from fplive.parallel import progress
from fplive.recognition.pairs import ShiftOf, compare_pairs


def open_pairs(
    templates: Path,
    probes: Path,
    options: Namespace,
    *outputs: Output | None,
    inputs: Iterable[Path] = (),
    fingers: bool = False,
) -> PairedLists:
    lists = PairedLists(
        open_list(templates, options, probes),
        open_list(probes, options, templates, fingers=fingers),
    )
    lists.templates.refuse_as_outputs(*outputs, inputs=inputs)
    lists.probes.refuse_as_outputs(*outputs)
    check_outputs(*outputs)
    return lists


def compare_lines(
    lists: PairedLists,
    options: Namespace,
    model: Model | None = None,
    shift_of: ShiftOf = lambda _: None,
) -> Iterator[Any]:
    """A `Match` for each line, or with a model a `Verification`. The lists are one round."""
    pairs = (
        (from_anywhere(template.path), from_anywhere(probe.path), probe.claim)
        for template, probe in lists
    )
    rate = options.false_match_rate or FALSE_MATCH_RATE
    with workers(options, sum(1 for _ in lists), lists.probes) as run:
        yield from compare_pairs(
            [pairs], run, model, shift_of, false_match_rate=rate, watch=progress
        )


class Lines:
    """Finds the entries that a message or a sheet names. Most runs need none, and save a pass."""

    def __init__(self, lists: PairedLists) -> None:
        self._rest = enumerate(lists, 1)

    def at(self, number: int) -> tuple[Entry, Entry]:
        """Of the pair with this number, which must be higher than the last one asked for."""
        for each, entries in self._rest:
            if each == number:
                return entries
        raise SetupError("a list changed while it was read; run the command again")
