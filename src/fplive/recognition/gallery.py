"""Enrolled people and their fingers. This is biometric data."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from fplive.errors import Outcome, RefusedPrintError, SetupError
from fplive.files.lists import full_name
from fplive.files.table import is_mangled
from fplive.images.loading import Source
from fplive.limits import STRANGER_RATE
from fplive.liveness.bundle import Card
from fplive.liveness.store import BundleName
from fplive.matching.iso_record import iso_record
from fplive.matching.results import Template, make_template, match
from fplive.parallel import progress
from fplive.recognition.gallery_file import (
    OWNER_ONLY,
    GalleryFile,
    GalleryTables,
    StoredPrint,
    key_of,
)
from fplive.recognition.gallery_index import (
    Candidate,
    GalleryIndex,
    patterns_of,
    require_stranger_rate,
    signed,
)
from fplive.recognition.new_print import NewPrint, Voucher


class Gallery:
    """Opens a gallery's file, or creates it. It holds people's templates, and no images.

    Threads and processes may share it, and every call reads the file that is at the path now.
    `search` says nothing of liveness: see `Detector.identify`.

    >>> with Gallery("staff.gallery") as gallery:
    ...     gallery.add("R1", "live.png", person="anna", dataset=1, models="my-models")
    ...     [each.person for each in gallery.search("test/Live/21_2.png") if each.accepted]
    ...     gallery.remove("anna")
    ...     gallery.fingers()
    True
    ['anna']
    {}
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self._file = GalleryFile(Path(path), create=create)
        self._index = GalleryIndex()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the file for itself."""
        return partial(Gallery, create=False), (self._file.absolute_path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops the templates that it holds in memory."""
        self._index = GalleryIndex()

    def count(self) -> int:
        """The number of prints."""
        with self._file.reading() as tables:
            return len(tables.checksums())

    def people(self) -> dict[str, dict[str, list[int]]]:
        """Each person's fingers, with the numbers of their prints."""
        with self._file.reading() as tables:
            prints = sorted((each.person, each.finger, each.number) for each in tables.prints())
        people: dict[str, dict[str, list[int]]] = {}
        for person, finger, number in prints:
            people.setdefault(person, {}).setdefault(finger, []).append(number)
        return people

    def fingers(self) -> dict[str, int]:
        """Each finger's number of prints, by `person/finger` or, without a person, its name."""
        return {
            full_name(person, finger): len(numbers)
            for person, fingers in self.people().items()
            for finger, numbers in fingers.items()
        }

    def template(
        self, name: str | None = None, *, person: str | None = None, finger: str | None = None
    ) -> Template:
        """All the prints of a person or a finger, for `match` or `Detector.verify`."""
        with self._file.reading() as tables:
            return _joined(_require_named(tables, name, person, finger))

    def require_bundle(self, card: Card) -> None:
        """Raises `SetupError` if another sensor's bundle vouched for the prints."""
        with self._file.reading() as tables:
            tables.require_sensor(card.sensor_kind)

    def add(
        self,
        finger: str,
        image: Source | Template,
        *,
        person: str | None = None,
        dataset: BundleName | None = None,
        models: str | os.PathLike[str] | None = None,
        skip_liveness: bool = False,
        allow_live_only: bool = False,
        allow_duplicate: bool = False,
        stranger_rate: float = STRANGER_RATE,
    ) -> bool:
        """Adds a print to a new or an enrolled finger. False if it had that very print already.

        It needs a `dataset` as for `Detector`, or `skip_liveness`. Raises `RefusedPrintError` for a
        print that is fake, too poor, of another enrolled finger, or unlike this finger's others.
        """
        new = Voucher.named(dataset, models, skip_liveness, allow_live_only).read(image)
        return self.keep(person, finger, new, allow_duplicate, stranger_rate)

    def keep(
        self,
        person: str | None,
        finger: str,
        new: NewPrint | RefusedPrintError,
        allow_duplicate: bool = False,
        stranger_rate: float = STRANGER_RATE,
    ) -> bool:
        """The second half of `add`, for a caller who reads many images at once."""
        require_stranger_rate(stranger_rate)
        for name in (finger,) if person is None else (person, finger):
            if is_mangled(key_of(name)):
                raise RefusedPrintError(
                    f"a spreadsheet has mangled the name {name!r}; format its column as text, and "
                    "type it again"
                )
        if isinstance(new, RefusedPrintError):
            raise new
        content = new.template.to_bytes()
        with self._file.writing() as tables:  # so that two writers cannot miss each other's finger
            if new.sensor is not None:
                tables.require_sensor(new.sensor)
            person, finger, own = _place_for(tables, person, finger)
            number = next((each.number for each in own if each.template == content), None)
            if is_new := number is None:
                if not allow_duplicate:
                    found = self._index.shortlist(tables, new.template).candidates(stranger_rate)
                    _refuse_duplicate(found, person, finger)
                if own and not match(_joined(own), new.template):
                    why = f"it does not match the prints that {own[0].name!r} already has"
                    raise RefusedPrintError(why, outcome=Outcome.MISMATCH)
            number = number or tables.insert(person, finger, content, signed(patterns_of(content)))
            tables.keep_rows(number, new.rows)
            if new.sensor is not None:
                tables.record_sensor(new.sensor)
        return is_new

    def remove(
        self,
        *names: str,
        person: str | None = None,
        finger: str | None = None,
        prints: Iterable[int] = (),
    ) -> None:
        """Erases people or fingers by name, and single `prints` by their numbers in `people`.

        Raises `SetupError`, and removes nothing, if one is not there.
        """
        with self._file.writing(erasing=True) as tables:
            try:
                found = [each for name in names for each in _require_named(tables, name)]
                if (person, finger) != (None, None):
                    found += _require_named(tables, None, person, finger)
                tables.erase({*prints, *(each.number for each in found)})
            except SetupError as error:
                raise SetupError(f"nothing was removed: {error}") from None
        self.close()

    def search(
        self, probe: Source | Template, stranger_rate: float = STRANGER_RATE
    ) -> list[Candidate]:
        """The likeliest fingers, the best first; none for an image that is no print.

        About `stranger_rate` of the searches for fingers that are not enrolled accept one.
        """
        require_stranger_rate(stranger_rate)
        template = make_template(probe)
        with self._file.reading() as tables:
            shortlist = self._index.shortlist(tables, template)
        return shortlist.candidates(stranger_rate)

    def duplicates(self, stranger_rate: float = STRANGER_RATE) -> list[tuple[str, str, float]]:
        """Pairs of fingers whose prints match, named as in `fingers`, with their score."""
        with self._file.reading() as tables:
            numbers = [number for number, _ in tables.checksums()]
        found: dict[tuple[str, str], float] = {}
        for number in progress(numbers, len(numbers), "searching"):
            with self._file.reading() as tables:
                remaining = list(tables.prints(id=number))
            for stored in remaining:
                for other in filter(None, self.search(_joined([stored]), stranger_rate)):
                    first, second = sorted([stored.name, full_name(other.person, other.name)])
                    if first != second:
                        found[first, second] = max(found.get((first, second), 0), other.score)
        return sorted(((*pair, score) for pair, score in found.items()), key=lambda e: (-e[2], e))

    def backup(self, copy: str | os.PathLike[str]) -> None:
        """Writes a consistent copy, while others go on using the gallery."""
        self._file.copy_to(Path(copy))

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes each print as an ISO/IEC 19794-2:2005 record, into a new or empty folder."""
        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise SetupError(f"{folder} is not an empty folder; name a new one")
        with self._file.reading() as tables:
            prints = list(tables.prints())
        folder.mkdir(0o700, parents=True, exist_ok=True)
        paths = []
        for stored in progress(prints, len(prints), "exporting"):
            label = re.sub(r"[^\w-]", "_", stored.name)[:50]
            paths.append(folder / f"{stored.number}_{label}.fmr")
            paths[-1].touch(OWNER_ONLY, exist_ok=False)
            paths[-1].write_bytes(iso_record(Template.from_bytes(stored.template)))
        return paths


def _joined(prints: Sequence[StoredPrint]) -> Template:
    return Template(tuple(each for stored in prints for each in patterns_of(stored.template)))


def _refuse_duplicate(candidates: list[Candidate], person: str, finger: str) -> None:
    for other in filter(None, candidates):
        if (other.person, other.name) != (person, finger):
            why = f"it matches {full_name(other.person, other.name)!r} (score {other.score:.2f})"
            raise RefusedPrintError(why, None, Outcome.DUPLICATE, (other.person, other.name))


def _place_for(
    tables: GalleryTables, person: str | None, finger: str
) -> tuple[str, str, list[StoredPrint]]:
    """The names as the gallery already spells them, and that finger's prints."""
    own = _with_full_name(tables, full_name(person and key_of(person), key_of(finger)))
    if own and (person is None or key_of(person) == key_of(own[0].person)):
        return own[0].person, own[0].finger, own
    others = own or list(tables.prints(person_key=key_of(person or finger)))
    if own or (others and person is None):
        name = full_name(person, finger)
        raise RefusedPrintError(
            f"the name {name!r} could be confused with {others[0].name!r}; name another "
            "person or finger"
        )
    return others[0].person if others else person or finger, finger, []


