"""Finds data leakage: duplicate images, and images or subjects that were in the training set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from fplive.datasets.labelled import Item
from fplive.liveness.bundle import subject_digest

EXAMPLES = 3

Digests = Sequence[tuple[Item, str]]


def duplicate_notes(digests: Digests) -> list[str]:
    alike = defaultdict(list)
    for item, digest in digests:
        alike[digest].append(item)
    sets = [items for items in alike.values() if len(items) > 1]
    clashes = [items for items in sets if len({item.live for item in items}) > 1]
    findings = (
        (sets, "duplicate images, which count more than once"),
        (clashes, "images labelled both live and fake; correct them"),
    )
    return [
        f"{len(found)} {what}: {_some(' = '.join(i.name for i in each[:3]) for each in found)}"
        for found, what in findings
        if found
    ]


def overlap_notes(seen: Collection[str], digests: Digests) -> list[str]:
    known = set(seen)
    images = [item.name for item, digest in digests if digest in known]
    subjects = sorted(
        {i.subject for i, _ in digests if i.subject and subject_digest(i.subject) in known}
    )
    return [
        f"{len(found)} {what} also in the training data, which flatters the model: {_some(found)}"
        for found, what in ((images, "test images are"), (subjects, "test subjects are"))
        if found
    ]


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return "; ".join(listed if len(listed) <= EXAMPLES else [*listed[:EXAMPLES], "..."])
