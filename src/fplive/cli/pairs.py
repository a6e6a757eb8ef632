"""What `match` and the five-argument form share: from two lists to a result for each line."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from fplive.cli.datasets import open_list
from fplive.detector.model import Model
from fplive.errors import SetupError
from fplive.io.lists import REMEMBERED, Entry
from fplive.io.outputs import Output, check_outputs
from fplive.io.paired_lists import PairedLists
from fplive.runtime.parallel import progress
from fplive.runtime.processes import count_workers, on_every_core
from fplive.verification.detector import BATCH
from fplive.verification.pairs import Pairs, read_task
from fplive.verification.reading import Shift

FEWEST_PAIRS, MOST_PAIRS = 16, 64  # in a batch
BATCHES = 64  # between those, so that every worker gets some

Result = TypeVar("Result")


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
    task: Callable[[Any, Any], Result],
    jobs: int | None,
    model: Model | None = None,
    shift_of: Callable[[str | None], Shift] = lambda _: None,
) -> Iterator[Result]:
    """`task` is `match_task`, or with a model `verify_task`."""
    with Pairs() as pairs:
        note = lru_cache(REMEMBERED)(pairs.note)
        total = pairs.add(
            (note(template.path), note(probe.path, (probe.finger,) if model else ()), probe.finger)
            for template, probe in lists
        )
        images, unread = pairs.count_unread(), pairs.unread(shift_of)
        batch = min(max(total // BATCHES, FEWEST_PAIRS), MOST_PAIRS)
        workers = count_workers(total, jobs, batch)
        # Asked for now, so that the readings go straight to the file that the workers will read.
        fetch = pairs.shelf.for_processes() if workers else pairs.shelf.get
        read = partial(read_task, model)
        readings = on_every_core(read, unread, images, jobs, BATCH, workers_follow=workers > 0)
        pairs.keep(progress(readings, images, "reading"))
        # Comparing holds the interpreter's lock, so more threads would only slow it.
        results = on_every_core(partial(task, fetch), pairs.take(), total, workers or 1, batch)
        yield from progress(results, total, "comparing")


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
