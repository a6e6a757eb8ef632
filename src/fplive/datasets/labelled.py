"""Labelled images, from a LivDet folder or a CSV manifest."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fplive.arrays import Grey, evenly_spaced
from fplive.errors import CannotJudgeError, SetupError
from fplive.files.folders import contents, refuse_unknown_classes, without_skipped
from fplive.files.layouts import identifier, is_live, material_name, namesakes, place
from fplive.files.places import PathsFrom, located, starting_folder, unquoted
from fplive.files.table import is_placeholder, read_table
from fplive.files.text import TextFile, counted
from fplive.images.loading import Source, load_grey, require_many, require_names, snapshot

OPTIONAL_COLUMNS = ("material", "subject", "finger")
UNSTATED = "unstated"


@dataclass(frozen=True)
class Item:
    path: str
    name: str  # relative to the dataset, for messages and reports
    live: bool
    material: str | None = None
    subject: str | None = None
    finger: str | None = None  # unique in the dataset
    content: Source | None = field(default=None, compare=False)  # of an image that is no file

    @property
    def image(self) -> Source:
        return self.path if self.content is None else self.content

    @property
    def group(self) -> str | None:
        """Images of one group must stay on one side of any split."""
        if self.subject:
            return f"subject {self.subject}"
        return f"finger {self.finger}" if self.finger else None

    @property
    def kind(self) -> str:
        return "live" if self.live else f"fake ({self.material or UNSTATED})"


@dataclass(frozen=True)
class Dataset:
    source: Path
    items: list[Item]
    notes: list[str]
    start: str = ""  # of a manifest's relative paths; "" is the working directory
    doubt: str | None = None  # why its fingers may be wrong

    def describe(self) -> list[str]:
        """What was found, for the user to check."""
        lines = [f"{self.source}: {counted(len(self.items), 'image')}"]
        for live, label in ((True, "live"), (False, "fake")):
            items = [item for item in self.items if item.live == live]
            subjects = {item.subject for item in items} - {None}
            fingers = {item.finger for item in items} - {None}
            materials = Counter(item.material for item in items if item.material)
            counts = [f"{len(items)} {label}"]
            if subjects:
                counts.append(counted(len(subjects), "subject"))
            if fingers:
                counts.append(counted(len(fingers), "finger"))
            counts += [f"{name} {count}" for name, count in sorted(materials.items())]
            lines.append("  " + ", ".join(counts))
        return lines + [f"  {note}" for note in (*self.notes, self.doubt) if note]


def read_dataset(
    source: Path,
    encoding: str | None = None,
    paths_from: PathsFrom | None = None,
    skip: Collection[str] = (),
) -> Dataset:
    """`skip` names what to leave out of a folder. A manifest is read whole."""
    if not source.exists():
        raise SetupError(f"{source} does not exist; name a dataset folder or a CSV manifest")
    if source.is_dir():
        return _read_folder(source, skip)
    dataset = _read_manifest(source, encoding, paths_from)
    if skip:
        dataset.notes.append("--skip is for folders, so every row of this manifest is read")
    return dataset


def labelled_items(
    images: Iterable[Source], live: Iterable[bool] | bool, groups: Iterable[object] | None = None
) -> list[Item]:
    """A dataset from files or arrays. Without `groups`, a file's LivDet name gives its group."""
    require_many(images)
    require_names(groups)
    sources = list(map(snapshot, images))
    labels = [live] * len(sources) if isinstance(live, bool) else list(live)
    named = [None] * len(sources) if groups is None else list(groups)
    if not len(sources) == len(labels) == len(named):
        raise ValueError(f"got {counted(len(sources), 'image')}, but not as many labels and groups")
    items = []
    for index, (source, label, group) in enumerate(zip(sources, labels, named, strict=True)):
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        subject, finger = _named_by_path(path)
        if groups is not None:
            given = None if group is None or is_placeholder(str(group)) else str(group)
            # A group may be a person, whose fingers the names still tell apart.
            subject, finger = (given, finger) if given and subject and finger else (None, given)
        finger = _unique_finger(subject, finger)
        name = path or f"image {index}"
        items.append(Item(path, name, bool(label), None, subject, finger, source))
    return items


