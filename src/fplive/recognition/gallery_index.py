"""The search of a gallery: a shortlist from the signatures in memory, then full comparisons."""

from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

from fplive.errors import SetupError
from fplive.limits import FALSE_MATCH_RATE, STRANGER_RATES
from fplive.matching.comparison import compare_each
from fplive.matching.evidence import threshold_for
from fplive.matching.pattern import Pattern
from fplive.matching.results import BestFingers, Template
from fplive.matching.shortlist import SIGNATURE_BYTES, SIGNATURE_VERSION, Index, signature
from fplive.parallel import one_blas_thread
from fplive.recognition.gallery_file import GalleryTables, StoredPrint

REMEMBERED = 256  # decoded prints, of about 40 kB each


@dataclass(frozen=True)
class Candidate:
    """An enrolled finger that `Gallery.search` considered. It is true only if it was accepted.

    Attributes
    ----------
    name : str
        The finger's name.
    person : str
        Whose finger it is.
    score : float
        The match score, from 0 to 100, of the probe and the finger's best print.
    accepted : bool
        Whether the score is high enough. A larger gallery needs a higher score.
    best : BestFingers
        That print and the probe, with their comparison.

    Examples
    --------
    >>> with Gallery("staff.gallery") as gallery:
    ...     _ = gallery.add("R1", "live.png", person="anna", skip_liveness=True)
    ...     [best] = gallery.search("live.png")
    >>> best.person, best.name, best.score > 90, bool(best)
    ('anna', 'R1', True, True)
    """

    name: str
    person: str
    score: float
    accepted: bool
    best: BestFingers = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.accepted


class Shortlist(NamedTuple):
    """What a search takes from the file, so that it holds no lock while it compares."""

    probe: Template
    pairs: list[tuple[StoredPrint, Template, int]]  # a print, its one pattern, and the probe's
    searched: int  # the pairs that these stand for

    def candidates(self, stranger_rate: float) -> list[Candidate]:
        """Each finger once, the best first."""
        threshold = threshold_for(min(stranger_rate / max(self.searched, 1), FALSE_MATCH_RATE))
        sides = ((one.patterns[0], self.probe.patterns[place]) for _, one, place in self.pairs)
        with one_blas_thread():
            compared = list(
                compare_each((ours, theirs) for ours, theirs in sides if ours and theirs)
            )
        fingers: dict[str, Candidate] = {}
        for (stored, one, place), found in zip(self.pairs, compared, strict=True):
            if stored.name not in fingers or found.score > fingers[stored.name].score:
                best, accepted = (
                    BestFingers(one, self.probe, found, 0, place),
                    found.score >= threshold,
                )
                fingers[stored.name] = Candidate(
                    stored.finger, stored.person, found.score, accepted, best
                )
        return sorted(fingers.values(), key=lambda each: (-each.score, each.person, each.name))


class GalleryIndex:
    """It knows each print by its checksum, so it stays right if another file takes the path."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._checksums: list[tuple[int, int]] = []
        self._signatures: dict[int, bytes] = {}
        self._places: list[tuple[int, int]] = []  # a print's number, and which of its patterns
        self._index = Index([])
        self._patterns = lru_cache(REMEMBERED)(patterns_of)  # decoding costs more than comparing

    def shortlist(self, tables: GalleryTables, probe: Template) -> Shortlist:
        with self._lock:
            self._refresh(tables)
            index, places = self._index, self._places
        pairs, searched = [], 0
        for place, pattern in enumerate(probe.patterns):
            if pattern:
                searched += len(places)
                for number, which in (places[each] for each in index.shortlist(pattern)):
                    stored = tables.numbered(number)
                    chosen = self._patterns(stored.template)[which : which + 1]
                    if not chosen:
                        raise tables.damaged(number)
                    pairs.append((stored, Template(chosen), place))
        return Shortlist(probe, pairs, searched)

    def _refresh(self, tables: GalleryTables) -> None:
        """Reads only the signatures that are new."""
        if (checksums := tables.checksums()) == self._checksums:
            return
        known = {each: self._signatures[each] for _, each in checksums if each in self._signatures}
        if new := [number for number, each in checksums if each not in known]:
            for number, checksum, version, stored in tables.signatures(min(new)):
                if not (isinstance(stored, bytes) and _are_current(version, stored)):
                    _, stored = signed(patterns_of(tables.numbered(number).template))
                known[checksum] = stored
        if damaged := [number for number, each in checksums if each not in known]:
            raise tables.damaged(damaged[0])
        self._checksums, self._signatures = checksums, known
        self._places = [
            (number, which)
            for number, each in checksums
            for which in range(len(known[each]) // SIGNATURE_BYTES)
        ]
        self._index = Index([known[each] for _, each in checksums])


def patterns_of(template: bytes) -> tuple[Pattern, ...]:
    return tuple(filter(None, Template.from_bytes(template).patterns))


def signed(patterns: tuple[Pattern, ...]) -> tuple[int, bytes]:
    """The signatures' version, and the signatures."""
    return SIGNATURE_VERSION, b"".join(map(signature, patterns))


def _are_current(version: object, signatures: bytes) -> bool:
    return (
        version == SIGNATURE_VERSION and bool(signatures) and not len(signatures) % SIGNATURE_BYTES
    )


def require_stranger_rate(rate: float) -> None:
    least, most = STRANGER_RATES
    if not least <= rate <= most:
        raise SetupError(f"the stranger rate must be a share from {least:g} to {most:g}")