def _with_full_name(tables: GalleryTables, name: str) -> list[StoredPrint]:
    """Either name may hold a slash itself."""
    splits = [(name[: at.start()], name[at.end() :]) for at in re.finditer("/", name)]
    return [
        each
        for person, finger in [(name, name), *splits]
        for each in tables.prints(person_key=person, finger_key=finger)
    ]


def _require_named(
    tables: GalleryTables, name: str | None, person: str | None = None, finger: str | None = None
) -> list[StoredPrint]:
    """A `name` is a person's if there is such a person, and otherwise a finger's."""
    if (name is None) == (person is None and finger is None):
        raise TypeError("give a name, or else a person, a finger or both")
    if person is not None:
        narrowed = {} if finger is None else {"finger_key": key_of(finger)}
        found = list(tables.prints(person_key=key_of(person), **narrowed))
        name = person if finger is None else full_name(person, finger)
    elif name is None or not (found := list(tables.prints(person_key=key_of(name)))):
        name = str(name or finger)
        found = _with_full_name(tables, key_of(name)) or list(
            tables.prints(finger_key=key_of(name))
        )
        if len({each.person for each in found}) > 1:
            raise SetupError(
                f"several people have a finger {name!r}; name one, as {found[0].name!r}"
            )
    if not found:
        raise SetupError(f"{name!r} is not in {tables.path}")
    return found
