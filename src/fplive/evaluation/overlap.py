"""Finds data leakage: duplicate images, and images or subjects that were in the training set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from fplive.datasets.labelled import Item
from fplive.files.text import counted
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
        (sets, "image has duplicates", "images have duplicates", "and every copy is counted"),
        (
            clashes,
            "image is labelled both live and fake",
            "images are labelled both live and fake",
            "so correct the labels",
        ),
    )
    return [
        f"{counted(len(found), one, several)}, {effect} "
        f"({_some(' = '.join(item.name for item in each[:EXAMPLES]) for each in found)})"
        for found, one, several, effect in findings
        if found
    ]


def overlap_notes(seen: Collection[str], digests: Digests) -> list[str]:
    known = set(seen)
    images = [item.name for item, digest in digests if digest in known]
    subjects = sorted(
        {i.subject for i, _ in digests if i.subject and subject_digest(i.subject) in known}
    )
    return [
        f"{counted(len(found), f'test {noun} is', f'test {noun}s are')} also in the training data "
        f"({_some(f'{prefix}{name}' for name in found)}), so the errors may be too low"
        for found, noun, prefix in ((images, "image", ""), (subjects, "subject", "subject "))
        if found
    ]


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - EXAMPLES
    return ", ".join(listed[:EXAMPLES]) + (f" and {more} more" if more > 0 else "")
