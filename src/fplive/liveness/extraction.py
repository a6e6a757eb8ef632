"""Describes images without scoring them, for Python or for a file."""

import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import Channel
from fplive.descriptors.registry import DEFAULT_SPEC, Spec
from fplive.errors import CannotJudgeError
from fplive.files.outputs import Output, replacing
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
    """Describe images with a texture descriptor, without scoring them.

    Parameters
    ----------
    images : iterable
        The prints, each a path, bytes, a binary file, a Pillow image or an array.
    descriptor : str or subclass of Descriptor, optional
        A descriptor's name such as "lbp", a fusion such as "lbp+lpq", or a descriptor's class.
    whole_frame : bool, default=False
        Whether to describe the whole image instead of the finger alone.
    filters : path, optional
        A BSIF filter bank, a network's file, or a folder of them. The default is the filters that
        ship with fplive.
    jobs : int, optional
        The number of workers. The default follows joblib's settings, or else uses every core.

    Yields
    ------
    ndarray of shape (rows, length), or CannotJudgeError
        Each image's features in order, or the error that says why it has none.

    Raises
    ------
    SetupError
        If the descriptor is unknown, or its filters cannot be read.
    TypeError
        If `images` is a single image.

    Examples
    --------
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


def write_features(
    output: Output, length: int, described: Iterable[tuple[str, Floats | None]]
) -> None:
    """Writes an .npz file, holding only one image's rows in memory.

    `features`, `ok` and `image` have an entry for each row, and `paths` for each image.
    """
    paths, counts, succeeded = [], [], []
    with replacing(output) as (file,), output.scratch() as values:
        for written, rows in described:
            paths.append(written)
            succeeded.append(rows is not None)
            counts.append(1 if rows is None else len(rows))
            values.write(
                (np.full(length, np.nan) if rows is None else rows).astype("<f8").tobytes()
            )
        image = np.repeat(np.arange(len(paths)), counts)
        columns = {
            "paths": np.array(paths, str),
            "image": image,
            "ok": np.array(succeeded, bool)[image],
        }
        with zipfile.ZipFile(file, "w") as archive:
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, column)
            with archive.open("features.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (len(image), length)}
                np.lib.format.write_array_header_1_0(member, header)
                values.seek(0)
                shutil.copyfileobj(values, member)
