"""Measures any LivDet entry from its output files, its lists and the labels."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from fplive.datasets.competition import DatasetFiles, read_degrees
from fplive.datasets.labelled import Dataset, Item
from fplive.errors import FileError, SetupError
from fplive.evaluation.embeddings import measure_embeddings, read_matrix
from fplive.evaluation.evaluation import Evaluation
from fplive.evaluation.pairs import NAME_FINGERS, Integrated, Pair, pair_notes, require_sure_fingers
from fplive.evaluation.scored import Scored
from fplive.evaluation.systems import result_of
from fplive.files.lists import Entry, ImageList, scored_list
from fplive.files.text import counted


@dataclass(frozen=True)
class Protocol:
    """The lists that an entry was run on, with their ground truth."""

    listing: Path  # of the probes
    probes: list[Item]
    pairs: list[Pair]  # none without a list of templates
    notes: list[str]

    @classmethod
    def read(cls, files: DatasetFiles, labels: Dataset, encoding: str | None) -> "Protocol":
        templates = scored_list(files.templates, encoding) if files.templates else None
        return cls.of(labels, scored_list(files.probes, encoding), templates)

    @classmethod
    def of(cls, dataset: Dataset, images: ImageList, templates: ImageList | None) -> "Protocol":
        if templates:
            require_sure_fingers(dataset)
        labels = Labels(dataset)
        probes = labels.listed(images)
        pairs = _paired(templates, labels.listed(templates), probes) if templates else []
        used = {*probes, *(pair.template for pair in pairs)}
        notes = []
        if unlisted := len(set(dataset.items) - used):
            images_are = counted(unlisted, "labelled image is", "labelled images are")
            notes.append(f"{images_are} not in the list")
        if repeats := len(probes) - len(set(probes)):
            lines_repeat = counted(repeats, "line repeats", "lines repeat")
            notes.append(f"{lines_repeat} an image, which then counts more than once")
        return cls(images.text.path, probes, pairs, notes + pair_notes(pairs))

    def liveness(self, output: Path) -> Scored:
        results = map(result_of, self._scores(output))
        return Scored.of(zip(self.probes, results, strict=True))

    def integrated(self, output: Path) -> Integrated:
        return Integrated.of(self.pairs, self._scores(output))

    def _scores(self, output: Path) -> list[float | None]:
        wanted = len(self.probes)
        scores, count = read_degrees(output, wanted)
        if count != wanted:
            raise FileError(
                f"{output} has {counted(count, 'score')}, and {self.listing} lists "
                f"{counted(wanted, 'image')}",
                "it needs one for each line of the list that the entry was run on",
            )
        highest = max((score for score in scores if score is not None), default=0)
        if 0 < highest <= 1 and any(item.live for item in self.probes):
            raise FileError(f"{output} seems to run from 0 to 1", "multiply its scores by 100")
        return scores


def evaluate_entry(
    protocol: Protocol,
    data: str,
    scores: Path,
    ims: Path | None,
    embeddings: Path | None,
    seed: int,
) -> Evaluation:
    scored = protocol.liveness(scores)
    integrated = protocol.integrated(ims) if ims else None
    representation = None
    if embeddings:
        matrix = read_matrix(embeddings, len(protocol.probes))
        representation = measure_embeddings(scored, matrix, seed)
    return Evaluation(
        subject=f"the entry that wrote {scores.name}",
        data=data,
        scored=scored,
        figures=scored.estimates(),
        notes=protocol.notes,
        integrated=integrated,
        representation=representation,
    )


def _paired(listing: ImageList, templates: list[Item], probes: list[Item]) -> list[Pair]:
    path = listing.text.path
    if len(templates) != len(probes):
        raise SetupError(
            f"{path} lists {counted(len(templates), 'template')} for "
            f"{counted(len(probes), 'probe')}; the two lists must pair up line by line"
        )
    pairs = list(map(Pair, templates, probes))
    for entry, pair in zip(listing, pairs, strict=True):
        place = f"line {entry.line} of {path}, {entry.written},"
        if not pair.template.live:
            raise SetupError(
                f"{place} is a fake, but templates must be live; are the lists swapped?"
            )
        if not pair.is_clear:
            raise SetupError(f"{place} may or may not be its probe's finger; {NAME_FINGERS}")
    return pairs


class Labels:
    """Finds the image whose name ends a listed path, or is ended by it.

    A list often comes from another machine, so the folders above the dataset may differ.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._source = dataset.source
        self._by_name: dict[tuple[str, ...], set[Item]] = defaultdict(set)
        self._by_ending: dict[tuple[str, ...], set[Item]] = defaultdict(set)
        for item in dataset.items:
            name, *shorter = _endings(item.name)
            self._by_name[name].add(item)
            for ending in shorter:
                self._by_ending[ending].add(item)

    def listed(self, images: ImageList) -> list[Item]:
        items = [self._of(entry, images.text.path) for entry in images]
        if not items:
            raise SetupError(f"{images.text.path} lists no images; name the list that was scored")
        return items

    def _of(self, entry: Entry, listing: Path) -> Item:
        endings = _endings(entry.written)
        named = (self._by_name[ending] for ending in endings if ending in self._by_name)
        found = next(named, None) or self._by_ending.get(endings[0], set())
        if len(found) == 1:
            return next(iter(found))
        problem = "fits several images of" if found else "has no label in"
        raise SetupError(
            f"line {entry.line} of {listing}, {entry.written}, {problem} {self._source}; "
            "each listed path must end in one labelled image's path"
        )


def _endings(path: str) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = tuple(
        part
        for part in re.split(r"[\\/]", unicodedata.normalize("NFC", path.casefold()))
        if part not in ("", ".")
    )
    return [parts[start:] for start in range(max(1, len(parts)))]
