"""Opens the datasets and lists that a command names, as its options say."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fplive.cli.options import say
from fplive.files.lists import ImageList
from fplive.files.outputs import Output, check_apart
from fplive.files.places import PathsFrom

if TYPE_CHECKING:
    from fplive.datasets.labelled import Dataset

DATA_OPTIONS = ("--encoding", "--paths-from", "--skip")
DATA_ARGUMENTS = ("data", "test", "foreign", "fit_on", "calibrate_on")


def open_dataset(source: Path, options: Namespace, *outputs: Output | None) -> "Dataset":
    """Says what is in it, and refuses outputs that are part of it."""
    from fplive.datasets.labelled import read_dataset  # scoring opens only lists

    paths_from = _paths_from(options, *_manifests(options))
    dataset = read_dataset(source, options.encoding, paths_from, options.skip)
    check_apart(outputs, [source, *(item.path for item in dataset.items)])
    say(*dataset.describe())
    return dataset


def open_list(path: Path, options: Namespace, *beside: Path, fingers: bool = False) -> ImageList:
    """`beside` are the call's other lists."""
    images = ImageList(path, options.encoding, _paths_from(options, path, *beside), fingers=fingers)
    images.refuse_labels()
    return images


def _paths_from(options: Namespace, *files: Path) -> PathsFrom | None:
    return None if options.paths_from is None else PathsFrom(options.paths_from, files)


def _manifests(options: Namespace) -> list[Path]:
    sources = (getattr(options, name, None) for name in DATA_ARGUMENTS)
    return [source for source in sources if source and source.is_file()]
