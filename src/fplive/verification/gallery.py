"""Enrolled fingers, and the search among them. This is biometric data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

from fplive.detector.store import BundleName
from fplive.errors import RefusedPrintError, SetupError
from fplive.io.gallery_file import GalleryFile, key_of
from fplive.io.images import Source
from fplive.limits import FALSE_MATCH_RATE, STRANGER_RATE, STRANGER_RATES
from fplive.matching.comparison import compare_each
from fplive.matching.false_matches import threshold_for
from fplive.matching.pattern import Pattern
from fplive.matching.results import Template, make_template
from fplive.matching.shortlist import SIGNATURE_VERSION, Index, signature
from fplive.runtime.blas import one_blas_thread
from fplive.runtime.parallel import progress
from fplive.verification.new_print import NewPrint, models_for, new_print

REMEMBERED = 256  # decoded prints, of about 40 kB each


@dataclass(frozen=True)
class Candidate:
    """An enrolled finger that a search considered. It is true only if it was accepted.

    >>> with Gallery("staff.gallery") as gallery:
    ...     _ = gallery.add("anna", "live.png")
    ...     [best] = gallery.search("live.png")
    >>> best.name, best.score > 90, bool(best)
    ('anna', True, True)
    """

    name: str
    score: float  # as `match` gives it, with the finger's best print
    accepted: bool  # the larger the gallery, the higher the score must be
    template: Template = field(repr=False, compare=False)  # of that print

    def __bool__(self) -> bool:
        return self.accepted


class Gallery:
    """Opens a gallery's file, or creates it. It holds templates by name, and no images.

    Threads and processes may share it. `search` says nothing of liveness: see `Detector.identify`.

    >>> with Gallery("staff.gallery") as gallery:
    ...     gallery.add("anna", "live.png", dataset=1, models="my-models")
    ...     [each.name for each in gallery.search("test/Live/21_2.png") if each.accepted]
    ...     gallery.remove("anna")
    ...     gallery.fingers()
    True
    ['anna']
    {}
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self._file = GalleryFile(Path(path), create=create)
        self._absolute_path = Path(path).absolute()
        self._state: object = None
        self._signatures: dict[tuple[int, int], bytes] = {}  # by print and pattern
        self._places: list[tuple[int, int]] = []
        self._index = Index([])
        self._pattern = lru_cache(REMEMBERED)(_pattern)  # decoding costs more than comparing

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the file for itself."""
        return partial(Gallery, create=False), (self._absolute_path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        self._pattern.cache_clear()

    def fingers(self) -> dict[str, int]:
        """Each name, with its number of prints."""
        with self._file.reading():
            return self._file.counts()

    def template(self, finger: str) -> Template:
        """All the finger's prints, for `match` or `Detector.verify`."""
        with self._file.reading():
            stored = self._file.templates_of(finger).values()
        if not stored:
            raise SetupError(f"{finger!r} is not in {self._file.path}")
        return Template(tuple(p for each in stored for p in Template.from_bytes(each).patterns))

    def add(
        self,
        finger: str,
        image: Source | Template,
        *,
        dataset: BundleName | None = None,
        models: str | os.PathLike[str] | None = None,
        allow_duplicate: bool = False,
    ) -> bool:
        """Adds a print to a new or an enrolled finger. False if it had that very print already.

        Raises `RefusedPrintError` for a print that is too poor to match, that matches another
        name or, given a `dataset` as for `Detector`, that is not accepted as live.
        """
        key_of(finger)
        return self.keep(finger, new_print(models_for(dataset, models), image), allow_duplicate)

    def keep(self, finger: str, new: NewPrint | RefusedPrintError, allow_duplicate: bool) -> bool:
        """The second half of `add`, for a caller who reads many images at once."""
        if isinstance(new, RefusedPrintError):
            raise new
        content = new.template.to_bytes()
        with self._file.writing():  # so that two writers cannot each miss the other's finger
            known = {each: number for number, each in self._file.templates_of(finger).items()}
            if content not in known and not allow_duplicate:
                others = (c for c in self.search(new.template) if key_of(c.name) != key_of(finger))
                if other := next(others, None):
                    raise RefusedPrintError(f"it matches {other.name!r} (score {other.score:.2f})")
            signatures = [
                (place, SIGNATURE_VERSION, signature(pattern))
                for place, pattern in enumerate(new.template.patterns)
                if pattern
            ]
            number = known.get(content) or self._file.insert(finger, content, signatures)
            self._file.keep_rows(number, new.rows)
        return content not in known

    def remove(self, *fingers: str) -> None:
        """Erases them from the file. Raises `SetupError`, and removes none, if one is not there."""
        self._file.remove(fingers)
        self._pattern.cache_clear()

    def search(
        self, probe: Source | Template, stranger_rate: float = STRANGER_RATE
    ) -> list[Candidate]:
        """The likeliest fingers, the best first; none for an image that is no print.

        About `stranger_rate` of the searches for fingers that are not enrolled accept one.
        """
        require_stranger_rate(stranger_rate)
        probes = [pattern for pattern in make_template(probe).patterns if pattern]
        best: dict[str, Candidate] = {}
        with one_blas_thread():
            shortlist, comparisons = self._shortlist(probes)
            threshold = threshold_for(min(stranger_rate / max(comparisons, 1), FALSE_MATCH_RATE))
            pairs = [
                (self._pattern(stored, place), pattern) for pattern, _, stored, place in shortlist
            ]
            scores = (found.score for found in compare_each(pairs))
            for (_, name, _, _), (enrolled, _), score in zip(shortlist, pairs, scores, strict=True):
                if name not in best or score > best[name].score:
                    best[name] = Candidate(name, score, score >= threshold, Template((enrolled,)))
        return sorted(best.values(), key=lambda each: (-each.score, each.name))

    def duplicates(self, stranger_rate: float = STRANGER_RATE) -> list[tuple[str, str, float]]:
        """Pairs of names whose prints match, with their score, the surest first."""
        found: dict[tuple[str, str], float] = {}
        for name, others in self._searched_for_each(stranger_rate):
            for other in (each for each in others if each.accepted and each.name != name):
                pair = min(name, other.name), max(name, other.name)
                found[pair] = max(found.get(pair, 0), other.score)
        return sorted(((*pair, score) for pair, score in found.items()), key=lambda e: (-e[2], e))

    def _searched_for_each(self, rate: float) -> Iterator[tuple[str, list[Candidate]]]:
        names = self.fingers()
        for name in progress(names, len(names), "searching"):
            with self._file.reading():
                stored = self._file.templates_of(name).values()
            yield from ((name, self.search(Template.from_bytes(each), rate)) for each in stored)

    def _shortlist(
        self, probes: list[Pattern]
    ) -> tuple[list[tuple[Pattern, str, bytes, int]], int]:
        """Each probe with the names, templates and patterns to compare; and how many there were."""
        with self._file.reading():
            self._refresh()
            places = ((p, self._places[n]) for p in probes for n in self._index.shortlist(p))
            chosen = [(p, *self._file.named_template(number), at) for p, (number, at) in places]
            return chosen, len(probes) * len(self._places)

    def _refresh(self) -> None:
        """Reads only the signatures that are new."""
        if (state := self._file.state()) == self._state:
            return
        present, last = set(self._file.numbers()), max(self._places, default=(0, 0))[0]
        kept = {place: each for place, each in self._signatures.items() if place[0] in present}
        for number, place, version, stored in self._file.signatures(after=last):
            if version != SIGNATURE_VERSION:
                stored = signature(_pattern(self._file.named_template(number)[1], place))
            kept[number, place] = stored
        self._signatures, self._places, self._state = kept, list(kept), state
        self._index = Index(list(kept.values()))


def require_stranger_rate(rate: float) -> None:
    least, most = STRANGER_RATES
    if not least <= rate <= most:
        raise SetupError(f"the rate of strangers named is a share from {least:g} to {most:g}")


def _pattern(stored: bytes, place: int) -> Pattern:
    pattern = Template.from_bytes(stored).patterns[place]
    assert pattern
    return pattern
