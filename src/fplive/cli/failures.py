"""Names each listed image that failed, once, and counts every failure by cause."""

from collections import Counter
from typing import TYPE_CHECKING

from fplive.cli.options import say
from fplive.errors import Cause
from fplive.files.lists import REMEMBERED, Entry, FolderText, ImageList
from fplive.files.text import counted

if TYPE_CHECKING:
    from fplive.liveness.bundle import Card
    from fplive.matching.results import Match
    from fplive.recognition.verification import Verification

MIN_FOREIGN = 3
FOREIGN_SHARE = 0.1


class Failures:
    def __init__(self, images: ImageList, named: set[tuple[str, str]] | None = None) -> None:
        self._images = images
        self._causes: Counter[Cause | None] = Counter()
        self._named = set() if named is None else named  # paths, with their reasons

    def add(self, entry: Entry, cause: Cause | None, reason: str, side: str | None = None) -> None:
        self._causes[cause] += 1
        failure = entry.path, reason.removeprefix(f"{side}: ")  # the same in either list
        if failure in self._named:
            return
        if len(self._named) == REMEMBERED:
            self._named.clear()
        self._named.add(failure)
        text = self._images.text
        if cause is Cause.MISSING and text.guessed and not entry.written.isascii():
            reason += f" ({text.encoding_hint})"
        say(f"line {entry.line}: {entry.written}: {reason}")

    def foreign_warning(self, total: int, card: "Card") -> list[str]:
        """A line if so many prints are not this sensor's that the call itself may be wrong."""
        foreign = self._causes[Cause.UNFAMILIAR]
        if foreign < max(MIN_FOREIGN, FOREIGN_SHARE * total):
            return []
        return [
            f"{foreign} of {total} prints do not look like those of {card.sensor}: is "
            f"{card.dataset} the right dataset number? `liveness models` lists the bundles."
        ]

    def summary(self, total: int, done: str) -> str:
        counts = _counts(self._causes, total, done.capitalize(), "image")
        return "; ".join([counts, *self._hints()])

    def _hints(self, whose: str = "") -> list[str]:
        text, hints = self._images.text, list(self._images.notes)
        if isinstance(text, FolderText):
            hints.append(
                f"{whose}lines follow the sorted paths in {text.path} (scoring with --details "
                "names each)"
            )
        elif self._images.start:
            hints.append(f"{whose}relative paths start from {self._images.start}")
        if text.guessed:  # even with no file missing: a finger's name may be misread
            hints.append(text.encoding_hint)
        return hints


class PairFailures:
    def __init__(self, templates: ImageList, probes: ImageList) -> None:
        named: set[tuple[str, str]] = set()
        self.templates, self.probes = Failures(templates, named), Failures(probes, named)

    def add(self, template: Entry, probe: Entry, result: "Match | Verification") -> None:
        if result.failed_side == "template":
            self.templates.add(template, result.cause, result.reason, result.failed_side)
        else:
            self.probes.add(probe, result.cause, result.reason, result.failed_side)

    def summary(self, total: int) -> str:
        counts = _counts(self.templates._causes + self.probes._causes, total, "Compared", "pair")
        hints = *self.templates._hints("the templates' "), *self.probes._hints("the probes' ")
        return "; ".join([counts, *hints])


def _counts(causes: Counter[Cause | None], total: int, done: str, noun: str) -> str:
    failed = causes.total()
    counts = f"{done} {total - failed} of {counted(total, noun)}"
    if not failed:
        return counts
    by_cause = ", ".join(f"{cause}: {count}" for cause, count in causes.most_common())
    return f"{counts}, and {failed} failed ({by_cause})"
