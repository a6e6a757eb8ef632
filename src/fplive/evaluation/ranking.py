"""Ranks many entries' output files over several datasets, by LivDet's average of strict ACE."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite, nan
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from fplive.datasets.competition import (
    AUDIT,
    IMS,
    LIVENESS,
    EntryFiles,
    find_datasets,
    find_entries,
    passed_over,
)
from fplive.datasets.labelled import read_dataset
from fplive.errors import FileError, SetupError
from fplive.evaluation.audit import HALF_FAKES, NON_FINGERPRINTS
from fplive.evaluation.changes import TURNS
from fplive.evaluation.entries import Protocol
from fplive.evaluation.evaluation import Folder, skipped_names
from fplive.evaluation.scored import Scored, average, paired_strict_errors
from fplive.files.output_types import MAX_RECORD_BYTES
from fplive.files.places import name_of
from fplive.files.text import counted
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.counts import Rate
from fplive.metrics.paired import Difference

MOST_PROBLEM = 400  # characters
TIE_DIGITS = 9

Read = TypeVar("Read")
AuditRecord: TypeAlias = dict[str, Any]  # as `_read_audit` gives it


@dataclass(frozen=True)
class Standing:
    """One entry's place in a `Ranking`.

    Attributes
    ----------
    name : str
        The name of the entry's folder.
    liveness : dict of str to Scored
        Each image's result, for each dataset with a valid liveness file.
    figures, integrated : dict of str to dict of str to float
        The liveness figures and the integrated ones, in percent, by dataset and then by name.
    problems : list of str
        Which files are missing or faulty, and why.
    rank : int or None
        1 is the best, and entries that tie share a rank. It is None unless the entry has a valid
        liveness file for every dataset.
    strict_ace : Estimate
        The average over the datasets: a `value` in percent, with the `low` and `high` ends of its
        95% interval. They are NaN for an entry without a rank.
    lead : Difference or None
        The `gap` to the next ranked entry, its `p_value`, and whether it is `significant`.
    audits : dict of str to dict
        The audit's rates, for each dataset on which the entry was audited.
    """

    name: str
    liveness: dict[str, Scored]
    integrated: dict[str, dict[str, float]]
    problems: list[str]
    rank: int | None = None
    strict_ace: Estimate = field(default=Estimate(nan, nan, nan))
    lead: Difference | None = None
    audits: dict[str, AuditRecord] = field(default_factory=dict)

    @cached_property
    def figures(self) -> dict[str, dict[str, float]]:
        return {dataset: scored.values() for dataset, scored in self.liveness.items()}

    def worst_material(self) -> tuple[str, Rate] | None:
        """The material with the largest share of undetected fakes over all datasets, and that rate.

        It is None if every fake was detected or none names its material, or without a rank.
        """
        pooled = Scored.of(pair for each in self.liveness.values() for pair in each.pairs)
        missed = {name: fakes.errors for name, fakes in pooled.named_materials().items()}
        if not (self.rank and missed):
            return None
        worst = max(sorted(missed), key=lambda name: (missed[name].value, missed[name].total))
        return (worst, missed[worst]) if missed[worst].events else None


@dataclass(frozen=True)
class Ranking:
    """What `rank` found.

    Attributes
    ----------
    data : str
        The name of the datasets' folder.
    protocols : mapping of str to Protocol
        The labelled `probes` and `pairs` of each dataset.
    standings : list of Standing
        The entries, with the best first and those without a rank last.
    notes : list of str
        Cautions, such as files that were ignored.
    """

    data: str
    protocols: Mapping[str, Protocol]
    standings: list[Standing]
    notes: list[str]

    @property
    def paired(self) -> list[str]:
        """The datasets that have templates."""
        return [name for name, protocol in self.protocols.items() if protocol.pairs]

    def mean(self, standing: Standing, figure: str) -> float:
        """An entry's mean of a liveness figure over the datasets, or NaN if any lacks it."""
        return average([standing.figures.get(name, {}).get(figure, nan) for name in self.protocols])

    def integrated_mean(self, standing: Standing, figure: str) -> float:
        """The same mean of an integrated figure, over the datasets that have templates."""
        return average([standing.integrated.get(name, {}).get(figure, nan) for name in self.paired])


def rank(
    datasets: Folder,
    entries: Folder,
    *,
    encoding: str | None = None,
    skip: Folder | Iterable[Folder] = (),
) -> Ranking:
    """Ranks LivDet entries by their average strict ACE, from their output files.

    Parameters
    ----------
    datasets : path
        A folder with a subfolder for each dataset. That holds `list.txt`, the labels (`labels.csv`,
        or Live and Fake folders) and, for integrated scores, `templates.txt`.
    entries : path
        A folder with a subfolder for each entry. That holds `DATASET.txt` and, for integrated
        scores, `DATASET_ims.txt`.
    encoding : str, optional
        The encoding of the lists and labels, as with `--encoding`.
    skip : str or iterable of str, optional
        The folders to leave out of the datasets, as with `--skip`.

    Returns
    -------
    Ranking
        Its `standings` come best first. Each has a `name`, a `rank`, a `strict_ace` in percent,
        its `lead` over the next entry, and its `problems`.

    Raises
    ------
    SetupError
        If a dataset's lists or labels cannot be used, or it lacks live prints or fakes. An entry's
        missing or faulty file raises nothing, and is listed in its `problems`.

    Examples
    --------
    >>> [(each.rank, each.name) for each in rank("datasets", "entries").standings]
    [(1, 'Right'), (2, 'Wrong')]
    """
    found, notes = find_datasets(Path(datasets))
    outputs, entry_notes = find_entries(Path(entries), [each.name for each in found])
    skipped = skipped_names(skip)
    protocols = {
        each.name: Protocol.read(each, read_dataset(each.labels, encoding, skip=skipped), encoding)
        for each in found
    }
    return rank_entries(name_of(Path(datasets)), protocols, outputs, notes + entry_notes)


