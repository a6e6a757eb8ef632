"""An organiser's two folders: the datasets' lists and labels, and the entries' output files."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fplive.errors import FileError, SetupError
from fplive.files.folders import contents, first_few
from fplive.files.layouts import folded
from fplive.files.places import unquoted
from fplive.files.text import TextFile
from fplive.images.formats import SUFFIXES
from fplive.limits import FAILURE

PROBES, TEMPLATES, LABELS = "probes", "templates", "labels"
LIVENESS, IMS, AUDIT = "liveness", "ims", "audit"
# The words that may stand before or after a dataset's name in a file's path. Those that end in
# "file" are the arguments in the organisers' rules.
LIST_WORDS = {
    PROBES: "probes?|list|images|(?:input|probeimages)file",
    TEMPLATES: "templates?|templateimagesfile",
}
LABEL_WORDS = {LABELS: "labels?|truth"}
OUTPUT_WORDS = {
    LIVENESS: "liveness|scores?|output|out|results?|(?:liveness)?outputfile",
    IMS: "ims|integrated|imsoutputfile",
}
AUDIT_WORDS = {AUDIT: "audit|evaluation"}
OUTPUT_SUFFIXES = (".txt", ".csv", ".out", ".json", "")


@dataclass(frozen=True)
class DatasetFiles:
    name: str
    labels: Path  # a CSV manifest, or a folder of labelled images
    probes: Path
    templates: Path | None


@dataclass(frozen=True)
class EntryFiles:
    name: str
    outputs: dict[tuple[str, str], list[Path]]  # by dataset and role; more than one is a fault
    others: list[str]  # files that name no dataset


def find_datasets(folder: Path) -> tuple[list[DatasetFiles], list[str]]:
    """The datasets by name, and notes on what was passed over."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    names: dict[str, str] = {}
    children = _children(folder)
    inner = [path for child in children if child.is_dir() for path in _children(child)]
    for path in filter(Path.is_file, [*children, *inner]):
        words = {".txt": LIST_WORDS, ".csv": LABEL_WORDS}.get(path.suffix.lower())
        if words is None:
            continue
        name, role = _name_and_role(path.relative_to(folder).with_suffix("").as_posix(), words)
        if path.parent != folder:
            own, _, rest = name.partition("/")
            if rest and _key(rest) != _key(own):
                continue
            name = own
        names.setdefault(_key(name), name)
        if (first := found[_key(name)].setdefault(role, path)) != path:
            raise SetupError(f"{first} and {path} are both the {role} of {name}; keep one")
    folders = {_key(child.name): child for child in children if child.is_dir()}
    datasets = []
    for key, files in sorted(found.items()):
        labels = files.get(LABELS, folders.get(key))
        if PROBES in files and labels:
            datasets.append(DatasetFiles(names[key], labels, files[PROBES], files.get(TEMPLATES)))
        elif PROBES in files and _lists_images(files[PROBES]):
            raise SetupError(
                f"{files[PROBES]} has no labels; put a CSV of path,label beside it as "
                f"{names[key]}.csv, or its Live and Fake folders in {names[key]}"
            )
    if not datasets:
        raise SetupError(
            f"{folder} holds no dataset; give each a folder with its list.txt, and a labels.csv or "
            "its Live and Fake folders"
        )
    used = {
        path for each in datasets for path in (each.labels, each.probes, each.templates) if path
    }
    used |= {path.parent for path in used}
    unused = [child.name for child in children if child not in used]
    homes = [folders[key] for each in datasets if (key := _key(each.name)) in folders]
    unknown = [
        "/".join((home.name, *parts))
        for home in homes
        for parts in contents(home).others
        if home.joinpath(*parts) not in used
    ]
    notes = passed_over("only datasets that have a list are read", unused)
    return datasets, notes + passed_over(
        "only files named as a list or as labels are read", unknown
    )


def find_entries(folder: Path, datasets: Collection[str]) -> tuple[list[EntryFiles], list[str]]:
    """Each subfolder is an entry. Also gives notes on what was passed over."""
    children = _children(folder)
    by_key = {_key(name): name for name in datasets}
    entries = [_entry(child, by_key) for child in children if child.is_dir()]
    if not any(entry.outputs for entry in entries):
        raise SetupError(
            f"{folder} holds no output file of any entry; give each entry a folder, with files "
            f"named after the datasets, such as {min(datasets)}.txt"
        )
    notes = passed_over(
        "only the entries' folders are read", [c.name for c in children if not c.is_dir()]
    )
    strays = [f"{entry.name}/{other}" for entry in entries for other in entry.others]
    return entries, notes + passed_over("only files named after a dataset are read", strays)


def _entry(folder: Path, datasets: dict[str, str]) -> EntryFiles:
    outputs, others = defaultdict(list), []
    try:
        files = contents(folder).others
    except SetupError:  # one entry's unreadable folder must not stop the rest
        return EntryFiles(folder.name, {}, ["(cannot be read)"])
    for parts in files:
        written = "/".join(parts)
        suffix = Path(written).suffix
        stem = written.removesuffix(suffix)
        words = AUDIT_WORDS if suffix.lower() == ".json" else OUTPUT_WORDS
        bare = _key(stem) in datasets
        name, role = (stem, next(iter(words))) if bare else _name_and_role(stem, words)
        if suffix.lower() in OUTPUT_SUFFIXES and _key(name) in datasets:
            outputs[datasets[_key(name)], role].append(folder.joinpath(*parts))
        else:
            others.append(written)
    return EntryFiles(folder.name, dict(outputs), others)


def _name_and_role(stem: str, words: dict[str, str]) -> tuple[str, str]:
    """`GreenBit/ims`, `GreenBit_ims` and `ims-GreenBit` are alike. The first role needs no word."""
    for role, word in words.items():
        for pattern in (rf"(.+?)[/\s_.-]+(?:{word})", rf"(?:{word})[/\s_.-]+(.+)"):
            if match := re.fullmatch(pattern, stem, re.IGNORECASE):
                return match[1], role
    return stem, next(iter(words))


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", folded(name))


def _children(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder; see `liveness rank --help` for the layout")
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def _lists_images(path: Path) -> bool:
    """Tells a list from a README."""
    first = next(filter(str.strip, TextFile.open(path).lines()), "")
    return Path(unquoted(first)).suffix.lower() in SUFFIXES


def passed_over(why: str, names: list[str]) -> list[str]:
    these = "This was" if len(names) == 1 else "These were"
    return [f"{these} passed over, because {why}: {first_few(names)}"] if names else []


def read_degrees(output: Path, most: int) -> tuple[list[float | None], int]:
    """An output file's first `most` degrees, with None for -1000, and how many it has."""
    lines = _numbers(TextFile.open(output))
    scores = list(islice(lines, most))
    return scores, len(scores) + sum(1 for _ in lines)


def is_degree(score: float) -> bool:
    return score == FAILURE or 0 <= score <= 100


def _numbers(output: TextFile) -> Iterator[float | None]:
    for number, line in enumerate(output.lines(), 1):
        if not (text := line.strip()):
            continue
        try:
            score = float(text.replace(",", "."))
        except ValueError:
            score = math.nan
        if not is_degree(score):
            raise FileError(
                f"line {number} of {output.path} is {text[:40]!r}", f"write 0 to 100, or {FAILURE}"
            )
        yield None if score == FAILURE else score
