"""What an evaluation holds, and how a detector is measured on a dataset."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from fplive.datasets.labelled import Dataset, Item, read_dataset
from fplive.errors import SetupError
from fplive.evaluation.audit import FEW_PER_CLASS, MOST_PER_CLASS, Audit, full_audit
from fplive.evaluation.embeddings import Representation, measure_embeddings, own_embeddings
from fplive.evaluation.overlap import duplicate_notes, overlap_notes
from fplive.evaluation.pairs import Integrated, Pair, build_pairs, pair_notes
from fplive.evaluation.scored import Scored
from fplive.evaluation.systems import AuditImage, BundleSystem, FunctionSystem, Run, SystemUnderTest
from fplive.files.layouts import identifier
from fplive.files.places import name_of
from fplive.files.text import counted
from fplive.liveness.bundle import Card
from fplive.metrics.bootstrap import Estimate
from fplive.parallel import interpreters_for
from fplive.recognition.detector import Detector
from fplive.recognition.enrolment import Enrolment

Folder: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Folder | Dataset

PRINTS, PAIRS = "the prints", "the pairs"  # as runs are named


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured.

    Attributes
    ----------
    subject, data : str
        The names of what was measured and of the dataset.
    scored : Scored
        Its `pairs` hold each labelled image with its `Result`.
    figures : dict of str to Estimate
        The liveness figures, such as `strict_ace`, `ferrlive`, `eer` and `apcer/MATERIAL`. Each has
        a `value` in percent and the `low` and `high` ends of its 95% interval, or NaN for all three
        if the data cannot give it.
    notes : list of str
        Cautions about the figures, such as test images that were also in the training data.
    seconds_per_image : float or None
        The mean time to score an image. `timing` says how it was counted.
    audit : Audit or None
        The `shortcuts` in the data, and the `effects` of changing the images.
    integrated : Integrated or None
        The `pairs`, their `scores` and their `figures`: `fnmr`, `fmr`, `iapmr` (the IAPAR of all
        attacks), `iapmr/MATERIAL`, `worst_iapar`, `riapar` and `accuracy`, among others.
    representation : Representation or None
        An embedding's `size` in bytes, and the `figures` of a linear classifier on the embeddings.
    runs : sequence of Run
        The answers, time and any problem for each kind of image that was scored.
    card : Card or None
        The model card, if a bundle was measured.
    problems : list of str
        A sentence for each crash, hang or faulty answer.
    peak_bytes : int or None
        The peak memory, if a program was measured.
    """

    subject: str
    data: str
    scored: Scored
    figures: dict[str, Estimate]
    notes: list[str]
    seconds_per_image: float | None = None
    audit: Audit | None = None
    integrated: Integrated | None = None
    representation: Representation | None = None
    runs: Sequence[Run] = ()
    timing: str = SystemUnderTest.timing
    card: Card | None = None

    @property
    def peak_bytes(self) -> int | None:
        """Of a program's processes together, in any of its runs."""
        return max((run.peak_bytes or 0 for run in self.runs), default=0) or None

    @property
    def problems(self) -> list[str]:
        """An entry's crashes, hangs and faulty outputs. One that several runs share stands once."""
        kinds: dict[str, list[str]] = {}
        for run in self.runs:
            if run.problem:
                kinds.setdefault(run.problem, []).append(run.kind)
        return [f"On {', '.join(each)}, the entry {problem}." for problem, each in kinds.items()]

    def __repr__(self) -> str:
        return f"<Evaluation on {self.data}: strict ACE {self.figures['strict_ace']}>"


