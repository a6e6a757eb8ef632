"""Ranks many entries' output files over several datasets, by LivDet's average of strict ACE."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from pathlib import Path
from typing import TypeVar

from fplive.datasets.competition import AUDIT, IMS, LIVENESS, EntryFiles, passed_over
from fplive.datasets.labelled import UNSTATED
from fplive.errors import SetupError
from fplive.evaluation.audit_records import AuditRecord
from fplive.evaluation.averages import average, paired_strict_errors
from fplive.evaluation.entries import Exam
from fplive.evaluation.scored import Scored
from fplive.metrics.bootstrap import Estimate
from fplive.metrics.counts import Rate
from fplive.metrics.paired import Difference

TIE_DIGITS = 9

Read = TypeVar("Read")


@dataclass(frozen=True)
class Standing:
    """One entry's row. It has a rank only with a sound liveness file for every dataset."""

    name: str
    liveness: dict[str, Scored]  # by dataset, of the sound files
    integrated: dict[str, dict[str, float]]  # the figures, likewise
    problems: list[str]
    rank: int | None = None  # entries that tie share one
    strict_ace: Estimate = field(default=Estimate(nan, nan, nan))
    lead: Difference | None = None  # over the next entry
    audits: dict[str, AuditRecord] = field(default_factory=dict)  # by dataset

    @cached_property
    def figures(self) -> dict[str, dict[str, float]]:
        return {dataset: scored.values() for dataset, scored in self.liveness.items()}

    def worst_material(self) -> tuple[str, Rate] | None:
        """With the largest share of undetected fakes, over all datasets.

        None if there are none, and for an entry without a rank.
        """
        missed: dict[str, list[Rate]] = defaultdict(list)
        for scored in self.liveness.values():
            for material, fakes in scored.materials().items():
                missed[material].append(fakes.errors)
        pooled = {
            material: Rate(sum(r.events for r in rates), sum(r.total for r in rates))
            for material, rates in missed.items()
        }
        if not self.rank or set(pooled) <= {UNSTATED}:
            return None
        worst = max(sorted(pooled), key=lambda name: (pooled[name].value, pooled[name].total))
        return (worst, pooled[worst]) if pooled[worst].events else None


@dataclass(frozen=True)
class Ranking:
    data: str
    exams: Mapping[str, Exam]  # by dataset
    standings: list[Standing]  # the best first, and last those without a rank
    notes: list[str]

    @property
    def paired(self) -> list[str]:
        """The datasets that have templates."""
        return [name for name, exam in self.exams.items() if exam.pairs]

    def mean(self, standing: Standing, figure: str) -> float:
        """Over all the datasets, or NaN."""
        return average([standing.figures.get(name, {}).get(figure, nan) for name in self.exams])

    def integrated_mean(self, standing: Standing, figure: str) -> float:
        return average([standing.integrated.get(name, {}).get(figure, nan) for name in self.paired])


def rank(
    data: str, exams: Mapping[str, Exam], entries: Sequence[EntryFiles], notes: Sequence[str] = ()
) -> Ranking:
    cautions = list(notes)
    for name, exam in exams.items():
        if len({probe.live for probe in exam.probes}) < 2:
            raise SetupError(
                f"{exam.listing} needs both live prints and fakes to rank by; move it away"
            )
        cautions += [f"{name}: {note}" for note in exam.notes]
        if not exam.pairs:
            ims = [f"{e.name}/{p.name}" for e in entries for p in e.outputs.get((name, IMS), [])]
            cautions += passed_over(f"{name} has no templates.txt for integrated scores", ims)
        if unnamed := sum(not probe.group for probe in exam.probes):
            cautions.append(
                f"{name}: {unnamed} images name no subject or finger, so they are taken as "
                "independent, and a lead may look surer than it is"
            )
    read = [_read(entry, exams) for entry in sorted(entries, key=lambda e: e.name.casefold())]
    whole = [each for each in read if len(each.liveness) == len(exams)]
    broken = [each for each in read if len(each.liveness) < len(exams)]
    return Ranking(data, exams, [*(_ranked(whole) if whole else []), *broken], cautions)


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


def _read(entry: EntryFiles, exams: Mapping[str, Exam]) -> Standing:
    standing = Standing(entry.name, {}, {}, [])

    def attempt(dataset: str, role: str, read: Callable[[Path], Read]) -> Read | None:
        paths = entry.outputs.get((dataset, role), [])
        title = dataset + {IMS: " IMS", AUDIT: " audit"}.get(role, "")
        if len(paths) != 1:
            both = " and ".join(path.name for path in paths)
            standing.problems.append(f"{title}: {f'both {both} fit' if paths else 'no file'}")
            return None
        try:
            return read(paths[0])
        except OSError as error:
            standing.problems.append(f"{title}: {paths[0].name} cannot be read ({error.strerror})")
        except SetupError as error:
            # The advice is for `evaluate`, and a published page should show no folders.
            cause = str(error)
            for path in (paths[0], exams[dataset].listing):
                cause = cause.replace(os.fspath(path), path.name)
            standing.problems.append(f"{title}: {cause.rpartition('; ')[0] or cause}")
        return None

    for dataset, exam in exams.items():
        if scored := attempt(dataset, LIVENESS, exam.liveness):
            standing.liveness[dataset] = scored
        if exam.pairs and (integrated := attempt(dataset, IMS, exam.integrated)):
            standing.integrated[dataset] = integrated.values()
        if (dataset, AUDIT) in entry.outputs and (
            audit := attempt(dataset, AUDIT, AuditRecord.read)
        ):
            standing.audits[dataset] = audit
    return standing
