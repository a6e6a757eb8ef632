"""Image lists: one path a line, a folder, one image, or a CSV of paths with their fingers."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from fplive.errors import FileError, SetupError
from fplive.files.folders import contents
from fplive.files.layouts import is_live
from fplive.files.outputs import check_apart
from fplive.files.places import PathsFrom, located, starting_folder, unquoted
from fplive.files.table import read_table
from fplive.files.text import STANDARD_INPUT, TextFile, counted
from fplive.images.formats import SUFFIXES, is_print_file

# An image's name, and then a cell that cannot be the rest of a path.
PATH_AND_MORE = re.compile(r"""(\.\w+)["']?[\s,;|]+["']?(bona fide|[\w-]+)[^\\/.]*$""", re.I)
REMEMBERED = 8192  # distinct lines: a list of pairs repeats its images many times


class Entry(NamedTuple):
    line: int
    written: str  # as the list gives it
    path: str  # where that is on this machine
    finger: str | None = None
    person: str | None = None

    @property
    def claim(self) -> str | None:
        """The finger's name in a gallery."""
        return self.finger and full_name(self.person, self.finger)


class FolderText(TextFile):
    """The list that a folder stands for."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "utf-8", guessed=False)
        self.contents = contents(folder)

    def lines(self) -> Iterator[str]:
        return (f"{self.path.joinpath(*parts)}\n" for parts in sorted(self.contents.images))


class OneImageText(TextFile):
    """The list that an image, or a stored template, stands for."""

    def __init__(self, image: Path) -> None:
        super().__init__(image, "utf-8", guessed=False)

    def lines(self) -> Iterator[str]:
        yield os.fspath(self.path)


class ImageList:
    """Can be iterated many times, and its length costs no memory."""

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        paths_from: PathsFrom | None = None,
        *,
        fingers: bool = False,
    ) -> None:
        self.is_table = fingers
        self.notes: list[str] = []  # what a folder holds besides images
        if path == STANDARD_INPUT:
            self.text = TextFile.from_standard_input(encoding)
        elif not (path.is_dir() or is_print_file(path)):
            if not (fingers or path.exists()):
                raise FileError(f"{path} does not exist", "name an image, a list or a folder")
            self.text = TextFile.open(path, encoding)
        elif fingers:
            kind = "a folder" if path.is_dir() else "an image"
            raise SetupError(f"{path} is {kind}, which names no fingers; give a CSV of path,finger")
        elif path.is_dir():
            self.text = folder = FolderText(path)
            self.notes = folder.contents.notes()
        else:
            self.text = OneImageText(path)
        # Paths that nobody typed into a list are exact, and start from the working directory.
        typed = not isinstance(self.text, FolderText | OneImageText)
        self._as_meant = unquoted if typed else lambda cell: cell.removesuffix("\n")
        if next(self._rows(), None) is None:
            problem = f"{self.text.path} lists no images; name a list or a folder that has some"
            raise SetupError("; ".join([problem, *self.notes]))
        self._few: list[tuple[int, str]] | None = None  # all the paths, if they are few
        paths = (written for _, written in self._distinct())
        self.start = starting_folder(paths, path, paths_from) if typed else ""

    def __iter__(self) -> Iterator[Entry]:
        @lru_cache(REMEMBERED)
        def paths(cell: str) -> tuple[str, str]:
            written = self._as_meant(cell)
            return written, located(written, self.start)

        for line, cell, finger, person in self._rows():
            yield Entry(line, *paths(cell), finger, person)

    def check_against(
        self, *outputs: os.PathLike[str] | None, inputs: Iterable[Path | None] = ()
    ) -> int:
        """As `refuse_as_outputs`, and counts the images."""
        self.refuse_as_outputs(*outputs, inputs=inputs)
        return sum(1 for _ in self._rows())

    def refuse_as_outputs(
        self, *outputs: os.PathLike[str] | None, inputs: Iterable[Path | None] = ()
    ) -> None:
        """Refuses outputs that are the list, are listed or are among `inputs`."""
        check_apart(outputs, inputs)
        role = "an input" if isinstance(self.text, OneImageText) else "the list"
        check_apart(outputs, [self.text.path], role)
        for line, written in self._distinct():
            role = f"the image on line {line} of the list"
            check_apart(outputs, [located(written, self.start)], role)

    def refuse_labels(self) -> None:
        """Lines of `path label` would otherwise all be missing files."""
        for line, written in self._distinct():
            if extra := self._after_the_path(written):
                raise SetupError(
                    f"line {line} of {self.text.path} has {extra!r} after its path; list paths "
                    "alone (labels go in a CSV of path,label, for `liveness evaluate`)"
                )

    def _after_the_path(self, written: str) -> str | None:
        """The label of a line such as `a.png live`, unless that is a file's whole name."""
        match = PATH_AND_MORE.search(written)
        if not match or match[1].lower() not in SUFFIXES:
            return None
        if os.path.lexists(located(written, self.start)):
            return None
        path, extra = written[: match.end(1)].lstrip("\"'"), match[2]
        labelled = is_live(extra) is not None or extra.lstrip("-").isdecimal()
        return extra if labelled or os.path.isfile(located(path, self.start)) else None

    def _distinct(self) -> Iterator[tuple[int, str]]:
        """Each path with its line, less most of the repeats."""
        if self._few is not None:
            yield from self._few
            return
        seen: dict[str, tuple[int, str]] = {}
        forgotten = False
        for line, cell, *_ in self._rows():
            if cell not in seen:
                if len(seen) == REMEMBERED:
                    seen, forgotten = {}, True
                seen[cell] = line, self._as_meant(cell)
                yield seen[cell]
        if not forgotten:
            self._few = list(seen.values())

    def _rows(self) -> Iterator[tuple[int, str, str | None, str | None]]:
        if self.is_table:
            for line, cells in read_table(self.text, ("path", "finger"), ["person"], filled=True):
                yield line, cells["path"], cells["finger"], cells["person"] or None
        else:
            for line, text in enumerate(self.text.lines(), 1):
                if text.strip():
                    yield line, text, None, None


def scored_list(path: Path, encoding: str | None) -> ImageList:
    """Its paths are matched to labels by name and never opened, so any folder will do."""
    images = ImageList(path, encoding, PathsFrom(Path()))
    images.refuse_labels()
    return images


def full_name(person: str | None, finger: str) -> str:
    """Unique in a gallery. A finger that was enrolled without a person is a person of its own."""
    return finger if person in (None, finger) else f"{person}/{finger}"


@dataclass(frozen=True)
class PairedLists:
    """Two lists whose lines go together."""

    templates: ImageList
    probes: ImageList

    def __iter__(self) -> Iterator[tuple[Entry, Entry]]:
        """Raises `SetupError` at the end if the lists do not pair up in one clear way."""
        header = shift = 0
        out_of_step = None
        for index, (template, probe) in enumerate(zip_longest(self.templates, self.probes)):
            if template is None or probe is None:
                raise self._unequal(out_of_step)
            if index == 0 and self.probes.is_table:
                header = probe.line - template.line
            shift = probe.line - header - template.line
            if shift and not out_of_step:
                out_of_step = self._blank(template, probe, shift)
            yield template, probe
        # Stray blank lines are skipped. But where the lists are equally long with them, each may
        # stand for a missing image, and skipping it would pair the wrong prints.
        if out_of_step and (not shift or _lines(self.templates) == _lines(self.probes) - header):
            raise SetupError(
                f"{out_of_step}, where the other list has an image, so it is unclear which lines "
                "go together; remove the blank lines, or put a path on each"
            )

    def _blank(self, template: Entry, probe: Entry, shift: int) -> str:
        images, entry = (self.probes, probe) if shift > 0 else (self.templates, template)
        return f"line {entry.line - abs(shift)} of {images.text.path} is blank"

    def _unequal(self, out_of_step: str | None) -> SetupError:
        templates, probes = (sum(1 for _ in each) for each in (self.templates, self.probes))
        hint = f" ({out_of_step})" if out_of_step else ""
        return SetupError(
            f"the lists differ in length: {self.templates.text.path} has "
            f"{counted(templates, 'image')} and {self.probes.text.path} has {probes}{hint}; put "
            "each probe on the same line as its template"
        )


def _lines(images: ImageList) -> int:
    return sum(1 for _ in images.text.lines())
