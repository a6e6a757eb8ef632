"""The images below a folder, and what else is there."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from fplive.errors import SetupError
from fplive.files.layouts import class_depth, folded
from fplive.files.places import is_link_loop
from fplive.files.text import PACKED, counted, refuse_packed
from fplive.images.formats import SUFFIXES

CLUTTER = ("thumbs.db", "desktop.ini")
MOST_NAMED = 5

Parts: TypeAlias = tuple[str, ...]  # of a path below the folder


@dataclass(frozen=True)
class Contents:
    images: list[Parts]
    others: list[Parts]
    loops: list[Parts]  # links that lead nowhere new
    folders: list[Parts]  # empty ones too

    def notes(self, others: Iterable[Parts] | None = None) -> list[str]:
        """What was passed over: the loops, and all the other files or just these."""
        notes = []
        types = Counter(_suffix(p[-1]) for p in (self.others if others is None else others))
        if types:
            counts = ", ".join(
                f"{count} {suffix or 'with no ending'}"
                for suffix, count in types.most_common(MOST_NAMED)
            )
            advice = "unpack archives" if types.keys() & PACKED else "save any prints as PNG"
            notes.append(
                f"skipped {counted(types.total(), 'file')} whose type fplive does not read "
                f"({counts}); {advice}"
            )
        if self.loops:
            names = ", ".join("/".join(parts) for parts in self.loops[:MOST_NAMED])
            notes.append(
                f"skipped {counted(len(self.loops), 'path')} where symbolic links form a loop or "
                f"repeat a folder ({names})"
            )
        return notes


def first_few(names: list[str]) -> str:
    return ", ".join(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], "..."])


def contents(root: Path) -> Contents:
    """In a fixed order, and without hidden files."""

    def refuse(error: OSError) -> None:
        raise SetupError(f"cannot read {error.filename}: {error.strerror}")

    refuse_packed(root)
    found, visited = Contents([], [], [], []), set(Path(os.path.realpath(root)).parents)
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        parts = Path(folder).relative_to(root).parts
        found.folders.append(parts)
        if (real := Path(os.path.realpath(folder))) in visited:
            found.loops.append(parts)
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(s for s in subfolders if not s.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if name.startswith(".") or name.casefold() in CLUTTER:
                continue
            if _suffix(name) in SUFFIXES:
                found.images.append((*parts, name))
            elif is_link_loop(os.path.join(folder, name)):
                found.loops.append((*parts, name))
            else:
                found.others.append((*parts, name))
    return found


def without_skipped(
    root: Path, there: Contents, skip: Collection[str]
) -> tuple[Contents, list[str]]:
    """Leaves out the folders and files that `skip` names, and gives notes on them.

    A folder that holds class folders loses only its loose files, which have no other to name.
    """
    if not skip:
        return there, []
    holders = _holders(there.images)
    paths = (*there.folders, *there.images, *there.others)
    named = {parts for parts in paths if naming(root.joinpath(*parts), skip)}

    def outside(parts: Parts) -> bool:
        above = (parts[:end] for end in range(len(parts) + 1))
        return not any(p in named and p not in holders for p in above)

    def kept(file: Parts) -> bool:
        return file[:-1] not in named and outside(file)

    images, others = list(filter(kept, there.images)), list(filter(kept, there.others))
    folders = list(filter(outside, there.folders))
    names = [_shown(Path(), parts, holders) for parts in sorted(named)]
    note = f"skipped {counted(len(there.images) - len(images), 'image')}: {first_few(names)}"
    return replace(there, images=images, others=others, folders=folders), [note] if named else []


def refuse_unknown_classes(root: Path, images: Collection[Parts]) -> None:
    """They may be the fakes, and a model or a figure without those would mislead."""
    unknown = [parts for parts in images if class_depth(parts) is None]
    if not unknown:
        return
    holders = _holders(images) | {()}
    folders = {
        next((parts[:end] for end in range(len(parts)) if parts[:end] not in holders), parts[:-1])
        for parts in unknown
    }
    names = first_few([_shown(root, parts, holders) for parts in sorted(folders)])
    raise SetupError(
        f"found {counted(len(unknown), 'image')} outside any live or fake folder, in {names}; to "
        "include such images, rename their folder Live or Fake, move them into one, or name a CSV "
        "manifest of path,label; to leave them out, add --skip FOLDER for each folder"
    )


def naming(path: Path, written: Iterable[str]) -> list[str]:
    """Those of a user's names that are this path, or its last parts."""
    whole = _path_parts(os.path.abspath(path))
    return [
        name
        for name in written
        if whole[-len(_path_parts(name)) :] == _path_parts(name)
        or whole == _path_parts(os.path.abspath(name))
    ]


def _path_parts(path: str) -> Parts:
    return tuple(filter(None, re.split(r"[\\/]", folded(path))))


def _holders(images: Iterable[Parts]) -> set[Parts]:
    """The folders that have a class folder below them."""
    depths = ((parts, class_depth(parts)) for parts in images)
    return {parts[:end] for parts, at in depths if at is not None for end in range(at + 1)}


def _shown(root: Path, parts: Parts, holders: set[Parts]) -> str:
    return f"{root.joinpath(*parts)}{' (loose images)' if parts in holders else ''}"


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
