"""LivDet's dataset numbers, and the sensors whose folders lie below a root."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal, TypeAlias

from fplive.errors import SetupError
from fplive.files.folders import (
    Contents,
    Parts,
    contents,
    first_few,
    naming,
    refuse_unknown_classes,
    without_skipped,
)
from fplive.files.layouts import SUBJECT_FOLDER, folded, is_live, place

# 2011 and 2013 follow the order of the thesis's tables, and 2021 its entrants' code. The numbers
# of 2015 and 2023 were not found.
EDITIONS: dict[int, dict[int, str]] = {
    2009: {1: "Crossmatch", 2: "Identix", 3: "Biometrika"},
    2011: {1: "Biometrika", 2: "DigitalPersona", 3: "Italdata", 4: "Sagem"},
    2013: {1: "Biometrika", 2: "Italdata", 3: "Crossmatch", 4: "Swipe"},
    2017: {1: "GreenBit", 2: "DigitalPersona", 3: "Orcanthus"},
    2019: {1: "GreenBit", 2: "DigitalPersona", 3: "Orcanthus"},
    2021: {1: "GreenBit", 2: "DigitalPersona", 3: "Dermalog"},
    2025: {1: "GreenBit", 2: "Dermalog", 3: "Unknown1", 4: "Unknown2"},
}
SHORT_NAMES = {"digital": "digitalpersona"}  # 2011 has DigitalTrain
SKIP = "skip"

Role: TypeAlias = Literal["train", "test"]

ROLE_WORDS: dict[Role, str] = {"train": "train(?:ing)?", "test": "test(?:ing)?|validation"}
_AFFIX = rf"(?:(?:{'|'.join(ROLE_WORDS.values())})(?:set|data)?|livdet(?:20\d\d)?|20\d\d|dataset)"
# Where a word starts or ends: in Acme_test and AcmeTest, but not inside Latest.
_BREAK = r"(?-i:(?<![^\W\d_])|(?![^\W\d_])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z]))"


@dataclass(frozen=True)
class Sensor:
    number: int
    name: str  # the edition's where the folder bears it, else the folder's own
    folder: Path  # for `read_dataset`
    live: int | None = None  # images, which are counted only in an edition
    fakes: int | None = None
    empty_fake_folder: Path | None = None  # only of a sensor that has no fakes

    @property
    def live_only(self) -> bool:
        return self.fakes == 0

    @property
    def label(self) -> str:
        return f"{self.number} {self.name}"


@dataclass(frozen=True)
class Root:
    folder: Path
    sensors: list[Sensor]  # by number
    missing: dict[int, str]  # the edition's sensors that have no folder here
    notes: list[str]
    spare: list[str]  # the mappings that fit no folder here


def find_sensors(
    root: Path,
    edition: int | None = None,
    mapped: Mapping[str, int | None] | None = None,
    role: Role = "train",
    *,
    spare_maps: bool = False,
    skip: Collection[str] = (),
) -> Root:
    """Numbers each folder of labelled images, by `mapped` and then by the edition's names.

    A folder that is mapped to None is left out, and one that has no number is refused. Where
    training and test sets lie side by side, `role` chooses. A mapping that fits no folder is
    refused too, unless `spare_maps` says that it may be meant for another root. Images of no
    known class are refused, unless `skip` names them or their set is left out.
    """
    mapped, known = mapped or {}, EDITIONS.get(edition or 0, {})
    if not root.is_dir():
        raise SetupError(
            f"{root} is not a folder; name the one that holds a folder for each sensor"
        )
    there, notes = without_skipped(root, contents(root), skip)
    notes += there.notes(parts for parts in there.others if Path(parts[-1]).suffix != ".txt")
    labels = _labelled_folders(there)
    if not labels:
        refuse_unknown_classes(root, there.images)
        problem = f"{root} has no sensor's folder with images in a Live or Fake folder"
        raise SetupError(". ".join([f"{problem}; name the folder above the sensors", *notes]))
    claims = {parts: _claims(root, parts, mapped) for parts in labels}
    unused = [w for w in mapped if not any(w in claimed for claimed in claims.values())]
    if unused and not spare_maps:
        raise SetupError(
            f"--map names {unused[0]}, which is no sensor's folder in {root}; "
            f"it holds {_listed(root, labels)}"
        )
    others = _of_other_role(root, claims, role)
    left_out = others + [p for p in labels if {mapped[w] for w in claims[p]} == {None}]
    refuse_unknown_classes(
        root, [p for p in there.images if place(p) or not any(p[: len(s)] == s for s in left_out)]
    )
    if others:
        these = "This folder is" if len(others) == 1 else "These folders are"
        notes.append(f"{these} not for {role}ing, and will not be used: {_listed(root, others)}")
    sensors, unmatched = [], []
    for parts in (parts for parts in labels if parts not in others):
        folder, live = root.joinpath(*parts), labels[parts]
        named = _named_numbers(root, parts, known)
        numbers = {mapped[written] for written in claims[parts]} or set(named)
        if len(numbers) != 1:
            unmatched.append(parts)
        elif (number := numbers.pop()) is None:
            notes.append(f"{folder} is skipped.")
        else:
            empty = None
            if all(live):
                _refuse_unread_fakes(root, parts, there.others)
                empty = _fake_folder(root, parts, there.folders)
            name = known[number] if number in named else _own_name(root, parts)
            sensors.append(Sensor(number, name, folder, sum(live), live.count(False), empty))
    if unmatched:
        raise _unmatched(root, unmatched, edition)
    by_number = _by_number(root, sensors)
    missing = {number: name for number, name in known.items() if number not in by_number}
    return Root(root, [by_number[number] for number in sorted(by_number)], missing, notes, unused)


def sensor_key(name: str) -> str:
    """The same for `GreenBit`, `greenbit_train` and `LivDet 2019 Green Bit (Test)`."""
    key = re.sub(rf"^{_AFFIX}+|{_AFFIX}+$", "", _letters(name))
    return SHORT_NAMES.get(key, key)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))


def _labelled_folders(there: Contents) -> dict[Parts, list[bool]]:
    """Whether each image is live, by the folder above its subject's or class's folder."""
    labels = defaultdict(list)
    for parts in there.images:
        if found := place(parts):
            labels[tuple(takewhile(_is_above_images, parts[:-1]))].append(found.live)
    return dict(labels)


def _is_above_images(folder: str) -> bool:
    return is_live(folder) is None and not SUBJECT_FOLDER.fullmatch(folder)


def _fake_folder(root: Path, sensor: Parts, folders: Iterable[Parts]) -> Path | None:
    for parts in filter(None, folders):
        if is_live(parts[-1]) is False and tuple(takewhile(_is_above_images, parts)) == sensor:
            return root.joinpath(*parts)
    return None


def _refuse_unread_fakes(root: Path, sensor: Parts, unread: Iterable[Parts]) -> None:
    """A sensor is not live-only because its fakes are packed, or of a type that is not read."""
    for parts in (p for p in unread if p[: len(sensor)] == sensor and not p[-1].endswith(".txt")):
        for end in range(len(sensor), len(parts)):
            if is_live(parts[end].partition(".")[0]) is False:
                fakes = root.joinpath(*parts[: end + 1])
                raise SetupError(
                    f"{fakes} holds no image that can be read, so its sensor has no fakes; unpack "
                    "it or save its prints as PNG, or go on without fakes by adding --skip FOLDER"
                )


def _names(root: Path, parts: Parts) -> Parts:
    """Those that may name the sensor: the root's own only if no folder below it does."""
    return tuple(filter(sensor_key, parts)) or (os.path.basename(os.path.abspath(root)),)


