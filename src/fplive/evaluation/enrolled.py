"""Finds a dataset's fingers in an enrolment, whose names are kept as they were typed."""

from collections import Counter, defaultdict
from collections.abc import Collection

from fplive.datasets.labelled import Dataset
from fplive.errors import SetupError
from fplive.files.layouts import identifier


def enrolled_names(dataset: Dataset, enrolled: Collection[str]) -> dict[str, str]:
    """The enrolment's name for each finger of the dataset that it holds.

    That is `subject/finger`, or the finger alone where no other subject has one of that name.
    """
    spellings = defaultdict(list)
    for name in enrolled:
        spellings[_plain(name)].append(name)
    alone = {
        item.finger: item.finger.removeprefix(f"{item.subject}/")
        for item in dataset.items
        if item.finger
    }
    uses = Counter(alone.values())
    found = {}
    for finger, short in alone.items():
        names = spellings[_plain(finger)]
        if not names and uses[short] == 1:
            names = spellings[_plain(short)]
        if len(names) > 1:
            raise SetupError(
                f"the enrolment has both {names[0]!r} and {names[1]!r}, which a dataset does not "
                "tell apart; enrol them under names that differ in more than case or zeros"
            )
        if names:
            found[finger] = names[0]
    if not found:
        ours = f"names fingers such as {min(alone)!r}" if alone else "names no fingers"
        raise SetupError(
            f"no finger of {dataset.source} is enrolled: it {ours}, and the enrolment has "
            f"{min(enrolled, default='')!r}; give them the same names in a CSV's finger column"
        )
    return found


def _plain(name: str) -> tuple[str | None, ...]:
    return tuple(map(identifier, name.split("/")))
