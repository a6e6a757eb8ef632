"""Reads an entry's embeddings, and measures their size and a fresh linear classifier on them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.errors import SetupError
from fplive.evaluation.scored import Scored
from fplive.files.text import TextFile, counted
from fplive.limits import MEBIBYTE
from fplive.liveness.parameters import MIN_PER_CLASS
from fplive.liveness.result import Result
from fplive.metrics.bootstrap import Estimate
from fplive.training.folds import make_folds

MAX_MATRIX_BYTES = 256 * MEBIBYTE  # in the file, and as doubles once it is read
NUMERIC = "biuf"
SPACED_NUMBERS = re.compile(r"[\w.]\s+[-+\w.]")
MOST_BYTES = 512  # LivDet's limit


@dataclass(frozen=True)
class Matrix:
    rows: Floats
    value_type: str  # NumPy's name, as the values were stored

    @property
    def row_bytes(self) -> int:
        return int(self.rows.shape[1]) * np.dtype(self.value_type).itemsize


def read_matrix(path: Path, probes: int) -> Matrix:
    """A matrix with a column a probe is turned. Text counts as bytes, or else as float32."""
    if not path.is_file():
        raise SetupError(f"{path} is not a file; name the embeddings that the entry wrote")
    _refuse_large(path, path.stat().st_size)
    readers = {".npy": _read_npy, ".mat": _read_mat}
    found = readers.get(path.suffix.lower(), _read_text)(path)
    matrices = [np.atleast_2d(each) for each in found if each.dtype.kind in NUMERIC and each.size]
    fitting = [each for each in matrices if each.ndim == 2 and probes in each.shape]
    if len(fitting) > 1:
        raise SetupError(f"{path} holds {len(fitting)} matrices that fit the list; keep one")
    if not fitting:
        shapes = " and ".join(" by ".join(map(str, each.shape)) for each in matrices) or "no"
        raise SetupError(
            f"{path} holds {shapes} numbers, and the list has {counted(probes, 'image')}; it needs "
            "a row for each image, including those without a score"
        )
    [matrix] = fitting
    _refuse_large(path, 8 * matrix.size)
    return Matrix(np.array(matrix if len(matrix) == probes else matrix.T, float), matrix.dtype.name)


def _refuse_large(path: Path, size: int) -> None:
    if size > MAX_MATRIX_BYTES:
        limit = MAX_MATRIX_BYTES // MEBIBYTE
        raise SetupError(f"{path} holds more than {limit} MiB of embeddings; use a shorter list")


def _read_npy(path: Path) -> list[Array]:
    try:
        return [np.lib.format.open_memmap(path, mode="r")]
    except Exception as error:  # the header's parser has many ways to reject foreign bytes
        raise SetupError(f"{path} is not a complete .npy file of numbers; save it again") from error


def _read_mat(path: Path) -> list[Array]:
    from scipy.io import loadmat, whosmat

    try:
        values = sum(int(np.prod(shape)) for _, shape, _ in whosmat(path))
        variables = loadmat(path, mat_dtype=True) if 8 * values <= MAX_MATRIX_BYTES else {}
    except Exception as error:  # as above
        raise SetupError(
            f"{path} is not a complete MATLAB file of version 7 or older; save it with -v7"
        ) from error
    _refuse_large(path, 8 * values)
    return [each for each in variables.values() if isinstance(each, np.ndarray)]


def _read_text(path: Path) -> list[Array]:
    rows: list[Floats] = []
    for number, line in enumerate(_lines(path), 1):
        if not (cells := _cells(line)):
            continue
        try:
            rows.append(np.array(cells, float))
        except ValueError:
            raise SetupError(
                f"line {number} of {path} is {line.strip()[:40]!r}; write only numbers"
            ) from None
        if len(cells) != len(rows[0]):
            raise SetupError(
                f"line {number} of {path} has {counted(len(cells), 'number')}, and the first has "
                f"{len(rows[0])}; give every probe the same count, even one without a score"
            )
    matrix = np.array(rows)
    for byte in (np.uint8, np.int8):
        if np.isin(matrix, np.arange(np.iinfo(byte).min, np.iinfo(byte).max + 1)).all():
            return [matrix.astype(byte)]
    with np.errstate(over="ignore"):
        return [matrix.astype(np.float32)]


def _lines(path: Path) -> Iterator[str]:
    """A row may be longer than a line of a list may."""
    with path.open(encoding=TextFile.open(path).encoding, errors="replace") as file:
        yield from file


def _cells(line: str) -> list[str]:
    """Where spaces or semicolons part the numbers, a comma is a decimal one."""
    line = line.replace('"', "").strip().strip("[]")
    if ";" in line or SPACED_NUMBERS.search(line):
        return line.replace(",", ".").replace(";", " ").split()
    return line.replace(",", " ").split()


@dataclass(frozen=True)
class Representation:
    values: int  # in one embedding
    value_type: str
    size: int  # bytes
    fitted: str  # how the classifier learnt
    figures: dict[str, Estimate]  # the classifier's, by the names of liveness figures

    @property
    def within_limit(self) -> bool:
        return self.size <= MOST_BYTES


def measure_embeddings(
    tested: Scored, matrix: Matrix, seed: int, training: Scored | None = None
) -> Representation:
    """Without `training`, each row is judged by a classifier that has not seen its subject."""
    items, places = [item for item, _ in tested.pairs], _usable(tested, matrix)
    rows, scores = matrix.rows[places], np.full(len(items), np.nan)
    if training:
        examples = own_embeddings(training)
        used = _usable(training, examples)
        fitted = f"fitted to {len(used)} other images"
        if len(places):
            scores[places] = _scores(examples.rows[used], _enough(training.live[used]), rows)
    else:
        live = _enough(tested.live[places])
        folds = make_folds([items[place].group for place in places.tolist()], live, seed)
        for held in folds.held_out:
            scores[places[held]] = _scores(rows[~held], live[~held], rows[held])
        by = "subject or finger" if folds.grouped else "image, which is optimistic"
        fitted = f"cross-validated on these images by {by}"
    results = (Result(None if np.isnan(score) else score) for score in scores.tolist())
    figures = Scored.of(zip(items, results, strict=True)).estimates()
    return Representation(rows.shape[1], matrix.value_type, matrix.row_bytes, fitted, figures)


def own_embeddings(scored: Scored) -> Matrix:
    """Those in a bundle's results."""
    rows = [result.embedding for _, result in scored.pairs]
    length = max((len(row) for row in rows if row), default=0)
    return Matrix(np.array([row or (np.nan,) * length for row in rows], float), "float32")


def _usable(scored: Scored, matrix: Matrix) -> Ints:
    """The row of an image without a score only holds its place."""
    return np.flatnonzero(np.isfinite(matrix.rows).all(axis=1) & ~np.isnan(scored.scores))


def _enough(live: Mask) -> Mask:
    """The labels, if there are enough of each class to learn from."""
    if min(live.sum(), (~live).sum()) < MIN_PER_CLASS:
        raise SetupError(
            f"a classifier needs the embeddings of {MIN_PER_CLASS} live and {MIN_PER_CLASS} "
            f"fake images, but {live.sum()} live and {(~live).sum()} fake have one"
        )
    return live


def _scores(rows: Floats, live: Mask, probes: Floats) -> Floats:
    """Nothing is tuned, so that every entry meets the same classifier."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    linear = LogisticRegression(class_weight="balanced", max_iter=1000)
    classifier = make_pipeline(StandardScaler(), linear).fit(rows, live)
    return np.asarray(100 * classifier.predict_proba(probes)[:, 1])