def _keys(root: Path, parts: Parts) -> set[str]:
    return set(map(sensor_key, _names(root, parts))) - {""}


def _own_name(root: Path, parts: Parts) -> str:
    words = rf"^{_AFFIX}{_BREAK}[\W_]*|[\W_]*{_BREAK}{_AFFIX}$"
    name = _names(root, parts)[-1]
    return re.sub(words, "", name, flags=re.IGNORECASE) or name


def _named_numbers(root: Path, parts: Parts, known: Mapping[int, str]) -> list[int]:
    keys = _keys(root, parts)
    return [number for number, name in known.items() if sensor_key(name) in keys]


def _claims(root: Path, parts: Parts, mapped: Collection[str]) -> list[str]:
    """The mappings that name this folder: by its path or, failing that, however it is spelt."""
    keys = _keys(root, parts)
    return naming(root.joinpath(*parts), mapped) or [w for w in mapped if sensor_key(w) in keys]


def _of_other_role(root: Path, claims: Mapping[Parts, list[str]], role: Role) -> list[Parts]:
    """The folders to pass over, given the mappings that name each."""
    sensors = {_letters(name) for known in EDITIONS.values() for name in known.values()}
    sensors |= {"", *(_letters(written) for each in claims.values() for written in each)}
    roles = {parts: _roles(parts, sensors) for parts in claims}
    wanted = [_keys(root, parts) for parts in claims if role in roles[parts]]

    def asked_for(parts: Parts) -> bool:
        """By a mapping that spells its role out, unless its sensor has a set of our role too."""
        spelt = any(roles[parts] & _roles(re.split(r"[\\/]", w), sensors) for w in claims[parts])
        return spelt and _keys(root, parts) not in wanted

    others = (parts for parts in claims if roles[parts] and role not in roles[parts])
    return [parts for parts in others if wanted and not asked_for(parts)]


