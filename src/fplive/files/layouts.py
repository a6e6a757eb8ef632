"""What an image's place and name in a LivDet dataset say about it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

# Of a whole name, never a part: `liveness` and `not_live` are no class.
CLASS_NAME = re.compile(
    r"(?:(?P<live>a?live|real|genuine|authentic|bonafide)"
    r"|faked?|spoof(?:ed|ing)?|(?:presentation|spoof)?attack|artificial|art[ei]fact)s?"
    r"(?:(?:image|img|finger|(?:finger)?print|sample|capture|presentation)s?)?"
)
SPELLINGS = {"gelatine": "gelatin", "silgum": "siligum", "playdough": "playdoh"}

# <id>_<age>_<gender> from 2017, and 2023's 11_0_19. A date, such as 2024_5_12, is neither.
SUBJECT_FOLDER = re.compile(r"(\d+)(_\d+_(\d|[A-Za-z]+)|(?<!20\d\d)_\d_\d+)")
SESSION_FOLDER = re.compile(r"pres_.*", re.IGNORECASE)
TIMED_CAPTURE = re.compile(r"\d+s", re.IGNORECASE)  # 2009: 0s and 2s in every folder
COLLECTION_FOLDER = re.compile(
    r"(biometrika|italdata|cross_?match|identix|sagem|swipe|digital([ _]?persona)?|green_?bit|"
    r"hi_?scan|orcanthus|dermalog)?[ _-]?(train|training|test|testing|validation)?",
    re.IGNORECASE,
)
NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<subject>\d+)[.\d]*T[a-z]*?(?P<finger>[LR](thb|idx|mdl|rng|ltl))",  # 031.1TrrLidxItd
        # 0272105_L1_1, 123456a_R2, 1391682_20110310185618_Enroll_R1_3_FG04_01_Li
        r"(?P<subject>\d+[a-z]?)_((\d+|enroll|auth)_)*(?P<finger>[LR]\d)(?![^\W_])",
        r"(?P<subject>\d+)_(?P<finger>\d+)_\d+",  # 014_6_4
        r"(?P<finger>\d+)_\d+(?![\d_])",  # 122_1
    )
]
DIGIT, HAND = "(?P<digit>thumb|index|middle|ring|little)", "(?P<hand>left|right)"
NAMED_FINGERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (f"{DIGIT}_{HAND}", f"{HAND}_{DIGIT}")  # FLAT_THUMB_LEFT, LEFT_INDEX (3)
]


@dataclass(frozen=True)
class Placement:
    live: bool
    collection: str  # the folders that tell one sensor or set from another
    material: str | None
    subject: str | None
    finger: str | None  # within the subject, if there is one


def place(parts: Sequence[str]) -> Placement | None:
    """Reads a path's parts below the dataset's folder. None where no folder names a class."""
    *folders, name = parts
    if (at := class_depth(parts)) is None:
        return None
    live = bool(is_live(folders[at]))
    above = [folder for folder in folders[:at] if not SUBJECT_FOLDER.fullmatch(folder)]
    below = [folder for folder in folders[at + 1 :] if not SESSION_FOLDER.fullmatch(folder)]
    if sets := [folder for folder in below if COLLECTION_FOLDER.fullmatch(folder)]:
        above += ["*", *sets]
        below = [folder for folder in below if folder not in sets]
    stem = name.rpartition(".")[0]
    subject, finger = _from_name(stem)
    if TIMED_CAPTURE.fullmatch(stem) and below:
        subject, finger = _from_folder(below.pop())
    for folder in folders:
        if match := SUBJECT_FOLDER.fullmatch(folder):
            subject = match[1]
    material = material_name(below[0]) if below and not live else None
    return Placement(live, "/".join(above), material, identifier(subject), identifier(finger))


def class_depth(parts: Sequence[str]) -> int | None:
    """The index of the folder that gives a file its class."""
    return max((i for i, part in enumerate(parts[:-1]) if is_live(part) is not None), default=None)


def namesakes(live_paths: Iterable[str]) -> tuple[str, str] | None:
    """Two prints that are named as one finger, in folders that may be people or sessions."""
    seen: dict[tuple[str | None, ...], tuple[str, list[str]]] = {}
    for path in live_paths:
        *folders, name = re.split(r"[\\/]", folded(path))
        subject, finger = _from_name(name.rpartition(".")[0])
        if not finger or any(map(SUBJECT_FOLDER.fullmatch, folders)):
            continue
        home = [f for f in folders if not (SESSION_FOLDER.match(f) or TIMED_CAPTURE.fullmatch(f))]
        # A name that gives its subject is believed, unless the whole name recurs.
        key = identifier(finger), name if subject else None
        first, first_home = seen.setdefault(key, (path, home))
        if home != first_home:
            return first, path
    return None


def is_live(label: str) -> bool | None:
    """Reads a label or a folder's name. None for one that names no class."""
    match = CLASS_NAME.fullmatch(_squeezed(label).replace(".", ""))
    return bool(match["live"]) if match else None


def material_name(written: str) -> str | None:
    """One name for all the spellings of a material."""
    name = _squeezed(written)
    return SPELLINGS.get(name, name) or None


def _squeezed(written: str) -> str:
    return re.sub(r"[\s_-]", "", folded(written))


def folded(written: str) -> str:
    return unicodedata.normalize("NFC", written.casefold())


def identifier(written: str | None) -> str | None:
    """Ignores case and how a number is spelt, which LivDet and spreadsheets both vary."""
    if not written:
        return None
    if re.fullmatch(r"\d+([.,]0+|(\.\d+)?[eE]\+\d\d)?", written):
        return str(int(Decimal(written.replace(",", "."))))
    return folded(written)


def _from_name(stem: str) -> tuple[str | None, str | None]:
    for pattern in NAMES:
        if match := pattern.match(stem):
            return match.groupdict().get("subject"), match["finger"]
    for pattern in NAMED_FINGERS:
        if match := pattern.search(stem):
            return None, f"{match['digit']}_{match['hand']}"
    return None, None


def _from_folder(folder: str) -> tuple[str, str | None]:
    match = re.match(r"(\d+)(?:_(\w+?)(?:_|$))?", folder)
    return (match[1], match[2]) if match else (folder, None)
