"""Two lists whose lines go together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from fplive.errors import SetupError
from fplive.files.lists import Entry, ImageList


@dataclass(frozen=True)
class PairedLists:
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
            f"the lists differ in length: {self.templates.text.path} has {templates} images and "
            f"{self.probes.text.path} has {probes}{hint}; give each probe its template's line"
        )


def _lines(images: ImageList) -> int:
    return sum(1 for _ in images.text.lines())