def _roles(names: Iterable[str], sensors: set[str]) -> set[Role]:
    """A role is a word of its own, or is joined to a sensor's name, as in `greenbittest`."""
    return {
        role
        for name in names
        for role, words in ROLE_WORDS.items()
        if re.search(rf"{_BREAK}(?:{words})(?:set|data)?{_BREAK}", name, re.IGNORECASE)
        or (sensor_key(name) in sensors - {_letters(name)} and re.search(words, _letters(name)))
    }


def _by_number(root: Path, sensors: list[Sensor]) -> dict[int, Sensor]:
    found: dict[int, Sensor] = {}
    for sensor in sensors:
        if (first := found.setdefault(sensor.number, sensor)) is not sensor:
            raise SetupError(
                f"{first.folder} and {sensor.folder} are both dataset {sensor.number}; give one "
                f"another number with --map FOLDER=N, or leave it out with --map FOLDER={SKIP}"
            )
    if not found:
        raise SetupError(f"every sensor in {root} is skipped; give one a number")
    return found


def _unmatched(root: Path, folders: list[Parts], edition: int | None) -> SetupError:
    if edition is None:
        cause = "no --edition is given"
    elif edition in EDITIONS:
        sensors = ", ".join(f"{number} {name}" for number, name in EDITIONS[edition].items())
        cause = f"LivDet {edition} has {sensors}"
    else:
        cause = f"the dataset numbers of LivDet {edition} are not known, so see its rules"
    return SetupError(
        f"there is no dataset number for {_listed(root, folders)}: {cause}; add --map FOLDER=N "
        f"for each, or --map FOLDER={SKIP}"
    )


def _listed(root: Path, folders: Collection[Parts]) -> str:
    return first_few(["/".join(parts) or str(root) for parts in folders])


def missing_sensors(held: Iterable[tuple[int, int | None]]) -> list[str]:
    """Given each bundle's dataset number and edition, the sensors of those editions without one."""
    pairs = list(held)
    numbers = {number for number, _ in pairs}
    return [
        f"dataset {number} of LivDet {edition}, {name}"
        for edition in sorted({edition for _, edition in pairs if edition})
        for number, name in EDITIONS.get(edition, {}).items()
        if number not in numbers
    ]
