"""The public way to describe images without scoring them."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from fplive.arrays import Floats
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import Channel
from fplive.descriptors.registry import DEFAULT_SPEC, Spec
from fplive.errors import CannotJudgeError
from fplive.images.loading import Source, count_of, load_grey, queued_each
from fplive.liveness.pipeline import Pipeline
from fplive.liveness.stages import Describe, FindFingers
from fplive.parallel import map_over

ROWS = "rows"


def extract(
    images: Iterable[Source],
    descriptor: Spec = DEFAULT_SPEC,
    *,
    whole_frame: bool = False,
    filters: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
) -> Iterator[Floats | CannotJudgeError]:
    """Yields each image's (rows, length) features in order, or the error that says why not.

    >>> [rows] = extract(["live.png"], "lbp")
    >>> rows.shape
    (1, 54)
    """
    taken = queued_each(images)
    channel = Channel.parse(descriptor, Banks(Path(filters) if filters else None))
    return map_over(count_of(images), describer(channel, whole_frame), taken, jobs)


def describer(channel: Channel, whole_frame: bool) -> Callable[[Source], Floats | CannotJudgeError]:
    describe = Describe(ROWS, channel, whole_frame, prepared=False)
    pipeline = Pipeline((describe,) if whole_frame else (FindFingers(separate=False), describe))
    return partial(_describe, pipeline)


def _describe(pipeline: Pipeline, source: Source) -> Floats | CannotJudgeError:
    try:
        return pipeline.features(load_grey(source))[ROWS]
    except CannotJudgeError as error:
        return error.bare()