def evaluate(
    detector: Detector | Callable[..., Any] | SystemUnderTest,
    data: Data,
    *,
    integrated: bool = False,
    representation: bool = False,
    fit_on: Data | None = None,
    audit: bool | Literal["quick"] = False,
    foreign: Data | None = None,
    skip: Folder | Iterable[Folder] = (),
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    """Measures a detector's error rates on labelled prints.

    Parameters
    ----------
    detector : Detector or callable
        A detector with an enrolment is measured on its enrolled fingers. A function takes an 8-bit
        grey array and returns a degree from 0 to 100, or -1000. With `integrated`, it is also
        called with a probe and then a template, and returns their integrated score. If it raises,
        that image has no score, and the result's `problems` say so.
    data : path
        A folder with Live and Fake folders, or a CSV file of `path,label`.
    integrated : bool, default False
        Whether to verify genuine, impostor and attack pairs too.
    representation : bool, default False
        Whether to measure the embeddings too, by cross-validating a linear classifier on them.
    fit_on : path, optional
        A dataset to fit that classifier to, in place of cross-validation. Implies `representation`.
    audit : bool or "quick", default False
        Whether to look for cues other than the finger, and to score altered prints and
        non-fingerprints. "quick" alters fewer prints.
    foreign : path, optional
        A dataset of other sensors' fakes for the audit to try. Implies `audit`.
    skip : str or iterable of str, optional
        The folders to leave out, as with `--skip`.
    seed : int, default 0
        The seed for drawing pairs from a large dataset, and for the classifier's folds.
    jobs : int, optional
        How many cores to use. The default is all of them, or one for a function.

    Returns
    -------
    Evaluation
        Its `figures` are in percent, with 95% intervals. Its `notes` say why they may be too good.

    Raises
    ------
    SetupError
        If the data cannot give what is asked, or has images in neither a live nor a fake folder.
    TypeError
        If `detector` is neither a Detector nor a function.

    Examples
    --------
    >>> evaluate(lambda image: 100, "test").figures["ferrfake"].value
    100.0
    >>> from fplive import Detector
    >>> found = evaluate(Detector(1, "my-models"), "test", integrated=True)
    >>> found.figures["strict_ace"].value < 50
    True
    >>> found.integrated.figures["iapmr"].value < 50
    True
    """
    if not (isinstance(detector, Detector | SystemUnderTest) or callable(detector)):
        raise TypeError(
            "evaluate takes a Detector, such as Detector(1) or Detector(bundle_path), or a "
            "function that gives an image's degree"
        )
    skipped = skipped_names(skip)
    dataset = _opened(data, skipped)
    notes: list[str] = []
    fakes = [] if foreign is None else _fakes_of(_opened(foreign, skipped))
    training = None if fit_on is None else _opened(fit_on, skipped)
    bundle = detector if isinstance(detector, Detector) else None
    if (representation or training) and not bundle:
        raise SetupError("only a bundle gives embeddings here; measure a file with --embeddings")
    if (representation or training) and bundle and bundle.model.embedding is None:
        raise SetupError("this bundle is too old to give embeddings; train it again")
    fingers = None
    if bundle and bundle.card.user_specific:
        if integrated or training:
            raise SetupError(
                "--integrated and --fit-on do not work with an enrolment; leave the enrolment out"
            )
        dataset, fingers, notes = _enrolled_part(bundle, dataset)
    pairs = build_pairs(dataset, seed) if integrated else []
    with interpreters_for(len(dataset.items), jobs) as run:
        if isinstance(detector, Detector):
            system: SystemUnderTest = BundleSystem(detector, fingers, run, jobs)
        elif isinstance(detector, SystemUnderTest):
            system = detector
        else:
            system = FunctionSystem(detector, jobs)

        scored, first = _scored(system, dataset.items)
        read = zip(dataset.items, first.answers, strict=True)
        digests = [(item, answer.digest) for item, answer in read if answer.digest]
        readable = {item for item, _ in digests}
        known = [(item, result) for item, result in scored.pairs if item in readable]
        # An entry that fails on the prints as they are would only fail, or hang, many times more.
        works = bool(digests) and not (first.problem and np.isnan(scored.scores).all())
        notes += duplicate_notes(digests)
        notes += overlap_notes(bundle.card.seen, digests) if bundle else _entry_notes(scored, works)
        verified = _verified(system, pairs, readable if works else set()) if pairs else None
        embeddings = None
        if representation or training:
            examples = _scored(system, training.items)[0] if training else None
            embeddings = measure_embeddings(scored, own_embeddings(scored), seed, examples)
        audited = None
        if (audit or fakes) and works:
            most = FEW_PER_CLASS if audit == "quick" else MOST_PER_CLASS
            audited = full_audit(known, system, fakes, integrated, most, run)
    return Evaluation(
        subject=system.name,
        data=name_of(dataset.source),
        scored=scored,
        figures=scored.estimates(svm=bundle is not None),
        notes=notes + pair_notes(pairs),
        seconds_per_image=first.seconds / first.lines if works else None,
        audit=audited,
        integrated=verified,
        representation=embeddings,
        runs=system.runs,
        timing=system.timing,
        card=bundle.card if bundle else None,
    )


def _entry_notes(scored: Scored, works: bool) -> list[str]:
    if not works:
        return ["Every image counts as -1000, so no further test was run on the entry"]
    if 0 < np.nan_to_num(scored.scores).max() <= 1:
        return ["The scores seem to run from 0 to 1; multiply them by 100"]
    return []


def skipped_names(skip: Folder | Iterable[Folder]) -> list[str]:
    return [os.fspath(each) for each in ([skip] if isinstance(skip, str | os.PathLike) else skip)]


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
    enrolment = Enrolment.load(detector.files[-1], detector.model.pipeline, detector.card)
    fingers = enrolled_names(dataset, enrolment.means)
    items = [item for item in dataset.items if item.finger in fingers]
    notes = [
        "Test on images that were not enrolled, since enrolled ones are not recognised as such "
        "and make the errors too low"
    ]
    if others := len(dataset.items) - len(items):
        notes.append(
            f"{counted(others, 'image is', 'images are')} left out, since only "
            "enrolled fingers are measured"
        )
    return replace(dataset, items=items), fingers, notes


def _scored(system: SystemUnderTest, items: Sequence[Item]) -> tuple[Scored, Run]:
    run = system.liveness([AuditImage(item) for item in items], PRINTS)
    return Scored.of(zip(items, (answer.result for answer in run.answers), strict=True)), run


def _verified(system: SystemUnderTest, pairs: Sequence[Pair], readable: set[Item]) -> Integrated:
    asked = [pair for pair in pairs if {pair.template, pair.probe} <= readable]
    claims = [(AuditImage(pair.template), AuditImage(pair.probe)) for pair in asked]
    answers = system.integrated(claims, PAIRS) if claims else None
    scores = dict(zip(asked, answers, strict=True)) if answers else {}
    return Integrated.of(pairs, map(scores.get, pairs))


def enrolled_names(dataset: Dataset, enrolled: Collection[str]) -> dict[str, str]:
    """The enrolment's name, as it was typed, for each finger of the dataset that it holds.

    That is `subject/finger`, or the finger alone where no other subject has one of that name.
    """
    spellings = defaultdict(list)
    for name in enrolled:
        spellings[_plain(name)].append(name)
    alone = {
        item.finger: item.finger.removeprefix(f"{item.subject}/")
        for item in dataset.items
        if item.finger
    }
    uses = Counter(alone.values())
    found = {}
    for finger, short in alone.items():
        names = spellings[_plain(finger)]
        if not names and uses[short] == 1:
            names = spellings[_plain(short)]
        if len(names) > 1:
            raise SetupError(
                f"the enrolment has both {names[0]!r} and {names[1]!r}, which a dataset does not "
                "tell apart; enrol them under names that differ in more than case or zeros"
            )
        if names:
            found[finger] = names[0]
    if not found:
        ours = f"names fingers such as {min(alone)!r}" if alone else "names no fingers"
        raise SetupError(
            f"no finger of {dataset.source} is enrolled: it {ours}, and the enrolment has "
            f"{min(enrolled, default='')!r}; give them the same names in a CSV's finger column"
        )
    return found


def _plain(name: str) -> tuple[str | None, ...]:
    return tuple(map(identifier, name.split("/")))
