"""Verifies the pairs of any iterables, which may be slow or endless, a round at a time."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import chain

from fplive.detector.model import Model
from fplive.io.images import Source, is_stream, queued
from fplive.limits import STREAM_SHELF_BYTES
from fplive.matching.results import Template
from fplive.runtime.parallel import batches_of, ordered_map
from fplive.verification.pairs import Image, Pairs, read_task, verify_task
from fplive.verification.reading import Shift, require_image
from fplive.verification.result import Verification

ROUND = 64  # pairs, whose images may all be in memory
COMPARE_BATCH = 8

Pair = tuple[Image, Source, str | None]
ShiftOf = Callable[[str | None], Shift]


def verify_in_rounds(
    model: Model,
    shift_of: ShiftOf,
    templates: Iterable[Image],
    probes: Iterable[Source],
    fingers: Iterable[str] | None,
    jobs: int | None,
) -> Iterator[Verification]:
    columns = [each for each in (templates, probes, fingers) if each is not None]
    lengths = [len(each) for each in columns if isinstance(each, Sized)]
    if len(set(lengths)) > 1:
        raise ValueError(f"each probe needs its own template, but the lengths are {lengths}")
    stream = len(lengths) < len(columns)
    streams = is_stream(templates), is_stream(probes)
    pairs = (_pair(streams, *row) for row in zip(*columns, strict=True))
    rounds = (some for some, _ in batches_of(pairs, ROUND, stream))
    return _verify(model, shift_of, rounds, jobs, endless=stream)


def _pair(
    streams: tuple[bool, bool], template: Image, probe: Source, finger: str | None = None
) -> Pair:
    enrolled = template if isinstance(template, Template) else queued(template, streams[0])
    return enrolled, queued(require_image(probe), streams[1]), finger


def _verify(
    model: Model, shift_of: ShiftOf, rounds: Iterator[list[Pair]], jobs: int | None, endless: bool
) -> Iterator[Verification]:
    for first in rounds:
        with Pairs() as pairs:
            for some in chain([first], rounds):
                # A template is judged too, since a later round may bring it back as a probe.
                pairs.add(
                    [
                        (pairs.note(template, [finger]), pairs.note(probe, [finger]), finger)
                        for template, probe, finger in some
                    ]
                )
                unread = list(pairs.unread(shift_of))
                pairs.keep(ordered_map(partial(read_task, model), unread, jobs))
                get = pairs.shelf.get  # here, since joblib's workers may be on other machines
                tasks = [(get(ours), get(theirs), finger) for ours, theirs, finger in pairs.take()]
                yield from ordered_map(
                    partial(verify_task, model, bytes), tasks, jobs, COMPARE_BATCH
                )
                if endless and pairs.shelf.size > STREAM_SHELF_BYTES:
                    break
