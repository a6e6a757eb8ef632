"""Any entry's embeddings: a row a probe, as .npy, .mat or text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fplive.arrays import Array, Floats
from fplive.errors import SetupError
from fplive.files.text import TextFile
from fplive.limits import MEBIBYTE

MAX_MATRIX_BYTES = 256 * MEBIBYTE  # in the file, and as doubles once it is read
NUMERIC = "biuf"
SPACED_NUMBERS = re.compile(r"[\w.]\s+[-+\w.]")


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
        raise SetupError(f"{path} is no file; name the embeddings that the entry wrote")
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
            f"{path} holds {shapes} numbers, and the list has {probes} images; it needs a row for "
            "each, a failed one too"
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
        raise SetupError(f"{path} is no whole .npy file of numbers; save it again") from error


def _read_mat(path: Path) -> list[Array]:
    from scipy.io import loadmat, whosmat

    try:
        values = sum(int(np.prod(shape)) for _, shape, _ in whosmat(path))
        variables = loadmat(path, mat_dtype=True) if 8 * values <= MAX_MATRIX_BYTES else {}
    except Exception as error:  # as above
        raise SetupError(
            f"{path} is no whole MATLAB file of version 7 or less; save it with -v7"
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
                f"line {number} of {path} is {line.strip()[:40]!r}; write numbers alone"
            ) from None
        if len(cells) != len(rows[0]):
            raise SetupError(
                f"line {number} of {path} has {len(cells)} numbers, and the first has "
                f"{len(rows[0])}; give every probe as many, a failed one too"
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
