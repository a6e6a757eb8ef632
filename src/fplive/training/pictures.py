"""What a user's network will be shown, so that it can learn from the very same."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from fplive.arrays import Floats
from fplive.datasets.labelled import Item, read_dataset
from fplive.descriptors.banks import Banks
from fplive.descriptors.own import OwnNetwork
from fplive.descriptors.own.inspection import SIDES
from fplive.descriptors.own.layout import Size
from fplive.descriptors.registry import DEFAULT_SPEC, parse_descriptor
from fplive.errors import CannotJudgeError, SetupError
from fplive.images.loading import load_grey
from fplive.liveness.pipeline import Pipeline
from fplive.parallel import ordered_map
from fplive.training.recipe import Recipe


def pictures(
    data: str | os.PathLike[str],
    descriptor: str = OwnNetwork.name,
    *,
    size: int | Size | None = None,
    jobs: int | None = None,
) -> Iterator[tuple[str, bool, Floats]]:
    """Yields the windows that your own network will be shown, so that it can learn from them.

    A print that cannot be read, or in which no finger is found, is left out, as it is in training.

    Parameters
    ----------
    data : path
        A dataset's folder, or a CSV manifest.
    descriptor : str, default="onnx"
        The SPEC that you will train with: "onnx" and any of its settings.
    size : int or (height, width), optional
        The network's fixed input size in pixels. None stands for a side that is free.
    jobs : int, optional
        The number of cores to use. By default, all of them are used.

    Yields
    ------
    name : str
        The image's name within the dataset.
    live : bool
        Whether it is labelled live.
    windows : float32 ndarray of shape (n_windows, height, width)
        The pictures that are cut from its finger.

    Raises
    ------
    SetupError
        If the dataset cannot be read, the descriptor is not "onnx", or `size` is out of range.

    Examples
    --------
    >>> name, live, windows = next(pictures("train", size=96))
    >>> windows.shape[1:]
    (96, 96)
    """
    network = parse_descriptor(descriptor, Banks())
    if not isinstance(network, OwnNetwork):
        raise SetupError(f"pictures are made only for the descriptor onnx, not for {descriptor!r}")
    height, width = size if isinstance(size, tuple | list) else (size, size)
    if any(each is not None and each not in SIDES for each in (height, width)):
        raise SetupError(
            f"a side must be from {SIDES[0]} to {SIDES[-1]} pixels, or None if it is free"
        )
    items = read_dataset(Path(data)).items
    finding = Pipeline(Recipe.parse(DEFAULT_SPEC).measured_on(items).pipeline().preparations)
    cut = ordered_map(partial(_windows, finding, network, (height, width)), items, jobs)
    return ((i.name, i.live, each) for each, i in zip(cut, items, strict=True) if each is not None)


def _windows(finding: Pipeline, network: OwnNetwork, size: Size, item: Item) -> Floats | None:
    try:
        finger = finding.run(load_grey(item.image))[0].region
        return np.array([each.pixels for each in network.windows(finger, size)], np.float32)
    except CannotJudgeError:
        return None
