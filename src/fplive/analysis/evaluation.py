"""What an evaluation holds, and how a detector is measured on a dataset."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fplive.analysis.audit import Audit, Scorer, full_audit
from fplive.analysis.enrolled import enrolled_names
from fplive.analysis.integrated import Integrated
from fplive.analysis.overlap import Digests, duplicate_notes, overlap_notes
from fplive.analysis.pairs import Pair, build_pairs, pair_notes
from fplive.analysis.representation import Embedded, Representation, measure_embeddings
from fplive.analysis.scored import Scored
from fplive.arrays import Grey
from fplive.detector.result import Result
from fplive.errors import CannotJudgeError, SetupError
from fplive.io.datasets import Dataset, Item, read_dataset
from fplive.io.files import name_of
from fplive.io.images import load_grey, pixel_digest
from fplive.io.matrices import Matrix
from fplive.metrics.bootstrap import Estimate
from fplive.runtime.parallel import ordered_map, progress
from fplive.verification.detector import Detector
from fplive.verification.enrolment import Enrolment

Folder: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Folder | Dataset


@dataclass(frozen=True, repr=False)
class Evaluation:
    subject: str  # what was measured
    data: str  # and on what
    scored: Scored
    figures: dict[str, Estimate]
    notes: list[str]
    seconds_per_image: float | None = None
    audit: Audit | None = None
    integrated: Integrated | None = None
    representation: Representation | None = None

    def __repr__(self) -> str:
        return f"<Evaluation on {self.data}: strict ACE {self.figures['strict_ace']}>"


def evaluate(
    detector: Detector,
    data: Data,
    *,
    integrated: bool = False,
    representation: bool = False,
    fit_on: Data | None = None,
    audit: bool = False,
    foreign: Data | None = None,
    skip: Folder | Iterable[Folder] = (),
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    """Measures a detector on `data`: a LivDet folder, or a CSV of `path,label`.

    The result's `figures` are in percent, each with its `value`, and the `low` and `high` ends of
    its 95% interval. Its `notes` say what may flatter them.

    `integrated` also verifies genuine, impostor and attack pairs, which `seed` draws from a large
    set. `representation` measures the embeddings by a fresh linear classifier, which is
    cross-validated, or else learns from the dataset `fit_on`. `audit` looks for shortcuts, also
    with the other sensors' fakes in `foreign`. A detector with an enrolment is measured on its
    enrolled fingers. Raises `SetupError` if the data cannot give what is asked, or has
    images in no live or fake folder. `skip` names the folders to leave out, as `--skip` does.

    >>> from fplive import Detector
    >>> found = evaluate(Detector(1, "my-models"), "test", integrated=True)
    >>> found.figures["strict_ace"].value < 50
    True
    >>> found.integrated.figures["iapmr"].value < 50
    True
    """
    if not isinstance(detector, Detector):
        raise TypeError("evaluate takes a Detector, such as Detector(1) or Detector(bundle_path)")
    skipped = [os.fspath(f) for f in ([skip] if isinstance(skip, str | os.PathLike) else skip)]
    dataset = _opened(data, skipped)
    notes: list[str] = []
    fakes = [] if foreign is None else _fakes_of(_opened(foreign, skipped))
    training = None if fit_on is None else _opened(fit_on, skipped)
    if (representation or training) and detector.model.embedding is None:
        raise SetupError("this bundle is too old to give embeddings; train it again")
    fingers = None
    if detector.card.user_specific:
        if integrated or training:
            raise SetupError(
                "pairs and --fit-on are measured with the plain bundle; drop the enrolment"
            )
        dataset, fingers, notes = _enrolled_part(detector, dataset)
    pairs = build_pairs(dataset, seed) if integrated else []

    scorer = partial(_score, detector, fingers)
    scored, digests, seconds = _run(scorer, dataset.items, jobs)
    notes += duplicate_notes(digests) + overlap_notes(detector.card.seen, digests)
    verified = _verified(detector, pairs, jobs) if pairs else None
    embeddings = None
    if representation or training:
        examples = _embedded(_run(scorer, training.items, jobs)[0]) if training else None
        embeddings = measure_embeddings(_embedded(scored), examples, seed)
    readable = [item for item, _ in digests]
    return Evaluation(
        subject=f"{detector.card}; recipe {detector.card.recipe}",
        data=name_of(dataset.source),
        scored=scored,
        figures=scored.estimates(svm=True),
        notes=notes + pair_notes(pairs),
        seconds_per_image=seconds,
        audit=full_audit(readable, scorer, fakes, jobs) if (audit or fakes) and readable else None,
        integrated=verified,
        representation=embeddings,
    )


def _opened(data: Data, skip: list[str]) -> Dataset:
    return data if isinstance(data, Dataset) else read_dataset(Path(data), skip=skip)


def _fakes_of(foreign: Dataset) -> list[Item]:
    fakes = [item for item in foreign.items if not item.live]
    if not fakes:
        raise SetupError(f"--foreign {foreign.source} holds no fakes; put them in a Fake folder")
    return fakes


def _enrolled_part(
    detector: Detector, dataset: Dataset
) -> tuple[Dataset, dict[str, str], list[str]]:
    """The images of enrolled fingers, those fingers' names in the enrolment, and cautions."""
    enrolment = Enrolment.load(detector.files[-1], detector.model.pipeline)
    fingers = enrolled_names(dataset, enrolment.means)
    items = [item for item in dataset.items if item.finger in fingers]
    notes = ["An image that was enrolled flatters the model, and is not noticed: test on others"]
    if others := len(dataset.items) - len(items):
        notes.append(f"{others} images are left out, since their fingers are not enrolled")
    return replace(dataset, items=items), fingers, notes


def _score(
    detector: Detector, fingers: Mapping[str, str] | None, item: Item, image: Grey
) -> Result:
    return detector.score(image, fingers[str(item.finger)] if fingers else None)


def _run(scorer: Scorer, items: Sequence[Item], jobs: int | None) -> tuple[Scored, Digests, float]:
    """The results, the readable images' digests, and one core's seconds an image."""
    runs = list(progress(ordered_map(partial(_timed, scorer), items, jobs), len(items), "scoring"))
    scored = Scored.of((item, result) for item, (result, _, _) in zip(items, runs, strict=True))
    digests = [(item, digest) for item, (_, digest, _) in zip(items, runs, strict=True) if digest]
    return scored, digests, sum(seconds for _, _, seconds in runs) / len(runs)


def _timed(scorer: Scorer, item: Item) -> tuple[Result, str | None, float]:
    started = time.thread_time()
    try:
        image = load_grey(item.image)
    except CannotJudgeError as error:
        return Result.refused(error), None, time.thread_time() - started
    result = scorer(item, image)
    seconds = time.thread_time() - started
    return result, pixel_digest(image), seconds


def _verified(detector: Detector, pairs: Sequence[Pair], jobs: int | None) -> Integrated:
    templates, probes = [p.template.image for p in pairs], [p.probe.image for p in pairs]
    results = progress(detector.verify_many(templates, probes, jobs=jobs), len(pairs), "verifying")
    return Integrated.of(pairs, (result.score for result in results))


def _embedded(scored: Scored) -> Embedded:
    rows = [result.embedding for _, result in scored.pairs]
    length = max((len(row) for row in rows if row), default=0)
    matrix = np.array([row or (np.nan,) * length for row in rows], float)
    return Embedded.of(scored, Matrix(matrix, "float32"))
