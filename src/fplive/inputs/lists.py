"""Image lists: one path a line, or a CSV of `path,finger` in the user-specific mode."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fplive.files import OutputGuard
from fplive.inputs.table import read_table
from fplive.inputs.text import TextFile, located, starting_folder, unquoted


class Entry(NamedTuple):
    line: int
    written: str  # as the list gives it
    path: str  # where that is on this machine
    finger: str | None = None


class ImageList:
    """Can be iterated many times, and holds no line in memory."""

    def __init__(self, path: Path, encoding: str | None = None, *, fingers: bool = False) -> None:
        self.text = TextFile.open(path, encoding)
        self._fingers = fingers
        self.start = starting_folder((written for _, written, _ in self._rows()), path)

    def __iter__(self) -> Iterator[Entry]:
        for line, written, finger in self._rows():
            yield Entry(line, written, located(written, self.start), finger)

    def check_against(self, *outputs: Path | None, inputs: Iterable[Path] = ()) -> int:
        """Refuses outputs that cannot be written or are listed or `inputs`. Counts the images."""
        guard = OutputGuard(outputs)
        for path in inputs:
            guard.check(path)
        guard.check(self.text.path, "the list")
        count = 0
        for count, entry in enumerate(self, 1):  # noqa: B007
            guard.check(entry.path, f"the image on line {entry.line} of the list")
        return count

    def _rows(self) -> Iterator[tuple[int, str, str | None]]:
        if self._fingers:
            for line, cells in read_table(self.text, ("path", "finger")):
                yield line, unquoted(cells["path"]), cells["finger"]
        else:
            for line, text in enumerate(self.text.lines(), 1):
                if text.strip():
                    yield line, unquoted(text), None
