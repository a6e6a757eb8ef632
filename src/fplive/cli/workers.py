"""The workers that a command's options ask for."""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager

from fplive.datasets.labelled import Item
from fplive.files.lists import Entry
from fplive.images.sources import from_anywhere
from fplive.parallel import Map, workers_for


def workers(
    options: Namespace, lines: int, images: Iterable[Entry | Item]
) -> AbstractContextManager[Map]:
    """For a command that takes --jobs and --scheduler. Enter it before any thread has run."""
    files = (from_anywhere(image.path) for image in images)
    return workers_for(lines, options.jobs, options.scheduler, files)