def rank_entries(
    data: str,
    protocols: Mapping[str, Protocol],
    entries: Sequence[EntryFiles],
    notes: Sequence[str] = (),
) -> Ranking:
    cautions = list(notes)
    for name, protocol in protocols.items():
        if len({probe.live for probe in protocol.probes}) < 2:
            raise SetupError(
                f"{protocol.listing} needs both live prints and fakes for a ranking; add the "
                "missing class, or move this dataset out of the folder"
            )
        cautions += [f"{name}: {note}" for note in protocol.notes]
        if not protocol.pairs:
            ims = [f"{e.name}/{p.name}" for e in entries for p in e.outputs.get((name, IMS), [])]
            cautions += passed_over(f"{name} has no templates.txt for integrated scores", ims)
        if unnamed := sum(not probe.group for probe in protocol.probes):
            cautions.append(
                f"{name}: {counted(unnamed, 'image names', 'images name')} no subject or finger. "
                "Such images count as independent, so a lead may look more certain than it is"
            )
    read = [_read(entry, protocols) for entry in sorted(entries, key=lambda e: e.name.casefold())]
    whole = [each for each in read if len(each.liveness) == len(protocols)]
    broken = [each for each in read if len(each.liveness) < len(protocols)]
    return Ranking(data, protocols, [*(_ranked(whole) if whole else []), *broken], cautions)


def _ranked(standings: Sequence[Standing]) -> list[Standing]:
    errors = paired_strict_errors([list(each.liveness.values()) for each in standings])
    means = [errors.mean(index) for index in range(len(standings))]
    values = [round(mean.value, TIE_DIGITS) for mean in means]
    order = sorted(range(len(standings)), key=values.__getitem__)
    return [
        replace(
            standings[index],
            rank=1 + sum(value < values[index] for value in values),
            strict_ace=means[index],
            lead=None if following is None else errors.difference(index, following),
        )
        for index, following in zip(order, [*order[1:], None], strict=True)
    ]


def _read(entry: EntryFiles, protocols: Mapping[str, Protocol]) -> Standing:
    standing = Standing(entry.name, {}, {}, [])

    def attempt(dataset: str, role: str, read: Callable[[Path], Read]) -> Read | None:
        paths = entry.outputs.get((dataset, role), [])
        title = dataset + {IMS: " IMS", AUDIT: " audit"}.get(role, "")
        if len(paths) != 1:
            names = " and ".join(path.name for path in paths)
            problem = f"{names} fit equally well" if paths else "there is no file"
            standing.problems.append(f"{title}: {problem}")
            return None
        try:
            return read(paths[0])
        except OSError as error:
            standing.problems.append(f"{title}: {paths[0].name} cannot be read ({error.strerror})")
        except SetupError as error:
            # The advice is for `evaluate`, and a published page should show no folders.
            cause = error.problem if isinstance(error, FileError) else str(error)
            for path in (paths[0], protocols[dataset].listing):
                cause = cause.replace(os.fspath(path), path.name)
            standing.problems.append(f"{title}: {cause}")
        return None

    for dataset, protocol in protocols.items():
        if scored := attempt(dataset, LIVENESS, protocol.liveness):
            standing.liveness[dataset] = scored
        if protocol.pairs and (integrated := attempt(dataset, IMS, protocol.integrated)):
            standing.integrated[dataset] = integrated.values()
        if (dataset, AUDIT) in entry.outputs and (audit := attempt(dataset, AUDIT, _read_audit)):
            standing.audits[dataset] = audit
    return standing


def _read_audit(path: Path) -> AuditRecord:
    """From an entry's JSON of `evaluate --audit`. Rates are in percent, and NaN if not measured."""

    def effect(names: Iterable[str], figure: str) -> float:
        return _highest(*(effects[name][figure] for name in names if name in effects))

    with path.open("rb") as file:
        content = file.read(MAX_RECORD_BYTES)
    try:
        record = json.loads(content)
        audit = record["audit"] or {}
        effects, accepted = audit.get("effects", {}), audit.get("intruders", {})
        attacks = (each for each in audit.get("composites", {}).values() if not each["should_pass"])
        return {
            "glass": effect(["clean glass"], "decisions_changed"),
            "turns": effect(TURNS, "decisions_changed"),
            "small_contact": effect(["small contact"], "fakes_accepted"),
            "non_fingerprints": _highest(accepted.get(NON_FINGERPRINTS)),
            "half_fakes": _highest(accepted.get(HALF_FAKES)),
            "composites": _highest(*(each["accepted"] for each in attacks)),
            "ms_per_image": _highest(record["ms_per_image"]),
            "peak_mib": _highest(record.get("peak_mib")),
            "problems": [str(problem)[:MOST_PROBLEM] for problem in record.get("problems", [])],
        }
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise SetupError(f"{path} is not the JSON of `evaluate` on one dataset") from None


def _highest(*values: float | None) -> float:
    return max((float(each) for each in values if each is not None and isfinite(each)), default=nan)
