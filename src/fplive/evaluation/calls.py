"""The work of `liveness rank`, for callers in Python."""

from collections.abc import Iterable
from pathlib import Path

from fplive.datasets.competition import find_datasets, find_entries
from fplive.datasets.labelled import read_dataset
from fplive.evaluation import ranking
from fplive.evaluation.entries import Exam
from fplive.evaluation.evaluation import Folder, skipped_names
from fplive.files.places import name_of


def rank(
    datasets: Folder,
    entries: Folder,
    *,
    encoding: str | None = None,
    skip: Folder | Iterable[Folder] = (),
) -> ranking.Ranking:
    """Ranks the entries' output files, laid out as for `liveness rank`.

    Its `standings` come best first. Each has a `name`, a `rank` (None if a file is missing or
    faulty), a `strict_ace` in percent, its `lead` over the next, and its `problems`.

    >>> [(each.rank, each.name) for each in rank("datasets", "entries").standings]
    [(1, 'Right'), (2, 'Wrong')]
    """
    found, notes = find_datasets(Path(datasets))
    outputs, entry_notes = find_entries(Path(entries), [each.name for each in found])
    skipped = skipped_names(skip)
    exams = {
        each.name: Exam.read(each, read_dataset(each.labels, encoding, skip=skipped), encoding)
        for each in found
    }
    return ranking.rank(name_of(Path(datasets)), exams, outputs, notes + entry_notes)
