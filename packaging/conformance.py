"""Checks that a frozen program agrees with the source, in each form and with each bundle."""

import csv
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from fplive import Gallery, make_template
from fplive.arrays import Array
from fplive.images.loading import load_grey
from fplive.liveness.bundle import Bundle, load_bundle
from fplive.liveness.scorers.heads import VotingHead
from fplive.recognition.enrolment import recipe_key, stored_row
from fplive.recognition.new_print import NewPrint
from fplive.training.synthetic import synthetic_print

SOURCE = [sys.executable, str(Path(__file__).resolve().parents[1] / "liveness.py")]
SUFFIXES = (".png", ".bmp", ".tif", ".pgm", ".jp2")
FINGERS = 5  # of two prints each
TOLERANCE = 1e-3  # of a margin, where the classes lie about 2 apart; and of an embedding's value
VOTE_TOLERANCE = 0.03  # rounding can tip a block's vote
LONG = 1100  # pairs: enough for worker processes on any system


class MismatchError(Exception):
    pass


def check(program: Sequence[str], environment: Mapping[str, str] | None, path: Path) -> float:
    """The largest difference in margin. Margins come before the guard, which refuses drawings."""
    bundle = load_bundle(path)
    classifier = bundle.model.classifier
    parts = zip(classifier.heads, classifier.shares, strict=True)
    tolerance = sum(
        share * (VOTE_TOLERANCE if isinstance(head, VotingHead) else TOLERANCE)
        for head, share in parts
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = _draw_prints(folder)
        options = _write_lists(folder, names, bundle)
        (folder / "models").mkdir()
        shutil.copy(path, folder / "models")
        forms = [["probes.txt", "live.txt"], ["templates.txt", "probes.txt", "live.txt", "ims.txt"]]
        if bundle.model.embedding:
            forms.append(["probes.txt", "live.txt", "rows.npy"])
        gaps = []
        for form in forms:
            arguments = [str(bundle.card.dataset), *form, "--details", "details.csv", *options]
            frozen = _run([*program, *arguments], environment, folder)
            source = _run([*SOURCE, *arguments, "--models", "models"], None, folder)
            # A missing margin is NaN, and fails the comparison.
            gaps.append(_gap("margins", frozen.pop("margin"), source.pop("margin"), tolerance))
            for name, values in source.items():
                # Degrees are rounded down, which may part two scores that are all but equal.
                _gap(name, frozen[name], values, 1 if name.endswith(".txt") else 10 * tolerance)
    return max(gaps)


def check_matcher(program: Sequence[str], environment: Mapping[str, str] | None) -> None:
    """On a list that is long enough for worker processes. The scores must be the same."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = _draw_prints(folder)
        for listing, column in zip(
            "ab", np.random.default_rng(0).choice(names, (2, LONG)), strict=True
        ):
            (folder / listing).write_text("\n".join(column))
        arguments = ["match", "a", "b", "scores.txt", "--jobs", "2"]
        frozen = _run([*program, *arguments], environment, folder)["scores.txt"]
        source = _run([*SOURCE, *arguments], None, folder)["scores.txt"]
    _gap("match scores", frozen, source, 0)
    if source.min() < 0:
        raise MismatchError("a drawn print was not read, by the source either")


def _draw_prints(folder: Path) -> list[str]:
    names = []
    for finger in range(FINGERS):
        for live in (True, False):
            names.append(f"{finger}-{live}{SUFFIXES[finger]}")
            Image.fromarray(synthetic_print(finger, 1, live)).save(folder / names[-1])
    return names


def _write_lists(folder: Path, names: list[str], bundle: Bundle) -> list[str]:
    """Gives the options that the lists need."""
    (folder / "templates.txt").write_text("\n".join([names[0], *names[:-1]]))
    if not bundle.card.user_specific:
        (folder / "probes.txt").write_text("\n".join(names))
        return []
    pipeline = bundle.model.pipeline
    with Gallery(folder / "enrolment") as gallery:  # past `add`, since drawn prints are not live
        for image in (load_grey(folder / name) for name in names[:2]):
            rows = {recipe_key(pipeline): stored_row(pipeline, pipeline.features(image))}
            gallery.keep(None, "one", NewPrint(make_template(image), rows))
    (folder / "probes.txt").write_text("\n".join(["path,finger", *(f"{n},one" for n in names)]))
    return ["--enrolment", "enrolment"]


def _run(
    command: list[str], environment: Mapping[str, str] | None, folder: Path
) -> dict[str, Array]:
    """The numbers that it wrote, by file or column. The files are removed."""
    before = set(folder.iterdir())
    run = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True)
    if run.returncode:
        raise MismatchError(
            f"it ended with {run.returncode}: {run.stderr.decode(errors='replace')}"
        )
    found = {}
    for path in set(folder.iterdir()) - before:
        if path.suffix == ".csv":
            with path.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            found["margin"] = np.array([float(row["margin"] or "nan") for row in rows])
            found["match"] = np.array([float(row.get("match") or -1) for row in rows])
        else:
            found[path.name] = np.load(path) if path.suffix == ".npy" else np.loadtxt(path)
        path.unlink()
    return found


def _gap(what: str, frozen: Array, source: Array, tolerance: float) -> float:
    if frozen.shape != source.shape or not (np.abs(frozen - source) <= tolerance).all():
        raise MismatchError(f"{what}: it gives {frozen}, and the source gives {source}")
    return float(np.abs(frozen - source).max())