def readable(items: Sequence[Item], most: int) -> Iterator[Grey]:
    """The pixels of an even sample of the images, less those that cannot be read."""
    for item in evenly_spaced(items, most):
        with suppress(CannotJudgeError):
            yield load_grey(item.image)


def _read_folder(root: Path, skip: Collection[str]) -> Dataset:
    items, collections = [], set()
    there, skipped = without_skipped(root, contents(root), skip)
    for parts in there.images:
        if (found := place(parts)) is None:
            continue
        collections.add(found.collection)
        finger = _unique_finger(found.subject, found.finger)
        path, name = os.path.join(root, *parts), "/".join(parts)
        items.append(Item(path, name, found.live, found.material, found.subject, finger))
    if not items:
        problem = (
            f"{root} has no images in subfolders with names such as Live, Fake or Spoof; "
            "name the folder above those, or a CSV of path,label"
        )
        if any(len(parts) > 1 for parts in there.images):
            refuse_unknown_classes(root, there.images)
        raise SetupError(". ".join([problem, *skipped, *there.notes()]))
    if len(collections) > 1 and any("*" in collection for collection in collections):
        raise SetupError(
            f"{root} mixes sensors or sets inside its live and fake folders; give each set "
            "live and fake folders of its own, or list one in a CSV manifest"
        )
    if len(collections) > 1:
        choices = ", ".join(str(root / collection) for collection in sorted(collections))
        raise SetupError(
            f"{root} mixes sensors or sets; add --edition YEAR to take them all, "
            f"or name one of these: {choices}"
        )
    refuse_unknown_classes(root, there.images)
    notes = skipped + there.notes(filter(place, there.others))
    return Dataset(root, items, notes, doubt=_doubt(items))


def _read_manifest(path: Path, encoding: str | None, paths_from: PathsFrom | None) -> Dataset:
    text = TextFile.open(path, encoding)
    rows = list(read_table(text, ("path", "label"), OPTIONAL_COLUMNS))
    if not rows:
        raise SetupError(f"{path} lists no images; add a row of path,label for each")
    start = starting_folder((unquoted(cells["path"]) for _, cells in rows), path, paths_from)
    items, unstated, placeholders = [], [], set()
    for line, cells in rows:
        live = is_live(cells["label"])
        if live is None:  # 0 and 1 are refused: datasets use them both ways round
            raise SetupError(
                f"line {line} of {path} has the label {cells['label']!r}; write live or fake"
            )
        for column in OPTIONAL_COLUMNS:
            if cells[column] and is_placeholder(cells[column]):
                placeholders.add(f"{column} {cells[column]}")
                cells[column] = ""
        name = unquoted(cells["path"])
        subject, finger = identifier(cells["subject"]), identifier(cells["finger"])
        if not finger:
            named_subject, finger = _named_by_path(name)
            subject = subject or named_subject
        material = None if live else material_name(cells["material"])
        finger = _unique_finger(subject, finger)
        items.append(Item(located(name, start), name, live, material, subject, finger))
        if not (cells["subject"] or cells["finger"]):
            unstated.append(items[-1])
    notes = [text.encoding_hint] if text.guessed else []
    if placeholders:
        notes.append(f"These values are read as not stated: {', '.join(sorted(placeholders))}")
    return Dataset(path, items, notes, start, _doubt(unstated))


def _doubt(named_by_path: Iterable[Item]) -> str | None:
    found = namesakes(item.name for item in named_by_path if item.live)
    if found is None:
        return None
    return (
        f"{' and '.join(found)} are named as one finger, but their folders may be two people or "
        "two sessions; say which in a CSV manifest of path,label,subject,finger"
    )


def _named_by_path(written: str) -> tuple[str | None, str | None]:
    """The subject and finger in a LivDet name, for a manifest that leaves them out."""
    found = place(["live", *written.replace("\\", "/").split("/")])
    return (found.subject, found.finger) if found else (None, None)


def _unique_finger(subject: str | None, finger: str | None) -> str | None:
    return f"{subject}/{finger}" if subject and finger else finger
