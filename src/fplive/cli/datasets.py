"""Opens the dataset that a command names, and says what is in it."""

from pathlib import Path

from fplive.cli.options import say
from fplive.files import check_outputs
from fplive.inputs.datasets import Dataset, read_dataset


def open_dataset(source: Path, encoding: str | None, *outputs: Path | None) -> Dataset:
    """Also refuses outputs that cannot be written, or that are part of the dataset."""
    dataset = read_dataset(source, encoding)
    check_outputs(outputs, [source, *(item.path for item in dataset.items)])
    say(*dataset.describe())
    return dataset
