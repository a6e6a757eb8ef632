"""Labelled images, from a LivDet folder or a CSV manifest."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fplive.errors import SetupError
from fplive.inputs.images import SUFFIXES
from fplive.inputs.layouts import CLASS_FOLDERS, identifier, material_name, place
from fplive.inputs.table import read_table
from fplive.inputs.text import TextFile, located, starting_folder, unquoted

LABELS = CLASS_FOLDERS | {"bona fide": True, "attack": False}
UNSTATED = "unstated"


@dataclass(frozen=True)
class Item:
    path: str
    name: str  # relative to the dataset, for messages and reports
    live: bool
    material: str | None = None
    subject: str | None = None
    finger: str | None = None  # unique in the dataset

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

    def describe(self) -> list[str]:
        """What was found, for the user to check."""
        lines = [f"{self.source}: {len(self.items)} images"]
        for live, label in ((True, "live"), (False, "fake")):
            items = [item for item in self.items if item.live == live]
            subjects = {item.subject for item in items} - {None}
            fingers = {item.finger for item in items} - {None}
            materials = Counter(item.material for item in items if item.material)
            counts = [f"{len(items)} {label}"]
            counts += [f"{len(subjects)} subjects"] * bool(subjects)
            counts += [f"{len(fingers)} fingers"] * bool(fingers)
            counts += [f"{name} {count}" for name, count in sorted(materials.items())]
            lines.append("  " + ", ".join(counts))
        return lines + [f"  {note}" for note in self.notes]


def read_dataset(source: Path, encoding: str | None = None) -> Dataset:
    if not source.exists():
        raise SetupError(f"{source} does not exist; name a dataset folder or a CSV manifest")
    return _read_folder(source) if source.is_dir() else _read_manifest(source, encoding)


def _read_folder(root: Path) -> Dataset:
    items, collections, unlabelled = [], set(), 0
    for parts in image_paths(root):
        if (found := place(parts)) is None:
            unlabelled += 1
            continue
        collections.add(found.collection)
        finger = _unique_finger(found.subject, found.finger)
        path, name = os.path.join(root, *parts), "/".join(parts)
        items.append(Item(path, name, found.live, found.material, found.subject, finger))
    if not items:
        raise SetupError(
            f"{root} has no images in subfolders named Live, Alive, Real, Fake or Spoof; "
            "name the folder above those, or a CSV of path,label"
        )
    if len(collections) > 1 and any("*" in collection for collection in collections):
        raise SetupError(
            f"{root} mixes sensors or sets inside its live and fake folders; give each set "
            "live and fake folders of its own, or list one in a CSV manifest"
        )
    if len(collections) > 1:
        choices = ", ".join(str(root / collection) for collection in sorted(collections))
        raise SetupError(
            f"{root} mixes sensors or sets; name a CSV manifest, or one of these: {choices}"
        )
    notes = [f"{unlabelled} images outside the live and fake folders were passed over"]
    return Dataset(root, items, notes * bool(unlabelled))


def image_paths(root: Path) -> Iterator[tuple[str, ...]]:
    """The parts of each image's path below `root`, in a fixed order."""

    def refuse(error: OSError) -> None:
        raise SetupError(f"cannot read {error.filename}: {error.strerror}")

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(s for s in subfolders if not s.startswith((".", "__MACOSX")))
        parts = Path(folder).relative_to(root).parts
        for name in sorted(names):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in SUFFIXES:
                yield (*parts, name)


def _read_manifest(path: Path, encoding: str | None) -> Dataset:
    text = TextFile.open(path, encoding)
    rows = list(read_table(text, ("path", "label"), ("material", "subject", "finger")))
    if not rows:
        raise SetupError(f"{path} lists no images; add a row of path,label for each")
    start = starting_folder((unquoted(cells["path"]) for _, cells in rows), path)
    items = []
    for line, cells in rows:
        live = LABELS.get(cells["label"].casefold())
        if live is None:  # 0 and 1 are refused: datasets use them both ways round
            raise SetupError(
                f"line {line} of {path} has the label {cells['label']!r}; write live or fake"
            )
        name = unquoted(cells["path"])
        subject, finger = identifier(cells["subject"]), identifier(cells["finger"])
        if not finger:
            named_subject, finger = _named_by_path(name)
            subject = subject or named_subject
        material = None if live else material_name(cells["material"])
        finger = _unique_finger(subject, finger)
        items.append(Item(located(name, start), name, live, material, subject, finger))
    return Dataset(path, items, [text.encoding_hint] * text.guessed)


def _named_by_path(written: str) -> tuple[str | None, str | None]:
    """The subject and finger in a LivDet name, for a manifest that leaves them out."""
    found = place(["live", *written.replace("\\", "/").split("/")])
    return (found.subject, found.finger) if found else (None, None)


def _unique_finger(subject: str | None, finger: str | None) -> str | None:
    return f"{subject}/{finger}" if subject and finger else finger
