"""Enrolled people and their fingers. This is biometric data."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from fplive.errors import Outcome, RefusedPrintError, SetupError
from fplive.files.lists import full_name
from fplive.files.outputs import OWNER_ONLY
from fplive.files.table import is_mangled
from fplive.images.loading import Source
from fplive.limits import STRANGER_RATE
from fplive.liveness.bundle import Card
from fplive.liveness.store import BundleName
from fplive.matching.iso_record import iso_record
from fplive.matching.results import Template, make_template, match
from fplive.parallel import progress
from fplive.recognition.gallery_file import (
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
    """A file of enrolled people and their fingers. It holds templates, and no images.

    Threads and processes may share it, and every call reads the file that is at the path now. The
    file is biometric data.

    Parameters
    ----------
    path : path
        The gallery's file.
    create : bool, default=True
        Whether to create the file if there is none.

    Raises
    ------
    SetupError
        If the file is not a gallery, has a newer format, or is missing and `create` is False.

    Examples
    --------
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
        """Drop the templates that are held in memory. The end of a `with` block does so too."""
        self._index = GalleryIndex()

    def count(self) -> int:
        """Return the number of prints in the gallery."""
        with self._file.reading() as tables:
            return len(tables.checksums())

    def people(self) -> dict[str, dict[str, list[int]]]:
        """List the enrolled people.

        Returns
        -------
        dict
            The numbers of the prints, by person and then by finger: `{"anna": {"R1": [1, 2]}}`.
        """
        with self._file.reading() as tables:
            prints = sorted((each.person, each.finger, each.number) for each in tables.prints())
        people: dict[str, dict[str, list[int]]] = {}
        for person, finger, number in prints:
            people.setdefault(person, {}).setdefault(finger, []).append(number)
        return people

    def fingers(self) -> dict[str, int]:
        """List the enrolled fingers.

        Returns
        -------
        dict
            Each finger's number of prints. The key is `person/finger`, or the finger's name alone
            if it was enrolled without a person.
        """
        return {
            full_name(person, finger): len(numbers)
            for person, fingers in self.people().items()
            for finger, numbers in fingers.items()
        }

    def template(
        self, name: str | None = None, *, person: str | None = None, finger: str | None = None
    ) -> Template:
        """Join all the prints of a person or a finger, for `match` or `Detector.verify`.

        Parameters
        ----------
        name : str, optional
            A person's name if there is such a person, and otherwise a finger's.
        person, finger : str, optional
            Either or both, in place of `name`.

        Returns
        -------
        Template
            One template that holds all those prints.

        Raises
        ------
        SetupError
            If the name is not enrolled, or several people have a finger of that name.
        TypeError
            If nothing is named, or `name` is given together with `person` or `finger`.
        """
        with self._file.reading() as tables:
            return _joined(_require_named(tables, name, person, finger))

    def require_bundle(self, card: Card) -> None:
        """Check that a bundle is for this gallery's sensor.

        Parameters
        ----------
        card : Card
            The bundle's card, which is `Detector.card`.

        Raises
        ------
        SetupError
            If the prints were enrolled with another sensor's bundle.
        """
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
        """Add a print to a new or an enrolled finger. Give `dataset` or `skip_liveness`.

        Parameters
        ----------
        finger : str
            The finger's name.
        image : path, bytes, binary file, Pillow image or array, or Template
            The print. A template needs `skip_liveness`.
        person : str, optional
            Whose finger it is. By default, the finger counts as a person of its own.
        dataset, models : optional
            The bundle that must find the print live, as `Detector` takes them.
        skip_liveness : bool, default=False
            Whether to add the print without a liveness check, because someone vouches for it.
        allow_live_only : bool, default=False
            Whether to take a bundle that was trained without real fakes, although many fakes will
            pass it.
        allow_duplicate : bool, default=False
            Whether to add a print that matches another enrolled finger.
        stranger_rate : float, default=0.001
            As in `search`, for the check against the other enrolled fingers.

        Returns
        -------
        bool
            True if the print was added, and False if the finger already had that very print.

        Raises
        ------
        RefusedPrintError
            If the print is fake, too poor, of another enrolled finger, or unlike this finger's
            other prints.
        SetupError
            If neither or both of `dataset` and `skip_liveness` are given, or the bundle is missing
            or does not suit the gallery.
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
        """Store a print that has already been read. Most callers need `add` instead.

        Parameters
        ----------
        person, finger, allow_duplicate, stranger_rate
            As in `add`.
        new : NewPrint or RefusedPrintError
            The print that was read, or its refusal, which is then raised.

        Returns
        -------
        bool
            True if the print was added, and False if the finger already had that very print.

        Raises
        ------
        RefusedPrintError
            As in `add`.
        """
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
        """Erase people, fingers or single prints.

        Parameters
        ----------
        *names : str
            Each is a person's name if there is such a person, and otherwise a finger's.
        person, finger : str, optional
            A person, a finger, or with both that person's finger.
        prints : iterable of int, optional
            The numbers of single prints, as `people` gives them.

        Raises
        ------
        SetupError
            If one of them is not in the gallery. Nothing is removed then.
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
        """Find the fingers most like a probe. Only `Detector.identify` also judges liveness.

        Parameters
        ----------
        probe : path, bytes, binary file, Pillow image or array, or Template
            The print to search for.
        stranger_rate : float, default=0.001
            The share of searches for a finger that is not enrolled that may accept one, from 1e-6
            to 0.1.

        Returns
        -------
        list of Candidate
            The likeliest fingers, the best first. It is empty if the image is not a usable print.

        Raises
        ------
        SetupError
            If `stranger_rate` is out of range.
        """
        require_stranger_rate(stranger_rate)
        template = make_template(probe)
        with self._file.reading() as tables:
            shortlist = self._index.shortlist(tables, template)
        return shortlist.candidates(stranger_rate)

    def duplicates(self, stranger_rate: float = STRANGER_RATE) -> list[tuple[str, str, float]]:
        """Find the fingers that are enrolled under two names.

        Parameters
        ----------
        stranger_rate : float, default=0.001
            As in `search`, which is run for every print.

        Returns
        -------
        list of (str, str, float)
            Both names, as `fingers` gives them, and their match score, the highest first.
        """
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
        """Write a consistent copy, while others go on using the gallery.

        Parameters
        ----------
        copy : path
            A new file, or an earlier backup of this gallery.

        Raises
        ------
        SetupError
            If another file would be lost.
        """
        self._file.copy_to(Path(copy))

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each print as an ISO/IEC 19794-2:2005 minutiae record.

        Parameters
        ----------
        folder : path
            A new or empty folder.

        Returns
        -------
        list of Path
            The files that were written. They are biometric data.

        Raises
        ------
        SetupError
            If the folder is not empty.
        """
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
